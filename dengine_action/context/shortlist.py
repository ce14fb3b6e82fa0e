"""The short list that the selector sees."""

from collections.abc import Sequence
from dataclasses import dataclass

from dengine_action.context.query import Query
from dengine_action.context.ranking import Ranking
from dengine_action.context.scoring import bm25
from dengine_action.source.kinds import CODE
from dengine_action.source.syntax import symbols
from dengine_action.workspace.snapshot import Snapshot

_FEWEST_FILES = 40
_MOST_FILES = 200
_MOST_OF_THE_TREE = 1 / 3
_HUGE_REPO = 10_000
_MOST_CHARS = 10_500
_LEAST_CHANCE = 1 / 2_000
_FILES_WITH_SYMBOLS = 10
_SYMBOLS_FOR_A_FILE = 6
_LONGEST_SYMBOL = 60
_LARGEST_PARSED_FILE = 300_000


@dataclass(frozen=True)
class Candidate:
    path: str
    symbols: list[str]


def shortlist(
    ranking: Ranking, first: Sequence[str], query: Query, snapshot: Snapshot, max_chars: int
) -> list[Candidate]:
    """Short for a request that points somewhere, and longer for a vague one. `first` leads it."""
    likely = [
        file.path
        for place, file in enumerate(ranking.files[: _longest_list(len(ranking.files))])
        if (place < _FEWEST_FILES or file.chance >= _LEAST_CHANCE)
        and (file.matches or file.path.endswith(CODE))
    ]
    paths = list(dict.fromkeys([*first, *likely]))
    snapshot.preload(paths[:_FILES_WITH_SYMBOLS])
    candidates = []
    room = min(max_chars, _MOST_CHARS)
    for place, path in enumerate(paths):
        has_symbols = place < _FILES_WITH_SYMBOLS and snapshot.entries[path].size < _LARGEST_PARSED_FILE
        names = _telling_symbols(path, snapshot.text(path), query, ranking) if has_symbols else []
        room -= len(" ".join([path, *names])) + 1
        if room < 0:
            break
        candidates.append(Candidate(path, names))
    return candidates


def _longest_list(file_count: int) -> int:
    """Look-alikes multiply as a repo grows, and its prompts must not grow with them."""
    tapered = _FEWEST_FILES * _HUGE_REPO / (file_count or 1)
    return max(int(min(file_count * _MOST_OF_THE_TREE, _MOST_FILES, tapered)), _FEWEST_FILES)


def _telling_symbols(path: str, text: str, query: Query, ranking: Ranking) -> list[str]:
    """Those closest to the request, then the largest."""
    scores = {
        symbol.name: (bm25(query.counts(symbol.name), ranking.rarity), len(symbol.lines))
        for symbol in symbols(path, text)
        if len(symbol.name) <= _LONGEST_SYMBOL
    }
    return sorted(scores, key=scores.__getitem__, reverse=True)[:_SYMBOLS_FOR_A_FILE]
