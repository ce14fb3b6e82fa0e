"""The gate as a run sees it: the worktree and its tools behind one lock, warmed up while the model thinks."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from shutil import which
from typing import TYPE_CHECKING

from dengine_action.gate.baseline import Baselines
from dengine_action.gate.check import Check
from dengine_action.gate.fixers.fixer import Fixer, Mended
from dengine_action.gate.inspector import Errand, Inspector
from dengine_action.gate.judge import Judge
from dengine_action.gate.plan import Plan
from dengine_action.gate.planner import Planner
from dengine_action.gate.policy import Verdict
from dengine_action.gate.working_ahead import WorkAhead
from dengine_action.node.installs import check_compiler_is_declared
from dengine_action.node.workbench import Workbench
from dengine_action.result import Failure, Finding, Refusal
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.typescript.compiler import NoCompiler, find_compiler
from dengine_action.typescript.projects import main_projects
from dengine_action.typescript.refactoring.requests import Recipe
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import open_worktree

if TYPE_CHECKING:
    from dengine_action.gate.testing.command import CommandTester
    from dengine_action.gate.testing.tester import Tester


class Gate:
    def __init__(self, bench: Workbench, settings: Settings, target: Snapshot | None) -> None:
        self.layout = bench.base
        self.base = bench.base.snapshot
        self._bench = bench
        self._planner = Planner(bench.base, settings)
        self._baselines = Baselines(bench, target)
        self._judge = Judge(bench, self._planner, self._baselines)
        self._inspector = Inspector(bench, self._planner, self._baselines)
        self._settings = settings
        self._target = target
        self._ahead = WorkAhead()
        self._warmed_paths: set[str] = set()

    @property
    def files(self) -> set[str]:
        """The scripts and configs that make up the gate."""
        return self._planner.own_check(self.layout).files

    @cached_property
    def _tester(self) -> "Tester | CommandTester | None":
        if not self._settings.runs("tests"):
            return None
        from dengine_action.gate.testing.other_runners import tester_for

        return tester_for(self._bench, self._target)

    def start(self) -> None:
        """What needs no knowledge of the change: the install, and loading the compiler."""

        def install() -> None:
            own = self._planner.own_check(self.layout)
            checks = list(filter(own.always_runs, own.checks))
            self._baselines.surveyor.want_members_for(Plan(checks), self.layout)
            self._bench.lay_out(self.base, [self.base.repo.folder])
            if checks:
                self._load_compiler(checks)
            elif len(main_projects(self.layout)) == 1:
                self._load_compiler(self._planner.plan(self.layout.code_files[:1], self.layout).checks)

        self._ahead.prepare(install)

    def warm_up(self, paths: Collection[str]) -> None:
        """Prepares the base for a change to these files. Nothing that it does can turn a verdict."""

        def prepare() -> None:
            plan = self._planner.plan(paths, self.layout)
            self._baselines.of_base.survey(plan, only=[])
            self._load_compiler(plan.checks)

        if not self._warmed_paths.issuperset(paths):
            self._warmed_paths.update(paths)
            self._ahead.prepare(prepare)
            self._ahead.while_idle(partial(self.run_baselines, paths))

    def run_baselines(self, paths: Collection[str]) -> None:
        """For a change that will probably touch these files."""
        self._baselines.run_ahead(self._planner.plan(paths, self.layout, paths))
        if self._tester:
            self._tester.run_baseline(paths, self._preparing(paths))

    def _load_compiler(self, checks: list[Check]) -> None:
        for check in [it for it in checks if it.step.program in ("", "tsc") and it.configs][:1]:
            with suppress(NoCompiler):
                compiler = find_compiler(self._bench.worktree, check.folder, for_vue=not check.step.tokens)
                self._bench.compilers.warm_up(compiler, check.configs[-1])

    def raise_known_trouble(self, *, wait: bool = False) -> None:
        """A failed install should stop the run before it pays for another call."""
        self._ahead.raise_known_trouble(wait=wait)

    @contextmanager
    def held(self) -> Iterator[Workbench]:
        with self._ahead.set_aside():
            yield self._bench

    @contextmanager
    def inspecting(self) -> Iterator[Inspector]:
        with self.held():
            yield self._inspector

    def check_not_ignored(self, paths: Collection[str]) -> None:
        """By the base's own rules, which a generator may have added to."""
        if paths:
            with self.held():
                self._bench.lay_out(self.base, [])
                if ignored := self._bench.worktree.ignored(paths):
                    raise Refusal(f"{ignored[0]} is ignored by git, so it cannot be part of a commit.")

    def refactor(self, recipe: Recipe, snapshot: Snapshot) -> tuple[Snapshot, str]:
        from dengine_action.typescript.refactoring.refactorings import Refactorings

        with self.held():
            return Refactorings(self._bench).carry_out(recipe, snapshot)

    def mend(self, fixer: Fixer, snapshot: Snapshot, findings: Sequence[Finding] = ()) -> Mended:
        with self.held():
            return fixer(self._bench, snapshot, findings)

    def judge(self, snapshot: Snapshot, errand: Errand) -> tuple[Verdict, Snapshot]:
        """The tests get a head start, which `test` then takes up."""
        with self.held():
            tests = self._tester
            return self._judge.judge(
                snapshot, errand, tests.head_start(snapshot, errand.findings) if tests else None
            )

    def guide(self, snapshot: Snapshot, errand: Errand) -> tuple[Verdict, Snapshot]:
        with self.held():
            return self._judge.guide(snapshot, errand), snapshot

    def test(self, snapshot: Snapshot, errand: Errand) -> Verdict:
        if not self._tester:
            return Verdict()
        with self.held():
            return self._tester.judge(
                snapshot, errand.findings, self._preparing(self.base.differing(snapshot))
            )

    def updated_snapshots(self, snapshot: Snapshot, tests: list[str]) -> Snapshot:
        from dengine_action.gate.testing.snapshots import updated

        with self.held():
            self._preparing(self.base.differing(snapshot))(snapshot)
            return updated(self._bench, tests)

    def _preparing(self, paths: Collection[str]) -> Callable[[Snapshot], None]:
        def prepare(snapshot: Snapshot) -> None:
            """With all that the repo's check generates or emits, since tests may import it."""
            bench = self._bench
            if bench.snapshot is not snapshot or bench.dependencies.is_short:
                plan = self._planner.plan(paths, bench.layout_of(snapshot))
                emitting = [it for it in plan.checks if it.is_own and it.writes]
                self._baselines.surveyor.survey(snapshot, plan, only=emitting)
            bench.reset_to(snapshot)

        return prepare

    def errand(self, near: Collection[str] = ()) -> Errand:
        """What the checks find in and around these files. With none, in the working folder."""
        with self.inspecting() as inspector:
            errand = inspector.errand(near or self.everything)
            return replace(errand, findings=[*errand.findings, *self.failing_tests(near)])

    def failing_tests(self, near: Collection[str] = ()) -> list[Finding]:
        if not self._tester:
            return []
        with self.held():
            return self._tester.failures(near, self._preparing(near or self.everything))

    @property
    def everything(self) -> list[str]:
        return [path for path in self.layout.code_files if is_within(path, self.base.repo.folder)]

    def close(self) -> None:
        self._bench.compilers.forget()
        self._bench.worktree.sandbox.close()
        self._ahead.close()


@contextmanager
def open_gate(base: Snapshot, settings: Settings, target: Snapshot | None = None) -> Iterator[Gate]:
    layout = Layout(base)
    for fault in filter(None, (it.fault for it in layout.packages.around(base.repo.folder))):
        raise Failure(fault)
    check_compiler_is_declared(layout, [project.folder for project in main_projects(layout)])
    if not which("node"):
        raise Failure("node was not found. Install Node.js, or put it on PATH.")
    with open_worktree(base, settings.command_timeout) as worktree:
        gate = Gate(Workbench(worktree, layout, settings), settings, target)
        try:
            yield gate
        finally:
            gate.close()
