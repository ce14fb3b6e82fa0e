"""Chooses the lines to show: what was pointed at, small files whole, then the likeliest chunks."""

import re
from collections.abc import Iterable, Iterator

from dengine_action.context.chunks import Chunk
from dengine_action.context.excerpts import Source
from dengine_action.context.picks import Pick
from dengine_action.context.query import Query
from dengine_action.context.relevance import chunk_chances
from dengine_action.source.kinds import is_test
from dengine_action.source.syntax import Symbol

_SMALL_FILE_CHARS = 4_000
_SMALL_FILE_CHARS_TO_READ = 2_000
_LARGEST_WHOLE_SUSPECT = 24_000
# Between these two sizes, a slice grows for as long as the next chunk is worth its characters.
_FEWEST_CHARS = 6_000
_MOST_CHARS = 30_000
_LEAST_CHANCE_PER_CHAR = 1.8e-5
# A wide change is lost if any one of its many places is missed, so it is shown all but the least likely.
_FILES_IN_A_WIDE_CHANGE = 4
_MOST_CHARS_IF_WIDE = 70_000
_LEAST_CHANCE_PER_CHAR_IF_WIDE = 1e-6
# What a chunk brings with it: a heading, and one more gap to mark.
_CHUNK_OVERHEAD = 100
# Once the selector or the request has said where to look, the rest of the file matters less.
_CHANCE_BESIDE_A_POINTER = 0.2
_CHANCE_BESIDE_A_NAME = 0.4
_CHANCE_IF_ONLY_TO_READ = 0.25
_LINES_AROUND_A_POINTER = 6
_LINES_AROUND_A_USE = 3
_MOST_CHARS_OF_USES = 8_000
_LONGEST_UNSLICED_SYMBOL = 80
_MOST_USES_OF_A_SYMBOL = 10
_HEADING_LINES = 4
_LAST_LINES = 3
_SHORT_GAP_CHARS = 150
_NEARLY_NOTHING = 0.15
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
    aside = [(pick, source) for pick, source in picked if pick.only_these_parts]
    for pick, source in main:
        slicer.show_pointed(pick, source)
    for pick, source in picked:
        slicer.show(source, sorted(pick.kept))
    for pick, source in main:
        small = _SMALL_FILE_CHARS_TO_READ if pick.only_to_read else _SMALL_FILE_CHARS
        if pick.whole or len(source.text) <= small:
            slicer.show(source, source.rows, share=2 / 3)
    for _, source in main:
        for symbol in filter(_is_short, _named_symbols(source, query)):
            slicer.show(source, symbol.lines, share=1 / 2)
    # A report tells of a symptom, and its cause is often in a helper that shares no word with it.
    for pick, source in [pair for pair in main if pair[0].is_to_change][:1] if query.is_a_report else ():
        if not pick.symbols and len(source.text) <= _LARGEST_WHOLE_SUSPECT:
            slicer.show(source, source.rows, share=2 / 3)
    for pick, source in aside:
        slicer.show_pointed(pick, source, share=1 / 4)
    slicer.show_uses(picked)
    for source in (source for pick, source in main if pick.is_to_change):
        slicer.show_imports(source)
    slicer.show_likely(main, query)
    for _, source in main:
        slicer.round_off(source)
    for pick, source in aside:
        for symbol in () if pick.lines or pick.uses else _named_symbols(source, query):
            slicer.show(source, _body_or_heading(symbol), share=1 / 2)


def is_wide(picks: Iterable[Pick]) -> bool:
    to_change = [pick for pick in picks if pick.is_to_change and not is_test(pick.path)]
    return len(to_change) >= _FILES_IN_A_WIDE_CHANGE


class _Slicer:
    def __init__(self, room: int) -> None:
        self._room = room
        self._spent = 0

    def show(self, source: Source, rows: Iterable[int], share: float = 1) -> None:
        """`share` is how much of the remaining room they may take."""
        self._spent += source.show(rows, self._share(share))

    def show_pointed(self, pick: Pick, source: Source, share: float = 1) -> None:
        for rows in _pointed_rows(pick, source):
            self.show(source, source.head(rows, self._share(share * 3 / 4)))
        for rows in pick.lines:
            self.show(source, _around(source, rows, _LINES_AROUND_A_POINTER), share)
        for rows in () if pick.only_these_parts else pick.lines:
            for owner in next((chunk.owners for chunk in source.chunks if rows.start in chunk.lines), ()):
                self.show(source, _body_or_heading(owner), share=1 / 4)

    def show_uses(self, picked: Picked) -> None:
        limit = self._spent + min(_MOST_CHARS_OF_USES, self._share(1 / 2))
        for pick, source in picked:
            for row in pick.uses:
                rows = _around(source, range(row, row + 1), _LINES_AROUND_A_USE)
                self._spent += source.show(rows, limit - self._spent)

    def show_imports(self, source: Source) -> None:
        for chunk in () if source.is_whole else source.chunks:
            if chunk.is_import:
                self.show(source, chunk.lines, share=1 / 4)

    def show_likely(self, picked: Picked, query: Query) -> None:
        wants_all = bool(_ABOUT_THE_WHOLE_FILE.search(query.request))
        # The many words of a report point less surely than the few of a command.
        least, most = _LEAST_CHANCE_PER_CHAR * query.term_weight**0.5, _MOST_CHARS
        if is_wide(pick for pick, _ in picked):
            least, most = _LEAST_CHANCE_PER_CHAR_IF_WIDE, _MOST_CHARS_IF_WIDE
        for worth, pick, source, chunk in sorted(_offers(picked, query), key=lambda offer: -offer[0]):
            is_cheap = self._spent < _FEWEST_CHARS and not (pick.symbols or pick.lines)
            is_worth_it = (
                worth >= (_LEAST_CHANCE_PER_CHAR if pick.only_to_read else least) and self._spent < most
            )
            if is_worth_it or pick.whole or (pick.is_to_change and (is_cheap or wants_all)):
                headings = [row for owner in chunk.owners for row in owner.signature[:_HEADING_LINES]]
                self.show(source, [*headings, *chunk.lines], share=1 if pick.whole else 1 / 2)

    def round_off(self, source: Source) -> None:
        """A short gap saves little and breaks up the code. The file's end is where new code often goes."""
        self.show(source, source.rows[-_LAST_LINES:], share=1 / 20)
        gaps = source.gaps()
        is_nearly_whole = sum(map(source.cost, gaps)) < _NEARLY_NOTHING * source.cost(source.rows)
        for gap in gaps:
            if is_nearly_whole or source.cost(gap) <= _SHORT_GAP_CHARS:
                self.show(source, gap, share=1 / 2)

    def _share(self, share: float) -> int:
        return int((self._room - self._spent) * share)


def _offers(picked: Picked, query: Query) -> Iterator[tuple[float, Pick, Source, Chunk]]:
    """Each chunk, with its chance for each character that it costs."""
    chances = chunk_chances([source for _, source in picked], query)
    for pick, source in (pair for pair in picked if not pair[1].is_whole):
        weight = _CHANCE_BESIDE_A_NAME if any(map(_is_short, _named_symbols(source, query))) else 1
        weight = _CHANCE_BESIDE_A_POINTER if pick.symbols or pick.lines else weight
        weight *= _CHANCE_IF_ONLY_TO_READ if pick.only_to_read else 1
        for chunk, chance in zip(source.chunks, chances[source.path], strict=True):
            yield weight * chance / (source.cost(chunk.lines) + _CHUNK_OVERHEAD), pick, source, chunk


def _named_symbols(source: Source, query: Query) -> list[Symbol]:
    return [] if source.is_whole else [symbol for symbol in source.symbols if symbol.name in query.names]


def _is_short(symbol: Symbol) -> bool:
    return len(symbol.lines) <= _LONGEST_UNSLICED_SYMBOL


def _body_or_heading(symbol: Symbol) -> range:
    return symbol.lines if _is_short(symbol) else symbol.signature[:_HEADING_LINES]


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
