"""One unattended task. It never repeats itself: not a PR, not an issue, and not a bill."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace

from dengine_action.github.forge import Json, state_of
from dengine_action.github.publishing import BRANCH_PREFIX, Publisher, keeping_the_patch, linked
from dengine_action.github.remote import Cause, PushRefused
from dengine_action.github.site import LogObserver, Overtaken, Site
from dengine_action.github.tasks.tracking import track
from dengine_action.github.writing.pull_text import Origin
from dengine_action.result import Result
from dengine_action.run.records import NAMESPACE, TaskRecord, digest, task_signature
from dengine_action.run.regating import regate
from dengine_action.run.sweep import DECLINED
from dengine_action.run.tasks import take_turn, would_end_alike
from dengine_action.settings import Settings, Task

_OPEN = "Its PR is still open."
_DECLINED = "Its PR was closed unmerged, so it stays declined. Reopen the PR, or reword the request."
_NOT_OURS = "Its branch has commits by someone else, so it is left alone. Delete the branch to go on."
_HELD = "Its last files are held on its branch. Apply or delete the branch to go on."
_OVERTAKEN = "Another job ran this task at the same time, and got there first."
_PR_IS_GONE = "Its PR was closed or merged during the run, so it was not refreshed."
_KEPT_COMMITS = 5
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
        self._last = site.records.read(self._key, TaskRecord) or TaskRecord(finished=True)
        self._record = self._last
        self._is_same_task = self._last.signature == self._signature
        self._started = time.monotonic()
        self._is_overtaken = False
        site.hold(self._key)

    def run(self) -> Result:
        pull = self._site.forge.pull_from(self._branch)
        if reason := self._reason_to_rest(pull):
            resting = Result("no_change", reason)
            return linked(resting, pull) if pull else resting
        if would_end_alike(self._task, self._last, self._base, self._settings):
            known = self._last.result.free()
            known = known if self._last.finished else self._conclude(known)
            return known.noting(_FREE)
        # A token that cannot push would lose the result, and pay for it again every night.
        self._site.remote.check_access(self._base.revision, NAMESPACE + self._key)
        result = (self._undelivered() or self._fresh(pull)).since(self._started)
        try:
            return self._settle(result, pull)
        except Overtaken:
            return Result("no_change", _OVERTAKEN, receipt=result.receipt)

    def _settle(self, result: Result, pull: Json | None) -> Result:
        is_refresh = state_of(pull) == "open"
        if pull and is_refresh:
            pull = self._site.forge.get(f"/pulls/{pull['number']}")
            if state_of(pull) != "open":
                return Result("no_change", _PR_IS_GONE, receipt=result.receipt)
        if result.outcome == "green":
            self._record = replace(self._record, offered=result.change.files, refreshed_for="")
            result = self._deliver(result, pull if is_refresh else None)
        elif result.receipt.calls:
            if is_refresh and not result.retryable:
                self._record = replace(self._record, refreshed_for=self._refresh_inputs())
                result = result.noting(
                    "The task's open PR conflicts and could not be refreshed. It can be closed."
                )
            self._keep(result)
        return self._conclude(result)

    def _reason_to_rest(self, pull: Json | None) -> str:
        state, last = state_of(pull), self._last
        is_ours = self._tip is None or self._tip in last.pushed
        if state == "open":
            was_tried = bool(self._task.goes_by_files) and last.refreshed_for == self._refresh_inputs()
            return "" if self._tip and is_ours and not was_tried and self._conflicts() else _OPEN
        if pull and state == "declined" and not self._task.goes_by_files:
            is_reworded = last.request not in ("", self._task.wording)
            if not is_reworded and last.outlived != pull["number"]:
                return _DECLINED
        if self._task.goes_by_files and self._tip and self._is_same_task and last.result.outcome == "held":
            return _HELD
        was_merged_whole = pull and state == "merged" and self._tip == pull["head"]["sha"]
        return "" if is_ours or was_merged_whole else _NOT_OURS

    def _refresh_inputs(self) -> str:
        return digest(self._signature, [self._base.oid(path) for path in self._last.offered])

    def _conflicts(self) -> bool:
        self._site.remote.fetch_history(str(self._tip))
        return self._base.replayed(f"{self._tip}^", str(self._tip)) is None

    def _undelivered(self) -> Result | None:
        """A change that was paid for, but that the forge did not take."""
        last = self._last
        if last.finished or last.result.outcome != "green" or not self._is_same_task:
            return None
        self._site.fetch_change(self._key)
        result = regate(last.result.free(), self._base, self._settings, LogObserver())
        if result.outcome == "green" or result.retryable:
            return result
        self._record = self._record.reopened(last.result.change.files)
        return None

    def _fresh(self, pull: Json | None) -> Result:
        record = self._record
        if pull and state_of(pull) == "declined" and record.outlived != pull["number"]:
            declined = {path: [DECLINED] for path in record.offered}
            record = replace(record, outlived=pull["number"], progress=record.progress | declined)
        if state_of(pull) == "open":
            record = record.reopened(record.offered)
        result, self._record = take_turn(self._task, record, self._base, self._settings, LogObserver())
        return result

    def _deliver(self, result: Result, open_pull: Json | None) -> Result:
        refusal = self._claim(result)
        delivered = keeping_the_patch(result, lambda: self._publish(result, open_pull))
        if self._is_overtaken:
            raise Overtaken
        if delivered.outcome not in ("green", "held", "error"):
            # The base moved, which is no fault of the task.
            message = f"{delivered.message.splitlines()[0]} It gets another turn."
            return Result("no_change", message, retryable=True, receipt=result.receipt)
        if delivered.outcome == "error" and refusal and _would_be_refused_again(refusal, result):
            # The forge takes this commit under no ref, so asking the model for it again would not help.
            return replace(delivered.at(None), retryable=False)
        return delivered

    def _publish(self, result: Result, open_pull: Json | None) -> Result:
        publisher, base = Publisher(self._site, self._settings, self._keep), self._assignment.base
        try:
            if self._settings.mode == "shadow":
                held = publisher.push_branch(result, self._branch, base, self._tip)
                return replace(held, outcome="held") if held.outcome == "green" else held
            return publisher.open_pull(
                result,
                self._task.wording,
                self._branch,
                base,
                origin=Origin(task=self._assignment.name),
                replacing=self._tip,
                existing=open_pull,
            )
        except (Overtaken, PushRefused) as failure:
            self._is_overtaken = isinstance(failure, Overtaken) or failure.cause is Cause.MOVED
            raise

    def _claim(self, result: Result) -> PushRefused | None:
        """Of two jobs at once the first to record goes on, unless only the second has a change."""
        try:
            return self._keep(result)
        except Overtaken:
            self._site.remote.fetch(records=NAMESPACE + self._key)
            theirs = self._site.records.read(self._key, TaskRecord) or TaskRecord()
            if theirs.result.change.commit:
                raise
        self._site.hold(self._key)
        self._record = replace(self._record, issue=theirs.issue)
        return self._keep(result)

    def _keep(self, result: Result, *, finished: bool = False) -> PushRefused | None:
        pushed = self._record.pushed
        if commit := result.change.commit:
            at_the_tip = [it for it in pushed if it == self._tip]
            pushed = [*dict.fromkeys([*at_the_tip, *pushed[-_KEPT_COMMITS:], commit])]
        self._record = replace(
            self._record, pushed=pushed, result=result, finished=finished, written_at=time.time()
        )
        return self._site.keep(self._key, self._record)

    def _conclude(self, result: Result) -> Result:
        record, last = self._record, self._last
        is_repeat = last.finished and (last.result.message, last.failures) == (
            result.message,
            record.failures,
        )
        if self._assignment.is_tracked and not (is_repeat and record.issue):
            title = self._assignment.name or self._task.wording
            issue, trouble = track(self._site.forge, self._key, title, record, result)
            record = self._record = replace(record, issue=issue)
            result = result.noting(*trouble)
        # A job that has taken the record over will finish it.
        with suppress(Overtaken):
            if result.retryable and record.result.outcome == "green" and not record.finished:
                self._keep(record.result)
            elif not is_repeat or record != last:
                self._keep(result, finished=True)
        return result


def _would_be_refused_again(refusal: PushRefused, result: Result) -> bool:
    if refusal.cause.may_be_the_base:
        return any(path.startswith(".github/workflows/") for path in result.change.files)
    return refusal.is_final
