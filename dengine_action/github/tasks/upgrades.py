"""An `upgrade` task on the forge. Each package is a task of its own, with its own branch and PR."""

from contextlib import suppress
from dataclasses import replace

from dengine_action.github.publishing import BRANCH_PREFIX
from dengine_action.github.site import Overtaken, Site
from dengine_action.github.tasks.other_bots import is_open_elsewhere
from dengine_action.github.tasks.task import Assignment, TaskRun
from dengine_action.github.tasks.tracking import track
from dengine_action.node.outdated import Outdated, outdated
from dengine_action.result import Result
from dengine_action.run.records import TaskRecord
from dengine_action.run.stopping import guarded
from dengine_action.run.upgrades.tasks import (
    counts_against_the_limit,
    each_in_turn,
    key_for,
    prefix_of,
    task_for,
)
from dengine_action.settings import Settings


def run_upgrades(site: Site, settings: Settings, assignment: Assignment) -> Result:
    task, key, pulls = assignment.task, assignment.key, site.forge.open_pulls()
    ours = [it["head"]["ref"] for it in pulls if it["head"]["ref"].startswith(BRANCH_PREFIX + prefix_of(key))]
    results: dict[Outdated, Result] = {}

    def is_taken(upgrade: Outdated) -> bool:
        said = ((it["head"]["ref"], it["title"], it.get("body") or "") for it in pulls)
        return any(is_open_elsewhere(bump.name, *it) for it in said for bump in upgrade.bumps)

    def carry_out(upgrade: Outdated) -> Result:
        if upgrade not in results:
            one = replace(
                assignment, task=task_for(upgrade, task), key=key_for(upgrade, key), is_tracked=False
            )
            result = guarded(TaskRun(site, settings, one).run)
            results[upgrade] = replace(
                result, message=f"{result.message} {result.delivery.pr_url or ''}".strip()
            )
        return results[upgrade]

    found = outdated(task.upgrade, site.snapshot(assignment.base), settings.command_timeout)
    due = [it for it in found if not is_taken(it)]
    offered = [it for it in due if BRANCH_PREFIX + key_for(it, key) in ours]
    # One that is open costs nothing, unless it conflicts and is made again.
    refreshed = sum(counts_against_the_limit(carry_out(it)) for it in offered)
    room = max(task.limit - len(ours), 0)
    turns = [*offered, *(it for it in due if room and it not in offered)]
    result = each_in_turn(turns, room + refreshed or 1, carry_out)
    if not assignment.is_tracked:
        return result
    failures = {it.name: ending.message for it, ending in results.items() if ending.exit_code}
    return _tracked(site, assignment, result, failures, [it.name for it in due if it not in results])


def _tracked(
    site: Site, assignment: Assignment, result: Result, failures: dict[str, str], waiting: list[str]
) -> Result:
    """One issue for all the packages that fail. Those `waiting` had no turn, so they stand as they did."""
    last = site.records.read(assignment.key, TaskRecord) or TaskRecord()
    failures = {name: why for name, why in last.failures.items() if name in waiting} | failures
    if last.failures == failures and bool(last.issue) == bool(failures):
        return result
    site.hold(assignment.key)
    record = replace(last, request=assignment.task.wording, failures=failures)
    issue, trouble = track(site.forge, assignment.key, assignment.name or record.request, record, result)
    with suppress(Overtaken):
        site.keep(assignment.key, replace(record, issue=issue))
    return result.noting(*trouble)
