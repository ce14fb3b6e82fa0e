"""Brings a gated commit to the forge: as a PR, or as one more commit on a PR's branch."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from dengine_action.github.forge import ForgeFailure, Json
from dengine_action.github.remote import Cause, PushRefused
from dengine_action.github.site import LogObserver, Site
from dengine_action.github.writing.pull_text import Origin, PullText
from dengine_action.plumbing.safety import inert
from dengine_action.result import Delivery, Failure, Result
from dengine_action.run.regating import parents_of, regate
from dengine_action.run.stopping import guarded
from dengine_action.settings import Settings

BRANCH_PREFIX = "dengine/"
_JOB_TOKEN_USER = "github-actions[bot]"
_MOST_REPLAYS = 3
_CI_WAITS = (
    "CI on this PR will wait until a maintainer approves it, because the job's own token made it. "
    "A GitHub App token starts CI at once."
)
_TEAMS_TAKE_MORE = "The job's own token cannot see teams: that takes an App that may read the org's members."


def keeping_the_patch(result: Result, publish: Callable[[], Result | None]) -> Result:
    """If the forge says no, the error carries the change, so that paid work is not lost."""
    ending = guarded(lambda: publish() or result)
    if ending.outcome != "error" or ending.change.diff or ending is result:
        return ending
    return replace(
        result,
        outcome="error",
        message=ending.message,
        log=ending.log,
        retryable=True,
        was_interrupted=ending.was_interrupted,
    )


class Publisher:
    """`remember` saves a result before its commit is pushed, so that a rerun pushes the same one.
    `author` is the login that this job writes as, if that is known.

    A change whose base has moved is replayed and gated again. If it fails there, that result is returned.
    """

    def __init__(
        self, site: Site, settings: Settings, remember: Callable[[Result], object], author: str = ""
    ) -> None:
        self._site = site
        self._forge = site.forge
        self._settings = settings
        self._remember = remember
        self._author = author

    def open_pull(
        self,
        result: Result,
        request: str,
        branch: str,
        base: str,
        *,
        origin: Origin,
        replacing: str | None = None,
        existing: Json | None = None,
    ) -> Result:
        text = PullText(self._site, request, origin)
        if existing is None:
            text.find_the_template()
        result = self.push_branch(result, branch, base, replacing)
        if result.outcome != "green":
            return result
        title = inert(result.change.title)
        if self._forge.is_gitea and (existing.get("draft") if existing else self._settings.draft):
            # Gitea knows a draft only by its title.
            title = f"WIP: {title}"

        def find() -> Json | None:
            pull = self._forge.pull_from(branch)
            return pull if pull and pull["state"] == "open" else None

        if existing is None:
            foreseen = _written_by(self._author, result)
            fields = {"title": title, "body": text.new(foreseen), "head": branch, "base": base}
            try:
                pull = self._forge.create("/pulls", {**fields, "draft": self._settings.draft}, find)
            except ForgeFailure as failure:
                if failure.status not in (409, 422) or not (existing := find()):
                    raise Failure(f"{failure} The change is on the branch `{branch}`.") from None
            else:
                # Gitea takes two PRs for one branch, if they are asked for at the same moment.
                existing = find() if self._forge.is_gitea else None
                if existing is None or existing["number"] == pull["number"]:
                    return self._finished(foreseen, pull, text)
                self._forge.put("PATCH", f"/pulls/{pull['number']}", {"state": "closed"})
        result = linked(result, existing)
        fields = {"title": title, "body": text.renewed(existing.get("body") or "", result)}
        fields |= {} if existing["base"]["ref"] == base else {"base": base}
        self._forge.put("PATCH", f"/pulls/{existing['number']}", fields)
        return result

    def push_branch(self, result: Result, branch: str, base: str, replacing: str | None) -> Result:
        """To a branch of D-Engine's own, which is to be merged into `base`."""
        self._ask_for_the_rules(base)
        for _ in range(_MOST_REPLAYS):
            if self._has_moved(base, result):
                if (result := self._replayed(result, base)).outcome != "green":
                    return result
                continue
            try:
                return self._push(result, branch, base, replacing)
            except PushRefused as refusal:
                if not (refusal.cause.may_be_the_base and self._has_moved(base, result)):
                    raise
        behind = f"`{base}` kept moving, so this was gated on {result.change.base} and not on its tip."
        return self._push(result.noting(behind), branch, base, replacing)

    def add_to_pull(self, result: Result, pull: Json) -> Result:
        branch, pull = pull["head"]["ref"], {**pull, "user": {"login": self._author}}
        self._ask_for_the_rules(pull["base"]["ref"])
        for _ in range(_MOST_REPLAYS):
            if self._has_moved(branch, result):
                if self._site.remote.holds(branch, str(result.change.commit)):
                    return linked(result, pull)
                if (result := self._replayed(result, branch)).outcome != "green":
                    return result
            try:
                return linked(self._push(result, branch, pull["base"]["ref"], result.change.base), pull)
            except PushRefused as refusal:
                if refusal.cause is not Cause.MOVED:
                    raise
        raise Failure(f"{branch} keeps moving. Run the command again when it is quiet.")

    def _ask_for_the_rules(self, branch: str) -> None:
        """They arrive during the fetch that comes before a push."""
        if self._settings.signed_commits is None:
            self._forge.rules_for(branch)

    def _replayed(self, result: Result, base: str) -> Result:
        result = regate(result, self._site.snapshot(base), self._settings, LogObserver())
        if result.outcome != "green":
            return replace(result, message=f"`{base}` moved during the run. {result.message}")
        self._remember(result)
        return result

    def _has_moved(self, base: str, result: Result) -> bool:
        self._site.remote.fetch(base)
        return self._site.remote.tip(base) != result.change.base

    def _push(self, result: Result, branch: str, merges_into: str, replacing: str | None) -> Result:
        wanted = self._settings.signed_commits
        must_sign = self._forge.requires_signatures(merges_into) if wanted is None else wanted
        while True:
            result = self._signed(result) if must_sign else result
            try:
                self._site.remote.push(str(result.change.commit), branch, replacing=replacing)
                return result.on(branch)
            except PushRefused as refusal:
                # Classic branch protection shows its rules only by refusing.
                if must_sign or wanted is False or refusal.cause is not Cause.UNSIGNED:
                    raise
                must_sign = True

    def _signed(self, result: Result) -> Result:
        """GitHub signs a commit made through its API. The gated tree is already there, under the record."""
        repo, commit = self._site.remote.repo, str(result.change.commit)
        headers, _, message = repo.git("cat-file", "commit", commit).partition("\n\n")
        if "\ngpgsig" in headers:
            return result
        fields = {"message": message, "tree": headers.split()[1], "parents": parents_of(repo, commit)}
        commit = self._forge.put("POST", "/git/commits", fields)["sha"]
        self._site.remote.fetch_history(commit)
        result = result.at(commit)
        self._remember(result)
        return result

    def _finished(self, result: Result, pull: Json, text: PullText) -> Result:
        """Some of what a new PR should say of itself is known only once it is open."""
        whole = linked(result.noting(*self._decorate(pull["number"])), pull)
        if whole.notes != result.notes:
            with suppress(ForgeFailure):
                body = text.renewed(pull.get("body") or "", whole)
                self._forge.put("PATCH", f"/pulls/{pull['number']}", {"body": body})
        return whole

    def _decorate(self, number: int) -> list[str]:
        """A PR without its labels is still a PR, so trouble here is only noted."""
        names = [name.removeprefix("@") for name in self._settings.reviewers]
        reviews = f"/pulls/{number}/requested_reviewers"
        notes = []
        # Teams go apart, since one that is refused would cost the people their request.
        for path, field, values in (
            (f"/issues/{number}/labels", "labels", self._settings.labels),
            (reviews, "reviewers", [name for name in names if "/" not in name]),
            (reviews, "team_reviewers", [name.partition("/")[2] for name in names if "/" in name]),
        ):
            try:
                if values:
                    self._forge.put("POST", path, {field: values})
            except ForgeFailure as failure:
                why = _TEAMS_TAKE_MORE if (field, failure.status) == ("team_reviewers", 422) else failure
                notes.append(f"The PR's {field.replace('_', ' ')} were not set. {why}")
        return notes


def _written_by(login: str, result: Result) -> Result:
    waits = login == _JOB_TOKEN_USER and result.outcome == "green"
    return result.noting(_CI_WAITS) if waits and _CI_WAITS not in result.notes else result


def linked(result: Result, pull: Json) -> Result:
    noted = _written_by((pull.get("user") or {}).get("login", ""), result)
    return replace(noted, delivery=Delivery(pull["head"]["ref"], pull["html_url"], pull["number"]))
