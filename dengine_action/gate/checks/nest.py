"""The compile inside `nest build`."""

from dengine_action.gate.check import Check
from dengine_action.gate.checks import tsc
from dengine_action.source.layout import Layout
from dengine_action.source.packages import mapping
from dengine_action.source.scripts.steps import Step
from dengine_action.source.tsconfig import parse_jsonc
from dengine_action.workspace.paths import join

CONFIGS = ("nest-cli.json",)


def check_in(step: Step, layout: Layout) -> Check | None:
    if not step.starts_with("nest", "build"):
        return None
    options = mapping(parse_jsonc(layout.snapshot, join(step.folder, "nest-cli.json")).get("compilerOptions"))
    if "swc" in f"{options.get('builder')} {step.text}" and not (
        options.get("typeCheck") or step.has("--type-check")
    ):
        return None
    named = (
        *step.values_of("-p", "--path"),
        options.get("tsConfigPath"),
        "tsconfig.build.json",
        "tsconfig.json",
    )
    found = [it for it in named if it and join(step.folder, it) in layout.configs]
    return tsc.check_in(step.becoming("tsc", "-p", found[0], "--noEmit"), layout) if found else None
