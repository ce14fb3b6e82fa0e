"""The type check inside `next build`, without the build, which may need secrets and the network."""

import re
from dataclasses import dataclass, replace

from dengine_action.gate.check import Check, Report
from dengine_action.gate.checks.tsc import Tsc
from dengine_action.node.workbench import Workbench
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.steps import Step
from dengine_action.workspace.paths import join

_TURNED_OFF = re.compile(r"ignoreBuildErrors\s*:(?!\s*false)")
_PASSED_OVER = re.compile(r"(?:^|/)__(?:tests|mocks)__/|(?:^|[/.])(?:spec|test)\.[^/]+$")


def check_in(step: Step, layout: Layout) -> Check | None:
    config = join(step.folder, "tsconfig.json")
    if not step.starts_with("next", "build") or config not in layout.configs:
        return None
    settings = layout.snapshot.texts(
        join(step.folder, f"next.config.{it}") for it in ("js", "mjs", "ts", "mts")
    )
    if any(_TURNED_OFF.search(text) for _, text in settings):
        return None
    return NextBuild(step.becoming("tsc", "--noEmit"), (config,))


@dataclass(frozen=True)
class NextBuild(Tsc):
    def makes_needless(self, other: Check) -> bool:
        """It passes over tests, which a plain tsc does not."""
        return self == other

    def run(self, bench: Workbench) -> Report:
        report = super().run(bench)
        return replace(
            report, side_findings=[it for it in report.findings if _PASSED_OVER.search(it.file or "")]
        )
