"""Fits the picked files into a budget: small ones whole, large ones by their most relevant parts."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from dengine_action.context.chunks import Chunk, cut
from dengine_action.context.picks import Pick
from dengine_action.context.query import Query, bm25, rarities
from dengine_action.source.kinds import SCRIPTS, split_lines
from dengine_action.source.syntax import Symbol, symbols

_LONGEST_LINE = 1_000
_NAMES_IN_AN_OUTLINE = 8
_SHORTEST_GAP = 3
_LINES_AROUND_FOCUS = 6
_GAP_CHARS = 60
_PINNED = 1e6

S = dict(length=0.3, near=0.35, owner=0.4, name=0.6, link=0.25, imports=0.5, even=0.5, decay=0.7, small=3000)


@dataclass(frozen=True)
class Excerpt:
    path: str
    text: str
    seen: frozenset[int]
    is_partial: bool
    editable: bool = True


class Source:
    """A file, and the lines of it that are to be shown."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.lines = [line.rstrip("\r\n") for line in split_lines(text.removeprefix("\ufeff"))]
        self.seen: set[int] = set()

    @cached_property
    def symbols(self) -> list[Symbol]:
        return symbols(self.path, self.text) if self.path.endswith(SCRIPTS) else []

    @cached_property
    def chunks(self) -> list[Chunk]:
        return cut(self.path, self.text, len(self.lines), self.symbols)

    def text_of(self, rows: Iterable[int]) -> str:
        return "\n".join(self.lines[row] for row in rows if row < len(self.lines))

    def show(self, rows: Iterable[int], room: int) -> int:
        """Adds the rows if they fit, and returns the room that is left."""
        new = {
            row for row in rows if 0 <= row < len(self.lines) and len(self.lines[row]) <= _LONGEST_LINE
        } - self.seen
        islands = sum(row - 1 not in new and row - 1 not in self.seen for row in new)
        cost = sum(len(self.lines[row].lstrip()) + 2 for row in new) + islands * _GAP_CHARS
        if cost > room:
            return room
        self.seen |= new
        return room - cost

    def excerpt(self, *, editable: bool = True) -> Excerpt:
        seen = set(self.seen)
        parts = []
        for is_seen, group in groupby(range(len(self.lines)), self.seen.__contains__):
            rows = list(group)
            if is_seen or (
                editable and len(rows) < _SHORTEST_GAP and len(self.text_of(rows)) < 2 * _GAP_CHARS
            ):
                seen.update(rows)
                parts.append(self.text_of(rows))
            elif editable:
                parts.append(self._outline(range(rows[0], rows[-1] + 1)))
        return Excerpt(
            self.path, "\n".join(parts), frozenset(seen), editable and len(seen) < len(self.lines), editable
        )

    def _outline(self, gap: range) -> str:
        hidden = [symbol for symbol in self.symbols if symbol.signature.start in gap]
        largest = sorted(hidden, key=lambda symbol: -len(symbol.lines))[:_NAMES_IN_AN_OUTLINE]
        names = " ".join(dict.fromkeys(symbol.name for symbol in hidden if symbol in largest))
        return f"⋮ lines {gap.start + 1}-{gap.stop}" + (f": {names}" if names else "")


def choose_lines(
    picked: list[tuple[Pick, Source]], query: Query, room: int, rarity: dict[str, float]
) -> None:
    for pick, source in picked:
        for focus in pick.lines:
            rows = range(
                focus.start - _LINES_AROUND_FOCUS, min(focus.stop + _LINES_AROUND_FOCUS, len(source.lines))
            )
            room = source.show(rows, room)
    wanted = sorted(
        (pair for pair in picked if not pair[0].only_these_parts), key=lambda pair: len(pair[1].text)
    )
    everything_fits = sum(len(source.text) for _, source in wanted) <= room
    for pick, source in wanted:
        is_small = len(source.text) <= min(S["small"], room / 2)
        if everything_fits or is_small or pick.whole:
            room = source.show(range(len(source.lines)), room)
    sliced = [(pick, source) for pick, source in picked if len(source.seen) < len(source.lines)]
    for _, source, chunk in sorted(_scored_chunks(sliced, query, rarity), key=lambda item: -item[0]):
        headings = [row for owner in chunk.owners for row in owner.signature[:8]]
        room = source.show([*headings, *chunk.lines], room)


def _scored_chunks(
    sliced: list[tuple[Pick, Source]], query: Query, repo_rarity: dict[str, float]
) -> Iterable[tuple[float, Source, Chunk]]:
    for pick, source in sliced:
        scores = _relevance(source, query, repo_rarity)
        best = max(scores, default=0) or 1
        named = {*pick.symbols, *query.names}
        for chunk, score in zip(source.chunks, scores, strict=True):
            asked_for = [owner for owner in chunk.owners if owner.name in pick.symbols]
            holds_focus = any(
                focus.start in owner.lines and len(owner.lines) < 80
                for focus in pick.lines
                for owner in chunk.owners
            )
            is_named = any(owner.name in named and len(owner.lines) < 80 for owner in chunk.owners)
            if asked_for or holds_focus or is_named:
                yield _PINNED + score, source, chunk
            elif chunk.is_import:
                yield _PINNED / 2, source, chunk
            elif not pick.only_these_parts:
                # Each picked file is likely to change, so its best parts compete on a nearly even footing.
                yield score / best ** S["even"], source, chunk


def _relevance(source: Source, query: Query, repo_rarity: dict[str, float]) -> list[float]:
    texts = [source.text_of(chunk.lines) for chunk in source.chunks]
    counts = [query.counts(text) for text in texts]
    rarity = {term: here * (repo_rarity.get(term, 1) + 1) ** 0.5 for term, here in rarities(counts).items()}
    usual = len(source.text) / max(len(texts), 1) or 1
    own = [
        bm25(found, rarity, len(text) / usual, S["length"]) for found, text in zip(counts, texts, strict=True)
    ]
    # A change often lies beside the words that describe it: in the same function, or in one that it calls.
    best_in: dict[str, float] = defaultdict(float)
    best_user: dict[str, float] = defaultdict(float)
    for chunk, text, score in zip(source.chunks, texts, own, strict=True):
        for owner in chunk.owners[-1:]:
            best_in[owner.name] = max(best_in[owner.name], score)
        for name in set(re.findall(r"[\w$]{4,}", text)) if score else ():
            best_user[name] = max(best_user[name], score)
    nearby = list(own)
    for order in (range(1, len(own)), range(len(own) - 2, -1, -1)):
        for number in order:
            nearby[number] = max(nearby[number], nearby[number - order.step] * S["decay"])
    scores = []
    for chunk, score, near in zip(source.chunks, own, nearby, strict=True):
        for owner in chunk.owners[-1:]:
            shrink = min(1, 60 / len(owner.lines)) ** 0.5
            score += shrink * (S["owner"] * best_in[owner.name] + S["link"] * best_user[owner.name])
            score += S["name"] * bm25(query.counts(owner.name), rarity)
        scores.append(score + S["near"] * near)
    return scores
