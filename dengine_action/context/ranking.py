"""Gives each file its chance of being the one to change, with no model and no state but the commit."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from posixpath import dirname
from typing import NamedTuple

from dengine_action.context.query import Counts, Query
from dengine_action.context.scoring import Rarity, bm25, chances, coverage, rarities, relative, weighed
from dengine_action.source.kinds import CODE, LOCK_FILES, TYPESCRIPT, holds_secrets, is_test, is_vendored
from dengine_action.source.layout import Layout
from dengine_action.source.syntax import declared_names
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.snapshot import Snapshot


class Signs(NamedTuple):
    """That a file is one to change."""

    bm25: float
    terms_in_text: float
    phrases_in_text: float
    terms_in_path: float
    folder_is_named: float
    declares_a_word: float
    log_size: float
    side_folder: float


class Ties(NamedTuple):
    """To the files whose signs are best."""

    imported_by_leaders: float
    same_folder: float
    same_name: float


# Log-odds, from benchmarks/fit.py.
SIGN_WEIGHTS = Signs(
    bm25=3.17,
    terms_in_text=0.49,
    phrases_in_text=0.38,
    terms_in_path=0.73,
    folder_is_named=0.63,
    declares_a_word=0.24,
    log_size=0.35,
    side_folder=-1.46,
)
TIE_WEIGHTS = Ties(imported_by_leaders=0.51, same_folder=0.87, same_name=0.98)
# Set by judgement, since the replay asks only for TypeScript source. Naming the kind lifts the penalty.
_OTHER_CODE = -1.0
_TEST = -3.5
_NOT_CODE = -3.5

_LEADERS = 10
_SMALLEST_SIZE = 200
_LARGEST_TEXT_FILE = 100_000
_TEXT = (".md", ".mdx", ".json", ".css", ".scss", ".html", ".yml", ".yaml", ".graphql", ".prisma", ".sql")
_GENERATED = re.compile(r"\.min\.|CHANGELOG|(?:^|/)(?:dist|vendor|compiled)/")
_SIDE = re.compile(
    r"(?:^|/)(?:examples?|playgrounds?|samples?|demos?|\w*fixtures?\w*|templates?[\w-]*|docs?)/"
)


@dataclass(frozen=True)
class Ranked:
    path: str
    chance: float
    matches: bool
    """Whether any term of the request is in it, or in its path."""
    declares: list[str]
    """The request's words that it declares."""


@dataclass(frozen=True)
class Ranking:
    files: list[Ranked]
    rarity: Rarity


@dataclass(frozen=True, slots=True)
class _Hits:
    path: str
    size: int
    in_text: Counts
    in_path: Counts
    phrases: Counts
    declares: list[str]


def rank(query: Query, layout: Layout) -> Ranking:
    files = _search(query, layout.snapshot)
    rarity = _rarity_in(files, query)
    scores = [score + weighed(ties, TIE_WEIGHTS) for _, ties, score in _weigh(files, query, rarity, layout)]
    ranked = [
        Ranked(file.path, chance, bool(file.in_text or file.in_path), file.declares)
        for file, chance in zip(files, chances(scores), strict=True)
    ]
    return Ranking(sorted(ranked, key=lambda file: (-file.chance, file.path)), rarity)


def signs_of_files(query: Query, layout: Layout) -> dict[str, tuple[float, ...]]:
    """What the weights are fitted to."""
    files = _search(query, layout.snapshot)
    rows = _weigh(files, query, _rarity_in(files, query), layout)
    return {file.path: (*signs, *ties) for file, (signs, ties, _) in zip(files, rows, strict=True)}


def _rarity_in(files: list[_Hits], query: Query) -> Rarity:
    return rarities([file.in_text | file.in_path for file in files], query.term_weight)


def _weigh(
    files: list[_Hits], query: Query, rarity: Rarity, layout: Layout
) -> Iterator[tuple[Signs, Ties, float]]:
    """With each file's score from its signs and its kind alone."""
    words = {word.lower() for word in query.words}
    signs = _signs(files, query, rarity, words)
    scores = [
        weighed(its, SIGN_WEIGHTS) + _kind_penalty(file.path, words)
        for file, its in zip(files, signs, strict=True)
    ]
    return zip(signs, _ties(files, chances(scores), layout), scores, strict=True)


def _search(query: Query, snapshot: Snapshot) -> list[_Hits]:
    counts_in_name = cache(query.counts)
    files = []
    for path, text in snapshot.texts(path for path in snapshot if _is_candidate(path, snapshot)):
        counts = query.counts(text)
        in_path = {term: 1 for name in path.split("/") for term in counts_in_name(name)}
        declared = declared_names(text) if (counts or query.names) and path.endswith(CODE) else []
        declares = [name for name in dict.fromkeys(declared) if name in query.words]
        files.append(_Hits(path, len(text), counts, in_path, query.phrases(text, counts), declares))
    return files


def _is_candidate(path: str, snapshot: Snapshot) -> bool:
    is_text = path.endswith(CODE) or (
        path.endswith(_TEXT) and snapshot.entries[path].size < _LARGEST_TEXT_FILE
    )
    return (
        is_text
        and is_within(path, snapshot.repo.folder)
        and not (path.endswith(LOCK_FILES) or _GENERATED.search(path) or is_vendored(path))
        and not holds_secrets(path)
    )


def _signs(files: list[_Hits], query: Query, rarity: Rarity, words: set[str]) -> list[Signs]:
    path_rarity = rarities([file.in_path for file in files], query.term_weight)
    phrase_rarity = rarities([file.phrases for file in files], query.term_weight)
    usual_size = sum(file.size for file in files) / (len(files) or 1) or 1
    text_scores = relative([bm25(file.in_text, rarity, file.size / usual_size) for file in files])
    return [
        Signs(
            bm25=text_score,
            terms_in_text=coverage(file.in_text, rarity),
            phrases_in_text=coverage(file.phrases, phrase_rarity),
            terms_in_path=coverage(file.in_path, path_rarity),
            folder_is_named=bool(file.in_path and words.intersection(file.path.lower().split("/")[:-1])),
            declares_a_word=sum(rarity.get(name.lower(), 0) for name in file.declares),
            log_size=math.log(file.size + _SMALLEST_SIZE),
            side_folder=bool((side := _SIDE.search(file.path)) and not query.counts(side[0])),
        )
        for file, text_score in zip(files, text_scores, strict=True)
    ]


def _name_of(path: str) -> str:
    """An index file goes by its folder's name."""
    folder, _, file = path.rpartition("/")
    name = file.partition(".")[0]
    return folder.rpartition("/")[2] if name == "index" else name


def _kind_penalty(path: str, words: set[str]) -> float:
    """Most requests are about TypeScript source, unless they say otherwise."""
    penalty = 0.0
    if not path.endswith(TYPESCRIPT):
        is_asked_for = path.rpartition(".")[2] in words
        penalty += _OTHER_CODE if is_asked_for or path.endswith(CODE) else _NOT_CODE
    if is_test(path):
        penalty += _OTHER_CODE if words & {"test", "tests", "spec", "specs"} else _TEST
    return penalty


def _ties(files: list[_Hits], first_chances: list[float], layout: Layout) -> Iterator[Ties]:
    chance_of = {file.path: chance for file, chance in zip(files, first_chances, strict=True)}
    leaders = sorted(chance_of, key=lambda path: -chance_of[path])[:_LEADERS]
    layout.snapshot.preload(leaders)
    inflow, by_folder, by_name = (defaultdict[str, float](float) for _ in range(3))
    for path in leaders:
        for target in layout.imports_of(path, layout.snapshot.text(path)):
            inflow[target] += chance_of[path]
    for path, chance in chance_of.items():
        by_folder[dirname(path)] += chance
        by_name[_name_of(path)] += chance
    for file, own in zip(files, first_chances, strict=True):
        yield Ties(
            imported_by_leaders=math.sqrt(inflow[file.path]),
            same_folder=math.sqrt(max(by_folder[dirname(file.path)] - own, 0)),
            same_name=math.sqrt(max(by_name[_name_of(file.path)] - own, 0)),
        )
