"""Where a command's green change goes, judged by the thread as it stands then, not as the run found it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import count

from dengine_action.github.forge import Forge, Json, state_of
from dengine_action.github.publishing import BRANCH_PREFIX, Publisher, keeping_the_patch, linked
from dengine_action.github.reading.events import Trigger
from dengine_action.github.remote import Cause, PushRefused
from dengine_action.github.site import Site
from dengine_action.github.writing.messages import MAX_BODY_CHARS
from dengine_action.github.writing.pull_text import Origin, PullText
from dengine_action.result import Failure, Result
from dengine_action.run.records import NAMESPACE, CommandRecord, Record

_MOST_RACES = 3
_CLOSED = "This PR was closed during the run, so nothing was pushed. Reopen it before `/dengine apply`."


def branch_for(subject: str, forge: Forge) -> tuple[str, Json | None]:
    """One branch for all the runs about one thing, until its PR is closed. Also its open PR."""
    for number in count(1):
        branch = BRANCH_PREFIX + subject + (f"-{number}" if number > 1 else "")
        if state_of(pull := forge.pull_from(branch)) in ("none", "open"):
            break
    return branch, pull


def already_in(pull: Json) -> Result:
    return linked(Result("no_change", "This change has a PR already."), pull)


def opener_of(site: Site, branch: str) -> Record | None:
    """The record of the run that made this branch, if D-Engine did."""
    if not branch.startswith(BRANCH_PREFIX):
        return None
    key = branch.removeprefix(BRANCH_PREFIX)
    if not (thread := key.partition("-")[0]).isdigit():
        site.remote.fetch(records=NAMESPACE + key)
        return site.records.read(key, Record)
    site.fetch_thread(thread)
    records = site.records.of_thread(int(thread))
    makers = [it for name, it in records.items() if (it.branch or BRANCH_PREFIX + name) == branch]
    return max(makers, key=lambda it: (it.result.outcome == "green", it.written_at), default=None)


class Courier:
    """`opener` made the PR that the command is on. `author` is the login that this job writes as."""

    def __init__(
        self,
        trigger: Trigger,
        site: Site,
        record: CommandRecord,
        keep: Callable[[CommandRecord], object],
        opener: Record | None,
        author: str,
    ) -> None:
        self._trigger = trigger
        self._site = site
        self._record = record
        self._keep = keep
        self._opener = opener
        self._settings = site.settings(record.flags)
        self._publisher = Publisher(site, self._settings, self._remember, author)
        self._own_branch = BRANCH_PREFIX + trigger.key

    def deliver(self, *, is_first_try: bool) -> Result:
        if not self._trigger.is_pull:
            return self._open(self._site.default_branch, is_first_try)
        before = self._pull()
        first = keeping_the_patch(self._record.result, lambda: self._deliver_to(before, is_first_try))
        if state_of(before) != "open" or first.was_interrupted:
            return first
        # A push and a look at the PR cannot be one step, so there is a look on either side.
        after = self._pull()
        if state_of(after) == "open":
            return self._with_the_body_current(first, after)
        if first.outcome == "green" and state_of(after) == "declined":
            return first.noting("This PR was closed as the change arrived.")
        second = self._deliver_to(after, False)
        return first if (first.outcome, second.outcome) == ("green", "no_change") else second

    def _pull(self) -> Json:
        return dict(self._site.forge.get(f"/pulls/{self._trigger.number}"))

    def _remember(self, result: Result) -> None:
        self._record = self._record.with_(result)
        self._keep(self._record)

    def _deliver_to(self, pull: Json, is_first_try: bool) -> Result:
        result = self._record.result
        if state_of(pull) == "declined":
            return replace(result, outcome="held").noting(_CLOSED)
        if state_of(pull) == "merged":
            if self._trigger.command.verb == "rebase":
                return Result("no_change", "This PR was merged during the run.", receipt=result.receipt)
            moved = self._open(pull["base"]["ref"], is_first_try)
            return moved.noting(f"This PR was merged during the run, into `{pull['base']['ref']}`.")
        if self._settings.push_to_pr or self._opener:
            return self._publisher.add_to_pull(result, pull)
        return self._open(pull["head"]["ref"], is_first_try)

    def _open(self, base: str, is_first_try: bool) -> Result:
        is_fresh = is_first_try and not self._record.branch
        if twin := self._twin(self._record.branch or self._own_branch):
            return replace(already_in(twin), receipt=self._record.result.receipt)
        for _ in range(_MOST_RACES):
            branch = self._record.branch or self._own_branch
            try:
                return (
                    self._offer(branch, base, None, None) if is_fresh else self._open_with_care(branch, base)
                )
            except PushRefused as refusal:
                if refusal.cause is not Cause.MOVED:
                    raise
                is_fresh = False
        raise Failure(f"{branch} keeps moving. Run the command again when it is quiet.")

    def _twin(self, branch: str) -> Json | None:
        """An open PR that another command in this thread made for the very same edits."""
        edits = _edits_in(self._record.result)
        for other in self._site.records.of_thread(self._trigger.number).values():
            where = other.result.delivery
            is_another = where.pr_number not in (None, self._trigger.number) and where.branch != branch
            if is_another and _edits_in(other.result) == edits:
                pull: Json = self._site.forge.get(f"/pulls/{where.pr_number}")
                if state_of(pull) == "open":
                    return pull
        return None

    def _open_with_care(self, branch: str, base: str) -> Result:
        """Another job, or an earlier try of this one, may have been at this branch."""
        site, record = self._site, self._record
        site.remote.fetch(if_present=branch, records=f"{NAMESPACE}{self._trigger.number}-")
        tip, pull = site.remote.tip(branch), site.forge.pull_from(branch)
        records = [record, *site.records.of_thread(self._trigger.number).values()]
        is_untouched = tip is None or any(tip in (*it.pushed, it.result.change.commit) for it in records)
        is_own = branch == self._own_branch or (pull is not None and pull["head"]["sha"] in record.pushed)
        # A newer fix takes the place of the last.
        supersedes = record.request == "fix" and not is_own
        is_stale = (
            pull and pull["state"] == "open" and (supersedes or (is_own and pull["base"]["ref"] != base))
        )
        if is_untouched and (pull is None or is_stale):
            return self._offer(branch, base, tip, pull)
        if pull and not supersedes:
            return (
                linked(record.result, pull)
                if is_own
                else replace(already_in(pull), receipt=record.result.receipt)
            )
        # The branch is someone else's by now.
        self._record = replace(record, branch=f"{self._own_branch}-{str(record.result.change.commit)[:7]}")
        if self._record.branch == branch:
            raise Failure(f"{branch} has commits by someone else. Delete it, and rerun the job.")
        self._keep(self._record)
        return self._open_with_care(self._record.branch, base)

    def _offer(self, branch: str, base: str, tip: str | None, pull: Json | None) -> Result:
        trigger, record = self._trigger, self._record
        origin = Origin(pull=trigger.number) if trigger.is_pull else Origin(issue=trigger.number)
        request = record.result.change.title if record.request == "fix" else record.request
        return self._publisher.open_pull(
            record.result, request, branch, base, origin=origin, replacing=tip, existing=pull
        )

    def _with_the_body_current(self, result: Result, pull: Json) -> Result:
        number = self._trigger.number
        if not self._opener or result.outcome != "green" or result.delivery.pr_number != number:
            return result
        with suppress(Failure):
            self._site.fetch_thread(number)
            others = [
                it for key, it in self._site.records.of_thread(number).items() if key != self._trigger.key
            ]
            later = [
                it.result
                for it in sorted(others, key=lambda it: it.written_at)
                if it.result.outcome == "green"
                and it.result.delivery.pr_number == number
                and it.result.change.commit != result.change.commit
            ]
            text = PullText(self._site, self._opener.request)
            body = text.followed_up(pull.get("body") or "", self._opener.result, [*later, result])
            if len(body) <= MAX_BODY_CHARS:
                self._site.forge.put("PATCH", f"/pulls/{number}", {"body": body})
                return result
        return result.noting("The PR's description could not be brought up to date.")


def _edits_in(result: Result) -> list[str]:
    return [line for line in result.change.diff.split("\n") if not line.startswith(("index ", "@@"))]
