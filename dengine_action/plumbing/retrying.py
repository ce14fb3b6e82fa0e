"""How the model, the forge and git's remote are tried again."""

import re
from collections.abc import Callable

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from dengine_action.result import Failure

_ATTEMPTS = 3
_LONGEST_WAIT_SECONDS = 60


def retrying(may_pass: Callable[[Failure], bool]) -> Retrying:
    is_worth_it = retry_if_exception(lambda error: isinstance(error, Failure) and may_pass(error))
    return Retrying(retry=is_worth_it, stop=stop_after_attempt(_ATTEMPTS), wait=_pause, reraise=True)


def seconds_in(retry_after: str) -> float | None:
    """Of a Retry-After header."""
    return float(retry_after) if re.fullmatch(r"\d+(\.\d+)?", retry_after) else None


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, Failure) else None
    return min(0.5 * state.attempt_number if asked is None else asked, _LONGEST_WAIT_SECONDS)
