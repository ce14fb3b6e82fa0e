"""From the steps of one script or CI job to its checks, each with what must run before it."""

import re
from dataclasses import replace

from dengine_action.gate.check import Check
from dengine_action.gate.checks import check_made_by
from dengine_action.gate.checks.command import Command
from dengine_action.source.layout import Layout
from dengine_action.source.scripts import purposes
from dengine_action.source.scripts.steps import Script, Step

NAMES_A_TYPE_CHECK = re.compile(
    r"(?i)(?:(?:types?|ts|tsc)[:_-]?check|(?:check|test|lint)[:_-](?:types?|type-?check|typings?|ts|tsc|typescript))"
    r"(?:[:_-](?:all|ci))?"
)


def checks_among(steps: list[Step], layout: Layout) -> list[Check]:
    """Only the checks are kept, and of the rest only what is safe, and may shape the types that they see."""
    known = [check_made_by(step, layout) if purposes.has_safe_variables(step) else None for step in steps]
    checks, commands = [], list[Step]()
    for at, step in enumerate(steps):
        named = _named_check_behind(step)
        leads_to_one = any(it and named in it.step.trail for it in known[at:])
        found = [known[at] or (Command(step) if named and not leads_to_one else None)]
        if not found[0]:
            found = [check_made_by(it, layout) for it in step.within if purposes.has_safe_variables(it)]
        earlier = [(it, bool(made) or it in commands) for it, made in zip(steps[:at], known, strict=False)]
        commands += [it.step for it in found if isinstance(it, Command)]
        checks += [_with_preparation(it, earlier) for it in found if it and it.folder in layout.folders]
    return checks


def checks_as_given(steps: list[Step], layout: Layout) -> list[Check]:
    """For the user's own command: every step runs, and each must pass."""
    return [check_made_by(step, layout) or Command(step) for step in steps]


def _named_check_behind(step: Step) -> Script | None:
    """The script that makes a check of a command that is no known checker."""
    named = [script for script in step.trail if NAMES_A_TYPE_CHECK.fullmatch(script.name)]
    if step.may_fail or not named or named[-1].folder != step.folder or purposes.only_removes(step):
        return None
    tests_types = step.program == "vitest" and "--typecheck" in step.text and purposes.is_safe(step)
    is_a_build = step.trail[-1] != named[-1] and purposes.speaks_of_building(
        f"{step.trail[-1].name} {step.text}"
    )
    return named[-1] if tests_types or (purposes.may_shape_types(step) and not is_a_build) else None


def _with_preparation(check: Check, earlier: list[tuple[Step, bool]]) -> Check:
    generators, groundwork, trail = [], [], check.step.trail
    for step, is_a_check in earlier:
        aside = " ".join(script.name for script in step.trail if script not in trail)
        if step.is_conditional or not purposes.may_shape_types(step) or purposes.speaks_of_testing(aside):
            continue
        shared = [script for script in step.trail if script in trail]
        is_called_by_it = step.folder == check.folder and not purposes.speaks_of_testing(
            trail[0].name if trail else ""
        )
        is_in_its_script = bool(shared) and (not aside or is_called_by_it)
        builds = purposes.speaks_of_building(aside if is_a_check else f"{aside} {step.text}")
        generates = purposes.speaks_of_generating(f"{aside} {step.text}") or step.program == "cp"
        is_part_of_it = step.folder == check.folder and any(
            NAMES_A_TYPE_CHECK.fullmatch(it.name) for it in shared
        )
        if not is_a_check and (is_part_of_it or (not builds and (is_in_its_script or generates))):
            generators.append(step)
        if step in generators or builds or (step.trail and not is_a_check):
            groundwork.append(step)
    has_builds = groundwork != generators
    return replace(check, generators=tuple(generators), groundwork=tuple(groundwork) if has_builds else ())
