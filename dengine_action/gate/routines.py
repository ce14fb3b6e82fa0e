"""From the steps of one script or CI job to its checks, each with what must run before it."""

import re
from dataclasses import replace

from dengine_action.gate.check import Check
from dengine_action.gate.checks import check_made_by
from dengine_action.gate.checks.command import Command
from dengine_action.source.layout import Layout
from dengine_action.source.scripts import purposes
from dengine_action.source.scripts.steps import Step

NAMES_A_TYPE_CHECK = re.compile(
    r"(?i)(?:(?:types?|ts|tsc)[:_-]?check|(?:check|test|lint)[:_-](?:types?|type-?check|typings?|ts|tsc|typescript))"
    r"(?:[:_-](?:all|ci))?"
)


def checks_among(steps: list[Step], layout: Layout) -> list[Check]:
    """Only the checks are kept, and of the rest only what is safe, and may shape the types that they see."""
    known = [None if step.may_fail else check_made_by(step, layout) for step in steps]
    checks = []
    for at, step in enumerate(steps):
        leads_to_one = any(it and it.step.trail[: len(step.trail)] == step.trail for it in known[at:])
        check = known[at] or (Command(step) if _is_a_check_by_name(step) and not leads_to_one else None)
        if check and step.folder in layout.folders:
            earlier = [(it, bool(made)) for it, made in zip(steps[:at], known, strict=False)]
            checks.append(_with_preparation(check, earlier))
    return checks


def checks_as_given(steps: list[Step], layout: Layout) -> list[Check]:
    """For the user's own command: every step runs, and each must pass."""
    return [check_made_by(step, layout) or Command(step) for step in steps if not step.may_fail]


def _is_a_check_by_name(step: Step) -> bool:
    if step.may_fail or not step.trail or not NAMES_A_TYPE_CHECK.fullmatch(step.trail[-1].name):
        return False
    tests_types = step.program == "vitest" and "--typecheck" in step.text and purposes.is_safe(step)
    return tests_types or (purposes.may_shape_types(step) and not purposes.only_removes(step))


def _with_preparation(check: Check, earlier: list[tuple[Step, bool]]) -> Check:
    generators, groundwork = [], []
    for step, is_a_check in earlier:
        aside = " ".join(script.name for script in step.trail if script not in check.step.trail)
        is_in_its_script = bool(step.trail) and not aside
        said = f"{aside} {step.text}"
        if not purposes.may_shape_types(step) or purposes.speaks_of_testing(aside):
            continue
        if purposes.speaks_of_building(aside if is_a_check else said):
            groundwork.append(step)
        elif not is_a_check and (
            is_in_its_script or purposes.speaks_of_generating(said) or step.program == "cp"
        ):
            generators.append(step)
            groundwork.append(step)
    has_builds = groundwork != generators
    return replace(check, generators=tuple(generators), groundwork=tuple(groundwork) if has_builds else ())
