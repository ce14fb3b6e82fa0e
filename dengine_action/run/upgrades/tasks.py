"""The `upgrade` task: which upgrades are due, and what its record must remember so that none is repeated."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from dengine_action.node.outdated import Outdated, outdated
from dengine_action.result import Receipt, Result, counted
from dengine_action.run.records import TaskRecord, task_signature
from dengine_action.settings import Settings, Task
from dengine_action.workspace.snapshot import Snapshot

_BOT_BRANCH = re.compile(r"(?:dependabot[/_-]npm_and_yarn|renovate)[/_-](.*)")
_IN_A_TITLE = re.compile(
    r"(?i)\b(?:bump|update|pin|replace)s? (?:dependency )?(\S+?(?:(?:,| and|, and) \S+?)*)"
    r"(?: (?:from|to|in|with|requirement|monorepo)\b|$)"
)
# Where each bot lists the packages of a group: the rows of a table, and Dependabot's sentences.
_IN_A_BODY = re.compile(r"(?m)^\| *\[?([^\s\]|]+)[\] ]|^Updates `([^`]+)`")


def is_open_elsewhere(package: str, branch: str, title: str, body: str = "") -> bool:
    """Whether this PR is Renovate's or Dependabot's for the package. A group's are in the body."""
    if not (bots := _BOT_BRANCH.fullmatch(branch)):
        return False
    named = [name for it in _IN_A_TITLE.findall(title) for name in re.split(r",? and |, ", it)]
    named += [row or sentence for row, sentence in _IN_A_BODY.findall(body)]
    if named:
        return package in named
    # The title follows a template of the user's own.
    plain = re.escape(package.removeprefix("@")).replace("/", "[/_-]")
    return bool(re.fullmatch(rf"(?:major-|npm-)?{plain}-(?:v?\d[\w.-]*|monorepo|vulnerability)", bots[1]))


def due(
    task: Task, record: TaskRecord, base: Snapshot, settings: Settings
) -> tuple[list[Outdated], TaskRecord]:
    """Those that have not been tried. A changed task or setting gives the failed ones another turn."""
    if (signature := task_signature(task, settings)) != record.signature:
        record = replace(record.reopened(record.failures), signature=signature, failures={})
    found = outdated(task.upgrade, base, settings.command_timeout)
    return [it for it in found if record.progress.get(it.name) != [it.bumps[0].new]], record


def remembering(record: TaskRecord, upgrade: Outdated, result: Result) -> TaskRecord:
    """A failure that cost nothing, or that may pass, is simply tried again."""
    has_passed = result.outcome in ("green", "held")
    if not has_passed and (result.retryable or not result.receipt.calls):
        return record
    failures = {name: why for name, why in record.failures.items() if name != upgrade.name}
    failures |= {} if has_passed else {upgrade.name: result.message}
    return replace(
        record, progress=record.progress | {upgrade.name: [upgrade.bumps[0].new]}, failures=failures
    )


def each_in_turn(upgrades: Sequence[Outdated], limit: int, carry_out: Callable[[Outdated], Result]) -> Result:
    """One result for all. At most `limit` are delivered or paid for, which bounds the cost."""
    results: dict[Outdated, Result] = {}
    for upgrade in upgrades:
        result = results[upgrade] = carry_out(upgrade)
        limit -= result.outcome in ("green", "held") or bool(result.receipt.calls)
        if not limit or result.was_interrupted:
            break
    if not results:
        return Result("no_change", "No upgrade is due.")
    worst = max(results.values(), key=lambda it: (it.exit_code, it.outcome != "no_change"))
    passed = sum(it.outcome in ("green", "held") for it in results.values())
    lines = [f"{', '.join(map(str, it.bumps))}: {result.message}" for it, result in results.items()]
    message = "\n".join([f"{passed} of {counted(len(results), 'upgrade')} passed.", *lines])
    receipt = Receipt.total([it.receipt for it in results.values()])
    notes = [note for it in results.values() for note in it.notes]
    return replace(worst, message=message, receipt=receipt, notes=notes)
