"""The commands that a repo's CI runs on a push or a PR."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

from dengine_action.source.layout import Layout
from dengine_action.source.packages import mapping, strings
from dengine_action.source.scripts.expanding import steps_of_text
from dengine_action.source.scripts.steps import Step, Variable
from dengine_action.workspace.paths import join
from dengine_action.workspace.snapshot import Snapshot

_WORKFLOW = re.compile(r"\.(?:github|gitea)/workflows/[^/]+\.ya?ml")
_TRIGGERS = {"push", "pull_request", "merge_group", "workflow_call"}
# From here on, the job checks something other than the commit, such as an older compiler or a packed build.
_ALTERS_THE_CHECKOUT = re.compile(
    r"\bsed .*-i\b|\bgit (?:clone|checkout|switch|apply)\b"
    r"|^(?:npm|pnpm|yarn|bun) (?!.*(?:-g|--global|global)\b)(?:.* )?"
    r"(?:(?:add|up|update|upgrade)(?: |$)|(?:i|install) .*(?:\w@|://|\.tgz))"
)
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
_UNKNOWN = "UNKNOWN_EXPRESSION"


def ci_jobs(layout: Layout) -> list[list[Step]]:
    jobs = []
    for path in workflow_files(layout.snapshot):
        workflow = _read(layout.snapshot, path)
        # YAML reads the key `on` as true.
        triggers = workflow.get(True, workflow.get("on"))
        if _TRIGGERS.isdisjoint([*mapping(triggers), *strings(triggers)]):
            continue
        specs = {name: mapping(job) for name, job in mapping(workflow.get("jobs")).items()}
        steps = {name: _job_steps(job, workflow, path, layout) for name, job in specs.items()}
        for name, job in specs.items():
            # What a job that it needs has built may reach it as an artifact.
            jobs.append(
                [*(it for need in strings(job.get("needs")) for it in steps.get(need, [])), *steps[name]]
            )
    return jobs


def _job_steps(job: dict[str, Any], workflow: dict[str, Any], path: str, layout: Layout) -> list[Step]:
    defaults = [mapping(mapping(it.get("defaults")).get("run")) for it in (workflow, job)]
    folder = str((defaults[0] | defaults[1]).get("working-directory", "."))
    # A job's own condition mostly picks the PRs that are worth checking.
    context = replace(_under(job, _under(workflow, Step(folder, origin=path))), is_conditional=False)
    steps = _steps_of(job, context, (path,), layout) if _is_on(job) else ()
    kept = takewhile(lambda step: step.trail or not _ALTERS_THE_CHECKOUT.search(step.text), steps)
    return [step for step in kept if _UNKNOWN not in step.folder + step.shell]


def _is_on(part: dict[str, Any]) -> bool:
    return (
        _EXPRESSION.sub(r"\1", str(part.get("if"))).lower() != "false"
        and part.get("continue-on-error") is not True
    )


def _under(part: dict[str, Any], context: Step) -> Step:
    """With what a workflow, a job or a step sets for the commands in it."""
    values = {str(name): _EXPRESSION.sub(_UNKNOWN, str(it)) for name, it in mapping(part.get("env")).items()}
    variables = (
        Variable(
            name, f"export {name}={shlex.quote(value)}", name == "NODE_OPTIONS" and _UNKNOWN not in value
        )
        for name, value in values.items()
        if name.isidentifier()
    )
    is_conditional = context.is_conditional or "github." in str(part.get("if"))
    return replace(context, variables=(*context.variables, *variables), is_conditional=is_conditional)


def workflow_files(snapshot: Snapshot) -> list[str]:
    return [path for path in snapshot if path.startswith(".git") and _WORKFLOW.fullmatch(path)]


def _steps_of(job: dict[str, Any], context: Step, files: tuple[str, ...], layout: Layout) -> Iterator[Step]:
    """`files` leads from the workflow to the composite action that is being read."""
    matrix = mapping(mapping(job.get("strategy")).get("matrix"))
    listed = job.get("steps")
    for step in filter(_is_on, map(mapping, listed if isinstance(listed, list) else [])):
        here = _under(step, context)
        inputs = mapping(step.get("with"))
        if "repository" in inputs and "path" not in inputs:
            return
        if str(step.get("uses")).startswith("./"):
            for path in (join(step["uses"], name) for name in ("action.yml", "action.yaml")):
                action = mapping(_read(layout.snapshot, path).get("runs")) if path not in files else {}
                yield from _steps_of(action, replace(here, folder="."), (*files, path), layout)
        elif isinstance(step.get("run"), str):
            for place, text in _each_way(
                str(step.get("working-directory", here.folder)), step["run"], matrix
            ):
                yield from steps_of_text(text, replace(here, folder=join("", place)), layout)


def _each_way(folder: str, text: str, matrix: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Once for each value, if it uses one of the matrix's plain lists."""
    names = [it.removeprefix("matrix.") for it in _EXPRESSION.findall(folder + text)]
    values = strings(matrix.get(names[0])) if len(set(names)) == 1 else []
    for value in [it for it in values if not _EXPRESSION.search(it)] or [_UNKNOWN]:
        literal = value.replace("\\", r"\\")
        yield _EXPRESSION.sub(literal, folder), _EXPRESSION.sub(literal, text)


def _read(snapshot: Snapshot, path: str) -> dict[Any, Any]:
    import yaml

    try:
        return mapping(yaml.load(snapshot.read(path) or b"", yaml.CSafeLoader))
    except (yaml.YAMLError, ValueError):
        # CI does not run a broken workflow either.
        return {}
