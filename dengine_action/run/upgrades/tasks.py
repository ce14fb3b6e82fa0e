"""The `upgrade` task: each outdated package is a task of its own, with its own record."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from dengine_action.node.outdated import Outdated, outdated
from dengine_action.result import Receipt, Result, counted
from dengine_action.run.job import Observer
from dengine_action.run.records import Records, TaskRecord, task_key
from dengine_action.run.stopping import guarded
from dengine_action.run.tasks import take_turn, would_end_alike
from dengine_action.settings import Settings, Task
from dengine_action.workspace.snapshot import Snapshot


def task_for(upgrade: Outdated, task: Task) -> Task:
    return Task(upgrade=[*map(str, upgrade.wishes)], files=task.files)


def key_for(upgrade: Outdated, key: str) -> str:
    return f"{prefix_of(key)}{task_key(upgrade.name).removeprefix('task-')}"


def prefix_of(key: str) -> str:
    return f"{key}--"


def commit_each(
    task: Task,
    key: str,
    base: Snapshot,
    settings: Settings,
    observer: Observer,
    deliver: Callable[[Result], Result],
) -> Result:
    """In a checkout: each upgrade that is due starts from where `deliver` left the last."""
    repo, records = base.repo, Records(base.repo)

    def record_of(upgrade: Outdated) -> TaskRecord:
        return records.read(key_for(upgrade, key), TaskRecord) or TaskRecord()

    def is_due(upgrade: Outdated) -> bool:
        own, last = task_for(upgrade, task), record_of(upgrade)
        was_delivered = last.request == own.wording and _has_passed(last.result)
        return not (was_delivered or would_end_alike(own, last, base, settings))

    def carry_out(upgrade: Outdated) -> Result:
        head = Snapshot(repo, repo.head())
        result, record = take_turn(task_for(upgrade, task), record_of(upgrade), head, settings, observer)
        result = deliver(result)
        records.write(key_for(upgrade, key), replace(record, result=result))
        return result

    observer.step("Asking the registry for newer releases")
    due = [*filter(is_due, outdated(task.upgrade, base, settings.command_timeout))]
    return each_in_turn(due, task.limit, lambda it: guarded(lambda: carry_out(it)))


def _has_passed(result: Result) -> bool:
    return result.outcome in ("green", "held")


def counts_against_the_limit(result: Result) -> bool:
    return _has_passed(result) or bool(result.receipt.calls)


def each_in_turn(upgrades: Sequence[Outdated], limit: int, carry_out: Callable[[Outdated], Result]) -> Result:
    """One result for all. At most `limit` are delivered or paid for, which bounds the cost."""
    results: dict[Outdated, Result] = {}
    for upgrade in upgrades:
        result = results[upgrade] = carry_out(upgrade)
        limit -= counts_against_the_limit(result)
        if not limit or result.was_interrupted:
            break
    if not results:
        return Result("no_change", "No upgrade is due.")
    worst = max(results.values(), key=lambda it: (it.exit_code, it.outcome != "no_change"))
    passed = sum(map(_has_passed, results.values()))
    lines = [f"{', '.join(map(str, it.bumps))}: {result.message}" for it, result in results.items()]
    message = "\n".join([f"{passed} of {counted(len(results), 'upgrade')} passed.", *lines])
    receipt = Receipt.total([it.receipt for it in results.values()])
    notes = [note for it in results.values() for note in it.notes]
    return replace(worst, message=message, receipt=receipt, notes=notes)
