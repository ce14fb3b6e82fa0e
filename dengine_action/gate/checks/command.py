"""A command that D-Engine does not know. Its exit status decides."""

from dataclasses import dataclass, replace

from dengine_action.gate.check import Check, Report
from dengine_action.gate.checks.tsc import report_of
from dengine_action.node.workbench import Workbench


@dataclass(frozen=True)
class Command(Check):
    def run(self, bench: Workbench) -> Report:
        program = self.step.program
        report = report_of(bench.commands.run(self.step), bench, self.folder, program, program)
        return replace(report, may_hide_more=False)

    @property
    def is_compiler(self) -> bool:
        return False

    @property
    def writes(self) -> bool:
        return True
