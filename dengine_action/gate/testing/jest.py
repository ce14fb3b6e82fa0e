"""Jest."""

import posixpath

from dengine_action.gate.testing.runner import Runner, start_of_arguments
from dengine_action.source.scripts.steps import Step
from dengine_action.source.scripts.tools import Syntax, Use

_SYNTAX = Syntax(
    valued=(
        *("-c", "--config", "--rootDir", "--env", "-w", "--maxWorkers", "--selectProjects", "--projects"),
        *("--testTimeout", "-t", "--testNamePattern", "--reporters", "--outputFile", "--shard"),
        *("--testPathPattern", "--testPathPatterns", "--testPathIgnorePatterns", "--coverageReporters"),
    ),
    unwanted="--(?:watch.*|coverage.*|collectCoverage.*|reporters|outputFile|json|updateSnapshot|bail|shard|ci"
    "|onlyChanged|passWithNoTests)|-[ubo]",
)


class Jest(Runner):
    name = "jest"

    @classmethod
    def use_in(cls, step: Step) -> Use | None:
        start = start_of_arguments(step, cls.name)
        return None if start is None else Use.read(step, start, _SYNTAX)

    def arguments(self, report: str, files: list[str], *, related: bool, updating: bool) -> list[str]:
        choice = "--findRelatedTests" if related else "--runTestsByPath"
        return [
            *("--passWithNoTests", "--coverage=false", "--forceExit", "--json", f"--outputFile={report}"),
            "--updateSnapshot=true" if updating else "--ci=true",
            *([choice, *(posixpath.join(".", it) for it in files)] if files else self.use.places),
        ]
