"""Rewrites a block in the indentation of the lines that it matched."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def reindent(
    lines: Sequence[str], pairs: Sequence[tuple[str, str]], block: Sequence[str], file: Sequence[str]
) -> list[str]:
    """`pairs` holds each SEARCH line with the file's line that it matched; `block` is all the model wrote."""
    known = [(indent_of(written), indent_of(real), written) for written, real in pairs if written.strip()]
    if all(written == real for written, real, _ in known):
        return list(lines)
    file_unit = _unit(file) or _unit(block) or "  "
    block_unit = _unit(block) or file_unit
    result = []
    anchor = known[0]
    for line in lines:
        indent = indent_of(line)
        # The last SEARCH line that came past is the nearest guide, if it stood at this depth.
        anchor = next((item for item in known if item[2] == line), anchor)
        written, real, _ = min([anchor, *known], key=lambda item: abs(len(item[0]) - len(indent)))
        levels, spare = divmod(len(indent) - len(written), len(block_unit))
        deeper = (
            real + file_unit * levels if levels >= 0 else real[: max(len(real) + levels * len(file_unit), 0)]
        )
        result.append(deeper + " " * spare + line[len(indent) :] if line.strip() else "")
    return result


def _unit(lines: Sequence[str]) -> str:
    """The commonest step inwards. The stars of a doc comment are aligned, not indented."""
    indents = [indent_of(line) for line in lines if line.strip() and not line.lstrip().startswith("*")]
    steps = Counter(
        inner[len(outer) :]
        for outer, inner in pairwise(indents)
        if inner != outer and inner.startswith(outer)
    )
    return steps.most_common(1)[0][0] if steps else ""
