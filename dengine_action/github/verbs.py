"""What run, fix, plan and apply do in a thread. Each ends in a record; nothing is published here."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from dengine_action.context.request import Part, Request
from dengine_action.github import runner
from dengine_action.github.events import Trigger
from dengine_action.github.forge import Json
from dengine_action.github.publishing import BRANCH_PREFIX
from dengine_action.github.site import LogObserver, Site
from dengine_action.result import Result
from dengine_action.run import pipeline
from dengine_action.run.job import Job
from dengine_action.run.records import NAMESPACE, CommandRecord, Record
from dengine_action.run.regating import regate
from dengine_action.settings import split_list

_NOTHING_WAITS = (
    "No plan or held change waits in this thread. Make one with `/dengine plan REQUEST` or `--mode shadow`."
)


class Verbs:
    def __init__(self, trigger: Trigger, site: Site, pull: Json | None, base: str) -> None:
        self._trigger = trigger
        self._site = site
        self._pull = pull
        self._base = site.snapshot(base)
        self._branch = base

    @cached_property
    def opener(self) -> Record | None:
        """The record of the run that opened this PR, if D-Engine did."""
        if not self._pull or not self._branch.startswith(BRANCH_PREFIX):
            return None
        key = self._branch.removeprefix(BRANCH_PREFIX)
        self._site.remote.fetch(records=NAMESPACE + key)
        return self._site.records.read(key, Record)

    def carry_out(self) -> CommandRecord:
        trigger, command = self._trigger, self._trigger.command
        if command.verb == "apply":
            return self._apply()
        typed = command.flags
        flags: dict[str, Any] = {"mode": typed["mode"][-1]} if "mode" in typed else {}
        flags |= {"allow": typed["allow"]} if "allow" in typed else {}
        request = "fix" if command.verb == "fix" else command.request or trigger.topic
        files = [*typed.get("file", []), *filter(None, [trigger.place])] or split_list(runner.given("files"))
        settings = self._site.settings(flags)
        job = self._job(request, files, trigger.background)
        if command.verb == "plan":
            from dengine_action.run.planning import plan

            result = plan(job, self._base, settings)
            result = replace(result, forecast=replace(result.forecast, prompt=""))
        else:
            result = pipeline.run(job, self._base, settings, LogObserver())
        result = _held_in(settings.mode, result)
        return CommandRecord(request=request, background=trigger.background, result=result, flags=flags)

    def _job(self, request: str, files: list[str], background: str) -> Job:
        job = Job(Request(request), tuple(files))
        if self._pull is None:
            return job
        remote, merges_into = self._site.remote, self._pull["base"]["ref"]
        known = [
            background,
            f"This PR was made for the request: {self.opener.request}" if self.opener else "",
        ]
        if self._trigger.command.verb == "fix":
            known.append(self._trigger.command.request)
        if job.is_fix:
            remote.fetch(merges_into)
            job = replace(job, target=self._site.snapshot(merges_into))
        nearby = self._site.forge.files_of(self._trigger.number) if job.is_fix or not files else []
        return replace(job, request=Request(request, tuple(map(Part, known))), nearby=tuple(nearby))

    def applied(self, key: str) -> Result | None:
        """Set if an `apply` has delivered that record's change."""
        for record in self._site.records.of_thread(self._trigger.number).values():
            if record.applies == key and record.finished and record.result.outcome == "green":
                return Result("no_change", "It is applied already.", delivery=record.result.delivery)
        return None

    def _apply(self) -> CommandRecord:
        """Takes the change from the records, which only writers can push, and never from a comment."""
        site = self._site
        records = site.records.of_thread(self._trigger.number)
        waiting = [key for key, record in records.items() if record.is_waiting]
        if not waiting:
            return CommandRecord(result=Result("no_change", _NOTHING_WAITS))
        key = max(waiting, key=lambda key: records[key].written_at)
        source = records[key]
        if applied := self.applied(key):
            return CommandRecord(result=applied)
        settings = site.settings(source.flags)
        if source.result.outcome == "planned":
            job = self._job(source.request, source.result.forecast.picks, source.background)
            result = _held_in(
                source.flags.get("mode"), pipeline.run(job, self._base, settings, LogObserver())
            )
        else:
            site.fetch_change(key)
            result = regate(source.result.free(), self._base, settings, LogObserver())
        return CommandRecord(request=source.request, result=result, flags=source.flags, applies=key)


def _held_in(mode: str | None, result: Result) -> Result:
    return replace(result, outcome="held") if result.outcome == "green" and mode == "shadow" else result
