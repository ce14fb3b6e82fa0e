"""Judges matched pairs of runs by a rule that is fixed before they are made."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import quantiles

from benchmarks.runs import Run

RESAMPLES = 10_000
_SEED = 0

Pair = tuple[Run, Run]
"""The baseline's run and the candidate's, on the same task."""


@dataclass(frozen=True)
class Saving:
    """Shares of the baseline's bill: the one measured, and its 95% interval."""

    share: float
    low: float
    high: float


def saving(pairs: Sequence[Pair]) -> Saving:
    """Resamples whole tasks, because repeats of one task are not independent evidence."""
    before: Counter[str] = Counter()
    after: Counter[str] = Counter()
    for baseline, candidate in pairs:
        before[baseline.task] += baseline.billed
        after[baseline.task] += candidate.billed

    def share(tasks: Sequence[str]) -> float:
        paid = sum(before[task] for task in tasks)
        return (paid - sum(after[task] for task in tasks)) / paid if paid else 0.0

    tasks, dice = sorted(before), random.Random(_SEED)
    cuts = quantiles((share(dice.choices(tasks, k=len(tasks))) for _ in range(RESAMPLES)), n=40)
    return Saving(share(tasks), cuts[0], cuts[-1])


def _sent(run: Run, text: str) -> bool:
    return any(text in call.prompt for call in run.calls)


def times_dropped(pairs: Sequence[Pair], text: str) -> int:
    """Pairs in which only the first run sent the text, less those in which only the second did."""
    return sum(_sent(first, text) - _sent(second, text) for first, second in pairs)


@dataclass(frozen=True)
class Rule:
    """`drops` and `adds` name the mechanism: text that should leave the prompts, or enter them."""

    drops: Sequence[str] = ()
    adds: Sequence[str] = ()
    least_saving: float = 0.0

    def __str__(self) -> str:
        changes = [*(f"drops {text!r}" for text in self.drops), *(f"adds {text!r}" for text in self.adds)]
        return (
            f"The candidate passes if it {' and '.join(changes)}, is right at least as often as the "
            f"baseline, no run breaks off, and the saving's 95% interval lies above {self.least_saving:.0%}."
        )

    def firings(self, pairs: Sequence[Pair]) -> dict[str, int]:
        dropped = {text: times_dropped(pairs, text) for text in self.drops}
        return dropped | {text: -times_dropped(pairs, text) for text in self.adds}

    def failures(self, pairs: Sequence[Pair]) -> list[str]:
        before, after = (sum(run.is_right for run in arm) for arm in zip(*pairs, strict=True))
        holds = {
            "the mechanism did not fire": min(self.firings(pairs).values(), default=0) > 0,
            # A run that breaks off is cheap for the wrong reason.
            "a run broke off": all(run.outcome not in ("error", "crash") for pair in pairs for run in pair),
            "fewer answers are right": after >= before,
            "no answer is right": after > 0,
            "one task gives no interval": len({run.task for run, _ in pairs}) > 1,
            "the saving is not proved": saving(pairs).low > self.least_saving,
        }
        return [failure for failure, is_met in holds.items() if not is_met]
