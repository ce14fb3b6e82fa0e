"""Applies a language service's edits, which count lines and UTF-16 columns, to a file's real text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from dengine_action.plumbing.safety import valid_unicode

_BOM = "\ufeff"

Position = tuple[int, int]
"""A line and a UTF-16 column, both from 0."""


class TextEdit(NamedTuple):
    path: str
    start: Position
    end: Position
    text: str


def as_served(text: str) -> str:
    """The text as the service gets it: the same length, and with the same idea of where lines end."""
    return re.sub("[\u2028\u2029]", " ", valid_unicode(text.removeprefix(_BOM)))


def position_of(text: str, offset: int) -> Position:
    before = as_served(text[:offset])
    lines = re.split(r"\r\n|\r|\n", before)
    return len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2


class Offsets:
    def __init__(self, text: str) -> None:
        self._text = valid_unicode(text)
        self._starts = [int(text.startswith(_BOM)), *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))]

    def __call__(self, position: Position) -> int:
        line, column = position
        if line >= len(self._starts):
            return len(self._text)
        start = self._starts[line]
        return start + len(
            self._text[start : start + column].encode("utf-16-le")[: 2 * column].decode("utf-16-le")
        )


def line_end_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def with_edits(text: str, edits: Iterable[TextEdit]) -> str:
    offset = Offsets(text)
    parts, position = [], 0
    for edit in sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end)):
        parts += [text[position : offset(edit.start)], re.sub(r"\r?\n", line_end_of(text), edit.text)]
        position = offset(edit.end)
    return "".join(parts) + text[position:]


def edited_files(texts: dict[str, str], edits: Iterable[TextEdit]) -> dict[str, str]:
    by_path: dict[str, list[TextEdit]] = {}
    for edit in edits:
        by_path.setdefault(edit.path, []).append(edit)
    return {path: with_edits(texts[path], own) for path, own in by_path.items()}
