"""The short list that the selector sees."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from posixpath import basename, commonpath, dirname

from dengine_action.context.query import Query
from dengine_action.context.ranking import Ranking
from dengine_action.context.scoring import bm25
from dengine_action.source.kinds import CODE, is_test
from dengine_action.source.syntax import symbols
from dengine_action.workspace.snapshot import Snapshot

_FEWEST_FILES = 40
_MOST_FILES = 400
_MOST_OF_THE_TREE = 1 / 2
_HUGE_REPO = 10_000
_MOST_CHARS = 9_000
_LEAST_CHANCE = 1 / 10_000
_FILES_WITH_SYMBOLS = 10
_FEWEST_IN_A_TREE = 8
_SYMBOLS_FOR_A_FILE = 6
_LONGEST_SYMBOL = 60
_LARGEST_PARSED_FILE = 300_000
# Any other path could be misread in a tree.
_FITS_A_TREE = re.compile(r"[^\s#]+/[^\s#/]*\.\w+")
_PLAIN_ENDING = re.compile(r"^([^.]+)\.ts$")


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
        for place, file in enumerate(ranking.files[: _longest_list(ranking)])
        if (place < _FEWEST_FILES or file.chance >= _LEAST_CHANCE)
        and (file.matches or file.path.endswith(CODE))
    ]
    paths = list(dict.fromkeys([*first, *likely]))
    snapshot.preload(paths[:_FILES_WITH_SYMBOLS])
    candidates = []
    folders: set[str] = set()
    room = min(max_chars, _MOST_CHARS)
    for place, path in enumerate(paths):
        has_symbols = place < _FILES_WITH_SYMBOLS and snapshot.entries[path].size < _LARGEST_PARSED_FILE
        names = _telling_symbols(path, snapshot.text(path), query, ranking) if has_symbols else []
        shares_a_line = place > _FILES_WITH_SYMBOLS and dirname(path) in folders
        folders.add(dirname(path))
        room -= len(" ".join([basename(path) if shares_a_line else path, *names])) + 1
        if room < 0:
            break
        candidates.append(Candidate(path, names))
    return candidates


def lines_of(candidates: list[Candidate]) -> tuple[list[str], list[str]]:
    """The best with their symbols, and a tree of the rest, in which a file takes under four tokens."""
    lines, rest = [], []
    for place, it in enumerate(candidates):
        if place < _FILES_WITH_SYMBOLS or not _FITS_A_TREE.fullmatch(it.path):
            lines.append(f"{it.path}: {' '.join(it.symbols)}" if it.symbols else it.path)
        else:
            rest.append(it.path)
    return (lines, list(_tree(rest))) if len(rest) >= _FEWEST_IN_A_TREE else ([*lines, *rest], [])


def _tree(paths: list[str], indent: str = "") -> Iterator[str]:
    """Likeliest first. A folder that holds only one other shares its line."""
    branches: dict[str, list[str]] = {}
    for path in paths:
        branches.setdefault(path.partition("/")[0], []).append(path)
    for branch in branches.values():
        folder = commonpath([dirname(path) for path in branch]) + "/"
        inside = [path.removeprefix(folder) for path in branch]
        yield " ".join([indent + folder, *(_PLAIN_ENDING.sub(r"\1", it) for it in inside if "/" not in it)])
        yield from _tree([it for it in inside if "/" in it], indent + " ")


def _longest_list(ranking: Ranking) -> int:
    """Look-alikes multiply as a repo's source grows, and its prompts must not grow with them."""
    sources = sum(file.path.endswith(CODE) and not is_test(file.path) for file in ranking.files)
    tapered = _FEWEST_FILES * _HUGE_REPO / (sources or 1)
    return max(int(min(len(ranking.files) * _MOST_OF_THE_TREE, _MOST_FILES, tapered)), _FEWEST_FILES)


def _telling_symbols(path: str, text: str, query: Query, ranking: Ranking) -> list[str]:
    """Those closest to the request, then the largest."""
    scores = {
        symbol.name: (bm25(query.counts(symbol.name), ranking.rarity), len(symbol.lines))
        for symbol in symbols(path, text)
        if len(symbol.name) <= _LONGEST_SYMBOL
    }
    return sorted(scores, key=scores.__getitem__, reverse=True)[:_SYMBOLS_FOR_A_FILE]
