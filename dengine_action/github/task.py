"""One unattended task. It never repeats itself: not a PR, not an issue, and not a bill."""

import time
from dataclasses import dataclass, replace

from dengine_action import pipeline
from dengine_action.github import messages
from dengine_action.github.forge import Json
from dengine_action.github.publishing import BRANCH_PREFIX, Publisher, keeping_the_patch, linked
from dengine_action.github.remote import PushRefused
from dengine_action.github.site import LogObserver, Site
from dengine_action.github.tracking import track
from dengine_action.job import Job
from dengine_action.records import NAMESPACE, Record, task_signature
from dengine_action.result import Result
from dengine_action.settings import Settings, Task
from dengine_action.sweep import DECLINED, sweep
from dengine_action.workspace.snapshot import Snapshot

_REMEMBERED_PUSHES = 5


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
        self._record = site.records.read(self._key) or Record(result=Result("no_change", ""))
        self._started = time.monotonic()

    def run(self) -> Result:
        pull = self._site.forge.pull_from(self._branch)
        if reason := self._reason_to_rest(pull):
            resting = Result("no_change", reason)
            return linked(resting, pull) if pull else resting
        if self._has_nothing_new():
            known = replace(self._record.result, calls=[], cost=None)
            known.notes = [
                *known.notes,
                "Nothing that this result depends on has changed, so it cost nothing.",
            ]
            return known if self._record.finished else self._conclude(known)
        # A token that cannot push would lose the result, and pay for it again every night.
        self._site.remote.push_record(NAMESPACE + self._key, dry_run=True, source=self._base.revision)
        result = self._undelivered() or self._fresh(pull)
        result = replace(result, seconds=round(time.monotonic() - self._started, 3))
        if result.outcome == "green":
            result = self._deliver(result, pull if pull and pull["state"] == "open" else None)
        elif result.calls:
            self._keep(result)
        return self._conclude(result)

    def _reason_to_rest(self, pull: Json | None) -> str:
        is_open = pull is not None and pull["state"] == "open"
        is_ours = self._tip is None or self._tip in self._record.pushed
        if pull and not is_open:
            is_reworded = self._record.request not in ("", self._task.request)
            if pull.get("merged_at"):
                is_ours |= self._tip == pull["head"]["sha"]
            elif not self._task.each and not is_reworded and self._record.outlived != pull["number"]:
                return "Its PR was closed without merging, so it stays declined. Reopen the PR, or reword the request."
        if is_open and not (self._tip and is_ours and self._conflicts()):
            return "Its PR is still open."
        return (
            ""
            if is_ours
            else f"{self._branch} has commits by someone else, so it is left alone. Delete it to let the task go on."
        )

    def _conflicts(self) -> bool:
        self._site.remote.fetch_history(str(self._tip))
        return self._base.replayed((f"{self._tip}^", str(self._tip))) is None

    def _has_nothing_new(self) -> bool:
        record = self._record
        is_unchanged = record.signature == self._signature and all(
            self._base.oid(path) == oid for path, oid in record.inputs.items()
        )
        was_paid_for = bool(record.inputs) and not record.result.retryable
        return is_unchanged and was_paid_for and record.result.outcome != "green" and not self._task.each

    def _undelivered(self) -> Result | None:
        """A change that was paid for, but that the forge did not take."""
        record = self._record
        if record.finished or record.result.outcome != "green" or record.signature != self._signature:
            return None
        self._site.fetch_change(self._key)
        result = pipeline.regate(
            replace(record.result, calls=[], cost=None), self._base, self._settings, LogObserver()
        )
        if result.outcome == "green" or result.retryable:
            return result
        self._forget(record.result.files)
        return None

    def _fresh(self, pull: Json | None) -> Result:
        task, record = self._task, self._record
        if pull and pull["state"] != "open" and not pull.get("merged_at"):
            if record.result.pr_number == pull["number"] and record.outlived != pull["number"]:
                record.progress |= {path: [DECLINED] for path in record.result.files}
            record.outlived = pull["number"]
        if pull and pull["state"] == "open":
            self._forget(record.result.files)
        if record.signature != self._signature:
            declined = {path: oids for path, oids in record.progress.items() if DECLINED in oids}
            record.progress, record.failures = (declined if record.request == task.request else {}), {}
        record.request, record.signature = task.request, self._signature
        if not task.each:
            job = Job(task.request, tuple(task.files), unattended=True)
            result = pipeline.run(job, self._base, self._settings, LogObserver())
            record.inputs = _inputs_of(result, self._base)
            return result
        swept = sweep(task, self._base, record.progress, self._settings, LogObserver())
        still_failing = {
            path: why
            for path, why in record.failures.items()
            if swept.progress.get(path, 0) == record.progress.get(path)
        }
        record.failures = still_failing | {path: ending.message for path, ending in swept.failures.items()}
        record.progress = swept.progress
        return swept.result

    def _forget(self, paths: list[str]) -> None:
        self._record.progress = {
            path: oids for path, oids in self._record.progress.items() if path not in paths
        }

    def _deliver(self, result: Result, open_pull: Json | None) -> Result:
        if refusal := self._keep(result):
            # The forge will not take this commit at all, so asking the model for it again would not help.
            lost = replace(result, outcome="error", message=str(refusal), log=refusal.log, commit=None)
            return replace(lost, retryable=not refusal.is_final)
        if self._settings.mode == "shadow":
            held = replace(result, outcome="held", branch=self._branch)
            push = self._site.remote.push
            return keeping_the_patch(held, lambda: push(str(held.commit), self._branch, replacing=self._tip))
        publisher = Publisher(self._site, self._settings, self._keep)
        origin = messages.Origin(task=self._assignment.name)
        return keeping_the_patch(
            result,
            lambda: publisher.open_pull(
                result,
                self._task.request,
                self._branch,
                self._assignment.base,
                origin=origin,
                replacing=self._tip,
                existing=open_pull,
            ),
        )

    def _keep(self, result: Result, *, finished: bool = False) -> PushRefused | None:
        record = self._record
        pushed = [
            it
            for it in (*record.pushed, self._tip if self._tip in record.pushed else None, result.commit)
            if it
        ]
        record.pushed = list(dict.fromkeys(reversed(pushed)))[:_REMEMBERED_PUSHES][::-1]
        record.result, record.finished, record.written_at = result, finished, time.time()
        return self._site.keep(self._key, record)

    def _conclude(self, result: Result) -> Result:
        record = self._record
        before = self._site.records.read(self._key)
        is_repeat = bool(
            before
            and before.finished
            and (before.result.message, before.failures) == (result.message, record.failures)
        )
        if self._assignment.is_tracked and not (is_repeat and record.issue):
            title = self._assignment.name or self._task.request
            record.issue, trouble = track(self._site.forge, self._key, title, record, result)
            result = replace(result, notes=[*result.notes, *trouble])
        is_undelivered = result.retryable and record.result.outcome == "green" and not record.finished
        if is_undelivered:
            self._keep(record.result)
        elif (
            not is_repeat
            or result.calls
            or (before and before.model_dump(exclude={"result"}) != record.model_dump(exclude={"result"}))
        ):
            self._keep(result, finished=True)
        return result


def _inputs_of(result: Result, base: Snapshot) -> dict[str, str]:
    """Empty for a result that cost nothing: that is simply worked out again."""
    paths = [*result.shown, *result.files, *(error.file for error in result.diagnostics if error.file)]
    return {path: base.oid(path) for path in sorted(paths or ["package.json"])} if result.calls else {}
