"""One turn of a task, for both front doors: a run or a sweep, and what its record must remember of it."""

from dataclasses import replace

from dengine_action.context.request import Request
from dengine_action.gate.gate import open_gate
from dengine_action.gate.goals import ERRORS
from dengine_action.node.requirements import Wish
from dengine_action.result import Result
from dengine_action.run import pipeline
from dengine_action.run.burn_down import burn_down
from dengine_action.run.finishing import resumed
from dengine_action.run.job import Job, Observer
from dengine_action.run.records import TaskRecord, task_signature
from dengine_action.run.sweep import DECLINED, sweep
from dengine_action.run.upgrades.upgrading import upgrade
from dengine_action.settings import Settings, Task
from dengine_action.workspace.snapshot import Snapshot

# Stands in for the inputs of a result that was shown no file.
_MANIFEST = "package.json"


def take_turn(
    task: Task, record: TaskRecord, base: Snapshot, settings: Settings, observer: Observer
) -> tuple[Result, TaskRecord]:
    """An `upgrade` task here is that of one PR, with its versions."""
    signature = task_signature(task, settings)
    if not (is_same_task := record.signature == signature):
        is_reworded = record.request != task.wording
        record = record.reopened(
            [it for it, oids in record.progress.items() if is_reworded or DECLINED not in oids]
        )
    record = replace(record, request=task.wording, signature=signature)
    unfinished = record.unfinished if is_same_task else {}
    if task.upgrade:
        wishes = [Wish.parse("upgrade", it) for it in task.upgrade]
        result = upgrade(wishes, base, settings, observer, tuple(task.files))
        # Every other upgrade changes the manifest, and is no reason to pay for this one again.
        return result, replace(record, inputs=_inputs_of(result, result.shown or [_MANIFEST], base))
    if not task.goes_by_files:
        job = Job(Request(task.request), tuple(task.files), unattended=True)
        result = pipeline.run(resumed(job, unfinished.get(""), base), base, settings, observer)
        paths = [*result.shown, *result.change.files] or [_MANIFEST]
        kept = {"": result.change} if result.retryable and result.change.diff else {}
        return result, replace(record, inputs=_inputs_of(result, paths, base), unfinished=kept)
    swept = (burn_down if _is_a_fix(task) else sweep)(
        task, base, record.progress, unfinished, settings, observer
    )
    had_no_turn = {path for path, oids in swept.progress.items() if record.progress.get(path) == oids}
    failures = {path: why for path, why in record.failures.items() if path in had_no_turn}
    failures |= {path: ending.message for path, ending in swept.failures.items()}
    inputs = _inputs_of(swept.result, [_MANIFEST], base) if swept.is_blocked else {}
    return swept.result, replace(
        record, progress=swept.progress, failures=failures, inputs=inputs, unfinished=swept.unfinished
    )


def _is_a_fix(task: Task) -> bool:
    return bool(task.fix or (task.each and Job(Request(task.request)).is_fix))


def settings_for(task: Task, settings: Settings) -> Settings:
    """A burn-down of the repo's own errors has to let the rest of them stay."""
    is_of_errors = _is_a_fix(task) and task.fix in ("", ERRORS)
    return settings.model_copy(update={"gate": "no-new-errors"}) if is_of_errors else settings


def _inputs_of(result: Result, paths: list[str], base: Snapshot) -> dict[str, str]:
    """A result that cost nothing is simply worked out again."""
    paths = [*paths, *(it.file for it in result.evidence.findings if it.file)] if result.receipt.calls else []
    return {path: base.oid(path) for path in sorted(paths)}


def would_end_alike(task: Task, record: TaskRecord, base: Snapshot, settings: Settings) -> bool:
    """The last turn failed or had nothing to do, and nothing that it depends on has changed."""
    last = record.result
    is_settled = bool(record.inputs) and last.outcome != "green" and not last.retryable
    is_unchanged = all(base.oid(path) == oid for path, oid in record.inputs.items())
    if not (record.signature == task_signature(task, settings) and is_settled and is_unchanged):
        return False
    if not last.evidence.was_already_red or last.change.base == base.revision:
        return True
    # Old errors can be mended from any file, and looking costs no tokens.
    with open_gate(base, settings) as gate, gate.inspecting() as inspector:
        _, survey = inspector.survey_base(
            [path for path in record.inputs if path != _MANIFEST] or gate.everything
        )
    return any(check.is_own for check in survey.troubled)
