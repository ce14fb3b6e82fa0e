"""The forge's API. A read is retried; a write is repeated only after looking whether it went through."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any, Literal, cast
from urllib.parse import quote

from github import Auth, Github, GithubException
from github.Requester import Requester
from requests import RequestException

from dengine_action.github import runner
from dengine_action.github.background import meanwhile
from dengine_action.plumbing.retrying import retrying, seconds_in
from dengine_action.result import Failure

Json = dict[str, Any]

_TIMEOUT_SECONDS = 15
_PAGE = 100
_MAY_WRITE = ("owner", "admin", "maintain", "write")


class ForgeFailure(Failure):
    def __init__(self, message: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(message, retry_after=retry_after)
        self.status = status

    @property
    def may_pass(self) -> bool:
        return self.status is None or self.status >= 500 or self.status == 429 or self.retry_after is not None


def _may_pass(failure: BaseException | None) -> bool:
    return isinstance(failure, ForgeFailure) and failure.may_pass


class Forge:
    """Paths are relative to the repo, which spares PyGithub a request for each object on the way."""

    def __init__(self, api_url: str, repository: str, token: str) -> None:
        self.repository = repository
        self.is_gitea = api_url.rstrip("/").endswith("/api/v1")
        self._api_url = api_url.rstrip("/")
        self._auth = Auth.Token(token)
        self._local = threading.local()
        self._listings: dict[str, Future[list[Json]]] = {}

    @property
    def _requester(self) -> Requester:
        """One for each thread, since it keeps a request's state on its connection."""
        if not hasattr(self._local, "requester"):
            # PyGithub's own retry would repeat a POST, and its pacing is a fixed sleep.
            self._local.requester = Github(
                auth=self._auth,
                base_url=self._api_url,
                timeout=_TIMEOUT_SECONDS,
                retry=None,
                seconds_between_requests=None,
                seconds_between_writes=None,
            ).requester
        return cast(Requester, self._local.requester)

    def may_write(self, login: str) -> bool:
        try:
            return self.get(f"/collaborators/{quote(login, safe='')}/permission")["permission"] in _MAY_WRITE
        except ForgeFailure as failure:
            if failure.status == 404:
                return False
            raise

    def pull_from(self, branch: str) -> Json | None:
        """The first open one, or else the latest. Gitea ignores the `head` filter."""
        owner = self.repository.partition("/")[0]
        pulls = self.pages("/pulls", state="all", head=f"{owner}:{branch}")
        ours = [
            pull
            for pull in pulls
            if branch in (pull["head"]["ref"], pull["head"]["label"]) and not self.is_fork(pull)
        ]
        ours.sort(key=lambda pull: int(pull["number"]))
        return next((pull for pull in ours if pull["state"] == "open"), ours[-1] if ours else None)

    def open_pulls(self) -> list[Json]:
        """From the repo's own branches."""
        return [pull for pull in self.pages("/pulls", state="open") if not self.is_fork(pull)]

    def is_fork(self, pull: Json) -> bool:
        return str((pull["head"].get("repo") or {}).get("full_name")).lower() != self.repository.lower()

    def comments_in(self, number: int) -> Future[list[Json]]:
        return self._listing(f"/issues/{number}/comments")

    def files_of(self, number: int) -> Future[list[Json]]:
        return self._listing(f"/pulls/{number}/files")

    def rules_for(self, branch: str) -> Future[list[Json]]:
        return self._listing(f"/rules/branches/{quote(branch)}")

    def _listing(self, path: str) -> Future[list[Json]]:
        """As it stood when first asked for, so it can be asked for early. One that failed is read again."""
        known = self._listings.get(path)
        if known is None or (known.done() and _may_pass(known.exception())):
            self._listings[path] = meanwhile(lambda: list(self.pages(path)))
        return self._listings[path]

    def patches_of(self, number: int) -> dict[str, str]:
        """By path. Gitea's list of files has no patches, so there they are cut from the whole diff."""
        if not self.is_gitea:
            return {it["filename"]: it["patch"] for it in self.files_of(number).result() if it.get("patch")}
        diff = (self.get(f"/pulls/{number}.diff") or {}).get("data", "")
        found = re.findall(r"(?ms)^\+\+\+ b/([^\t\n]+)\t?\n(@@.*?)\n?(?=^diff --git |\Z)", diff)
        return dict(found)

    def requires_signatures(self, branch: str) -> bool:
        with suppress(ForgeFailure):
            return any(rule["type"] == "required_signatures" for rule in self.rules_for(branch).result())
        return False

    def log_of(self, branch: str, count: int) -> list[tuple[str, str]]:
        """Each commit's author and message, newest first. Nothing, if the forge will not say."""
        size = (
            f"limit={count}&stat=false&verification=false&files=false"
            if self.is_gitea
            else f"per_page={count}"
        )
        with suppress(ForgeFailure):
            commits = [it["commit"] for it in self.get(f"/commits?sha={quote(branch, safe='')}&{size}")]
            return [((it["author"] or {}).get("name", ""), it["message"]) for it in commits]
        return []

    def ours_with(self, marker: str, path: str, **filters: str) -> Json | None:
        return self.ours_among(self.pages(path, **filters), marker)

    def ours_among(self, items: Iterable[Json], marker: str) -> Json | None:
        """A comment or issue that we wrote. Anyone can type the marker, so its author is checked."""
        marked = (item for item in items if (item.get("body") or "").startswith(marker))
        return next((item for item in marked if self.is_us(item.get("user") or {})), None)

    def is_us(self, user: Json) -> bool:
        return user.get("type") == "Bot" or user.get("login") == self._login

    @cached_property
    def _login(self) -> str:
        """An app's token has no user, and what it writes is marked as a bot's."""
        try:
            return str(retrying(_may_pass)(self._send, "GET", "/user")[1]["login"])
        except ForgeFailure as failure:
            if failure.may_pass:
                raise
            return ""

    def get(self, path: str) -> Any:
        return self.put("GET", path)

    def get_beside(self, name: str, path: str) -> Any:
        """From another repo of the same owner."""
        owner = self.repository.partition("/")[0]
        return retrying(_may_pass)(self._send, "GET", f"/repos/{owner}/{name}{path}")[1]

    def query(self, graphql: str, **variables: object) -> Json:
        """The query's `repository`. It takes $owner and $name besides these."""
        owner, _, name = self.repository.partition("/")
        body = {"query": graphql, "variables": {"owner": owner, "name": name, **variables}}
        answer = retrying(_may_pass)(self._send, "POST", self._requester.graphql_url, body=body)[1]
        # GraphQL refuses with HTTP 200.
        if errors := answer.get("errors"):
            said = str(errors[0].get("message")).strip(". ")[:300]
            raise ForgeFailure(f"The forge refused a GraphQL query ({said}). Rerun the job.", 200)
        return dict(answer["data"]["repository"])

    def put(self, verb: str, path: str, body: Json | None = None) -> Any:
        """For requests that do no harm when repeated."""
        return retrying(_may_pass)(self._send, verb, f"/repos/{self.repository}{path}", body=body)[1]

    def create(self, path: str, body: Json, find: Callable[[], Json | None]) -> Json:
        for attempt in retrying(_may_pass):
            with attempt:
                if attempt.retry_state.attempt_number > 1 and (found := find()):
                    return found
                return dict(self._send("POST", f"/repos/{self.repository}{path}", body=body)[1])
        raise AssertionError("tenacity re-raises")

    def pages(self, path: str, **filters: str) -> Iterator[Json]:
        for page in count(1):
            # GitHub reads per_page, and Gitea reads limit.
            query = {**filters, "per_page": _PAGE, "limit": _PAGE, "page": page}
            headers, items = retrying(_may_pass)(
                self._send, "GET", f"/repos/{self.repository}{path}", query=query
            )
            yield from items or []
            if 'rel="next"' not in headers.get("link", ""):
                return

    def _send(
        self, verb: str, path: str, body: Json | None = None, query: Json | None = None
    ) -> tuple[Json, Any]:
        try:
            return self._requester.requestJsonAndCheck(verb, path, parameters=query, input=body)
        except GithubException as error:
            raise _explained(error, f"{verb} {path}") from None
        except (RequestException, ValueError) as error:
            raise ForgeFailure(
                f"The forge gave no answer to {verb} {path} ({type(error).__name__}). Rerun the job."
            ) from None


def open_forge() -> Forge:
    return Forge(runner.variable("GITHUB_API_URL"), runner.variable("GITHUB_REPOSITORY"), runner.token())


def state_of(pull: Json | None) -> Literal["none", "open", "merged", "declined"]:
    if pull is None:
        return "none"
    return "open" if pull["state"] == "open" else "merged" if pull.get("merged_at") else "declined"


def _explained(error: GithubException, request: str) -> ForgeFailure:
    data = error.data if isinstance(error.data, dict) else {}
    details = [
        str(item.get("message", "") if isinstance(item, dict) else item) for item in data.get("errors") or []
    ]
    said = " ".join([str(data.get("message", "")), *details]).strip(". ")[:300]
    headers = {name.lower(): str(value) for name, value in (error.headers or {}).items()}
    if "not permitted to create" in said:
        remedy = (
            'Turn on "Allow GitHub Actions to create and approve pull requests" '
            "under Settings > Actions > General, or pass a GitHub App's token as github_token."
        )
    elif error.status == 429 or re.search("rate limit", said, re.IGNORECASE):
        remedy = "Rerun the job when the rate limit has passed."
    elif error.status in (401, 403, 404):
        remedy = "Check github_token: the job needs `contents`, `issues` and `pull-requests` set to `write`."
    else:
        remedy = "Rerun the job."
    message = f"The forge refused {request} (HTTP {error.status}: {said}). {remedy}"
    return ForgeFailure(message, error.status, seconds_in(headers.get("retry-after", "")))
