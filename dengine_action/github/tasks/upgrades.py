"""An `upgrade` task on the forge. Each package is a task of its own, with its own branch and PR."""

from contextlib import suppress
from dataclasses import replace

from dengine_action.github.publishing import BRANCH_PREFIX
from dengine_action.github.site import Overtaken, Site
from dengine_action.github.tasks.task import Assignment, TaskRun
from dengine_action.github.tasks.tracking import track
from dengine_action.node.outdated import Outdated, outdated
from dengine_action.result import Result
from dengine_action.run.records import TaskRecord, task_key
from dengine_action.run.stopping import guarded
from dengine_action.run.upgrades.tasks import each_in_turn, is_open_elsewhere
from dengine_action.settings import Settings, Task


def run_upgrades(site: Site, settings: Settings, assignment: Assignment) -> Result:
    task, pulls = assignment.task, site.forge.open_pulls()
    prefix = f"{assignment.key}--"
    ours = [it["head"]["ref"] for it in pulls if it["head"]["ref"].startswith(BRANCH_PREFIX + prefix)]
    failures: dict[str, str] = {}

    def key_of(upgrade: Outdated) -> str:
        return prefix + task_key(upgrade.name).removeprefix("task-")

    def is_taken(upgrade: Outdated) -> bool:
        said = ((it["head"]["ref"], it["title"], it.get("body") or "") for it in pulls)
        return any(is_open_elsewhere(bump.name, *it) for it in said for bump in upgrade.bumps)

    def carry_out(upgrade: Outdated) -> Result:
        one = replace(
            assignment, task=Task(upgrade=[*map(str, upgrade.wishes)]), key=key_of(upgrade), is_tracked=False
        )
        result = guarded(TaskRun(site, settings, one).run)
        failures.update({upgrade.name: result.message} if result.exit_code else {})
        return replace(result, message=f"{result.message} {result.delivery.pr_url or ''}".strip())

    due = [
        it
        for it in outdated(task.upgrade, site.snapshot(assignment.base), settings.command_timeout)
        if not is_taken(it)
    ]
    offered = [it for it in due if BRANCH_PREFIX + key_of(it) in ours]
    # One that is open costs nothing, unless it conflicts and is made again.
    refreshed = {it: carry_out(it) for it in offered}
    room = task.limit - len(ours)
    turns = [*offered, *(it for it in due if it not in offered and room > 0)]
    limit = max(room, 0) + sum(it.outcome == "green" or bool(it.receipt.calls) for it in refreshed.values())
    result = each_in_turn(turns, limit or 1, lambda it: refreshed.get(it) or carry_out(it))
    return _tracked(site, assignment, result, failures) if assignment.is_tracked else result


def _tracked(site: Site, assignment: Assignment, result: Result, failures: dict[str, str]) -> Result:
    """One issue for all the packages that fail."""
    last = site.records.read(assignment.key, TaskRecord) or TaskRecord()
    if last.failures == failures and bool(last.issue) == bool(failures):
        return result
    site.hold(assignment.key)
    record = replace(last, request=assignment.task.wording, failures=failures)
    issue, trouble = track(site.forge, assignment.key, assignment.name or record.request, record, result)
    with suppress(Overtaken):
        site.keep(assignment.key, replace(record, issue=issue))
    return result.noting(*trouble)
