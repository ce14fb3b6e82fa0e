"""Quick compiles for a run's later verdicts. They can show a change to be red, but never green."""

from collections.abc import Collection
from dataclasses import replace

from dengine_action.gate.check import Check
from dengine_action.gate.plan import Plan
from dengine_action.gate.policy import Verdict
from dengine_action.gate.survey import Survey
from dengine_action.typescript.resident import Glance


class Glances:
    def __init__(self) -> None:
        self.telling: list[Check] = []
        """The checks that made the last verdict red, if a glance can stand in for each."""
        self._suspects: set[str] = set()

    def note(self, survey: Survey, verdict: Verdict) -> None:
        found = set(verdict.evidence.findings)
        self._suspects |= {finding.file for finding in found if finding.file and finding.kind == "types"}
        red = {check: it for check, it in survey.reports.items() if not found.isdisjoint(it.findings)}
        is_enough = all(report.can_be_glanced_at for report in red.values())
        self.telling = [replace(check, glance=None) for check in red if is_enough]

    def at(self, checks: Collection[Check], plan: Plan, touched: list[str]) -> tuple[Plan, list[Check]]:
        """The plan with a glance in place of each of these, and those glances."""
        glance = Glance(tuple(touched), tuple(sorted(self._suspects)))
        quick = {it: replace(it, glance=glance) if it.configs else it for it in plan.checks if it in checks}
        return plan.only([quick.get(check, check) for check in plan.checks]), [*quick.values()]
