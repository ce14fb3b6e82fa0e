"""A command in an issue or a PR, from the permission check to the result in the thread."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dengine_action.github import messages, runner
from dengine_action.github.events import Trigger
from dengine_action.github.forge import Forge, Json
from dengine_action.github.publishing import BRANCH_PREFIX, Publisher, keeping_the_patch, linked
from dengine_action.github.site import Site, open_forge, open_site
from dengine_action.github.status import Status
from dengine_action.github.verbs import Verbs
from dengine_action.result import Failure, Result
from dengine_action.run.records import NAMESPACE, CommandRecord
from dengine_action.run.stopping import guarded

_FORK = (
    "This PR comes from a fork, so none of its code was run: it could reach this repo's secrets. "
    "Push the commits to a branch of this repo, and comment on a PR from there."
)


def run_in_thread(trigger: Trigger, event: dict[str, Any]) -> Result:
    forge = open_forge()
    status = Status(forge, trigger)
    try:
        return _answer(trigger, event, forge, status)
    except Failure as failure:
        result = Result.of_failure(failure)
        text = messages.outcome(result, in_thread=True)
        runner.summarise(text)
        with suppress(Failure):
            status.say_unless_answered(text)
        return result


def _answer(trigger: Trigger, event: dict[str, Any], forge: Forge, status: Status) -> Result:
    if trigger.actor and not forge.may_write(trigger.actor):
        return Result("ignored", f"{trigger.actor} has no write access to this repo.")
    status.react()
    mistake = trigger.command.mistake
    if trigger.command.verb == "help" or mistake:
        status.say(messages.command_list(mistake))
        return Result("rejected", mistake) if mistake else Result("no_change", "Posted the commands.")
    with open_site(forge, event) as site:
        return _CommandRun(trigger, site, status).run()


class _CommandRun:
    def __init__(self, trigger: Trigger, site: Site, status: Status) -> None:
        self._trigger = trigger
        self._site = site
        self._status = status
        self._started = time.monotonic()
        self._record: CommandRecord | None = None

    def run(self) -> Result:
        trigger = self._trigger
        result = guarded(self._work)
        if self._record and self._record.finished:
            return self._record.result.free()
        text = messages.outcome(result.since(self._started), in_thread=True, this_pull=trigger.number)
        runner.summarise(text)
        # Nobody asked about a CI failure that is not a compile error.
        if trigger.actor or result.receipt.calls or result.outcome not in ("no_change", "ignored"):
            result = keeping_the_patch(result, lambda: self._status.say(text))
        if self._record and result.outcome != "error":
            self._site.keep(trigger.key, replace(self._record, result=result, finished=True))
        return result

    def _work(self) -> Result:
        trigger, site = self._trigger, self._site
        pull = site.forge.get(f"/pulls/{trigger.number}") if trigger.is_pull else None
        if pull and site.forge.is_fork(pull):
            return Result("ignored", _FORK)
        is_closed = pull is not None and pull["state"] != "open"
        base = pull["head"]["ref"] if pull and not is_closed else site.default_branch
        site.remote.fetch(site.default_branch, base, records=f"{NAMESPACE}{trigger.number}-")
        self._record = earlier = site.records.read(trigger.key, CommandRecord)
        if earlier and earlier.finished:
            return earlier.result
        if is_closed:
            return Result("ignored", "This PR is closed. Comment on an open PR, or on an issue.")
        if pull is None and trigger.command.verb == "fix":
            return Result("ignored", "`/dengine fix` works on a PR. Here, say what to fix.")
        if not earlier and trigger.head_sha not in ("", site.remote.tip(base)):
            return Result("ignored", "The PR has moved on since the commit that failed.")
        if trigger.actor:
            self._status.say(messages.working())
        verbs = Verbs(trigger, site, pull, base)
        if earlier and (applied := verbs.applied(trigger.key)):
            return applied
        if earlier and earlier.result.change.commit:
            site.fetch_change(trigger.key)
        record = earlier or verbs.carry_out()
        result = record.result
        if not earlier and result.outcome != "error":
            refusal = self._keep(record)
            if refusal and result.outcome in ("held", "planned"):
                return replace(result, outcome="error", message=str(refusal), log=refusal.log)
        if result.outcome == "green":
            result = keeping_the_patch(result, lambda: self._publish(record, pull, base, bool(verbs.opener)))
        return result.free() if earlier else result

    def _keep(self, record: CommandRecord) -> Failure | None:
        """Before anything is published, so that a rerun never pays twice."""
        self._record = record
        result = record.result
        is_worth_it = result.change.commit or result.receipt.calls or result.outcome == "planned"
        return self._site.keep(self._trigger.key, record) if is_worth_it else None

    def _publish(self, record: CommandRecord, pull: Json | None, base: str, is_our_pull: bool) -> Result:
        trigger, result = self._trigger, record.result.since(self._started)
        settings = self._site.settings(record.flags)
        publisher = Publisher(self._site, settings, lambda signed: self._keep(replace(record, result=signed)))
        if pull and (settings.push_to_pr or is_our_pull):
            return publisher.add_to_pull(result, pull, self._status.author)
        branch = BRANCH_PREFIX + trigger.key
        may_be_a_rerun = self._status.is_from_an_earlier_try or not trigger.actor
        if may_be_a_rerun and (opened := self._site.forge.pull_from(branch)):
            return linked(result, opened)
        origin = messages.Origin(pull=trigger.number) if pull else messages.Origin(issue=trigger.number)
        request = result.change.title if record.request == "fix" else record.request
        return publisher.open_pull(result, request, branch, base, origin=origin)
