"""Chooses the lines to show: what was pointed at, small files whole, then the likeliest chunks."""

import re
from collections.abc import Iterable, Iterator

from dengine_action.context.chunks import Chunk
from dengine_action.context.excerpts import Source
from dengine_action.context.picks import Pick
from dengine_action.context.query import Query
from dengine_action.context.relevance import chunk_chances

_SMALL_FILE_CHARS = 4_000
# Between these two sizes, a slice grows for as long as the next chunk is worth its characters.
_FEWEST_CHARS = 5_000
_MOST_CHARS = 26_000
_LEAST_CHANCE_PER_CHAR = 1.6e-5
_CHANCE_BESIDE_A_POINTER = 0.2
_LINES_AROUND_A_POINTER = 6
_LINES_AROUND_A_USE = 3
_MOST_CHARS_OF_USES = 8_000
_LONGEST_UNSLICED_SYMBOL = 80
_MOST_USES_OF_A_SYMBOL = 10
_HEADING_LINES = 8
_ABOUT_THE_WHOLE_FILE = re.compile(
    r"\b(?:every|each|all) (?:\w+ ){0,3}(?:function|method|class(?:es)?|export|comment|type|interface"
    r"|component|call|use|usage|occurrence|variable|string|test)s?\b"
    r"|\b(?:throughout|(?:whole|entire) file)\b",
    re.IGNORECASE,
)

Picked = list[tuple[Pick, Source]]


def choose_lines(picked: Picked, query: Query, room: int) -> None:
    """Marks them in each source. In each step, what comes first in `picked` is served first."""
    slicer = _Slicer(room)
    main = [(pick, source) for pick, source in picked if not pick.only_these_parts]
    for pick, source in main:
        slicer.show_pointed(pick, source)
    for pick, source in main:
        if pick.whole or len(source.text) <= _SMALL_FILE_CHARS:
            slicer.show(source, source.rows, share=2 / 3)
    for _, source in main:
        slicer.show_named(source, query)
    for pick, source in picked:
        if pick.only_these_parts:
            slicer.show_pointed(pick, source, share=1 / 4)
    slicer.show_uses(picked)
    for _, source in main:
        for chunk in source.chunks if not source.is_whole else ():
            if chunk.is_import:
                slicer.show(source, chunk.lines, share=1 / 4)
    slicer.show_likely(main, query)
    for pick, source in picked:
        if pick.only_these_parts and not (pick.lines or pick.uses):
            slicer.show_named(source, query, or_heading=True)


class _Slicer:
    def __init__(self, room: int) -> None:
        self._room = room
        self._spent = 0

    def show(self, source: Source, rows: Iterable[int], share: float = 1) -> None:
        """`share` is how much of the remaining room they may take."""
        self._spent += source.show(rows, int((self._room - self._spent) * share))

    def show_pointed(self, pick: Pick, source: Source, share: float = 1) -> None:
        for rows in _pointed_rows(pick, source):
            self._show_from_the_top(source, rows, share)
        for rows in pick.lines:
            self.show(source, _around(source, rows, _LINES_AROUND_A_POINTER), share)
        for rows in () if pick.only_these_parts else pick.lines:
            for owner in next((it.owners for it in source.chunks if rows.start in it.lines), ()):
                is_short = len(owner.lines) <= _LONGEST_UNSLICED_SYMBOL
                self.show(source, owner.lines if is_short else owner.signature[:_HEADING_LINES], share=1 / 4)

    def _show_from_the_top(self, source: Source, rows: range, share: float) -> None:
        """All of them, or as many as leave room for the rest of the view."""
        limit = self._spent + (self._room - self._spent) * share * 3 / 4
        for row in rows:
            if self._spent + source.cost([row]) > limit:
                break
            self.show(source, [row])

    def show_uses(self, picked: Picked) -> None:
        limit = self._spent + min(_MOST_CHARS_OF_USES, (self._room - self._spent) // 2)
        for pick, source in picked:
            for row in pick.uses:
                rows = _around(source, range(row, row + 1), _LINES_AROUND_A_USE)
                self._spent += source.show(rows, limit - self._spent)

    def show_named(self, source: Source, query: Query, *, or_heading: bool = False) -> None:
        for symbol in source.symbols if not source.is_whole else ():
            if symbol.name in query.names and not (or_heading and symbol.is_member):
                if len(symbol.lines) <= _LONGEST_UNSLICED_SYMBOL:
                    self.show(source, symbol.lines, share=1 / 2)
                elif or_heading:
                    self.show(source, symbol.signature[:_HEADING_LINES])

    def show_likely(self, picked: Picked, query: Query) -> None:
        wants_all = bool(_ABOUT_THE_WHOLE_FILE.search(query.request))
        offers = sorted(_offers(picked, query), key=lambda offer: -offer[0])
        for worth, pick, source, chunk in offers:
            is_cheap = self._spent < _FEWEST_CHARS and not (pick.symbols or pick.lines)
            is_worth_it = worth >= _LEAST_CHANCE_PER_CHAR and self._spent < _MOST_CHARS
            if is_cheap or is_worth_it or wants_all or pick.whole:
                headings = [row for owner in chunk.owners for row in owner.signature[:_HEADING_LINES]]
                self.show(source, [*headings, *chunk.lines], share=1 if pick.whole else 1 / 2)


def _offers(picked: Picked, query: Query) -> Iterator[tuple[float, Pick, Source, Chunk]]:
    chances = chunk_chances([source for _, source in picked], query)
    for pick, source in picked:
        weight = _CHANCE_BESIDE_A_POINTER if pick.symbols or pick.lines else 1
        for chunk, chance in (
            zip(source.chunks, chances[source.path], strict=True) if source.path in chances else ()
        ):
            # A lone blank line would otherwise look like a bargain.
            yield weight * chance / max(source.cost(chunk.lines), 100), pick, source, chunk


def _pointed_rows(pick: Pick, source: Source) -> Iterator[range]:
    for rows in pick.lines:
        yield _around(source, rows, 0)
    for name in dict.fromkeys(pick.symbols):
        declared = [symbol.lines for symbol in source.symbols if symbol.name == name]
        # A nested function or an object's method is no symbol, so it is found by its name.
        yield from declared or (
            _around(source, range(row, row + 4 * _LINES_AROUND_A_POINTER), _LINES_AROUND_A_POINTER)
            for row in source.rows_with(name)[:_MOST_USES_OF_A_SYMBOL]
        )


def _around(source: Source, rows: range, margin: int) -> range:
    return source.rows[max(rows.start - margin, 0) : rows.stop + margin]
