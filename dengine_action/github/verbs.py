"""What run, fix, plan and apply do in a thread. Each ends in a record; nothing is published here."""

from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from dengine_action.context.request import Part, Request
from dengine_action.github import runner
from dengine_action.github.conversation import Conversation, is_whole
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
from dengine_action.source.kinds import holds_secrets

_DIFF_CHARS = 4_000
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
        request = self._request()
        files = [*typed.get("file", []), *filter(None, [trigger.place])] or split_list(runner.given("files"))
        settings = self._site.settings(flags)
        job = self._job(request, files)
        if command.verb == "plan":
            from dengine_action.run.planning import plan

            result = plan(job, self._base, settings)
            result = replace(result, forecast=replace(result.forecast, prompt=""))
        else:
            result = pipeline.run(job, self._base, settings, LogObserver())
        result = _held_in(settings.mode, result)
        background = job.request.background
        return CommandRecord(request=request.command, background=background, result=result, flags=flags)

    def _request(self) -> Request:
        trigger, command = self._trigger, self._trigger.command
        if command.verb == "fix":
            request = Request("fix", (Part(command.request),))
        else:
            runs = [*self._site.records.of_thread(trigger.number).values()]
            request = Conversation(trigger, self._site.forge).request(command.request, runs)
        parts = [Part(trigger.background), *request.parts]
        if self.opener:
            parts.append(Part(f"This PR was made for the request: {self.opener.request}"))
        if self._pull and not trigger.place and (command.verb == "fix" or not is_whole(command.request)):
            parts.append(Part(self._diff(), kind="PR's diff", names_the_code=False))
        return replace(request, parts=tuple(parts))

    @cached_property
    def _pull_files(self) -> list[Json]:
        return self._site.forge.files_of(self._trigger.number)

    def _diff(self) -> str:
        """The smallest files first, and each whole."""
        shown = (it for it in self._pull_files if it.get("patch") and not holds_secrets(it["filename"]))
        patches = sorted((f"{it['filename']}\n{it['patch']}\n" for it in shown), key=len)
        sizes = accumulate(map(len, patches))
        return "".join(patch for patch, size in zip(patches, sizes, strict=True) if size <= _DIFF_CHARS)

    def _job(self, request: Request, files: list[str]) -> Job:
        job = Job(request, tuple(files))
        if self._pull is None:
            return job
        if job.is_fix:
            merges_into = self._pull["base"]["ref"]
            self._site.remote.fetch(merges_into)
            job = replace(job, target=self._site.snapshot(merges_into))
        nearby = self._pull_files if job.is_fix or not files else []
        return replace(job, nearby=tuple(file["filename"] for file in nearby))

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
            job = self._job(Request(source.request, (Part(source.background),)), source.result.forecast.picks)
            result = _held_in(
                source.flags.get("mode"), pipeline.run(job, self._base, settings, LogObserver())
            )
        else:
            site.fetch_change(key)
            result = regate(source.result.free(), self._base, settings, LogObserver())
        return CommandRecord(request=source.request, result=result, flags=source.flags, applies=key)


def _held_in(mode: str | None, result: Result) -> Result:
    return replace(result, outcome="held") if result.outcome == "green" and mode == "shadow" else result
