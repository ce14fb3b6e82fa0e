"""Work that runs beside the checks in the same worktree, and the watch that it leaves their input alone."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from threading import Thread

from dengine_action.gate.check import Check, Report
from dengine_action.node.borrowing import CACHES
from dengine_action.node.workbench import Workbench
from dengine_action.workspace.spare_work import SpareWork

_SCRATCH = re.compile(rf"/(?:{'|'.join(map(re.escape, CACHES))})/|\.tsbuildinfo$")


class Company:
    """The work is the tests, which run the model's code and may write anywhere."""

    def __init__(self, work: Callable[[], None], bench: Workbench) -> None:
        self.written: set[str] = set()
        """The files that changed while it ran."""
        self._bench = bench
        self._spare = SpareWork()
        self._thread = Thread(target=self._spare.do, args=[work], daemon=True)

    @contextmanager
    def kept(self) -> Iterator[None]:
        with self._bench.worktree.watched() as self.written:
            self._thread.start()
            try:
                yield
            except BaseException:
                self.drop()
                raise
            finally:
                self._thread.join()

    def drop(self) -> None:
        self._spare.drop()

    def has_disturbed(self, reports: Mapping[Check, Report]) -> bool:
        bench = self._bench
        read = {*bench.snapshot, *(path for report in reports.values() for path in report.listed)}
        touched = (path for path in self.written if not _SCRATCH.search(path))
        return (
            any(path in read or "node_modules/" in path for path in touched)
            or any(not self._is_there(report.listed) for report in reports.values())
            # A runner's short-lived file may be found by a glob, and be gone when it is read.
            or any(it.code == "TS6053" for report in reports.values() for it in report.findings)
        )

    def _is_there(self, paths: Collection[str]) -> bool:
        return all((self._bench.worktree.root / path).exists() for path in paths)
