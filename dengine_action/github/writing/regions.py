"""The parts of a PR's body that D-Engine rewrites. What people add, even inside one, stays."""

import re
import zlib
from difflib import SequenceMatcher

_OPENING = "<!-- dengine:region "
_END = "<!-- dengine:end -->"


def region(name: str, text: str) -> str:
    """The opening marker holds a checksum of each line, to tell them from people's later."""
    text = text.replace("<!-- dengine:", "<!--\u2060 dengine:")
    sums = " ".join(_checksum(line) for line in text.split("\n") if line.strip())
    return "\n".join(filter(None, (f"{_OPENING}{name} {sums} -->", text and f"{text}\n", _END)))


def has_region(body: str, name: str) -> bool:
    return bool(_pattern(name).search(body))


def rewritten(body: str, name: str, text: str) -> str:
    """People's lines move to just below it. A body that lacks the region stays as it is."""

    def replacement(found: re.Match[str]) -> str:
        return "\n\n".join([region(name, text), *_additions(found[2], found[1].split())])

    return _pattern(name).sub(replacement, body, count=1)


def without_region(body: str, name: str) -> str:
    return rewritten(body, name, "")


def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(rf"{_OPENING}{name} ([0-9a-f ]*)-->((?:(?!{_OPENING}).)*?){_END}", re.DOTALL)


def _additions(text: str, sums: list[str]) -> list[str]:
    lines = text.replace("\r\n", "\n").split("\n")
    rows = [row for row, line in enumerate(lines) if line.strip()]
    steps = SequenceMatcher(None, sums, [_checksum(lines[row]) for row in rows], autojunk=False).get_opcodes()
    return [
        "\n".join(lines[rows[first] : rows[stop - 1] + 1])
        for step, _, _, first, stop in steps
        if step in ("insert", "replace")
    ]


def _checksum(line: str) -> str:
    return f"{zlib.crc32(line.strip().encode(errors='replace')) & 0xFFFFFF:06x}"
