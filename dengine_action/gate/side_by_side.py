"""Runs checks at the same time, as far as the machine and their output allow."""

import threading
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import copy_context

from dengine_action.gate.check import Check, Report
from dengine_action.gate.missing_output import Lookout
from dengine_action.node.workbench import Workbench
from dengine_action.plumbing.tracing import timed
from dengine_action.source.layout import Layout
from dengine_action.workspace.capacity import most_at_work
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.spare_work import is_spare


def reports_of(checks: list[Check], bench: Workbench, lookout: Lookout) -> dict[Check, Report]:
    """Each starts once the earlier ones that it could disturb, or be disturbed by, have ended."""
    room, is_over = threading.Semaphore(most_at_work()), threading.Event()

    def run(check: Check, earlier: list[Future[Report | None]]) -> Report | None:
        for it in earlier:
            it.result()
        with room:
            if is_over.is_set():
                raise CancelledError
            if not lookout.lets_one_begin():
                return None
            with timed(f"The check of {check.subject}"):
                report = check.run(bench)
            lookout.see(check, report)
            return report

    started: dict[Check, Future[Report | None]] = {}
    pool = ThreadPoolExecutor(len(checks) or 1)
    try:
        for check in checks:
            earlier = [it for other, it in started.items() if _must_take_turns(other, check, bench.layout)]
            started[check] = pool.submit(copy_context().run, run, check, earlier)
        return {check: report for check, it in started.items() if (report := it.result())}
    finally:
        is_over.set()
        # Dropped work must be out of the worktree before other work begins. An interrupt waits for nothing.
        pool.shutdown(wait=is_spare())


def _must_take_turns(first: Check, second: Check, layout: Layout) -> bool:
    pairs = ((first, second), (second, first))
    return any(writer.writes and _may_read(reader, writer, layout) for writer, reader in pairs)


def _may_read(reader: Check, writer: Check, layout: Layout) -> bool:
    packages = layout.packages
    written = [package for folder in writer.folders for package in packages.at(folder)]
    read = [package for folder in reader.folders for package in packages.at(folder)]
    # Output may land anywhere in its package.
    return not (written and read) or any(
        is_within(one.folder, other.folder) or is_within(other.folder, one.folder)
        for one in written
        for other in layout.needed_by(read)
    )
