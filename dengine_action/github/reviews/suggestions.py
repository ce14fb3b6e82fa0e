"""Applies reviewers' `suggestion` blocks as they stand, to the very lines that they were made for."""

from collections.abc import Callable
from dataclasses import dataclass

from dengine_action.edits.document import BOM
from dengine_action.github.reading.spots import Spot
from dengine_action.github.reading.visible import visible_text
from dengine_action.result import Match, Refusal
from dengine_action.run.draft import Draft
from dengine_action.source.kinds import split_lines
from dengine_action.workspace.snapshot import Snapshot


def suggestion_in(comment: str) -> list[str] | None:
    """Its lines. None unless there is exactly one in plain sight: several are a choice to make."""
    if "suggestion" not in comment:
        return None
    from markdown_it import MarkdownIt

    written, seen = (
        [it.content for it in MarkdownIt().parse(text) if (it.info.strip(), it.level) == ("suggestion", 0)]
        for text in (comment, visible_text(comment))
    )
    if len(written) != 1 or len(seen) != 1:
        return None
    return split_lines(written[0])


@dataclass(frozen=True)
class _Edit:
    rows: range
    lines: list[str]


class Suggestions:
    """`check_path` raises Refusal for a protected file, and gives a note for each allowance that it uses."""

    def __init__(self, base: Snapshot, check_path: Callable[[str], list[str]]) -> None:
        self._base = base
        self._check_path = check_path
        self._edits: dict[str, list[_Edit]] = {}
        self._notes: list[str] = []

    def add(self, spot: Spot, lines: list[str]) -> None:
        rows = spot.rows_in(self._base.text(spot.path)) if self._base.is_readable(spot.path) else None
        if rows is None:
            raise Refusal("The lines that this suggestion is for have changed since.")
        if lines == spot.quoted:
            raise Refusal("The code is already as this suggests.")
        if any(set(rows) & set(other.rows) for other in self._edits.get(spot.path, [])):
            raise Refusal("An earlier suggestion changes the same lines.")
        self._notes += self._check_path(spot.path)
        self._edits.setdefault(spot.path, []).append(_Edit(rows, lines))

    def shifted(self, path: str, rows: range | None) -> range | None:
        """Where the base's rows are in the draft."""
        if rows is None:
            return None
        above = (it for it in self._edits.get(path, []) if it.rows.stop <= rows.start)
        shift = sum(len(it.lines) - len(it.rows) for it in above)
        return range(rows.start + shift, rows.stop + shift)

    @property
    def draft(self) -> Draft | None:
        if not self._edits:
            return None
        changes = {path: _edited(self._base.text(path), edits) for path, edits in self._edits.items()}
        matches = tuple(Match(path, "suggested in the review") for path in changes)
        return Draft(self._base.changed(changes), matches, tuple(dict.fromkeys(self._notes)))


def _edited(text: str, edits: list[_Edit]) -> str:
    """Line ends and a byte order mark stay as the file has them."""
    bom, lines = BOM if text.startswith(BOM) else "", text.removeprefix(BOM).split("\n")
    for edit in sorted(edits, key=lambda it: -it.rows.start):
        end = "\r" if lines[max(min(edit.rows.start, len(lines) - 2), 0)].endswith("\r") else ""
        lines[edit.rows.start : edit.rows.stop] = [line.removeprefix(BOM) + end for line in edit.lines]
    return bom + "\n".join(lines).removesuffix("" if text.endswith("\r") else "\r")
