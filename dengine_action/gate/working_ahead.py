"""The one thread that works while the model thinks, and the lock by which it gives way."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from dengine_action.workspace.spare_work import SpareWork

# A reply that comes sooner than this would only have to stop the spare work again.
_PATIENCE_SECONDS = 1


class WorkAhead:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._thread = ThreadPoolExecutor(1)
        self._preparations: list[Future[None]] = []
        self._spare = SpareWork()

    def prepare(self, work: Callable[[], None]) -> None:
        """Once begun, it runs to its end, and its failure is the run's."""
        self._spare.drop()
        self._preparations.append(self._thread.submit(self._locked, work))

    def while_idle(self, work: Callable[[], None]) -> None:
        self._spare.drop()
        self._spare = SpareWork()
        self._thread.submit(self._spare.do, lambda: self._locked(work), after=_PATIENCE_SECONDS)

    def _locked(self, work: Callable[[], None]) -> None:
        with self._lock:
            work()

    def raise_known_trouble(self, *, wait: bool) -> None:
        for preparation in self._preparations:
            if not preparation.cancelled() and (wait or preparation.done()):
                preparation.result()

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """What has not begun would now only be done twice."""
        self._spare.drop()
        for preparation in self._preparations[1:]:
            preparation.cancel()
        self.raise_known_trouble(wait=True)
        with self._lock:
            yield

    def close(self) -> None:
        self._spare.drop()
        self._thread.shutdown(cancel_futures=True)
