"""Quick compiles for a run's later verdicts. They can show a change to be red, but never green."""

from dataclasses import replace

from dengine_action.gate.check import Check
from dengine_action.gate.plan import Plan
from dengine_action.gate.policy import Verdict
from dengine_action.gate.survey import Survey
from dengine_action.typescript.resident import Glance


class Glances:
    def __init__(self) -> None:
        self.telling: list[Check] = []
        """Checks that hold all that made the last verdict red, if a glance can stand in for each."""
        self._suspects: set[str] = set()

    def note(self, survey: Survey, verdict: Verdict) -> None:
        found = set(verdict.evidence.findings)
        self._suspects |= {finding.file for finding in found if finding.file and finding.kind == "types"}
        quick = {check: it for check, it in survey.reports.items() if it.can_be_glanced_at and check.configs}
        self.telling = []
        for check, report in quick.items():
            self.telling += [] if found.isdisjoint(report.findings) else [replace(check, glance=None)]
            found -= set(report.findings)
        self.telling = [] if found else self.telling

    def at_a_repair(self, plan: Plan, touched: list[str]) -> tuple[Plan, list[Check]]:
        """A full run follows a clean glance, so the importers can wait for that."""
        return _glancing(
            plan, self.telling, Glance((), (), (*sorted(self._suspects), *touched)), tests_follow=False
        )

    def at_a_part(
        self, plan: Plan, checks: list[Check], touched: list[str], *, tests_follow: bool
    ) -> tuple[Plan, list[Check]]:
        return _glancing(
            plan, checks, Glance((), tuple(touched), tuple(sorted(self._suspects))), tests_follow=tests_follow
        )


def _glancing(
    plan: Plan, checks: list[Check], glance: Glance, *, tests_follow: bool
) -> tuple[Plan, list[Check]]:
    """The plan with a glance in place of each of these checks, and those glances. They emit nothing."""
    chosen = [it for it in plan.checks if it in checks]
    quick = {}
    for at, check in enumerate(chosen):
        must_emit = check.writes and (tests_follow or any(map(check.feeds, chosen[at + 1 :])))
        own = replace(glance, configs=check.configs)
        quick[check] = replace(check, glance=own) if check.configs and not must_emit else check
    return plan.only([quick.get(check, check) for check in plan.checks]), [*quick.values()]
