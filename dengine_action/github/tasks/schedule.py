"""The `request` and `task` inputs: which tasks to run, on which branch, and their joint result."""

import json
import os
from dataclasses import replace
from typing import Any

from dengine_action.github import runner
from dengine_action.github.forge import open_forge
from dengine_action.github.publishing import BRANCH_PREFIX
from dengine_action.github.site import Site, open_site
from dengine_action.github.tasks.task import Assignment, TaskRun
from dengine_action.github.tasks.upgrades import run_upgrades
from dengine_action.github.writing import markup, messages
from dengine_action.result import Failure, Receipt, Result
from dengine_action.run.records import NAMESPACE, digest, task_key
from dengine_action.run.stopping import guarded
from dengine_action.run.tasks import settings_for
from dengine_action.settings import Settings, Task, split_list


def run_unattended(event_name: str, event: dict[str, Any], outputs: dict[str, str]) -> Result:
    results: dict[str, Result] = {}

    def run_all() -> Result:
        with open_site(open_forge(), event) as site:
            base = _base_branch(event, site)
            if base.startswith(BRANCH_PREFIX):
                return Result("ignored", "A task does not run on D-Engine's own branch: it would never end.")
            _fetch_tasks(site, base)
            settings = site.settings({})
            outputs["tasks"] = json.dumps([*settings.tasks])
            wanted = runner.given("task")
            if not wanted:
                task = Task(request=runner.given("request"), files=split_list(runner.given("files")))
                tasks = {f"request-{digest(' '.join(task.request.split()), task.files)}": task}
            elif wanted in settings.tasks or wanted not in ("all", "list"):
                tasks = {wanted: settings.task_named(wanted)}
            elif wanted == "all" and not settings.tasks:
                raise Failure("`task: all` found no `tasks` in .dengine.yml on the default branch.")
            else:
                tasks = settings.tasks if wanted == "all" else {}
            for name, task in tasks.items():
                is_tracked = bool(wanted) or event_name == "schedule"
                assignment = Assignment(
                    task, _key_of(name, site, base), base, name if wanted else None, is_tracked
                )
                results[name] = _carry_out(assignment, site, settings)
                heading = f"### {markup.code(name)}\n\n" if wanted else ""
                runner.summarise(heading + messages.outcome(results[name], in_thread=False))
                if results[name].was_interrupted:
                    break
        return _together(results)

    result = guarded(run_all)
    if not results:
        runner.summarise(messages.outcome(result, in_thread=False))
    return result


def run_by_name(site: Site, name: str) -> Result:
    """For a comment: the turn that the schedule would give it."""
    base = site.default_branch
    _fetch_tasks(site, base)
    settings = site.settings({})
    return _carry_out(
        Assignment(settings.task_named(name), _key_of(name, site, base), base, name, True), site, settings
    )


def _fetch_tasks(site: Site, base: str) -> None:
    site.remote.fetch(
        site.default_branch, base, records=f"{NAMESPACE}task-", if_present=f"{BRANCH_PREFIX}task-"
    )


def _key_of(name: str, site: Site, base: str) -> str:
    return task_key(name, site.remote.repo.folder, "" if base == site.default_branch else base)


def _carry_out(assignment: Assignment, site: Site, settings: Settings) -> Result:
    if assignment.task.upgrade:
        return guarded(lambda: run_upgrades(site, settings, assignment))
    return guarded(TaskRun(site, settings_for(assignment.task, settings), assignment).run)


def _base_branch(event: dict[str, Any], site: Site) -> str:
    """The branch that the workflow runs for. A fork's code is never taken."""
    if pull := event.get("pull_request"):
        return (
            site.default_branch
            if site.forge.is_fork(pull) or pull["state"] != "open"
            else str(pull["head"]["ref"])
        )
    ref = os.environ.get("GITHUB_REF", "")
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else site.default_branch


def _together(results: dict[str, Result]) -> Result:
    if len(results) <= 1:
        return next(iter(results.values()), Result("no_change", "The `tasks` output lists the tasks."))
    worst = max(results.values(), key=lambda result: (result.exit_code, result.outcome == "green"))
    notes = [f"{name}: {it.outcome}. {it.delivery.pr_url or it.message}" for name, it in results.items()]
    return replace(worst, notes=notes, receipt=Receipt.total([it.receipt for it in results.values()]))
