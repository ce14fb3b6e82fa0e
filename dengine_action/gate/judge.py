"""The verdict on one snapshot: survey it, compare with the baseline, and settle the tree to commit."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cache

from dengine_action.gate.base_rules import under_base_rules
from dengine_action.gate.baseline import Baseline
from dengine_action.gate.check import Check
from dengine_action.gate.checks.lint import lint_checks
from dengine_action.gate.evidence import evidence_of
from dengine_action.gate.glances import Glances
from dengine_action.gate.install_inputs import check_install_is_kept
from dengine_action.gate.masking import masked_checks, narrowed
from dengine_action.gate.own_check import OwnCheck, distinct
from dengine_action.gate.plan import Plan, plan_for
from dengine_action.gate.policy import Before, Policy, Verdict, check_generators, newly
from dengine_action.gate.survey import Survey, Surveyor
from dengine_action.node.managers import InstallFailure
from dengine_action.node.workbench import SetupFailure, Workbench
from dengine_action.plumbing.tracing import timed
from dengine_action.result import Failure, Finding, Refusal
from dengine_action.settings import Settings
from dengine_action.source.kinds import is_tsconfig
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Errand:
    """What a fix is to mend, and the checks that found it."""

    findings: list[Finding] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)

    def without(self, left: Collection[Finding]) -> "Errand":
        return replace(self, findings=newly(self.findings, left, {}))


class Judge:
    """`target` is the commit that a PR would merge into. A fix counts that one's errors as old."""

    def __init__(self, bench: Workbench, settings: Settings, target: Snapshot | None) -> None:
        self._bench = bench
        self._settings = settings
        self._base = bench.base.snapshot
        self._target = target
        self._surveyor = Surveyor(bench)
        self._glances = Glances()
        self.own_check = cache(lambda layout: OwnCheck(layout, settings.check_command))
        self._forget_baselines()

    def _forget_baselines(self) -> None:
        self._of_base = Baseline(self._base, self._surveyor)
        self._reference = Baseline(self._target, self._surveyor) if self._target else self._of_base

    def plan(self, paths: Collection[str], layout: Layout, touched: Collection[str] = ()) -> Plan:
        layouts = (layout, self._bench.base)
        plan = plan_for(paths, touched, layouts, self.own_check(layout), self._settings.skip_projects)
        return plan.only([*plan.checks, *self._lint(touched, layout)])

    def _lint(self, paths: Collection[str], layout: Layout, *, whole: bool = False) -> list[Check]:
        if not paths or not self._settings.runs("lint"):
            return []
        return lint_checks(paths, layout, self._settings.lint_command, whole=whole, with_importers=not whole)

    def install_for(self, checks: list[Check]) -> None:
        self._surveyor.want_members_for(Plan(checks), self._bench.base)
        self._bench.lay_out(self._base, [self._base.repo.folder])

    def work_ahead(self, plan: Plan) -> None:
        self._of_base.survey(plan, only=[])

    def run_baseline(self, paths: Collection[str]) -> None:
        """For a change that will probably touch these files."""
        plan = self.plan(paths, self._bench.base, paths)
        troubled = self._reference.run_ahead(plan).troubled
        if any(check.is_own for check in troubled) and self._become_thorough(plan):
            self.run_baseline(paths)

    def survey_base(self, paths: Collection[str], *, with_lint: bool = False) -> tuple[Plan, Survey]:
        """By the repo's own check, if it has one, and if no target shows what is new elsewhere."""
        plan = self.plan(paths, self._bench.base)
        if not self._target and (own := [check for check in plan.checks if check.is_own]):
            plan = plan.only(own)
        if with_lint:
            plan = plan.only([*plan.checks, *self._lint(paths, self._bench.base, whole=not self._target)])
        survey = self._of_base.survey(plan, None)
        if any(check.is_own for check in survey.troubled) and self._become_thorough(plan):
            return self.survey_base(paths, with_lint=with_lint)
        return plan, survey

    def judge_base(self, paths: Collection[str]) -> Verdict:
        _, survey = self.survey_base(paths)
        own = replace(survey, reports={check: it for check, it in survey.reports.items() if check.is_own})
        before = Before(own.reports, [mishap.step for mishap in survey.mishaps])
        return Policy(self._settings.gate == "strict").weigh(own, before, ())

    def findings_of(self, checks: list[Check], snapshot: Snapshot) -> list[Finding]:
        plan = Plan(checks)
        survey = (
            self._of_base.survey(plan, None)
            if snapshot is self._base
            else self._surveyor.survey(snapshot, plan)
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
        policy, found = Policy(self._settings.gate == "strict"), {}
        may_be_old = {
            it: survey.reports[it] for it in survey.troubled if not (it.is_own and policy.is_strict)
        }
        before = self._reference.counterpart(Survey(may_be_old), plan, origins) if self._target else Before()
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

    def _terms(self, snapshot: Snapshot, errand: Errand) -> tuple[Plan, Policy]:
        touched = self._base.differing(snapshot)
        plan = self.plan(touched, self._bench.layout_of(snapshot), touched)
        policy = Policy(self._settings.gate == "strict", errand.findings)
        return plan.only(distinct([*plan.checks, *errand.checks])), policy

    def guide(self, snapshot: Snapshot, errand: Errand) -> Verdict:
        """For a part of a batch. Its green only says that the part is worth a real verdict."""
        plan, policy = self._terms(snapshot, errand)
        touched, layout = self._base.differing(snapshot), self._bench.layout_of(snapshot)
        reached = layout.reach_of(touched) if len(plan.checks) > 1 else touched
        checks = [it for it in plan.checks if it.is_reached(reached, layout)] or plan.checks
        quick = self._glances.at_a_part(plan, checks, touched, tests_follow=self._settings.runs("tests"))
        return self._compared(snapshot, *quick, policy, touched)[0]

    def judge(
        self, snapshot: Snapshot, errand: Errand, beside: Callable[[], None] | None
    ) -> tuple[Verdict, Snapshot]:
        """Also the tree to commit: the snapshot, and what the repo's tools write because of it."""
        base, touched = self._bench.base, self._base.differing(snapshot)
        layout, (plan, policy) = self._bench.layout_of(snapshot), self._terms(snapshot, errand)
        # A fix goes by the count of what is left, which a glance may get wrong.
        if self._glances.telling and not errand.findings:
            quick = self._glances.at_a_repair(plan, touched)
            if (verdict := self._compared(snapshot, *quick, policy)[0]).evidence.findings:
                return verdict, snapshot
        verdict, whole = self._weigh(snapshot, plan, policy, beside)
        if not verdict.problem and (layout is not base or not self.own_check(base).files.isdisjoint(touched)):
            older = under_base_rules(whole, layout, base, self.own_check(base).files)
            checks = [it for it in self.plan(touched, base, touched).checks if it.folder in layout.folders]
            checks = checks if older is not whole else [it for it in checks if it not in plan.checks]
            if all(map(is_tsconfig, whole.differing(older))):
                # What a linter calls a needless check under the old options is needed under the new.
                checks = [it for it in checks if it.kind != "lint" or it not in plan.checks]
            if checks and (by_base := self._weigh(older, plan.only(checks), policy)[0]).problem:
                problem = (
                    f"The change edits the gate, so it must pass the base's check too. {by_base.problem}"
                )
                return replace(by_base, problem=problem), snapshot
        if verdict.problem:
            return verdict, snapshot
        if not self._base.differing(whole):
            raise Refusal(
                f"The repo generates {touched[0]}, which undoes the edit. Change what it is made from."
            )
        return verdict, whole

    def _compared(
        self,
        snapshot: Snapshot,
        plan: Plan,
        only: list[Check] | None,
        policy: Policy,
        touched: Collection[str] = (),
        beside: Callable[[], None] | None = None,
    ) -> tuple[Verdict, Survey]:
        """With the baseline."""
        try:
            after = self._surveyor.survey(snapshot, plan, only=only, touched=touched, beside=beside)
        except (SetupFailure, InstallFailure) as failure:
            # Raises again if the base fails too, which is no fault of the change.
            self._surveyor.prepare(self._base, plan)
            return Verdict(str(failure), log=failure.log), Survey()
        origins = self._reference.snapshot.origins_in(snapshot) if after.troubled else {}
        with timed("The baseline"):
            before = self._reference.counterpart(after, plan, origins)
        if policy.old_own_trouble(after, before) and self._become_thorough(plan):
            return self._compared(snapshot, plan, only, policy, touched, beside)
        verdict = policy.weigh(after, before, touched)
        if verdict.evidence.was_already_red and (missing := self._bench.worktree.missing_submodules):
            raise Failure(
                f"The repo does not compile without its submodule {missing[0]}. "
                "Run `git submodule update --init`, or give actions/checkout `submodules: true`."
            )
        self._glances.note(after, verdict)
        return verdict, after

    def _weigh(
        self, snapshot: Snapshot, plan: Plan, policy: Policy, beside: Callable[[], None] | None = None
    ) -> tuple[Verdict, Snapshot]:
        bench, touched = self._bench, self._base.differing(snapshot)
        verdict, after = self._compared(snapshot, plan, None, policy, touched, beside)
        if verdict.problem:
            return verdict, snapshot
        layout = bench.layout_of(snapshot)
        masked = masked_checks(self._surveyor, snapshot, layout, plan, after)
        if (narrower := narrowed(plan, masked, layout, touched)) != plan:
            return self._weigh(snapshot, narrower, policy)
        evidence = evidence_of(after, masked, plan, snapshot, layout, touched)
        outdated = [
            f"{lock} was out of date, so the install went by package.json"
            for lock in bench.dependencies.outdated_locks
        ]
        whole = snapshot.changed(self._of_base.writes_caused(after, plan, touched))
        check_install_is_kept(snapshot, whole, "A generator or a check")
        return Verdict(evidence=replace(evidence, gaps=[*evidence.gaps, *outdated])), whole

    def _become_thorough(self, plan: Plan) -> bool:
        """An own check that is red on the base may only lack a member or a build. False if that was tried."""
        if self._bench.dependencies.stop_selecting():
            self._forget_baselines()
            return True
        has_builds = self._bench.has_put_off_builds or any(it.is_own and it.groundwork for it in plan.checks)
        if self._surveyor.is_thorough or not has_builds:
            return False
        self._surveyor.is_thorough = True
        self._forget_baselines()
        return True

    def prepare_for_tests(self, snapshot: Snapshot, paths: Collection[str]) -> None:
        """With all that the repo's check generates or emits, since tests may import it."""
        bench = self._bench
        if bench.snapshot is not snapshot or bench.dependencies.is_short:
            plan = self.plan(paths, bench.layout_of(snapshot))
            self._surveyor.survey(snapshot, plan, only=[it for it in plan.checks if it.is_own and it.writes])
        bench.reset_to(snapshot)
