"""Which events start a run in a thread. This runs for every comment, so it imports next to nothing."""

import zlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dengine_action.github.reading.comments import Command, find_command, visible_topic
from dengine_action.github.reading.spots import Spot, spot_on_github
from dengine_action.github.writing.regions import without_region


@dataclass(frozen=True)
class Trigger:
    number: int
    cause: str
    """The same for a rerun of the same event, and different for any other."""
    command: Command
    actor: str | None
    """Whose permission counts. A failed CI run has nobody's: the workflow itself asked for it."""
    is_pull: bool
    topic: str = ""
    """The thread's title and body, as they stood when the command was given."""
    reactions_path: str = ""
    since: str = ""
    spot: Spot | None = None
    """A review comment's lines."""
    review_thread: int = 0
    """A review comment's thread, by the id of its first comment."""
    subject: str = ""
    """The same for all the events that should share one PR."""
    failed_workflow: str = ""
    head_sha: str = ""
    topic_author: str = ""
    given_at: str = ""

    @property
    def key(self) -> str:
        return f"{self.number}-{self.cause}"

    def saw(self, written_at: str) -> bool:
        """Whether text of that time was there when the command was given."""
        return bool(self.given_at) and datetime.fromisoformat(written_at) <= datetime.fromisoformat(
            self.given_at
        )


def trigger_of(name: str, event: dict[str, Any], label: str) -> Trigger | None:
    action = event.get("action")
    if name == "workflow_run":
        return _of_failed_run(event["workflow_run"])
    thread = event.get("issue") or event.get("pull_request")
    if not thread:
        return None
    is_pull = "issue" not in event or bool(thread.get("pull_request"))
    if (
        name == "issues"
        and action == "labeled"
        and (event.get("label") or {}).get("name", "").lower() == label.lower()
    ):
        if is_bot(event["sender"]):
            return None
        moment = ascii([thread.get(name) for name in ("updated_at", "title", "body")])
        cause = f"label-{zlib.crc32(moment.encode()):08x}"
        return Trigger(
            thread["number"],
            cause,
            Command(),
            event["sender"]["login"],
            is_pull,
            _topic(thread),
            f"/issues/{thread['number']}/reactions",
            subject=f"label-{zlib.crc32(ascii(_topic(thread)).encode()):08x}",
            given_at=thread.get("updated_at") or "",
        )
    kinds = {
        ("issue_comment", "created"): ("comment", "", "/issues/comments/{}/reactions"),
        ("pull_request_review_comment", "created"): ("comment", "r", "/pulls/comments/{}/reactions"),
        ("pull_request_review", "submitted"): ("review", "v", ""),
    }
    if (name, action) not in kinds:
        return None
    field, prefix, reactions = kinds[name, str(action)]
    comment = event[field]
    command = None if is_bot(comment["user"]) else find_command(comment.get("body") or "")
    if command is None:
        return None
    return Trigger(
        thread["number"],
        f"{prefix}{comment['id']}",
        command,
        comment["user"]["login"],
        is_pull,
        _topic(thread),
        reactions.format(comment["id"]),
        comment.get("created_at") or "",
        _spot(comment),
        comment.get("in_reply_to_id") or (comment["id"] if comment.get("path") else 0),
        subject="fix" if command.verb == "fix" and not command.request else "",
        topic_author=(thread.get("user") or {}).get("login", "ghost"),
        given_at=comment.get("created_at") or comment.get("submitted_at") or "",
    )


def is_bot(user: dict[str, Any]) -> bool:
    return user.get("type") == "Bot" or user["login"].endswith("[bot]")


def _topic(thread: dict[str, Any]) -> str:
    return visible_topic(thread.get("title") or "", without_region(thread.get("body") or "", "checks"))


def _spot(comment: dict[str, Any]) -> Spot | None:
    if not (path := comment.get("path")):
        return None
    if comment.get("subject_type") == "file":
        return Spot(path)
    sides = comment.get("start_side"), comment.get("side")
    then = comment.get("original_start_line"), comment.get("original_line")
    return spot_on_github(path, comment.get("diff_hunk") or "", sides, comment.get("line"), then)


def _of_failed_run(run: dict[str, Any]) -> Trigger | None:
    # The list also holds PRs that forks have opened from this branch into their own.
    repo_id = run["repository"].get("id")
    listed = filter(None, run.get("pull_requests") or [])
    pulls = [pull for pull in listed if pull.get("base", {}).get("repo", {}).get("id", repo_id) == repo_id]
    is_ours = (run.get("head_repository") or {}).get("full_name") == (run.get("repository") or {}).get(
        "full_name"
    )
    if run.get("conclusion") != "failure" or not pulls or not is_ours:
        return None
    return Trigger(
        pulls[0]["number"],
        f"fix-{run['head_sha'][:12]}",
        Command("fix"),
        None,
        True,
        subject="fix",
        failed_workflow=run.get("name") or "",
        head_sha=run["head_sha"],
    )
