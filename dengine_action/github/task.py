"""One unattended task. It never repeats itself: not a PR, not an issue, and not a bill."""

import time
from dataclasses import dataclass, replace

from dengine_action.github import messages
from dengine_action.github.forge import Json
from dengine_action.github.publishing import BRANCH_PREFIX, Publisher, keeping_the_patch, linked
from dengine_action.github.remote import PushRefused
from dengine_action.github.site import LogObserver, Site
from dengine_action.github.tracking import track
from dengine_action.result import Result
from dengine_action.run import pipeline
from dengine_action.run.job import Job
from dengine_action.run.records import NAMESPACE, Record, digest, task_signature
from dengine_action.run.sweep import DECLINED, sweep
from dengine_action.settings import Settings, Task

# Stands in for the inputs of a result that was shown no file.
_MANIFEST = "package.json"
_OPEN = "Its PR is still open."
_DECLINED = "Its PR was closed unmerged, so it stays declined. Reopen the PR, or reword the request."
_NOT_OURS = "Its branch has commits by someone else, so it is left alone. Delete the branch to go on."
_HELD = "Its last files are held on its branch. Apply or delete the branch to go on."
_FREE = "Nothing that this result depends on has changed, so it cost nothing."


@dataclass(frozen=True)
class Assignment:
    task: Task
    key: str
    base: str
    name: str | None
    """None for the `request` input."""
    is_tracked: bool


class TaskRun:
    def __init__(self, site: Site, settings: Settings, assignment: Assignment) -> None:
        self._site = site
        self._settings = settings
        self._assignment = assignment
        self._task, self._key = assignment.task, assignment.key
        self._branch = BRANCH_PREFIX + assignment.key
        self._tip = site.remote.tip(self._branch)
        self._base = site.snapshot(assignment.base)
        self._signature = task_signature(self._task, settings)
        self._last = site.records.read(self._key) or Record(result=Result("no_change", ""), finished=True)
        self._record = self._last.model_copy(deep=True)
        self._is_same_task = self._last.signature == self._signature
        self._started = time.monotonic()

    def run(self) -> Result:
        pull = self._site.forge.pull_from(self._branch)
        if reason := self._reason_to_rest(pull):
            resting = Result("no_change", reason)
            return linked(resting, pull) if pull else resting
        if self._has_nothing_new():
            known = self._last.result.free()
            known = known if self._last.finished else self._conclude(known)
            return replace(known, notes=[*known.notes, _FREE])
        # A token that cannot push would lose the result, and pay for it again every night.
        self._site.remote.push_record(NAMESPACE + self._key, dry_run=True, source=self._base.revision)
        result = self._undelivered() or self._fresh(pull)
        result = replace(result, seconds=round(time.monotonic() - self._started, 3))
        if result.outcome == "green":
            self._record.offered, self._record.refreshed_for = result.files, ""
            result = self._deliver(result, pull if _state_of(pull) == "open" else None)
        elif result.calls:
            if _state_of(pull) == "open" and not result.retryable:
                self._record.refreshed_for = self._refresh_inputs()
                result.notes.append(
                    "The task's open PR conflicts and could not be refreshed. It can be closed."
                )
            self._keep(result)
        return self._conclude(result)

    def _reason_to_rest(self, pull: Json | None) -> str:
        state, last = _state_of(pull), self._last
        is_ours = self._tip is None or self._tip in last.pushed
        if state == "open":
            was_tried = bool(self._task.each) and last.refreshed_for == self._refresh_inputs()
            return "" if self._tip and is_ours and not was_tried and self._conflicts() else _OPEN
        if pull and state == "declined" and not self._task.each:
            is_reworded = last.request not in ("", self._task.request)
            if not is_reworded and last.outlived != pull["number"]:
                return _DECLINED
        if self._task.each and self._tip and self._is_same_task and last.result.outcome == "held":
            return _HELD
        was_merged_whole = pull and state == "merged" and self._tip == pull["head"]["sha"]
        return "" if is_ours or was_merged_whole else _NOT_OURS

    def _refresh_inputs(self) -> str:
        return digest(self._signature, [self._base.oid(path) for path in self._last.offered])

    def _conflicts(self) -> bool:
        self._site.remote.fetch_history(str(self._tip))
        return self._base.replayed(f"{self._tip}^", str(self._tip)) is None

    def _has_nothing_new(self) -> bool:
        last = self._last
        is_settled = bool(last.inputs) and last.result.outcome != "green" and not last.result.retryable
        is_unchanged = all(self._base.oid(path) == oid for path, oid in last.inputs.items())
        if not (self._is_same_task and is_settled and is_unchanged):
            return False
        # Old errors can be mended from any file, and looking costs no tokens.
        may_be_mended = last.result.was_already_red and last.result.base != self._base.revision
        near = [path for path in last.inputs if path != _MANIFEST]
        return not may_be_mended or pipeline.has_errors(self._base, near, self._settings)

    def _undelivered(self) -> Result | None:
        """A change that was paid for, but that the forge did not take."""
        last = self._last
        if last.finished or last.result.outcome != "green" or not self._is_same_task:
            return None
        self._site.fetch_change(self._key)
        result = pipeline.regate(last.result.free(), self._base, self._settings, LogObserver())
        if result.outcome == "green" or result.retryable:
            return result
        self._reopen(last.result.files)
        return None

    def _fresh(self, pull: Json | None) -> Result:
        task, record, last = self._task, self._record, self._last
        if pull and _state_of(pull) == "declined" and last.outlived != pull["number"]:
            record.outlived = pull["number"]
            record.progress |= {path: [DECLINED] for path in last.offered}
        if _state_of(pull) == "open":
            self._reopen(last.offered)
        if not self._is_same_task:
            is_reworded = last.request != task.request
            self._reopen(
                [path for path, oids in record.progress.items() if is_reworded or DECLINED not in oids]
            )
        record.request, record.signature = task.request, self._signature
        if task.each:
            return self._sweep()
        job = Job(task.request, tuple(task.files), unattended=True)
        result = pipeline.run(job, self._base, self._settings, LogObserver())
        self._depend_on(result, [*result.shown, *result.files] or [_MANIFEST])
        return result

    def _sweep(self) -> Result:
        record = self._record
        swept = sweep(self._task, self._base, record.progress, self._settings, LogObserver())
        had_no_turn = {path for path, oids in swept.progress.items() if record.progress.get(path) == oids}
        record.failures = {path: why for path, why in record.failures.items() if path in had_no_turn}
        record.failures |= {path: ending.message for path, ending in swept.failures.items()}
        record.progress, record.inputs = swept.progress, {}
        if swept.is_blocked:
            self._depend_on(swept.result, [_MANIFEST])
        return swept.result

    def _depend_on(self, result: Result, paths: list[str]) -> None:
        """A result that cost nothing is simply worked out again."""
        paths = [*paths, *(error.file for error in result.diagnostics if error.file)] if result.calls else []
        self._record.inputs = {path: self._base.oid(path) for path in sorted(paths)}

    def _reopen(self, paths: list[str]) -> None:
        for path in paths:
            self._record.progress.pop(path, None)

    def _deliver(self, result: Result, open_pull: Json | None) -> Result:
        refusal = self._keep(result)
        if self._settings.mode == "shadow":
            held = replace(result, outcome="held", branch=self._branch)
            push = self._site.remote.push
            return keeping_the_patch(held, lambda: push(str(held.commit), self._branch, replacing=self._tip))
        delivered = keeping_the_patch(
            result,
            lambda: Publisher(self._site, self._settings, self._keep).open_pull(
                result,
                self._task.request,
                self._branch,
                self._assignment.base,
                origin=messages.Origin(task=self._assignment.name),
                replacing=self._tip,
                existing=open_pull,
            ),
        )
        if refusal and refusal.is_final and delivered.outcome == "error":
            # The forge takes this commit under no ref, so asking the model for it again would not help.
            return replace(delivered, commit=None, retryable=False)
        return delivered

    def _keep(self, result: Result, *, finished: bool = False) -> PushRefused | None:
        record = self._record
        if result.commit:
            on_the_branch = [commit for commit in record.pushed if commit == self._tip]
            record.pushed = [*on_the_branch, result.commit]
        record.result, record.finished, record.written_at = result, finished, time.time()
        return self._site.keep(self._key, record)

    def _conclude(self, result: Result) -> Result:
        record, last = self._record, self._last
        is_repeat = last.finished and (last.result.message, last.failures) == (
            result.message,
            record.failures,
        )
        if self._assignment.is_tracked and not (is_repeat and record.issue):
            title = self._assignment.name or self._task.request
            record.issue, trouble = track(self._site.forge, self._key, title, record, result)
            result = replace(result, notes=[*result.notes, *trouble])
        if result.retryable and record.result.outcome == "green" and not record.finished:
            self._keep(record.result)
        elif not is_repeat or record != last:
            self._keep(result, finished=True)
        return result


def _state_of(pull: Json | None) -> str:
    if pull is None:
        return "none"
    return "open" if pull["state"] == "open" else "merged" if pull.get("merged_at") else "declined"
