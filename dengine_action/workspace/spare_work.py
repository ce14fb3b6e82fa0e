"""Work that may not be needed. It is dropped, and its commands are killed, as soon as it is in the way."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from dengine_action.result import Failure

_current: ContextVar["SpareWork | None"] = ContextVar("spare work", default=None)


class _Dropped(Exception):
    pass


class SpareWork:
    def __init__(self) -> None:
        self._dropped = threading.Event()
        self._kills: list[Callable[[], None]] = []

    @property
    def is_dropped(self) -> bool:
        return self._dropped.is_set()

    def do(self, work: Callable[[], None], *, after: float = 0) -> None:
        """A failure is let go: if it matters, the work that is needed meets it too."""
        if not self._dropped.wait(after):
            with _as_part_of(self), suppress(_Dropped, Failure):
                work()

    def drop(self) -> None:
        self._dropped.set()
        for kill in [*self._kills]:
            kill()


@contextmanager
def _as_part_of(work: SpareWork | None) -> Iterator[None]:
    token = _current.set(work)
    try:
        yield
    finally:
        _current.reset(token)


def is_spare() -> bool:
    return _current.get() is not None


def stop_if_dropped() -> None:
    if (work := _current.get()) and work.is_dropped:
        raise _Dropped


@contextmanager
def droppable(kill: Callable[[], None]) -> Iterator[None]:
    """Around the wait for a command. What a killed one printed must never pass for its answer."""
    kills = work._kills if (work := _current.get()) else []
    kills.append(kill)
    try:
        stop_if_dropped()
        yield
    finally:
        kills.remove(kill)
    stop_if_dropped()


@contextmanager
def to_its_end() -> Iterator[None]:
    """For a step that would leave node_modules half written."""
    stop_if_dropped()
    with _as_part_of(None):
        yield
