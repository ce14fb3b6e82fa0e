"""astro check."""

from dataclasses import dataclass, replace

from dengine_action.gate.check import Check, Report
from dengine_action.gate.checks.tsc import configs_named_by, files_of, report_of
from dengine_action.node.workbench import Workbench
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.steps import Step
from dengine_action.source.tsconfig import TsConfig
from dengine_action.workspace.paths import is_within, join

_TOOL = "astro check"


def check_in(step: Step, layout: Layout) -> Check | None:
    if not step.starts_with("astro", "check") and step.program != "astro-check":
        return None
    return AstroCheck(step.without("--watch", "-w"), configs_named_by(step, layout, ("--tsconfig",)))


def check_for(project: TsConfig, layout: Layout) -> Check | None:
    package = layout.packages.by_folder.get(project.folder)
    if (
        package
        and "@astrojs/check" in package.dependencies
        and project.path == join(package.folder, "tsconfig.json")
    ):
        return AstroCheck(Step(project.folder).becoming("astro", "check"), (project.path,))
    return None


@dataclass(frozen=True)
class AstroCheck(Check):
    rewrites_its_input = True

    def run(self, bench: Workbench) -> Report:
        report = report_of(bench.commands.run(self.step), bench, self.folder, _TOOL, _TOOL)
        pages = {path for path in bench.snapshot if path.endswith(".astro") and is_within(path, self.folder)}
        return replace(report, listed=pages | files_of(self.configs, bench, self.folder), may_hide_more=False)
