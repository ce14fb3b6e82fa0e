"""Runs a plan's checks on one snapshot. It gathers facts, and judges nothing."""

import os
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from dengine_action.gate.check import Check, Report
from dengine_action.gate.checks.projects import LooseFiles
from dengine_action.gate.plan import Plan
from dengine_action.node.generators import Mishap
from dengine_action.node.managers import InstallFailure
from dengine_action.node.workbench import Workbench
from dengine_action.plumbing.tracing import timed
from dengine_action.result import LastingFailure
from dengine_action.source.kinds import DECLARATIONS, TYPESCRIPT
from dengine_action.source.scripts.steps import Step
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.projects import home_project
from dengine_action.workspace.snapshot import Snapshot

_PARALLEL_CHECKS = min(os.cpu_count() or 1, 4)
# "The inferred type cannot be named": linked packages lie outside the worktree, where no name reaches them.
_CAUSED_BY_LINKS = ("TS2742", "TS2883")


@dataclass(frozen=True)
class Survey:
    reports: dict[Check, Report] = field(default_factory=dict)
    mishaps: list[Mishap] = field(default_factory=list)
    uninstalled: dict[Check, InstallFailure] = field(default_factory=dict)
    rewrites: dict[str, str | None] = field(default_factory=dict)
    """What the repo's tools did to tracked files."""
    created: dict[str, str] = field(default_factory=dict)
    """The files that they made and git does not ignore."""

    @property
    def troubled(self) -> list[Check]:
        return [check for check, report in self.reports.items() if not report.is_clean]


class Surveyor:
    def __init__(self, bench: Workbench) -> None:
        self.is_thorough = False
        """The repo's own builds run before its checks."""
        self._bench = bench

    def prepare(self, snapshot: Snapshot, plan: Plan) -> None:
        bench, checks = self._bench, plan.checks
        if any(check.runs_the_repos_code or check.generators for check in checks):
            bench.dependencies.stop_linking()
        steps = [step for check in checks if check.is_own for step in check.groundwork]
        bench.prepare(
            snapshot,
            plan.projects_in(bench.layout_of(snapshot)),
            [check.folder for check in checks],
            groundwork=steps if self.is_thorough else None,
            # The checkout's copies would hide that the builds which were put off are needed.
            copies_generated=self.is_thorough or not steps,
        )

    def survey(
        self,
        snapshot: Snapshot,
        plan: Plan,
        *,
        only: Collection[Check] | None = None,
        touched: Collection[str] = (),
    ) -> Survey:
        """With `only`, the others run just for their output. Each `touched` TypeScript file gets checked."""
        bench = self._bench
        self.prepare(snapshot, plan)
        failures = {it: bench.dependencies.failure_at(it.folder, bench.layout) for it in plan.checks}
        uninstalled = {check: failure for check, failure in failures.items() if failure}
        reports = self._run([check for check in plan.checks if check not in uninstalled], only)
        reports |= self._run(list(self._loose_files(touched, reports)), None)
        strays = {path for report in reports.values() for path in report.strays}
        codes = {finding.code for report in reports.values() for finding in report.findings}
        if (strays or codes.intersection(_CAUSED_BY_LINKS)) and bench.dependencies.stop_linking():
            return self.survey(snapshot, plan, only=only, touched=touched)
        if strays:
            raise LastingFailure(
                f"The compiler read {min(strays)} from the checkout instead of the changed copy. "
                "Replace the absolute path or link that leads there with a relative one."
            )
        return Survey(reports, bench.mishaps, uninstalled, bench.rewrites(), bench.created())

    def _run(self, checks: list[Check], only: Collection[Check] | None) -> dict[Check, Report]:
        reports: dict[Check, Report] = {}
        batch: list[Check] = []
        for at, check in enumerate(checks):
            is_wanted = (
                only is None or check in only or any(check.feeds(it) for it in checks[at:] if it in only)
            )
            if check.generators or (is_wanted and any(it.writes for it in (check, *batch))):
                reports, batch = reports | self._together(batch), []
            self._bench.generate(check.generators)
            batch += [check] if is_wanted else []
        return reports | self._together(batch)

    def _together(self, checks: list[Check]) -> dict[Check, Report]:
        def run(check: Check) -> Report:
            with timed(f"The check of {check.subject}"):
                return check.run(self._bench)

        pool = ThreadPoolExecutor(_PARALLEL_CHECKS)
        try:
            return dict(zip(checks, pool.map(run, checks), strict=True))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _loose_files(self, touched: Collection[str], reports: dict[Check, Report]) -> Iterator[Check]:
        bench, listed = self._bench, {path for report in reports.values() for path in report.listed}
        by_project: dict[TsConfig, list[str]] = {}
        for path in filter(bench.snapshot.__contains__, touched):
            if path.endswith(DECLARATIONS) or (path.endswith(TYPESCRIPT) and path not in listed):
                by_project.setdefault(home_project(bench.layout, path), []).append(path)
        for project, paths in by_project.items():
            own = [report for check, report in reports.items() if project.path in check.configs]
            # A check that read nothing at all has its own tale to tell.
            if bench.dependencies.failure_at(project.folder, bench.layout) or any(
                not report.is_clean and not report.listed for report in own
            ):
                continue
            read = sorted({path for report in own for path in report.listed})
            yield LooseFiles(
                Step(project.folder), (project.path,), files=tuple(paths), neighbours=tuple(read)
            )
