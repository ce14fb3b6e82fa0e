"""node:test."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from dengine_action.gate.testing.runner import Runner
from dengine_action.source.scripts.steps import Step
from dengine_action.source.scripts.tools import Syntax, Use

_SYNTAX = Syntax(
    valued=(
        *(
            "--import",
            "-r",
            "--require",
            "--loader",
            "--experimental-loader",
            "--env-file",
            "-C",
            "--conditions",
        ),
        *(
            "--test-reporter",
            "--test-reporter-destination",
            "--test-concurrency",
            "--test-timeout",
            "--tsconfig",
        ),
    ),
    unwanted="--watch|--test-reporter.*|--experimental-test-coverage|--test-coverage.*|--test-update-snapshots",
)


class NodeTest(Runner):
    name = "node:test"

    @classmethod
    def use_in(cls, step: Step) -> Use | None:
        """Without a coverage tool that may stand before it."""
        start = next((at for at, word in enumerate(step.words) if word in ("node", "tsx")), None)
        if start is None or not step.has("--test"):
            return None
        return Use.read(replace(step, tokens=step.tokens[start:]), 1, _SYNTAX)

    @property
    def finds_related_tests(self) -> bool:
        return False

    def takes(self, path: str) -> bool:
        return self.use.is_given(path)

    def arguments(self, report: str, files: list[str], *, related: bool, updating: bool) -> list[str]:
        reporter = quote(Path(__file__).with_name("reporter.mjs").read_text())
        return [
            f"--test-reporter=data:text/javascript,{reporter}",
            f"--test-reporter-destination={report}",
            *(["--test-update-snapshots"] if updating else []),
            *(f"./{it}" for it in files),
        ]
