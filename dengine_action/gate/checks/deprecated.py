"""Uses of anything that is marked @deprecated. Only the language service reports them."""

from dataclasses import dataclass

from dengine_action.gate.check import Check, Report
from dengine_action.node.workbench import Workbench


@dataclass(frozen=True)
class Deprecated(Check):
    files: tuple[str, ...] = ()

    kind = "lint"

    def run(self, bench: Workbench) -> Report:
        return Report("tsc", [])

    @property
    def writes(self) -> bool:
        return True

    @property
    def runs_the_repos_code(self) -> bool:
        return False

    @property
    def subject(self) -> str:
        return "Uses of deprecated code"
