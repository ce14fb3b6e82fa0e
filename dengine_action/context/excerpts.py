"""A file, the lines of it that are to be shown, and how they are written out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby

from dengine_action.context.chunks import Chunk, cut
from dengine_action.source.kinds import split_lines
from dengine_action.source.syntax import Symbol, symbols, whole_name

_NAMES_IN_AN_OUTLINE = 30
_GAP_CHARS = 30


@dataclass(frozen=True)
class Excerpt:
    path: str
    text: str
    seen: frozenset[int]
    is_partial: bool
    editable: bool = True


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        lines = split_lines(text.removeprefix("\ufeff"))
        self.lines = [line.rstrip("\r") for line in lines] if "\r" in text else lines
        self.seen: dict[int, None] = {}
        """The rows to show, in the order that they were chosen."""

    @cached_property
    def symbols(self) -> list[Symbol]:
        return symbols(self.path, self.text)

    @cached_property
    def chunks(self) -> list[Chunk]:
        return cut(self.path, self.text, self.lines, self.symbols)

    @property
    def rows(self) -> range:
        return range(len(self.lines))

    @property
    def is_whole(self) -> bool:
        return len(self.seen) == len(self.lines)

    @property
    def names_in_view(self) -> set[str]:
        """Of the declarations that are shown, whole or in part."""
        return {symbol.name for symbol in self.symbols if not self.seen.keys().isdisjoint(symbol.lines)}

    def text_of(self, rows: Iterable[int]) -> str:
        return "\n".join(self.lines[row] for row in rows if row < len(self.lines))

    def rows_with(self, name: str) -> list[int]:
        word = re.compile(whole_name(name))
        return [row for row, line in enumerate(self.lines) if name in line and word.search(line)]

    def cost(self, rows: Iterable[int]) -> int:
        """In characters. Indentation is about one token, however deep."""
        return sum(len(self.lines[row].lstrip()) + 2 for row in rows)

    def head(self, rows: range, room: int) -> range:
        """As many of the rows as fit, from the top."""
        return rows[: sum(total <= room for total in accumulate(self.cost([row]) for row in rows))]

    def show(self, rows: Iterable[int], room: int) -> int:
        """Adds the rows if all fit in the room, and returns what they cost."""
        new = dict.fromkeys(row for row in rows if 0 <= row < len(self.lines) and row not in self.seen)
        islands = sum(row > 0 and row - 1 not in new and row - 1 not in self.seen for row in new)
        cost = self.cost(new) + islands * _GAP_CHARS
        if cost > room:
            return 0
        self.seen |= new
        return cost

    def gaps(self) -> list[range]:
        runs = (list(rows) for is_seen, rows in groupby(self.rows, self.seen.__contains__) if not is_seen)
        return [range(rows[0], rows[-1] + 1) for rows in runs]

    def excerpt(self) -> Excerpt:
        outline = {} if self.is_whole else self._outline()
        lines = {row: self.lines[row] for row in self.seen}
        for gap in self.gaps():
            names = " ".join(dict.fromkeys(name for row, name in outline.items() if row in gap))
            lines[gap.start] = f"⋮ lines {gap.start + 1}-{gap.stop}" + (f": {names}" if names else "")
        text = "\n".join(lines[row] for row in sorted(lines))
        return Excerpt(self.path, text, frozenset(self.seen), is_partial=not self.is_whole)

    def reference(self) -> Excerpt:
        """Declarations to read, with no marks between them."""
        return Excerpt(
            self.path, self.text_of(sorted(self.seen)), frozenset(self.seen), False, editable=False
        )

    def _outline(self) -> dict[int, str]:
        """The largest declarations that are left out, by row."""
        hidden = [symbol for symbol in self.symbols if symbol.signature.start not in self.seen]
        largest = sorted(hidden, key=lambda symbol: -len(symbol.lines))[:_NAMES_IN_AN_OUTLINE]
        return dict(sorted((symbol.signature.start, symbol.name) for symbol in largest))
