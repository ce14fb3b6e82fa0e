"""The worktree and the repo's tools behind one lock, warmed up while the model is being asked."""

import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from shutil import which

from dengine_action.gate.fixers.formatting import formatted
from dengine_action.gate.gate import Gate, Verdict
from dengine_action.node.dependencies import check_compiler_is_declared
from dengine_action.node.stage import Stage
from dengine_action.result import Diagnostic, Failure, Refusal
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.projects import affected_projects, main_projects
from dengine_action.workspace.paths import inside
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import Worktree, open_worktree


class Workshop:
    def __init__(
        self, worktree: Worktree, layout: Layout, settings: Settings, reference: Snapshot | None
    ) -> None:
        self.layout = layout
        self.base = layout.snapshot
        self._stage = Stage(worktree, layout, settings)
        self._gate = Gate(self._stage, settings, reference)
        self._lock = threading.RLock()
        self._background = ThreadPoolExecutor(1)
        self._warming: list[Future[None]] = []
        self._warmed_paths: set[str] = set()

    def warm_up(self, paths: Collection[str] = ()) -> None:
        """Before any path is known, only a repo with one main project shows what to compile."""
        if self._warming and (len(self.layout.configs) == 1 or self._warmed_paths.issuperset(paths)):
            return
        self._warmed_paths.update(paths)
        if paths:
            self._in_background(lambda: self._gate.warm_up(affected_projects(self.layout, paths)))
        elif len(projects := main_projects(self.layout)) == 1:
            self._in_background(lambda: self._gate.warm_up(projects))
        else:
            self._in_background(lambda: self._stage.lay_out(self.base, [inside(self.base.repo.folder)]))

    def _in_background(self, work: Callable[[], None]) -> None:
        def locked() -> None:
            with self._lock:
                work()

        self._warming.append(self._background.submit(locked))

    def raise_known_trouble(self, *, wait: bool = False) -> None:
        """A failed install should stop the run before it pays for another call."""
        for warming in self._warming:
            if wait or warming.done():
                warming.result()

    @contextmanager
    def stage(self) -> Iterator[Stage]:
        self.raise_known_trouble(wait=True)
        with self._lock:
            yield self._stage

    def check_not_ignored(self, paths: Collection[str]) -> None:
        if not paths:
            return
        with self.stage() as stage:
            if ignored := stage.ignored(paths):
                raise Refusal(f"{ignored[0]} is ignored by git, so it cannot be part of a commit.")

    def format(self, snapshot: Snapshot) -> Snapshot:
        with self.stage() as stage:
            return formatted(stage, snapshot)

    def judge(self, snapshot: Snapshot, also: Collection[TsConfig] = ()) -> Verdict:
        with self.stage():
            return self._gate.judge(snapshot, also)

    def errors_to_fix(self, projects: list[TsConfig]) -> list[Diagnostic]:
        with self.stage():
            return self._gate.errors_to_fix(projects)

    def close(self) -> None:
        self._stage.residents.stop()
        self._stage.worktree.sandbox.close()
        self._background.shutdown(cancel_futures=True)


@contextmanager
def open_workshop(base: Snapshot, settings: Settings, reference: Snapshot | None) -> Iterator[Workshop]:
    layout = Layout(base)
    check_compiler_is_declared(layout, [project.folder for project in main_projects(layout)])
    if not which("node"):
        raise Failure("node was not found. Install Node.js, or put it on PATH.")
    with open_worktree(base, settings.command_timeout) as worktree:
        workshop = Workshop(worktree, layout, settings, reference)
        try:
            yield workshop
        finally:
            workshop.close()
