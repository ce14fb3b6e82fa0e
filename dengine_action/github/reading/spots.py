"""The lines that a review comment is about, and where they are now."""

import re
from dataclasses import dataclass
from functools import cached_property

_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_QUOTED_LINES, _QUOTED_CHARS = 12, 300
_CONTEXT_LINES = 3


@dataclass(frozen=True)
class Spot:
    path: str
    hunk: str = ""
    """It ends at the last line that was commented on. Empty for a comment on the whole file."""
    count: int = 1
    """How many lines. 0 if that is unknown, as for a range over both sides of the diff."""
    line: int = 0
    """The last of them, on its side of the diff."""
    is_tracked: bool = False
    """The forge keeps `line` in step with the PR."""
    is_old: bool = False
    """It is on the diff's left side."""

    def _side(self, left_out: str) -> list[str]:
        rows = self.hunk.removesuffix("\n").split("\n")[1:]
        return [row[1:].removesuffix("\r") for row in rows if not row.startswith((left_out, "\\"))]

    @cached_property
    def quoted(self) -> list[str]:
        return self._side("+" if self.is_old else "-")[-max(self.count, 1) :]

    def rows_in(self, text: str) -> range | None:
        """Counted from 0. None unless those very lines are still there."""
        lines = [line.removesuffix("\r") for line in text.split("\n")]
        if self.is_old or not self.count or len(self.quoted) != self.count:
            return None
        if self.is_tracked and lines[self.line - self.count : self.line] == self.quoted:
            return range(self.line - self.count, self.line)
        wanted = self._side("-")[-self.count - _CONTEXT_LINES :]
        ends = [end for end in range(len(wanted), len(lines) + 1) if lines[end - len(wanted) : end] == wanted]
        ends = [self.line] if self.line in ends else ends
        return range(ends[0] - self.count, ends[0]) if len(ends) == 1 else None

    def rows_near(self, text: str) -> range | None:
        """As `rows_in`, or else where they were. None for the whole file."""
        if not self.hunk:
            return None
        if self.is_old and (start := _HUNK.match(self.hunk)):
            gap = int(start[1]) - 1 + len(self._side("-"))
            return range(max(gap - 1, 0), gap + 1)
        return self.rows_in(text) or range(max(self.line - max(self.count, 1), 0), self.line)

    def spelled(self, rows: range | None) -> str:
        """As for --file."""
        return f"{self.path}#{rows.start + 1}-{rows.stop}" if rows else self.path

    def described(self, rows: range | None) -> str:
        if not rows:
            return self.path
        quote = "\n".join(line[:_QUOTED_CHARS] for line in self.quoted[-_QUOTED_LINES:])
        if self.is_old:
            return f"these lines of {self.path} as it was before this PR, near line {rows.stop} now:\n{quote}"
        return f"lines {rows.start + 1}-{rows.stop} of {self.path}:\n{quote}"


def spot_on_github(
    path: str,
    hunk: str,
    sides: tuple[str | None, str | None],
    now: int | None,
    then: tuple[int | None, int | None],
) -> Spot:
    """`sides` and `then` are of the first and the last line. An outdated comment has no line `now`."""
    first, last = then
    if not (now or last):
        return Spot(path)
    count = 0 if sides[0] not in (None, sides[1]) else max(last - first, 0) + 1 if first and last else 1
    return Spot(path, hunk, count, now or last or 0, bool(now), sides[1] == "LEFT")
