"""What the checks find where there is no change to judge: a fix's errand, or a burn-down's count."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from dengine_action.gate.baseline import Baselines
from dengine_action.gate.check import Check
from dengine_action.gate.plan import Plan
from dengine_action.gate.planner import Planner
from dengine_action.gate.policy import Before, Policy, Verdict, check_generators, newly
from dengine_action.gate.survey import Survey
from dengine_action.node.workbench import Workbench
from dengine_action.result import Failure, Finding
from dengine_action.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Errand:
    """What a fix is to mend, and the checks that found it."""

    findings: list[Finding] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)

    def without(self, left: Collection[Finding]) -> "Errand":
        return replace(self, findings=newly(self.findings, left, {}))


class Inspector:
    def __init__(self, bench: Workbench, planner: Planner, baselines: Baselines) -> None:
        self._bench = bench
        self._planner = planner
        self._baselines = baselines
        self._base = bench.base.snapshot
        self._target = baselines.target
        self._policy = Policy(bench.settings.gate == "strict")

    def survey_base(self, paths: Collection[str], *, with_lint: bool = False) -> tuple[Plan, Survey]:
        """By the repo's own check, if it has one, and if no target shows what is new elsewhere."""
        plan = self._planner.plan(paths, self._bench.base)
        if not self._target and (own := [check for check in plan.checks if check.is_own]):
            plan = plan.only(own)
        if with_lint:
            plan = plan.only(
                [*plan.checks, *self._planner.lint(paths, self._bench.base, whole=not self._target)]
            )
        survey = self._baselines.of_base.survey(plan, None)
        if any(check.is_own for check in survey.troubled) and self._baselines.become_thorough(plan):
            return self.survey_base(paths, with_lint=with_lint)
        return plan, survey

    def judge_base(self, paths: Collection[str]) -> Verdict:
        _, survey = self.survey_base(paths)
        own = replace(survey, reports={check: it for check, it in survey.reports.items() if check.is_own})
        before = Before(own.reports, [mishap.step for mishap in survey.mishaps])
        return self._policy.weigh(own, before, ())

    def findings_of(self, checks: list[Check], snapshot: Snapshot) -> list[Finding]:
        plan = Plan(checks)
        survey = (
            self._baselines.of_base.survey(plan, None)
            if snapshot is self._base
            else self._baselines.surveyor.survey(snapshot, plan)
        )
        for check, report in survey.reports.items():
            if report.breakdown:
                raise Failure(
                    f"The check of {check.subject} {report.breakdown.ending}.", report.breakdown.tail
                )
        return list(dict.fromkeys(it for report in survey.reports.values() for it in report.findings))

    def errand(self, paths: Collection[str], *, with_lint: bool = True) -> Errand:
        plan, survey = self.survey_base(paths, with_lint=with_lint)
        origins = self._target.origins_in(self._base) if self._target else {}
        policy, found = self._policy, {}
        may_be_old = {
            it: survey.reports[it] for it in survey.troubled if not (it.is_own and policy.is_strict)
        }
        before = (
            self._baselines.reference.counterpart(Survey(may_be_old), plan, origins)
            if self._target
            else Before()
        )
        for check in survey.troubled:
            report = survey.reports[check]
            if report.breakdown and check.is_own:
                raise Failure(
                    f"{check.step} {report.breakdown.ending}, and named no error.", report.breakdown.tail
                )
            new = [it for it in policy.new_in(check, report, before) if check.is_own or it.file in self._base]
            found[check] = report.binding_findings if check.is_own and policy.is_strict else new
        findings = list(dict.fromkeys(finding for it in found.values() for finding in it))
        check_generators(findings, survey.mishaps)
        return Errand(findings, [check for check in found if found[check]])
