"""A command in an issue or a PR, from the permission check to the result in the thread."""

import time
from dataclasses import replace
from typing import Any

from dengine_action import pipeline, planning
from dengine_action.github import messages, runner
from dengine_action.github.events import Trigger
from dengine_action.github.forge import Forge, Json
from dengine_action.github.publishing import BRANCH_PREFIX, Publisher, keeping_the_patch, linked
from dengine_action.github.site import LogObserver, Site, open_forge, open_site
from dengine_action.github.status import Status
from dengine_action.job import Job
from dengine_action.records import NAMESPACE, Record
from dengine_action.result import Failure, Result
from dengine_action.settings import Settings, split_list
from dengine_action.stopping import guarded

_MAY_WRITE = ("owner", "admin", "maintain", "write")
_FORK = (
    "This PR comes from a fork, so none of its code was run: it could reach this repo's secrets. "
    "Push the commits to a branch of this repo and comment on a PR from there."
)


def run_in_thread(trigger: Trigger, event: dict[str, Any]) -> Result:
    forge = open_forge()
    if trigger.actor and forge.permission_of(trigger.actor) not in _MAY_WRITE:
        return Result("ignored", f"{trigger.actor} has no write access to this repo.")
    status = Status(forge, trigger)
    status.react()
    command = trigger.command
    if command.verb == "help" or command.mistake:
        status.say(messages.command_list(command.mistake))
        return (
            Result("rejected", command.mistake)
            if command.mistake
            else Result("no_change", "Posted the commands.")
        )
    with open_site(forge, event) as site:
        return _Conversation(trigger, site, status).run()


class _Conversation:
    def __init__(self, trigger: Trigger, site: Site, status: Status) -> None:
        self._trigger = trigger
        self._site = site
        self._forge: Forge = site.forge
        self._status = status
        self._started = time.monotonic()
        self._pull: Json | None = None
        self._record: Record | None = None

    def run(self) -> Result:
        trigger = self._trigger
        result = guarded(self._work)
        if (self._record and self._record.finished) or result.outcome == "ignored":
            return result
        is_none_of_our_business = trigger.actor is None and result.outcome == "no_change" and not result.calls
        text = messages.outcome(self._timed(result), in_thread=True, this_pull=trigger.number)
        runner.summarise(text)
        if not is_none_of_our_business:
            result = keeping_the_patch(result, lambda: self._status.say(text))
        if self._record and not result.retryable:
            self._site.keep(trigger.key, self._record.model_copy(update={"result": result, "finished": True}))
        return result

    def _work(self) -> Result:
        trigger, site = self._trigger, self._site
        if trigger.is_pull:
            self._pull = self._forge.get(f"/pulls/{trigger.number}")
        if obstacle := self._obstacle():
            return Result("rejected" if trigger.actor else "ignored", obstacle)
        site.remote.fetch(site.default_branch, self._base, records=f"{NAMESPACE}{trigger.number}-")
        self._record = earlier = site.records.read(trigger.key)
        if earlier and earlier.finished:
            return replace(earlier.result, calls=[], cost=None)
        if not earlier and trigger.head_sha and site.remote.tip(self._base) != trigger.head_sha:
            return Result("ignored", "The PR has moved on since the commit that failed.")
        if trigger.actor:
            self._status.say(messages.working())
        record = earlier or self._decide()
        if record.result.retryable:
            return record.result
        if earlier and earlier.result.commit:
            site.fetch_change(trigger.key)
        refusal = None if earlier else self._keep(record)
        if record.result.outcome == "held" and refusal:
            return replace(
                record.result, outcome="error", message=str(refusal), log=refusal.log, retryable=True
            )
        result = record.result
        if result.outcome == "green":
            result = keeping_the_patch(result, lambda: self._publish(record))
        # A rerun reports what the work cost, and adds nothing to the bill.
        return replace(result, calls=[], cost=None) if earlier else result

    @property
    def _base(self) -> str:
        return str(self._pull["head"]["ref"]) if self._pull else self._site.default_branch

    def _obstacle(self) -> str:
        if self._pull is None:
            return (
                "`/dengine fix` works on a PR. Here, say what to fix."
                if self._trigger.command.verb == "fix"
                else ""
            )
        if self._forge.is_fork(self._pull):
            return _FORK
        if self._pull["state"] != "open":
            self._site.remote.fetch(records=f"{NAMESPACE}{self._trigger.key}")
            self._record = self._site.records.read(self._trigger.key)
            return "This PR is closed. Comment on an open PR or on an issue."
        return ""

    def _decide(self) -> Record:
        trigger, command = self._trigger, self._trigger.command
        typed = command.flags
        flags: dict[str, Any] = {
            name: typed[name][-1] if name == "mode" else typed[name]
            for name in ("mode", "allow")
            if name in typed
        }
        if command.verb == "apply":
            return self._apply()
        request = "fix" if command.verb == "fix" else command.request or trigger.topic
        files = [*typed.get("file", []), *filter(None, [trigger.place])] or split_list(runner.given("files"))
        settings = self._site.settings(flags)
        if command.verb != "plan":
            return Record(request=request, result=self._run(request, files, settings), flags=flags)
        result = planning.plan(self._job(request, files, settings), self._site.snapshot(self._base), settings)
        return Record(request=request, result=replace(result, prompt=""), flags=flags)

    def _run(self, request: str, files: list[str], settings: Settings) -> Result:
        result = pipeline.run(
            self._job(request, files, settings), self._site.snapshot(self._base), settings, LogObserver()
        )
        return (
            replace(result, outcome="held")
            if result.outcome == "green" and settings.mode == "shadow"
            else result
        )

    def _job(self, request: str, files: list[str], settings: Settings) -> Job:
        job = Job(request, tuple(files))
        if self._pull is None:
            return job
        opener = self._opener()
        background = [
            self._trigger.background,
            f"This PR was made for the request: {opener.request}" if opener else "",
        ]
        target = None
        if job.is_fix:
            background.append(self._trigger.command.request)
            if settings.gate == "no-new-errors":
                self._site.remote.fetch(self._pull["base"]["ref"])
                target = self._site.remote.tip(self._pull["base"]["ref"])
        nearby = self._forge.files_of(self._trigger.number) if job.is_fix or not files else []
        return replace(
            job, background="\n".join(filter(None, background)), nearby=tuple(nearby), target=target
        )

    def _opener(self) -> Record | None:
        """The record of the run that opened this PR, if D-Engine did."""
        if not self._pull or not self._base.startswith(BRANCH_PREFIX):
            return None
        key = self._base.removeprefix(BRANCH_PREFIX)
        if not self._site.records.read(key):
            self._site.remote.fetch(records=NAMESPACE + key)
        return self._site.records.read(key)

    def _apply(self) -> Record:
        """Takes the change from the records, which only writers can push, and never from a comment."""
        site = self._site
        records = site.records.read_all(f"{self._trigger.number}-")
        waiting = [key for key, record in records.items() if record.is_waiting]
        if not waiting:
            return Record(
                result=Result(
                    "no_change",
                    "No plan or held change waits in this thread. Make one with `/dengine plan REQUEST` or `--mode shadow`.",
                )
            )
        key = max(waiting, key=lambda key: records[key].written_at)
        source = records[key]
        for done in (
            it
            for it in records.values()
            if it.applies == key and it.finished and it.result.outcome == "green"
        ):
            return Record(
                result=Result("no_change", "That has been applied already.", pr_url=done.result.pr_url)
            )
        if source.result.outcome == "planned":
            mode = site.settings(source.flags).mode
            settings = site.settings(source.flags | {"mode": "fast" if mode == "shadow" else mode})
            result = self._run(source.request, source.result.picks, settings)
        else:
            site.fetch_change(key)
            held = replace(source.result, calls=[], cost=None)
            result = pipeline.regate(
                held, site.snapshot(self._base), site.settings(source.flags), LogObserver()
            )
        return Record(request=source.request, result=result, flags=source.flags, applies=key)

    def _keep(self, record: Record) -> Failure | None:
        """Before anything is published, so that a rerun never pays twice."""
        self._record = record
        return (
            self._site.keep(self._trigger.key, record)
            if record.result.commit or record.result.calls
            else None
        )

    def _publish(self, record: Record) -> Result:
        trigger, result = self._trigger, self._timed(record.result)
        settings = self._site.settings(record.flags)
        publisher = Publisher(
            self._site, settings, lambda signed: self._keep(record.model_copy(update={"result": signed}))
        )
        if self._pull and (settings.push_to_pr or self._opener()):
            return publisher.add_to_pull(result, self._pull, self._status.author)
        branch = BRANCH_PREFIX + trigger.key
        if (self._status.is_from_an_earlier_try or not trigger.actor) and (
            opened := self._forge.pull_from(branch)
        ):
            return linked(result, opened)
        origin = messages.Origin(pull=trigger.number) if self._pull else messages.Origin(issue=trigger.number)
        request = result.title if record.request == "fix" else record.request
        return publisher.open_pull(result, request, branch, self._base, origin=origin)

    def _timed(self, result: Result) -> Result:
        return replace(result, seconds=round(time.monotonic() - self._started, 3))
