"""`nuxt typecheck`, which is `nuxt prepare` and then vue-tsc."""

from dengine_action.gate.check import Check
from dengine_action.gate.checks import tsc
from dengine_action.gate.checks.command import Command
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.steps import Step
from dengine_action.workspace.paths import join

CONFIGS = ("nuxt.config.*",)


def check_in(step: Step, layout: Layout) -> Check | None:
    if not any(step.starts_with(program, "typecheck") for program in ("nuxt", "nuxi")):
        return None
    project = layout.configs.get(join(step.folder, "tsconfig.json"))
    if project is None or step.words[2:] or not layout.packages.declares(step.folder, "vue-tsc"):
        return Command(step)
    return tsc.check_in(step.becoming("vue-tsc", *["-b"] * bool(project.references), "--noEmit"), layout)
