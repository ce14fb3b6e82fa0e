"""Gives each chunk of the picked files its chance of holding the change."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

from dengine_action.context.excerpts import Source
from dengine_action.context.query import Counts, Query
from dengine_action.context.scoring import bm25, chances, coverage, rarities, relative, weighed


class Signs(NamedTuple):
    """That a chunk holds the change. Its owner is the declaration that it lies in."""

    bm25: float
    bm25_of_code: float
    bm25_nearby: float
    named_identifiers: float
    whole_words: float
    terms_in_its_owners_name: float
    terms_in_its_owner: float
    shares_names_with_other_files: float
    used_by_other_files: float
    opens_its_owner: float
    log_comments: float


class Ties(NamedTuple):
    """To the chunks whose signs are best. Each is the logarithm of a chance."""

    shares_a_rare_name: float
    owner_is_used: float
    shares_names_across_files: float
    neighbours_do: float
    uses_owners_across_files: float


# Log-odds, from benchmarks/fit.py.
SIGN_WEIGHTS = Signs(
    bm25=0.45,
    bm25_of_code=0.11,
    bm25_nearby=0.74,
    named_identifiers=0.30,
    whole_words=0.31,
    terms_in_its_owners_name=0.23,
    terms_in_its_owner=0.11,
    shares_names_with_other_files=0.21,
    used_by_other_files=0.24,
    opens_its_owner=-0.30,
    log_comments=-0.20,
)
TIE_WEIGHTS = Ties(
    shares_a_rare_name=0.44,
    owner_is_used=0.11,
    shares_names_across_files=0.49,
    neighbours_do=0.50,
    uses_owners_across_files=0.18,
)

_FADE_PER_CHUNK = 0.68
# A term of the file's own path says which file, and little about where in it.
_WORTH_OF_A_PATH_TERM = 0.3
# A plain word is often in two files by chance.
_WORTH_OF_A_PLAIN_WORD = 0.3
# A chunk with no tie keeps this much of an even share.
_LEAST_SHARE = 0.3
_SHORT_COMMENT_CHARS = 50
_FEW_NAMES = 3
_NAME = re.compile(r"[A-Za-z_$][\w$]{3,}")
_COMMENT = re.compile(r"^[ \t]*((?://|/\*|\*).*)", re.MULTILINE)


class _File:
    """The names in each of its chunks."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.texts = [source.text_of(chunk.lines) for chunk in source.chunks]
        self.names = [set(_NAME.findall(text)) for text in self.texts]
        self.holders = Counter(name for names in self.names for name in names)
        self.owners = [chunk.owners[-1].name if chunk.owners else "" for chunk in source.chunks]

    def holding(self, worth: Mapping[str, float]) -> list[float]:
        """What the names in each chunk are worth. A name's worth is split among the chunks that hold it."""
        # fsum gives the same result in whatever order a set yields its names.
        return [
            math.fsum(worth[it] / self.holders[it] for it in names if it in worth) for names in self.names
        ]


class _Guess:
    """Where the change lies in one file, by the signs alone."""

    def __init__(self, file: _File, signs: list[Signs]) -> None:
        self.file = file
        self.chances = chances([weighed(it, SIGN_WEIGHTS) for it in signs])
        self.by_name, self.by_owner, self.by_use = (defaultdict[str, float](float) for _ in range(3))
        for chance, names, owner in zip(self.chances, file.names, file.owners, strict=True):
            self.by_owner[owner] += chance
            for name in names:
                self.by_name[name] += chance
                self.by_use[name] += chance * (name != owner)


def chunk_chances(sources: list[Source], query: Query) -> dict[str, list[float]]:
    """For each file that is not yet shown whole. The chances in one file add up to 1."""
    return {
        path: chances([weighed(it, (*SIGN_WEIGHTS, *TIE_WEIGHTS)) for it in rows])
        for path, rows in signs_of_chunks(sources, query).items()
    }


def signs_of_chunks(sources: list[Source], query: Query) -> dict[str, list[tuple[float, ...]]]:
    """Each chunk's signs, and then its ties."""
    if all(source.is_whole for source in sources):
        return {}
    files = [_File(source) for source in sources]
    words = {word for word in query.words if query.counts(word)}
    signs = [_signs(file, [it for it in files if it is not file], query, words) for file in files]
    guesses = [_Guess(*pair) for pair in zip(files, signs, strict=True)]
    return {
        guess.file.source.path: [
            (*own, *ties)
            for own, ties in zip(its, _ties(guess, [it for it in guesses if it is not guess]), strict=True)
        ]
        for guess, its in zip(guesses, signs, strict=True)
        if not guess.file.source.is_whole
    }


def _signs(file: _File, others: list[_File], query: Query, words: set[str]) -> list[Signs]:
    counts = [query.counts(text) for text in file.texts]
    rarity = rarities(counts, query.term_weight)
    for term in rarity.keys() & query.counts(file.source.path).keys():
        rarity[term] *= _WORTH_OF_A_PATH_TERM
    scores = [bm25(found, rarity) for found in counts]
    matches, nearby = relative(scores), _smoothed(scores)
    named, worded = (
        file.holding({name: query.term_weight * file.holders[name] ** 0.5 for name in names})
        for names in (query.names, words)
    )
    in_others: dict[str, float] = defaultdict(float)
    for other in others:
        for name in _compounds(file.holders.keys() & other.holders.keys()):
            in_others[name] += len(other.names) ** -0.5
    shared = file.holding(in_others)
    in_owner: dict[str, Counts] = defaultdict(dict)
    for owner, found in zip(file.owners, counts, strict=True):
        in_owner[owner] |= found
    return [
        Signs(
            bm25=matches[number],
            bm25_of_code=bm25(query.counts(_COMMENT.sub("", text)), rarity) if counts[number] else 0,
            bm25_nearby=math.sqrt(nearby[number]),
            named_identifiers=named[number],
            whole_words=worded[number],
            terms_in_its_owners_name=bm25(query.counts(owner), rarity),
            terms_in_its_owner=coverage(in_owner[owner] if owner else counts[number], rarity),
            shares_names_with_other_files=math.sqrt(shared[number]),
            used_by_other_files=any(owner in other.holders for other in others),
            opens_its_owner=any(it.signature.start in chunk.lines for it in chunk.owners[-1:]),
            log_comments=math.log1p(sum(map(len, _COMMENT.findall(text))) / _SHORT_COMMENT_CHARS),
        )
        for number, (chunk, owner, text) in enumerate(
            zip(file.source.chunks, file.owners, file.texts, strict=True)
        )
    ]


def _ties(guess: _Guess, others: list[_Guess]) -> Iterator[Ties]:
    """A change follows a rare name from its likeliest place, within a file and across files."""
    file = guess.file
    by_name, by_owner = (defaultdict[str, float](float) for _ in range(2))
    for other in others:
        for name in file.holders.keys() & other.by_name.keys():
            worth = _WORTH_OF_A_PLAIN_WORD if name.islower() else 1
            by_name[name] += worth * other.by_name[name] / other.file.holders[name] ** 0.5
            by_owner[name] += other.by_owner.get(name, 0)
    shared, uses = file.holding(by_name), file.holding(by_owner)
    shared_nearby, sizes = _smoothed(shared), Counter(file.owners)
    for number, (own, names, owner) in enumerate(zip(guess.chances, file.names, file.owners, strict=True)):
        ties = Ties(
            shares_a_rare_name=max(((guess.by_name[it] - own) / file.holders[it] for it in names), default=0),
            owner_is_used=guess.by_use.get(owner, 0) / sizes[owner],
            shares_names_across_files=shared[number] / math.sqrt(len(names) + _FEW_NAMES),
            neighbours_do=shared_nearby[number],
            uses_owners_across_files=uses[number],
        )
        yield Ties(*(math.log(it + _LEAST_SHARE / len(file.names)) for it in ties))


def _compounds(names: Iterable[str]) -> list[str]:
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
