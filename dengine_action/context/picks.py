"""What to show: files, and the parts of them that matter."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from dengine_action.context.mentions import mentions_in
from dengine_action.result import Failure
from dengine_action.source.kinds import holds_secrets
from dengine_action.workspace.paths import join
from dengine_action.workspace.snapshot import MAX_FILE_BYTES, Snapshot


@dataclass
class Pick:
    path: str
    why: str
    symbols: list[str] = field(default_factory=list)
    lines: list[range] = field(default_factory=list)
    """Counted from 0."""
    uses: list[int] = field(default_factory=list)
    """Rows that may have to follow a change elsewhere."""
    kept: frozenset[int] = frozenset()
    """Rows that the last prompt showed."""
    whole: bool = False
    only_these_parts: bool = False
    """The rest of the file is of no interest."""
    only_to_read: bool = False
    """It is unlikely to change, so less of it is shown."""

    @property
    def is_to_change(self) -> bool:
        return not (self.only_these_parts or self.only_to_read)

    @property
    def spellings(self) -> list[str]:
        parts = [*self.symbols, *(f"{rows.start + 1}-{rows.stop}" for rows in self.lines)]
        return [f"{self.path}#{part}" for part in parts] or [self.path]

    @classmethod
    def parse(cls, text: str, why: str, snapshot: Snapshot) -> "Pick":
        """From `path`, `path#Symbol` or `path#10-20`."""
        path, _, part = (text, "", "") if text in snapshot else text.partition("#")
        if numbers := re.fullmatch(r"L?(\d{1,9})(?:-L?(\d{1,9}))?", part):
            return cls(path, why, lines=[range(max(int(numbers[1]) - 1, 0), int(numbers[2] or numbers[1]))])
        return cls(path, why, symbols=[part.split(".")[-1]] if part else [])


def merged(picks: Iterable[Pick]) -> list[Pick]:
    by_path: dict[str, Pick] = {}
    for pick in picks:
        known = by_path.setdefault(pick.path, Pick(pick.path, pick.why, only_these_parts=True))
        known.only_to_read = (known.only_to_read or pick.only_to_read) and not (
            known.is_to_change or pick.is_to_change
        )
        known.symbols += pick.symbols
        known.lines += pick.lines
        known.uses += pick.uses
        known.kept |= pick.kept
        known.whole |= pick.whole
        known.only_these_parts &= pick.only_these_parts
    return list(by_path.values())


def can_show(path: str, snapshot: Snapshot) -> bool:
    return snapshot.is_readable(path) and not holds_secrets(path) and "\0" not in snapshot.text(path)


def why_not_shown(path: str, snapshot: Snapshot) -> str:
    """Of a committed file that `can_show` turns down."""
    if holds_secrets(path):
        return "may hold secrets, so it is never sent to a model"
    if snapshot.entries[path].size > MAX_FILE_BYTES:
        return f"is over {MAX_FILE_BYTES:,} bytes"
    return "is not UTF-8 text" if snapshot.is_readable(path) else "is a link or a submodule"


def given_picks(files: Iterable[str], snapshot: Snapshot) -> list[Pick]:
    """The user's own choice, relative to the working folder or the repo's root."""
    picks = []
    for typed in files:
        spelling = typed.replace("\\", "/").removeprefix(f"{snapshot.repo.checkout}/")
        options = [
            Pick.parse(join(folder, spelling), "given", snapshot) for folder in (snapshot.repo.folder, "")
        ]
        pick = next((option for option in options if option.path in snapshot), None)
        if pick is None:
            raise Failure(f"{typed} is not a committed file. Check the path, or commit the file first.")
        if not can_show(pick.path, snapshot):
            raise Failure(f"{pick.path} {why_not_shown(pick.path, snapshot)}.")
        if missing := [name for name in pick.symbols if name not in snapshot.text(pick.path)]:
            raise Failure(f"{pick.path} has no symbol {missing[0]}.")
        picks.append(pick)
    return merged(picks)


def mentioned_picks(text: str, snapshot: Snapshot) -> list[Pick]:
    """Files that a text names by path, stack frame or compiler error."""
    picks = merged(
        Pick(
            path, "named in the request", [symbol] if symbol else [], [range(line - 1, line)] if line else []
        )
        for path, line, symbol in mentions_in(text, snapshot)
    )
    snapshot.preload(pick.path for pick in picks)
    return [pick for pick in picks if can_show(pick.path, snapshot)]


def unshowable_mentions(text: str, snapshot: Snapshot) -> list[str]:
    """A note for each file that the text names and that no prompt can hold."""
    paths = dict.fromkeys(mention.path for mention in mentions_in(text, snapshot))
    return [not_shown(path, why_not_shown(path, snapshot)) for path in paths if not can_show(path, snapshot)]


def not_shown(path: str, why: str) -> str:
    return f"The model did not see {path}: it {why}."
