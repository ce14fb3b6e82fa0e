"""What run, fix, rebase, plan and apply do in a thread. Each ends in a record; nothing is published here."""

from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from dengine_action.context.request import Part, Request
from dengine_action.github import runner
from dengine_action.github.commands.delivery import already_in, branch_for, opener_of
from dengine_action.github.commands.failed_jobs import about_failed_jobs
from dengine_action.github.forge import Json
from dengine_action.github.publishing import BRANCH_PREFIX
from dengine_action.github.reading.conversation import Conversation, is_whole
from dengine_action.github.reading.events import Trigger
from dengine_action.github.reviews.requests import ADDRESS_THE_REVIEW, asks_for_the_review
from dengine_action.github.site import LogObserver, Site
from dengine_action.result import Result
from dengine_action.run import pipeline
from dengine_action.run.job import Job
from dengine_action.run.records import CommandRecord, Record
from dengine_action.run.regating import regate
from dengine_action.run.upgrades.requests import bumps_to_adapt_to, wishes_in
from dengine_action.settings import Settings, split_list
from dengine_action.source.kinds import holds_secrets
from dengine_action.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from dengine_action.github.reviews.review import Review

_DIFF_CHARS = 4_000
_NOTHING_WAITS = (
    "No plan or held change waits in this thread. Make one with `/dengine plan REQUEST` or `--mode shadow`."
)
_NO_REVIEW = "This PR has no open review comments. Say what to change: `/dengine REQUEST`."
_NOT_OURS_TO_MERGE = (
    "`/dengine rebase` pushes to a PR's branch, so it works on D-Engine's own PRs, or with `push_to_pr`."
)


class Verbs:
    def __init__(self, trigger: Trigger, site: Site, pull: Json | None, base: str) -> None:
        self._trigger = trigger
        self._site = site
        self._pull = pull
        self._branch = base

    @property
    def _base(self) -> Snapshot:
        return self._site.snapshot(self._branch)

    @cached_property
    def opener(self) -> Record | None:
        """The record of the run that opened this PR, if D-Engine did."""
        return opener_of(self._site, self._pull["head"]["ref"]) if self._pull else None

    @cached_property
    def _conversation(self) -> Conversation:
        runs = [*self._site.records.of_thread(self._trigger.number).values()]
        return Conversation(self._trigger, self._site.forge, runs)

    @cached_property
    def _review(self) -> "Review":
        from dengine_action.github.reviews.review import Review
        from dengine_action.github.reviews.threads import Reviews

        return Review(self._trigger, self._conversation, Reviews(self._site.forge, self._trigger.number))

    def carry_out(self) -> CommandRecord:
        trigger, typed = self._trigger, self._trigger.command.flags
        if trigger.command.verb == "apply":
            return self._apply()
        flags: dict[str, Any] = {"mode": typed["mode"][-1]} if "mode" in typed else {}
        flags |= {"allow": typed["allow"]} if "allow" in typed else {}
        settings, branch = self._site.settings(flags), ""
        if trigger.subject:
            branch, pull = branch_for(f"{trigger.number}-{trigger.subject}", self._site.forge)
            if pull and trigger.command.verb != "fix":
                return CommandRecord(result=already_in(pull))
        record = self._rebase(settings) if trigger.command.verb == "rebase" else self._change(settings)
        return replace(record, result=_held_in(settings.mode, record.result), flags=flags, branch=branch)

    def _change(self, settings: Settings) -> CommandRecord:
        trigger, command = self._trigger, self._trigger.command
        if self._pull and command.verb != "fix" and asks_for_the_review(command.request):
            record = self._address_the_review(command.request, settings)
            if record or not command.request:
                return record or CommandRecord(result=Result("no_change", _NO_REVIEW))
        files, parts = [*command.flags.get("file", [])], []
        if spot := trigger.spot:
            rows = spot.rows_near(self._base.text(spot.path) if self._base.is_readable(spot.path) else "")
            files += [spot.spelled(rows)] if spot.path in self._base else []
            parts = [Part(f"This is about {spot.described(rows)}")]
            parts += self._review.backlog.parents() if trigger.cause != f"r{trigger.review_thread}" else []
        job = self._job(self._request(parts), files or split_list(runner.given("files")))
        result = self._run(job, settings)
        if self._pull and job.is_fix and result.outcome == "no_change":
            failed = about_failed_jobs(self._site.forge, self._base.revision, trigger.failed_workflow)
            result = replace(result, message=f"{result.message} {failed}".strip())
        return CommandRecord(request=job.request.command, background=job.request.background, result=result)

    def _run(self, job: Job, settings: Settings) -> Result:
        wishes = wishes_in(job.request.command, self._base)
        if self._trigger.command.verb == "plan":
            return self._plan(job, settings, is_an_upgrade=bool(wishes))
        if not (bumps := bumps_to_adapt_to(job, self._base)) and not wishes:
            return pipeline.run(job, self._base, settings, LogObserver())
        from dengine_action.run.upgrades.upgrading import adapt, upgrade

        if wishes:
            return upgrade(wishes, self._base, settings, LogObserver(), job.files)
        body = Part(self._trigger.topic, self._pull["user"]["login"], False, "PR") if self._pull else None
        return adapt(job, bumps, self._base, settings, LogObserver(), body)

    def _plan(self, job: Job, settings: Settings, *, is_an_upgrade: bool) -> Result:
        if is_an_upgrade:
            return Result(
                "planned",
                f"Only what the upgrade breaks costs anything: at most {settings.max_tokens:,} tokens.",
            )
        if job.is_settled:
            return Result("planned", "The review's suggestions are applied with no model call, if they pass.")
        from dengine_action.run.planning import plan

        result = plan(job, self._base, settings)
        return replace(result, forecast=replace(result.forecast, prompt=""))

    def _address_the_review(self, request: str, settings: Settings) -> CommandRecord | None:
        def run(job: Job, settings: Settings) -> Result:
            whole = replace(job.request, parts=(*self._first_request, *job.request.parts))
            files = [*job.files, *self._trigger.command.flags.get("file", [])]
            return self._run(
                replace(self._job(whole, files), start=job.start, is_settled=job.is_settled), settings
            )

        if not (outcome := self._review.carry_out(request, self._base, settings, run)):
            return None
        result, answers = outcome
        if result.outcome == "planned":
            result, answers = replace(result, change=replace(result.change, summary="")), []
        return CommandRecord(request=request or ADDRESS_THE_REVIEW, result=result, answers=answers)

    def _rebase(self, settings: Settings) -> CommandRecord:
        from dengine_action.run.rebasing import rebase

        if not self._pull or not (self.opener or settings.push_to_pr):
            return CommandRecord(result=Result("ignored", _NOT_OURS_TO_MERGE))
        name = self._pull["base"]["ref"]
        self._site.remote.fetch_to_the_fork(self._branch, name)
        about = (*self._first_request, Part(self._trigger.command.request))
        result = rebase(self._base, self._site.snapshot(name), name, about, settings, LogObserver())
        return CommandRecord(request="rebase", result=result)

    @property
    def _first_request(self) -> list[Part]:
        return [Part(f"This PR was made for the request: {self.opener.request}")] if self.opener else []

    def _request(self, about_lines: list[Part]) -> Request:
        command = self._trigger.command
        if command.verb == "fix":
            request = Request("fix", (Part(command.request),))
        else:
            request = self._conversation.request(command.request)
        parts = [*about_lines, *request.parts, *self._first_request]
        if self._pull and not about_lines and (Job(request).is_fix or not is_whole(command.request)):
            parts.append(Part(self._diff(), kind="PR's diff", names_the_code=False))
        return replace(request, parts=tuple(parts))

    def _diff(self) -> str:
        """The smallest files first, and each whole."""
        found = self._site.forge.patches_of(self._trigger.number).items()
        patches = sorted((f"{path}\n{patch}\n" for path, patch in found if not holds_secrets(path)), key=len)
        sizes = accumulate(map(len, patches))
        return "".join(patch for patch, size in zip(patches, sizes, strict=True) if size <= _DIFF_CHARS)

    def _job(self, request: Request, files: list[str]) -> Job:
        job = Job(request, tuple(files))
        if self._pull is None:
            return job
        if job.is_fix:
            merges_into = self._pull["base"]["ref"]
            if merges_into != self._site.default_branch:
                self._site.remote.fetch(merges_into)
            job = replace(job, target=self._site.snapshot(merges_into))
        nearby = self._site.forge.files_of(self._trigger.number).result()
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
            # In a review thread, "apply this" means what was said there.
            settings = site.settings({})
            if self._trigger.spot and (record := self._address_the_review("", settings)):
                return replace(record, result=_held_in(settings.mode, record.result))
            return CommandRecord(result=Result("no_change", _NOTHING_WAITS))
        key = max(waiting, key=lambda key: records[key].written_at)
        source = records[key]
        if applied := self.applied(key):
            return CommandRecord(result=applied)
        branch = source.branch or BRANCH_PREFIX + key
        if source.request != "fix" and (pull := site.forge.pull_from(branch)):
            return CommandRecord(result=already_in(pull))
        flags = source.flags
        if typed := self._trigger.command.flags.get("allow"):
            flags = flags | {"allow": [*site.settings(flags).allow, *typed]}
        record = self._carried_on(key, source, site.settings(flags))
        return replace(record, request=source.request, flags=flags, applies=key, branch=branch)

    def _carried_on(self, key: str, source: CommandRecord, settings: Settings) -> CommandRecord:
        if source.result.change.lacks:
            from dengine_action.run.finishing import finish

            return CommandRecord(
                result=finish(source.result, source.request, self._base, settings, LogObserver())
            )
        if source.result.outcome != "planned":
            self._site.fetch_change(key)
            result = regate(source.result.free(), self._base, settings, LogObserver())
            return CommandRecord(result=result, answers=source.answers)
        is_of_a_review = self._pull and asks_for_the_review(source.request)
        if not (is_of_a_review and (record := self._address_the_review(source.request, settings))):
            job = self._job(Request(source.request, (Part(source.background),)), source.result.forecast.picks)
            record = CommandRecord(result=self._run(job, settings))
        return replace(record, result=_held_in(source.flags.get("mode"), record.result))


def _held_in(mode: str | None, result: Result) -> Result:
    return replace(result, outcome="held") if result.outcome == "green" and mode == "shadow" else result
