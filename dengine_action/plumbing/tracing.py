"""What --verbose shows: each command, and each phase's time."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

trace = logging.getLogger("dengine")


def trace_to_stderr(made_safe: Callable[[str], str]) -> None:
    class Safe(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return made_safe(f"[{record.relativeCreated / 1000:7.2f}] {record.getMessage()}")

    handler = logging.StreamHandler()
    handler.setFormatter(Safe())
    trace.addHandler(handler)
    trace.setLevel(logging.DEBUG)


@contextmanager
def timed(phase: str) -> Iterator[None]:
    started = time.monotonic()
    try:
        yield
    finally:
        trace.debug("%s took %.2f s", phase, time.monotonic() - started)
