"""Vitest."""

import re
from dataclasses import replace

from dengine_action.gate.testing.runner import Runner, TestId, start_of_arguments
from dengine_action.source.scripts.steps import Step
from dengine_action.source.scripts.tools import Syntax, Use
from dengine_action.workspace.sandbox import Finished

_SYNTAX = Syntax(
    valued=(
        *("-c", "--config", "-r", "--root", "--dir", "--project", "--environment", "--pool", "--mode"),
        *("--reporter", "--outputFile", "--exclude", "-t", "--testNamePattern", "--testTimeout", "--retry"),
        *("--maxWorkers", "--minWorkers", "--bail", "--shard", "--workspace", "--browser.name"),
    ),
    unwanted="--(?:run|watch|no-watch|ui|coverage.*|reporter|outputFile.*|update|bail|shard|changed|silent"
    "|passWithNoTests)|-[wu]",
)
_VERBS = ("run", "watch", "dev")
_TROUBLE = re.compile(r"(?:Unhandled|Startup) Errors?[ ⎯]*")
_FAILURE = re.compile(r"(?ms)((?:^ FAIL [^\n]*\n)+)(.*?)^⎯")


class Vitest(Runner):
    name = "vitest"

    @classmethod
    def use_in(cls, step: Step) -> Use | None:
        start = start_of_arguments(step, cls.name)
        if start is None or step.has("bench", "typecheck", "--typecheck.only", "related", "list"):
            return None
        use = Use.read(step, start, _SYNTAX)
        return replace(use, places=tuple(it for it in use.places if it not in _VERBS))

    def arguments(self, report: str, files: list[str], *, related: bool, updating: bool) -> list[str]:
        return [
            *(["related"] if related else []),
            *(f"./{it}" if it.startswith("-") else it for it in files or self.use.places),
            *("--run", "--passWithNoTests", "--coverage.enabled=false", "--silent=true"),
            *("--reporter=dot", "--reporter=json", f"--outputFile.json={report}"),
            *(["--update"] if updating else []),
        ]

    def detail(self, test: TestId, output: str) -> str:
        """Its report has no diff."""
        heading = f"{test.file.rpartition('/')[2]} > {test.name}\n"
        return next((said for headings, said in _FAILURE.findall(output) if heading in headings), "")

    def trouble_in(self, finished: Finished) -> str:
        heading = _TROUBLE.search(finished.output)
        return finished.output[heading.end() :] if heading else super().trouble_in(finished)
