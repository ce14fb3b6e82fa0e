"""The verdict on one snapshot: survey it, compare with the baseline, and settle the tree to commit."""

from collections.abc import Callable, Collection
from dataclasses import replace

from dengine_action.gate.base_rules import under_base_rules
from dengine_action.gate.baseline import Baselines
from dengine_action.gate.check import Check
from dengine_action.gate.evidence import evidence_of
from dengine_action.gate.glances import Glances
from dengine_action.gate.inspector import Errand
from dengine_action.gate.install_inputs import check_install_is_kept
from dengine_action.gate.masking import masked_checks, narrowed
from dengine_action.gate.own_check import distinct
from dengine_action.gate.plan import Plan
from dengine_action.gate.planner import Planner
from dengine_action.gate.policy import Policy, Verdict
from dengine_action.gate.survey import Survey
from dengine_action.node.managers import InstallFailure
from dengine_action.node.workbench import SetupFailure, Workbench
from dengine_action.plumbing.tracing import timed
from dengine_action.result import Failure, Refusal
from dengine_action.source.kinds import is_tsconfig
from dengine_action.workspace.snapshot import Snapshot


class Judge:
    def __init__(self, bench: Workbench, planner: Planner, baselines: Baselines) -> None:
        self._bench = bench
        self._planner = planner
        self._baselines = baselines
        self._surveyor = baselines.surveyor
        self._settings = bench.settings
        self._base = bench.base.snapshot
        self._glances = Glances()
        self._doubts_builds = True

    def _terms(self, snapshot: Snapshot, errand: Errand) -> tuple[Plan, Policy]:
        touched = self._base.differing(snapshot)
        plan = self._planner.plan(touched, self._bench.layout_of(snapshot), touched)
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
        touched, (plan, policy) = self._base.differing(snapshot), self._terms(snapshot, errand)
        # A fix goes by the count of what is left, which a glance may get wrong.
        if self._glances.telling and not errand.findings:
            quick = self._glances.at_a_repair(plan, touched)
            if (verdict := self._compared(snapshot, *quick, policy)[0]).evidence.findings:
                return verdict, snapshot
        verdict, whole = self._weigh(snapshot, plan, policy, beside)
        if verdict.problem:
            return verdict, snapshot
        if (by_base := self._by_the_base_rules(snapshot, whole, plan, policy)).problem:
            problem = f"The change edits the gate, so it must pass the base's check too. {by_base.problem}"
            return replace(by_base, problem=problem), snapshot
        if not self._base.differing(whole):
            raise Refusal(
                f"The repo generates {touched[0]}, which undoes the edit. Change what it is made from."
            )
        return verdict, whole

    def _by_the_base_rules(self, snapshot: Snapshot, whole: Snapshot, plan: Plan, policy: Policy) -> Verdict:
        base, layout, touched = (
            self._bench.base,
            self._bench.layout_of(snapshot),
            self._base.differing(snapshot),
        )
        gate_files = self._planner.own_check(base).files
        if layout is base and gate_files.isdisjoint(touched):
            return Verdict()
        older = under_base_rules(whole, layout, base, gate_files)
        checks = [
            it for it in self._planner.plan(touched, base, touched).checks if it.folder in layout.folders
        ]
        checks = checks if older is not whole else [it for it in checks if it not in plan.checks]
        if all(map(is_tsconfig, whole.differing(older))):
            # What a linter calls a needless check under the old options is needed under the new.
            checks = [it for it in checks if it.kind != "lint" or it not in plan.checks]
        return self._weigh(older, plan.only(checks), policy)[0] if checks else Verdict()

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
            self._baselines.foresee_builds(snapshot, plan)
            lookout = self._baselines.lookout_for(plan, touched) if self._doubts_builds else None
            after = self._surveyor.survey(
                snapshot, plan, only=only, touched=touched, beside=beside, lookout=lookout
            )
        except (SetupFailure, InstallFailure) as failure:
            # Raises again if the base fails too, which is no fault of the change.
            self._surveyor.prepare(self._base, plan)
            return Verdict(str(failure), log=failure.log), Survey()
        origins = self._baselines.reference.snapshot.origins_in(snapshot) if after.troubled else {}
        with timed("The baseline"):
            before = self._baselines.reference.counterpart(after, plan, origins)
        if policy.old_own_trouble(after, before) and self._baselines.become_thorough(plan):
            return self._compared(snapshot, plan, only, policy, touched, beside)
        if after.is_cut_short:
            self._doubts_builds = False
            return self._compared(snapshot, plan, only, policy, touched, beside)
        verdict = policy.weigh(after, before, touched)
        if verdict.evidence.was_already_red and (missing := self._bench.worktree.missing_submodules):
            raise Failure(
                f"The repo does not compile without its submodule {missing[0]}. "
                "Run `git submodule update --init --recursive`, "
                "or give actions/checkout `submodules: recursive`."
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
        whole = snapshot.changed(self._baselines.of_base.writes_caused(after, plan, touched))
        check_install_is_kept(snapshot, whole, "A generator or a check")
        return Verdict(evidence=replace(evidence, gaps=[*evidence.gaps, *outdated])), whole
