"""Gives each chunk of the picked files its chance of holding the change."""

import math
import re
from collections import Counter
from itertools import accumulate

from dengine_action.context.excerpts import Source
from dengine_action.context.query import Query
from dengine_action.context.scoring import bm25, chances, rarities, relative

# Log-odds, fitted to replayed commits. Check any change with benchmarks/recall.py.
_BM25 = 0.19
_BM25_NEARBY = 1.5
_TERMS_IN_ITS_OWNERS_NAME = 0.15
_USED_BY_A_MATCH = 0.4
_SHARES_NAMES_WITH_OTHER_FILES = 1.2

_FADE_PER_CHUNK = 0.72
# A term of the file's own path says which file, and little about where in it.
_WORTH_OF_A_PATH_TERM = 0.3
_NAME = re.compile(r"[A-Za-z_$][\w$]{3,}")


class _Matches:
    """How each chunk of one file meets the request."""

    def __init__(self, source: Source, query: Query) -> None:
        self.source = source
        texts = [source.text_of(chunk.lines) for chunk in source.chunks]
        counts = [query.counts(text) for text in texts]
        self.rarity = rarities(counts, query.term_weight)
        for term in self.rarity.keys() & query.counts(source.path).keys():
            self.rarity[term] *= _WORTH_OF_A_PATH_TERM
        self.scores = [bm25(found, self.rarity) for found in counts]
        self.names = [set(_NAME.findall(text)) for text in texts]
        self.owners = [chunk.owners[-1].name if chunk.owners else "" for chunk in source.chunks]
        self.best_user: dict[str, float] = {}
        """For each name, the relative score of the best chunk that uses it."""
        for score, names, owner in zip(relative(self.scores), self.names, self.owners, strict=True):
            for name in names - {owner} if score else ():
                self.best_user[name] = max(self.best_user.get(name, 0), score)


def chunk_chances(sources: list[Source], query: Query) -> dict[str, list[float]]:
    """For each file that is not yet shown whole. The chances in one file add up to 1."""
    if all(source.is_whole for source in sources):
        return {}
    files = [_Matches(source, query) for source in sources]
    return {
        file.source.path: chances(_scores(file, [other for other in files if other is not file], query))
        for file in files
        if not file.source.is_whole
    }


def _scores(file: _Matches, others: list[_Matches], query: Query) -> list[float]:
    nearby, shared = _smoothed(file.scores), _shared_names(file, others)
    return [
        _BM25 * file.scores[number]
        + _BM25_NEARBY * math.sqrt(nearby[number])
        + _TERMS_IN_ITS_OWNERS_NAME * bm25(query.counts(file.owners[number]), file.rarity)
        + _USED_BY_A_MATCH * file.best_user.get(file.owners[number], 0)
        + _SHARES_NAMES_WITH_OTHER_FILES * shared[number]
        for number in range(len(file.scores))
    ]


def _smoothed(scores: list[float]) -> list[float]:
    """A weighted mean around each chunk, since a change often lies beside the words that describe it."""

    def faded(values: list[float]) -> list[float]:
        ahead, behind = (
            list(accumulate(run, lambda total, value: total * _FADE_PER_CHUNK + value))
            for run in (values, values[::-1])
        )
        return [left + right - own for left, right, own in zip(ahead, behind[::-1], values, strict=True)]

    return [total / weight for total, weight in zip(faded(scores), faded([1] * len(scores)), strict=True)]


def _shared_names(file: _Matches, others: list[_Matches]) -> list[float]:
    """A change across files follows a name that is rare here and lies in a match there."""
    holders = Counter(name for names in file.names for name in names)
    worth: dict[str, float] = {}
    for other in others:
        for name in holders.keys() & other.best_user.keys():
            worth[name] = max(worth.get(name, 0), other.best_user[name] ** 2 / holders[name])
    # fsum gives the same result in whatever order a set yields its names.
    return relative([math.fsum(worth.get(name, 0) for name in names) for names in file.names])
