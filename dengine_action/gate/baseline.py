"""What the checks say of a tree without the change. Each is asked once."""

from collections import Counter
from collections.abc import Collection, Mapping

from dengine_action.gate.check import MISSING_MODULE, Check, Report
from dengine_action.gate.missing_output import Lookout, lacks_output
from dengine_action.gate.plan import Plan
from dengine_action.gate.policy import Before, newly
from dengine_action.gate.survey import Survey, Surveyor
from dengine_action.node.workbench import Workbench
from dengine_action.source.scripts.steps import Step
from dengine_action.workspace.snapshot import Changes, Snapshot


class Baseline:
    def __init__(self, snapshot: Snapshot, surveyor: Surveyor) -> None:
        self.snapshot = snapshot
        self._surveyor = surveyor
        self._reports: dict[Check, Report] = {}
        self._failing: set[Step] = set()
        self._rewrites: dict[str, str | None] = {}
        self._created: set[str] = set()
        self._whole_plans: list[Plan] = []

    def survey(self, plan: Plan, only: list[Check] | None) -> Survey:
        survey = self._surveyor.survey(self.snapshot, plan, only=only)
        self._reports |= survey.reports
        self._failing |= {mishap.step for mishap in survey.mishaps}
        self._rewrites |= survey.rewrites
        self._created |= survey.created.keys()
        self._whole_plans += [plan] if only is None else []
        return survey

    def run_ahead(self, plan: Plan, lookout: Lookout) -> Survey:
        """A report is kept only if another plan, or a quieter machine, would give the same."""
        survey = self._surveyor.survey(self.snapshot, plan, lookout=lookout)
        self._reports |= {
            check: report
            for check, report in survey.reports.items()
            if not report.breakdown and not any(it.code in MISSING_MODULE for it in report.findings)
        }
        return survey

    def counterpart(self, after: Survey, plan: Plan, origins: Mapping[str, str]) -> Before:
        twins = {check: self._known_as(check.before(origins)) for check in after.troubled}
        unknown = [twin for twin in twins.values() if twin not in self._reports]
        whole = plan.only([*plan.checks, *(it for it in unknown if it not in plan.checks)])
        if unknown or any(mishap.step not in self._failing for mishap in after.mishaps):
            self.survey(whole, unknown)
        if any(
            self._lacked_output(twin, after.reports[check])
            for check, twin in twins.items()
            if twin in unknown
        ):
            self.survey(whole, [*unknown, *(check for check in plan.checks if check.writes)])
        reports = {check: self._reports[twin] for check, twin in twins.items() if twin in self._reports}
        return Before(reports, frozenset(self._failing), origins)

    def _known_as(self, check: Check) -> Check:
        return next((it for it in self._reports if check.is_answered_by(it, self.snapshot)), check)

    def _lacked_output(self, check: Check, after: Report) -> bool:
        """It ran without the checks before it, and missed a module that one of them may emit."""
        gone = newly(self._reports[check].findings, after.findings, {}) if check in self._reports else []
        return not check.is_own and any(finding.code in MISSING_MODULE for finding in gone)

    def writes_caused(self, after: Survey, plan: Plan, touched: list[str]) -> Changes:
        """What the repo's tools write because of the change, and would not write to this tree."""
        if self._unexplained(after, touched) and plan not in self._whole_plans:
            self.survey(plan, None)
        caused = self._unexplained(after, touched)
        if first := {path: self._rewrites[path] for path in caused if path in self._rewrites}:
            # A generator that stamps the time differs from itself, too.
            self._surveyor.start_afresh()
            again = self.survey(plan, None).rewrites
            noise = [
                it
                for it, text in first.items()
                if _distance(text, caused[it]) <= _distance(text, again.get(it))
            ]
            return {path: text for path, text in caused.items() if path not in noise}
        return caused

    def _unexplained(self, after: Survey, touched: list[str]) -> Changes:
        idle = self._rewrites
        rewrites = {
            path: text
            for path, text in after.rewrites.items()
            if path not in idle or (idle[path] != text and path not in touched)
        }
        # A tool that strews such files with no change is no generator of files to commit.
        strewn = {path.rpartition(".")[2] for path in self._created}
        return rewrites | {
            path: text for path, text in after.created.items() if path.rpartition(".")[2] not in strewn
        }


class Baselines:
    """`target` is the commit that a PR would merge into. A fix counts that one's errors as old."""

    def __init__(self, bench: Workbench, target: Snapshot | None) -> None:
        self.target = target
        self.surveyor = Surveyor(bench)
        self._bench = bench
        self._forget()

    def _forget(self) -> None:
        self.of_base = Baseline(self._bench.base.snapshot, self.surveyor)
        self.reference = Baseline(self.target, self.surveyor) if self.target else self.of_base

    def foresee_builds(self, snapshot: Snapshot, plan: Plan) -> None:
        while not self.surveyor.is_thorough:
            self.surveyor.prepare(snapshot, plan)
            if not (self._has_builds(plan) and lacks_output(plan, self._bench)):
                return
            self.become_thorough(plan)

    def run_ahead(self, plan: Plan) -> None:
        self.foresee_builds(self.reference.snapshot, plan)
        troubled = self.reference.run_ahead(plan, self.lookout_for(plan)).troubled
        if any(it.is_own for it in troubled) and self.become_thorough(plan):
            self.run_ahead(plan)

    def lookout_for(self, plan: Plan, touched: Collection[str] = ()) -> Lookout:
        return Lookout(not self.surveyor.is_thorough and self._has_builds(plan), touched)

    def become_thorough(self, plan: Plan) -> bool:
        """An own check that is red on the base may only lack a member or a build. False if that was tried."""
        if not self._bench.dependencies.stop_selecting():
            if self.surveyor.is_thorough or not self._has_builds(plan):
                return False
            self.surveyor.is_thorough = True
        self._forget()
        return True

    def _has_builds(self, plan: Plan) -> bool:
        return self._bench.has_put_off_builds or any(it.is_own and it.groundwork for it in plan.checks)


def _distance(first: str | None, second: str | None) -> int:
    """In lines that only one of them has."""
    ours, theirs = (Counter((text or "").splitlines()) for text in (first, second))
    return (ours - theirs).total() + (theirs - ours).total()
