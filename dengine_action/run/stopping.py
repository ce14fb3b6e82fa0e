"""Tells refusals, interrupts and bugs apart, so that every run ends in a result."""

import signal
import traceback
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

from dengine_action.result import Failure, Refusal, Result

_Value = TypeVar("_Value")
_INTERRUPTED = "The run was interrupted. Start it again when you are ready."
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def interrupt_on_signals() -> None:
    """Each unwinds like Ctrl-C, so the worktree is removed. A second signal does not cut that short."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        for each in _SIGNALS:
            signal.signal(each, lambda *_: None)
        raise KeyboardInterrupt

    for each in _SIGNALS:
        signal.signal(each, interrupt)


def guarded(work: Callable[[], _Value]) -> _Value | Result:
    try:
        return work()
    except Refusal as refusal:
        return Result("rejected", str(refusal), refusal.log)
    except Failure as failure:
        return Result.of_failure(failure)
    except KeyboardInterrupt:
        return Result("error", _INTERRUPTED, retryable=True, was_interrupted=True)
    except OSError as error:
        return Result.of_failure(Failure(f"The system refused an operation: {error}."))
    except Exception as error:
        message = f"D-Engine hit a bug ({type(error).__name__}: {error}). Please report it, with the log."
        return Result.of_failure(Failure(message, traceback.format_exc()))
