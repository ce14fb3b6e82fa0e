"""One command, from the fetch to the result in the thread. A rerun goes on from the record."""

import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace

from dengine_action.github import runner
from dengine_action.github.commands.delivery import Courier
from dengine_action.github.commands.status import Status
from dengine_action.github.commands.verbs import Verbs
from dengine_action.github.forge import Json
from dengine_action.github.publishing import keeping_the_patch
from dengine_action.github.reading.events import Trigger
from dengine_action.github.remote import PushRefused
from dengine_action.github.site import LogObserver, Overtaken, Site
from dengine_action.github.writing import messages
from dengine_action.result import Result
from dengine_action.run.records import NAMESPACE, CommandRecord
from dengine_action.run.regating import regate
from dengine_action.run.stopping import guarded

_FORK = (
    "This PR comes from a fork, so none of its code was run: it could reach this repo's secrets. "
    "Push the commits to a branch of this repo, and comment on a PR from there."
)


class CommandRun:
    def __init__(self, trigger: Trigger, site: Site, status: Status, pull: Future[Json | None]) -> None:
        self._trigger = trigger
        self._site = site
        self._status = status
        self._pull = pull
        self._started = time.monotonic()
        self._record: CommandRecord | None = None
        self._is_overtaken = False

    def run(self) -> Result:
        trigger = self._trigger
        result = guarded(self._work)
        if self._is_overtaken:
            return self._stand_down(result)
        if self._record and self._record.finished:
            return self._record.result.free()
        if self._record and self._record.answers and result.outcome != "error":
            result = self._with_replies(self._record, result)
        text = messages.outcome(result.since(self._started), in_thread=True, this_pull=trigger.number)
        runner.summarise(text)
        # Nobody asked about a CI failure that the checks do not meet, and the PR shows it already.
        if trigger.actor or result.receipt.calls or result.outcome not in ("no_change", "ignored"):
            result = keeping_the_patch(result, lambda: self._status.say(text))
        if self._record and result.outcome != "error":
            with suppress(Overtaken):
                self._site.keep(trigger.key, replace(self._record.with_(result), finished=True))
        return result

    def _stand_down(self, result: Result) -> Result:
        """Two jobs got one event. The first to record its result delivers it."""
        trigger = self._trigger
        if trigger.actor and not self._status.withdraw():
            self._site.fetch_thread(trigger.number)
            theirs = self._site.records.read(trigger.key, CommandRecord)
            known = theirs.result if theirs and theirs.finished else Result("ignored", str(Overtaken()))
            self._status.say(messages.outcome(known, in_thread=True, this_pull=trigger.number))
        return Result("ignored", str(Overtaken()), receipt=result.receipt)

    def _with_replies(self, record: CommandRecord, result: Result) -> Result:
        from dengine_action.github.reviews.replies import reply_to_threads

        forge, trigger = self._site.forge, self._trigger
        notes = guarded(lambda: reply_to_threads(forge, trigger, record.answers, result))
        if isinstance(notes, Result):
            ending = f"It ended {result.outcome}, but not every review thread got its reply. {notes.message}"
            return replace(result, outcome="error", message=ending)
        return result.noting(*notes)

    def _work(self) -> Result:
        trigger, site = self._trigger, self._site
        pull = self._pull.result()
        if pull and site.forge.is_fork(pull):
            return Result("ignored", _FORK)
        is_closed = pull is not None and pull["state"] != "open"
        base = pull["head"]["ref"] if pull and not is_closed else site.default_branch
        site.remote.fetch(site.default_branch, base, records=f"{NAMESPACE}{trigger.number}-")
        site.hold(trigger.key)
        self._record = earlier = site.records.read(trigger.key, CommandRecord)
        if earlier and earlier.finished:
            return earlier.result
        if is_closed and not earlier:
            return Result("ignored", "This PR is closed. Comment on an open PR, or on an issue.")
        if pull is None and (verb := trigger.command.verb) in ("fix", "rebase"):
            return Result("ignored", f"`/dengine {verb}` works on a PR. Here, say what to change.")
        if not earlier and trigger.head_sha not in ("", site.remote.tip(base)):
            return Result("ignored", "The PR has moved on since the commit that failed.")
        if pull and not earlier and trigger.command.verb in ("run", "plan", "fix"):
            site.forge.files_of(trigger.number)
        if trigger.actor:
            self._status.say(messages.working())
        if trigger.command.verb == "task":
            from dengine_action.github.tasks.schedule import run_by_name

            return run_by_name(site, trigger.command.request)
        verbs = Verbs(trigger, site, pull, base)
        if earlier and (applied := verbs.applied(trigger.key)):
            return applied
        if earlier and earlier.result.change.commit:
            site.fetch_change(trigger.key)
        record = earlier or verbs.carry_out()
        record = record.with_(record.result.since(self._started))
        result = keeping_the_patch(record.result, lambda: self._conclude(record, verbs, base, not earlier))
        return result.free() if earlier else result

    def _conclude(self, record: CommandRecord, verbs: Verbs, base: str, is_new: bool) -> Result:
        trigger, result = self._trigger, record.result
        refusal = self._keep(record) if is_new and result.outcome != "error" else None
        if refusal and refusal.cause.may_be_the_base and result.outcome == "held":
            self._site.remote.fetch(base)
            settings = self._site.settings(record.flags)
            result = regate(result, self._site.snapshot(base), settings, LogObserver())
            result = replace(result, outcome="held") if result.outcome == "green" else result
            refusal = self._keep(record.with_(result))
        if refusal and result.outcome in ("held", "planned"):
            raise refusal
        if result.outcome != "green":
            return result
        courier = Courier(trigger, self._site, record, self._keep, verbs.opener, self._status.author)
        return courier.deliver(is_first_try=is_new and not self._status.is_from_an_earlier_try)

    def _keep(self, record: CommandRecord) -> PushRefused | None:
        """Before anything is published, so that a rerun never pays twice."""
        self._record = record
        result = record.result
        is_worth_it = result.change.commit or result.receipt.calls or result.outcome == "planned"
        try:
            return self._site.keep(self._trigger.key, record) if is_worth_it else None
        except Overtaken:
            self._is_overtaken = True
            raise
