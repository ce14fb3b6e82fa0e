"""How the model, the forge and git's remote are tried again."""

import re
import time
from collections.abc import Callable, Sequence

from tenacity import RetryCallState, Retrying

from dengine_action.result import Failure

BRIEF = (0.5, 1.0)
PATIENT = (0.5, 2.0, 8.0, 20.0, 40.0, 60.0)
"""Seconds between attempts. These outlast a restart, or a limit that counts by the minute."""
_LONGEST_WAIT_SECONDS = 60


def retrying(may_pass: Callable[[Failure], bool], pauses: Sequence[float] = BRIEF) -> Retrying:
    def is_worth_it(state: RetryCallState) -> bool:
        failure = _failure_of(state)
        return failure is not None and state.attempt_number <= len(pauses) and may_pass(failure)

    def pause(state: RetryCallState) -> float:
        failure = _failure_of(state)
        if failure is None or failure.retry_after is None:
            return pauses[state.attempt_number - 1]
        return min(failure.retry_after, _LONGEST_WAIT_SECONDS)

    return Retrying(retry=is_worth_it, wait=pause)


def seconds_in(retry_after: str) -> float | None:
    """Of a Retry-After header, which holds seconds or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    from email.utils import parsedate_to_datetime

    try:
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None


def _failure_of(state: RetryCallState) -> Failure | None:
    error = state.outcome.exception() if state.outcome else None
    return error if isinstance(error, Failure) else None
