"""Gives each chunk of the picked files its chance of holding the change."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import NamedTuple

from dengine_action.context.excerpts import Source
from dengine_action.context.query import Counts, Query
from dengine_action.context.scoring import bm25, chances, coverage, rarities, relative, weighed


class Signs(NamedTuple):
    """That a chunk holds the change. Its owner is the declaration that it lies in."""

    bm25: float
    bm25_nearby: float
    named_identifiers: float
    terms_in_its_owners_name: float
    terms_in_its_owner: float
    used_by_a_match: float
    shares_names_with_matches: float
    shares_names_with_matches_elsewhere: float
    shares_names_with_other_files: float
    used_by_other_files: float
    uses_other_files: float
    log_comments: float


# Log-odds, from benchmarks/fit.py.
WEIGHTS = Signs(
    bm25=0.15,
    bm25_nearby=1.05,
    named_identifiers=0.60,
    terms_in_its_owners_name=0.22,
    terms_in_its_owner=0.23,
    used_by_a_match=0.33,
    shares_names_with_matches=0.68,
    shares_names_with_matches_elsewhere=0.75,
    shares_names_with_other_files=0.93,
    used_by_other_files=0.24,
    uses_other_files=0.63,
    log_comments=-0.29,
)

_FADE_PER_CHUNK = 0.68
# A term of the file's own path says which file, and little about where in it.
_WORTH_OF_A_PATH_TERM = 0.3
_SHORT_COMMENT_CHARS = 50
_NAME = re.compile(r"[A-Za-z_$][\w$]{3,}")
_COMMENT = re.compile(r"^[ \t]*((?://|/\*|\*).*)", re.MULTILINE)


class _Matches:
    """How each chunk of one file meets the request."""

    def __init__(self, source: Source, query: Query) -> None:
        self.source = source
        self.texts = [source.text_of(chunk.lines) for chunk in source.chunks]
        self.counts = [query.counts(text) for text in self.texts]
        self.rarity = rarities(self.counts, query.term_weight)
        for term in self.rarity.keys() & query.counts(source.path).keys():
            self.rarity[term] *= _WORTH_OF_A_PATH_TERM
        self.scores = [bm25(found, self.rarity) for found in self.counts]
        self.names = [set(_NAME.findall(text)) for text in self.texts]
        self.holders = Counter(name for names in self.names for name in names)
        self.owners = [chunk.owners[-1].name if chunk.owners else "" for chunk in source.chunks]
        self.best_user: dict[str, float] = {}
        """For each name, the relative score of the best chunk that uses it."""
        for score, names, owner in zip(relative(self.scores), self.names, self.owners, strict=True):
            for name in names - {owner} if score else ():
                self.best_user[name] = max(self.best_user.get(name, 0), score)

    def holding(self, worth: Mapping[str, float]) -> list[float]:
        """What the names in each chunk are worth. A name's worth is split among the chunks that hold it."""
        # fsum gives the same result in whatever order a set yields its names.
        return [
            math.fsum(worth[it] / self.holders[it] for it in names if it in worth) for names in self.names
        ]


def chunk_chances(sources: list[Source], query: Query) -> dict[str, list[float]]:
    """For each file that is not yet shown whole. The chances in one file add up to 1."""
    return {
        path: chances([weighed(it, WEIGHTS) for it in signs])
        for path, signs in signs_of_chunks(sources, query).items()
    }


def signs_of_chunks(sources: list[Source], query: Query) -> dict[str, list[Signs]]:
    if all(source.is_whole for source in sources):
        return {}
    files = [_Matches(source, query) for source in sources]
    return {
        file.source.path: _signs(file, [other for other in files if other is not file], query)
        for file in files
        if not file.source.is_whole
    }


def _signs(file: _Matches, others: list[_Matches], query: Query) -> list[Signs]:
    nearby, echoes = _smoothed(file.scores), _echoes_of_matches(file)
    named = file.holding({name: query.term_weight * file.holders[name] ** 0.5 for name in query.names})
    # A change across files follows a name that is rare here, most of all if it lies in a match there.
    in_matches: dict[str, float] = defaultdict(float)
    in_others: dict[str, float] = defaultdict(float)
    for other in others:
        for name in file.holders.keys() & other.best_user.keys():
            in_matches[name] = max(in_matches[name], other.best_user[name] ** 2)
        for name in _compounds(file.holders.keys() & other.holders.keys()):
            in_others[name] += len(other.names) ** -0.5
    matched, shared = relative(file.holding(in_matches)), file.holding(in_others)
    uses = file.holding(dict.fromkeys(_compounds(name for other in others for name in other.owners), 1))
    in_owner: dict[str, Counts] = defaultdict(dict)
    for owner, counts in zip(file.owners, file.counts, strict=True):
        in_owner[owner] |= counts
    return [
        Signs(
            bm25=file.scores[number],
            bm25_nearby=math.sqrt(nearby[number]),
            named_identifiers=named[number],
            terms_in_its_owners_name=bm25(query.counts(owner), file.rarity),
            terms_in_its_owner=coverage(in_owner[owner] if owner else file.counts[number], file.rarity),
            used_by_a_match=file.best_user.get(owner, 0),
            shares_names_with_matches=math.sqrt(echoes[number]),
            shares_names_with_matches_elsewhere=matched[number],
            shares_names_with_other_files=math.sqrt(shared[number]),
            used_by_other_files=any(owner in other.holders for other in others),
            uses_other_files=math.sqrt(uses[number]),
            log_comments=math.log1p(sum(map(len, _COMMENT.findall(text))) / _SHORT_COMMENT_CHARS),
        )
        for number, (owner, text) in enumerate(zip(file.owners, file.texts, strict=True))
    ]


def _compounds(names: Iterable[str]) -> list[str]:
    """A plain word is in two files by chance."""
    return [name for name in names if not name.islower()]


def _smoothed(scores: list[float]) -> list[float]:
    """A weighted mean around each chunk, since a change often lies beside the words that describe it."""

    def faded(values: list[float]) -> list[float]:
        ahead, behind = (
            list(accumulate(run, lambda total, value: total * _FADE_PER_CHUNK + value))
            for run in (values, values[::-1])
        )
        return [left + right - own for left, right, own in zip(ahead, behind[::-1], values, strict=True)]

    return [total / weight for total, weight in zip(faded(scores), faded([1] * len(scores)), strict=True)]


def _echoes_of_matches(file: _Matches) -> list[float]:
    """How far each chunk holds the rare names of the file's other, best chunks."""
    weights = [score**3 for score in relative(file.scores)]
    totals: dict[str, float] = defaultdict(float)
    for weight, names in zip(weights, file.names, strict=True):
        for name in names:
            totals[name] += weight
    return relative(
        [
            math.fsum(max(totals[name] - own, 0) / file.holders[name] ** 1.5 for name in names)
            for own, names in zip(weights, file.names, strict=True)
        ]
    )
