"""svelte-check."""

import json
import re
from dataclasses import dataclass

from dengine_action.gate.check import Check, Report
from dengine_action.gate.checks.tsc import configs_named_by, files_of
from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.steps import Step
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.output import repo_path
from dengine_action.workspace.paths import is_within, join

CONFIGS = ("svelte.config.*",)

_TOOL = "svelte-check"
_RECORD = re.compile(r"(?m)^\d+ (\{.*\})$")


def check_in(step: Step, layout: Layout) -> Check | None:
    if step.program != _TOOL and not step.starts_with("sv", "check"):
        return None
    # With no config named, it may check the components alone.
    configs = configs_named_by(step, layout, ("--tsconfig",)) if step.has("--tsconfig") else ()
    return SvelteCheck(step.without("--watch"), configs)


def check_for(project: TsConfig, layout: Layout) -> Check | None:
    is_the_packages = project.folder in layout.packages.by_folder and project.path.endswith("tsconfig.json")
    if not (is_the_packages and layout.packages.declares(project.folder, _TOOL)):
        return None
    has_components = any(it.endswith(".svelte") and is_within(it, project.folder) for it in layout.code_files)
    step = Step(project.folder).becoming(_TOOL, "--tsconfig", "./tsconfig.json")
    return SvelteCheck(step, (project.path,)) if has_components else None


@dataclass(frozen=True)
class SvelteCheck(Check):
    def run(self, bench: Workbench) -> Report:
        step = self.step.without("--output", *self.step.values_of("--output"), "--incremental")
        finished = bench.commands.run(step.followed_by("--output", "machine-verbose"))
        folder = join(self.folder, next(iter(step.values_of("--workspace")), "."))
        findings = [
            Finding(
                repo_path(it["filename"], folder, bench.worktree),
                it["start"]["line"] + 1,
                it["start"]["character"] + 1,
                f"TS{code}" if isinstance(code := it.get("code", "svelte"), int) else code,
                it["message"].replace(f"{bench.worktree.root}/", ""),
                _TOOL,
            )
            for it in map(json.loads, _RECORD.findall(finished.output))
            if it["type"] == "ERROR" or step.has("--fail-on-warnings")
        ]
        components = {path for path in bench.snapshot if path.endswith(".svelte") and is_within(path, folder)}
        listed = components | files_of(self.configs, bench, self.folder)
        return Report(_TOOL, findings, listed).ended_as(finished)
