"""Brings a gated commit to the forge: as a PR, or as one more commit on a PR's branch."""

from collections.abc import Callable
from dataclasses import replace

from dengine_action.github import messages
from dengine_action.github.forge import ForgeFailure, Json
from dengine_action.github.remote import Cause, PushRefused
from dengine_action.github.site import LogObserver, Site
from dengine_action.plumbing.safety import inert
from dengine_action.result import Delivery, Failure, Result
from dengine_action.run.regating import regate
from dengine_action.run.stopping import guarded
from dengine_action.settings import Settings

BRANCH_PREFIX = "dengine/"
_JOB_TOKEN_USER = "github-actions[bot]"
_MOST_REPLAYS = 3
_CI_WAITS = (
    "CI on this PR will wait until a maintainer approves it, because the job's own token made it. "
    "A GitHub App token starts CI at once."
)


def keeping_the_patch(result: Result, publish: Callable[[], Result | None]) -> Result:
    """If the forge says no, the error carries the change, so that paid work is not lost."""
    ending = guarded(lambda: publish() or result)
    if ending.outcome != "error":
        return ending
    return replace(result, outcome="error", message=ending.message, log=ending.log, retryable=True)


class Publisher:
    """`remember` saves a result before its commit is pushed, so that a rerun pushes the same one."""

    def __init__(self, site: Site, settings: Settings, remember: Callable[[Result], object]) -> None:
        self._site = site
        self._forge = site.forge
        self._settings = settings
        self._remember = remember

    def open_pull(
        self,
        result: Result,
        request: str,
        branch: str,
        base: str,
        *,
        origin: messages.Origin,
        replacing: str | None = None,
        existing: Json | None = None,
    ) -> Result:
        result = self._push(result, branch, base, replacing)
        text = {"title": inert(result.change.title), "body": messages.pull_body(result, request, origin)}
        if existing:
            return linked(result, self._forge.put("PATCH", f"/pulls/{existing['number']}", text))

        def find() -> Json | None:
            pull = self._forge.pull_from(branch)
            return pull if pull and pull["state"] == "open" else None

        try:
            pull = self._forge.create(
                "/pulls", {**text, "head": branch, "base": base, "draft": self._settings.draft}, find
            )
        except ForgeFailure as failure:
            if failure.status not in (409, 422) or not (found := find()):
                raise Failure(f"{failure} The change is on the branch `{branch}`.") from None
            pull = found
        return linked(result.noting(*self._decorate(pull["number"])), pull)

    def add_to_pull(self, result: Result, pull: Json, author: str) -> Result:
        branch = pull["head"]["ref"]
        for _ in range(_MOST_REPLAYS):
            try:
                pushed = self._push(result, branch, pull["base"]["ref"], None)
                return linked(pushed, {**pull, "user": {"login": author}})
            except PushRefused as refusal:
                if refusal.cause is not Cause.BRANCH_MOVED:
                    raise
            self._site.remote.fetch(branch)
            result = regate(result, self._site.snapshot(branch), self._settings, LogObserver())
            if result.outcome != "green":
                return result
        raise Failure(f"{branch} keeps moving. Run the command again when it is quiet.")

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
        git = self._site.remote.repo.git
        headers, _, message = git("cat-file", "commit", str(result.change.commit)).partition("\n\n")
        if "\ngpgsig" in headers:
            return result
        tree = headers.split()[1]
        commit = self._forge.put(
            "POST", "/git/commits", {"message": message, "tree": tree, "parents": [result.change.base]}
        )["sha"]
        self._site.remote.fetch_history(commit)
        result = result.at(commit)
        self._remember(result)
        return result

    def _decorate(self, number: int) -> list[str]:
        """A PR without its labels is still a PR, so trouble here is only noted."""
        names = [name.removeprefix("@") for name in self._settings.reviewers]
        reviewers = {
            "reviewers": [name for name in names if "/" not in name],
            "team_reviewers": [name.partition("/")[2] for name in names if "/" in name],
        }
        notes = []
        for path, body in (
            (f"/issues/{number}/labels", {"labels": self._settings.labels}),
            (f"/pulls/{number}/requested_reviewers", reviewers),
        ):
            try:
                if any(body.values()):
                    self._forge.put("POST", path, body)
            except ForgeFailure as failure:
                notes.append(f"The PR's {next(iter(body))} were not set. {failure}")
        return notes


def linked(result: Result, pull: Json) -> Result:
    waits = (
        [_CI_WAITS]
        if (pull.get("user") or {}).get("login") == _JOB_TOKEN_USER and result.outcome == "green"
        else []
    )
    return replace(
        result.noting(*waits), delivery=Delivery(pull["head"]["ref"], pull["html_url"], pull["number"])
    )
