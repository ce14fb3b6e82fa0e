"""Runs a plan's checks on one snapshot. It gathers facts, and judges nothing."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from dengine_action.gate.check import MISSING, Check, Report
from dengine_action.gate.checks.projects import LooseFiles
from dengine_action.gate.company import Company
from dengine_action.gate.missing_output import Lookout
from dengine_action.gate.plan import Plan
from dengine_action.gate.side_by_side import reports_of
from dengine_action.node.generators import Mishap
from dengine_action.node.managers import InstallFailure
from dengine_action.node.workbench import Workbench
from dengine_action.result import LastingFailure
from dengine_action.source.kinds import DECLARATIONS, TYPESCRIPT
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.steps import Step
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.projects import home_project
from dengine_action.workspace.capacity import most_at_work
from dengine_action.workspace.snapshot import Snapshot

# "The inferred type cannot be named": linked packages lie outside the worktree, where no name reaches them.
_CAUSED_BY_LINKS = ("TS2742", "TS2883")
_UNTYPED_MODULE = "TS7016"


@dataclass(frozen=True)
class Survey:
    reports: dict[Check, Report] = field(default_factory=dict)
    mishaps: list[Mishap] = field(default_factory=list)
    uninstalled: dict[Check, InstallFailure] = field(default_factory=dict)
    rewrites: dict[str, str | None] = field(default_factory=dict)
    """What the repo's tools did to tracked files."""
    created: dict[str, str] = field(default_factory=dict)
    """The files that they made and git does not ignore."""
    is_cut_short: bool = False
    """Some checks were called off, so it can carry no verdict."""

    @property
    def troubled(self) -> list[Check]:
        return [check for check, report in self.reports.items() if not report.is_clean]


class Surveyor:
    def __init__(self, bench: Workbench) -> None:
        self.is_thorough = False
        """The repo's own builds run before its checks."""
        self._bench = bench
        self._bears_company = most_at_work() > 1

    def start_afresh(self) -> None:
        """The next survey runs its generators, even for the snapshot that is laid out."""
        self._bench.spoil()

    def want_members_for(self, plan: Plan, layout: Layout) -> None:
        self._bench.dependencies.selection.want(
            it for check in plan.checks for it in check.other_folders(layout)
        )
        self._bench.want_members_of(plan.projects_in(layout), layout)

    def prepare(self, snapshot: Snapshot, plan: Plan) -> None:
        bench, checks = self._bench, plan.checks
        if any(check.runs_the_repos_code or check.generators for check in checks):
            bench.dependencies.stop_linking()
        self.want_members_for(plan, bench.layout_of(snapshot))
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
        beside: Callable[[], None] | None = None,
        lookout: Lookout | None = None,
    ) -> Survey:
        """With `only`, the others run just for their output. Each `touched` TypeScript file gets checked."""
        bench, lookout = self._bench, lookout or Lookout()
        self.prepare(snapshot, plan)
        failures = {it: bench.dependencies.failure_at(it.folder, bench.layout) for it in plan.checks}
        uninstalled = {check: failure for check, failure in failures.items() if failure}
        reports, last = self._up_to_the_last(
            [it for it in plan.checks if it not in uninstalled], only, lookout
        )
        company = Company(beside, bench) if beside and last and self._bears_company else None
        reports |= (
            self._in_company(last, company, touched, lookout) if company else self._together(last, lookout)
        )
        if company and company.has_disturbed(reports):
            self._bears_company = False
            return self.survey(snapshot, plan, only=only, touched=touched, lookout=lookout.anew())
        reports |= self._together(list(self._loose_files(touched, reports)), lookout)
        if self._takes_a_fuller_install(list(reports.values())):
            return self.survey(snapshot, plan, only=only, touched=touched, lookout=lookout.anew())
        if strays := {path for report in reports.values() for path in report.strays}:
            raise LastingFailure(
                f"The compiler read {min(strays)} from the checkout instead of the changed copy. "
                "Replace the absolute path or link that leads there with a relative one."
            )
        created = bench.created(but=company.written if company else ())
        return Survey(reports, bench.mishaps, uninstalled, bench.rewrites(), created, lookout.has_called_off)

    def _takes_a_fuller_install(self, reports: list[Report]) -> bool:
        """True if the trouble may come from a short cut in the install, which is then given up."""
        codes = {finding.code for report in reports for finding in report.findings}
        may_be_links = any(report.strays for report in reports) or not codes.isdisjoint(_CAUSED_BY_LINKS)
        lacks_something = (
            self._bench.mishaps
            or any(report.breakdown for report in reports)
            or not codes.isdisjoint({*MISSING, _UNTYPED_MODULE})
        )
        dependencies = self._bench.dependencies
        return (may_be_links and dependencies.stop_linking()) or bool(
            lacks_something and dependencies.stop_selecting()
        )

    def _up_to_the_last(
        self, checks: list[Check], only: Collection[Check] | None, lookout: Lookout
    ) -> tuple[dict[Check, Report], list[Check]]:
        """Runs all that generates or writes. Also gives the checks that are left, which only read."""
        reports: dict[Check, Report] = {}
        batch: list[Check] = []
        for at, check in enumerate(checks):
            if not self._bench.has_generated(check.generators):
                reports, batch = reports | self._together(batch, lookout), []
                self._bench.generate(check.generators)
            if only is None or check in only or any(check.feeds(it) for it in checks[at:] if it in only):
                batch.append(check)
        end = max((at + 1 for at, it in enumerate(batch) if it.writes or it.rewrites_its_input), default=0)
        return reports | self._together(batch[:end], lookout), batch[end:]

    def _together(self, checks: list[Check], lookout: Lookout) -> dict[Check, Report]:
        if any(check.writes for check in checks):
            self._bench.spoil()
        return reports_of(checks, self._bench, lookout)

    def _in_company(
        self, checks: list[Check], company: Company, touched: Collection[str], lookout: Lookout
    ) -> dict[Check, Report]:
        self._bench.spoil()
        with company.kept():
            reports = self._together(checks, lookout)
            faults = ((check, it) for check, report in reports.items() for it in report.findings)
            if lookout.has_seen or any(
                it.kind == "types" and (check.is_own or it.file in touched) for check, it in faults
            ):
                company.drop()
        return reports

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
