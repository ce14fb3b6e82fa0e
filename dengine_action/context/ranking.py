"""Gives each file its chance of being the one to change, with no model and no state but the commit."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from dengine_action.context.query import Counts, Query
from dengine_action.context.scoring import Rarity, bm25, chances, coverage, rarities, relative
from dengine_action.source.kinds import CODE, LOCK_FILES, TYPESCRIPT, holds_secrets, is_test, is_vendored
from dengine_action.source.layout import Layout
from dengine_action.source.syntax import declared_names
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.snapshot import Snapshot

# Log-odds, fitted to replayed commits. Check any change with benchmarks/recall.py.
_BM25 = 2.0
_TERMS_IN_TEXT = 0.8
_PHRASES_IN_TEXT = 0.5
_TERMS_IN_PATH = 1.1
_FOLDER_IS_NAMED = 1.7
_DECLARES_A_WORD = 0.2
_LOG_SIZE = 0.36
_IMPORTED_BY_LEADERS = 1.3
_SIDE_FOLDER = -1.6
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
    rarity = rarities([file.in_text | file.in_path for file in files], query.term_weight)
    scores = _scores(files, query, rarity)
    inflow = _imported_by_leaders([file.path for file in files], chances(scores), layout)
    scores = [
        score + _IMPORTED_BY_LEADERS * math.sqrt(inflow.get(file.path, 0))
        for file, score in zip(files, scores, strict=True)
    ]
    ranked = [
        Ranked(file.path, chance, bool(file.in_text or file.in_path), file.declares)
        for file, chance in zip(files, chances(scores), strict=True)
    ]
    return Ranking(sorted(ranked, key=lambda file: (-file.chance, file.path)), rarity)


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


def _scores(files: list[_Hits], query: Query, rarity: Rarity) -> list[float]:
    path_rarity = rarities([file.in_path for file in files], query.term_weight)
    phrase_rarity = rarities([file.phrases for file in files], query.term_weight)
    usual_size = sum(file.size for file in files) / (len(files) or 1) or 1
    text_scores = relative([bm25(file.in_text, rarity, file.size / usual_size) for file in files])
    words = {word.lower() for word in query.words}
    return [
        _BM25 * text_score
        + _TERMS_IN_TEXT * coverage(file.in_text, rarity)
        + _PHRASES_IN_TEXT * coverage(file.phrases, phrase_rarity)
        + _TERMS_IN_PATH * coverage(file.in_path, path_rarity)
        + _FOLDER_IS_NAMED * bool(file.in_path and words.intersection(file.path.lower().split("/")[:-1]))
        + _DECLARES_A_WORD * sum(rarity.get(name.lower(), 0) for name in file.declares)
        + _LOG_SIZE * math.log(file.size + _SMALLEST_SIZE)
        + _kind_penalty(file.path, query, words)
        for file, text_score in zip(files, text_scores, strict=True)
    ]


def _kind_penalty(path: str, query: Query, words: set[str]) -> float:
    """Most requests are about TypeScript source, unless they say otherwise."""
    penalty = 0.0
    if not path.endswith(TYPESCRIPT):
        is_asked_for = path.rpartition(".")[2] in words
        penalty += _OTHER_CODE if is_asked_for or path.endswith(CODE) else _NOT_CODE
    if is_test(path):
        penalty += _OTHER_CODE if words & {"test", "tests", "spec", "specs"} else _TEST
    if (side := _SIDE.search(path)) and not query.counts(side[0]):
        penalty += _SIDE_FOLDER
    return penalty


def _imported_by_leaders(paths: list[str], first_chances: list[float], layout: Layout) -> dict[str, float]:
    """For each file, the summed chance of the best files that import it."""
    leaders = dict(sorted(zip(paths, first_chances, strict=True), key=lambda item: -item[1])[:_LEADERS])
    layout.snapshot.preload(leaders)
    inflow: dict[str, float] = defaultdict(float)
    for path, chance in leaders.items():
        for target in layout.imports_of(path, layout.snapshot.text(path)):
            inflow[target] += chance
    return inflow
