"""The arithmetic that the ranking of files and of chunks share."""

import math
import operator
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from dengine_action.context.query import Counts

Rarity = Mapping[str, float]

_SATURATION = 1.4
_LENGTH_PENALTY = 0.4


def rarities(documents: Collection[Counts], weight: float = 1) -> dict[str, float]:
    holders = Counter(term for counts in documents for term in counts)
    return {
        term: weight * math.log(1 + (len(documents) - held + 0.5) / (held + 0.5))
        for term, held in holders.items()
    }


def bm25(counts: Counts, rarity: Rarity, relative_length: float = 1) -> float:
    damping = _SATURATION * (1 + _LENGTH_PENALTY * (relative_length - 1))
    return sum(
        rarity.get(term, 0) * count * (_SATURATION + 1) / (count + damping) for term, count in counts.items()
    )


def coverage(counts: Counts, rarity: Rarity) -> float:
    """How much of the request occurs at all, with less credit for each further term."""
    return math.sqrt(sum(rarity.get(term, 0) for term in counts))


def relative(scores: Sequence[float]) -> list[float]:
    best = max(scores, default=0) or 1
    return [score / best for score in scores]


def weighed(signs: Sequence[float], weights: Sequence[float]) -> float:
    return math.fsum(map(operator.mul, signs, weights))


def chances(scores: Sequence[float]) -> list[float]:
    """Scores are log-odds, so that one threshold on the result suits a sharp request and a vague one."""
    best = max(scores, default=0)
    odds = [math.exp(score - best) for score in scores]
    total = sum(odds)
    return [value / total for value in odds]
