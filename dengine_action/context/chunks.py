"""Cuts a file into runs of lines along its syntax."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from dengine_action.source.syntax import Symbol, is_parsable, parse, rows_of

_SHORTEST = 8
_LONGEST_UNCUT_NODE = 16
_LONGEST = 32
_LONG_LINE = 500
_LONGEST_MINOR_MEMBER = 3
_DEEPEST = 40


@dataclass(frozen=True)
class Chunk:
    lines: range
    owners: tuple[Symbol, ...]
    """The declaration that it lies in, and then the member."""
    is_import: bool


def cut(path: str, text: str, lines: Sequence[str], symbols: list[Symbol]) -> list[Chunk]:
    """Every line is in one chunk. A declaration starts a new one, and is cut between statements."""
    imports: set[int] = set()
    possible: Container[int] = range(len(lines))
    if is_parsable(path, text):
        root = parse(path, text)
        imports = {row for it in root.named_children if it.type == "import_statement" for row in rows_of(it)}
        possible = set(_cut_points(root, 0))
    major = [it for it in symbols if not it.is_member or len(it.lines) > _LONGEST_MINOR_MEMBER]
    firm = {len(lines), *(edge for it in major for edge in (it.lines.start, it.lines.stop))}
    firm |= imports ^ {row + 1 for row in imports}
    firm |= {edge for row, line in enumerate(lines) if len(line) > _LONG_LINE for edge in (row, row + 1)}
    owners = _owners_by_row(major)
    chunks = []
    start, is_due = 0, False
    for row in range(1, len(lines) + 1):
        is_due = is_due or row in firm or (row - start >= _SHORTEST and row in possible)
        # Blank lines stay with the code above them.
        if (is_due and (row == len(lines) or lines[row].strip())) or row - start >= _LONGEST:
            chunks.append(Chunk(range(start, row), owners.get(start, ()), start in imports))
            start, is_due = row, False
    return chunks


def _owners_by_row(symbols: list[Symbol]) -> dict[int, tuple[Symbol, ...]]:
    owners: dict[int, tuple[Symbol, ...]] = {}
    # The names of one `const a = 1, b = 2` share their lines, so one of them stands for all.
    for symbol in {(it.lines, it.is_member): it for it in symbols}.values():
        for row in symbol.lines:
            owners[row] = (*owners.get(row, ())[:1], symbol)
    return owners


def _cut_points(node: Node, depth: int) -> Iterator[int]:
    follows_comment = False
    for child in node.named_children:
        rows = rows_of(child)
        if not follows_comment and rows.start > node.start_point[0]:
            yield rows.start
        follows_comment = child.type == "comment"
        if len(rows) > _LONGEST_UNCUT_NODE and depth < _DEEPEST:
            yield from _cut_points(child, depth + 1)
