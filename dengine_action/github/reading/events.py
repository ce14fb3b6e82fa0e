"""Which events start a run in a thread. This runs for every comment, so it imports next to nothing."""

import zlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dengine_action.github.reading.comments import Command, find_command
from dengine_action.github.reading.spots import Spot, spot_on_github
from dengine_action.github.reading.visible import visible_topic
from dengine_action.github.writing.regions import without_region

# The event's field, the prefix of its cause, and where reactions go.
_COMMENTS = {
    ("issue_comment", "created"): ("comment", "", "/issues/comments/{}/reactions"),
    ("pull_request_review_comment", "created"): ("comment", "r", "/pulls/comments/{}/reactions"),
    ("pull_request_review", "submitted"): ("review", "v", ""),
}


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
    action = str(event.get("action"))
    if name == "workflow_run":
        return _of_failed_run(event["workflow_run"])
    if not (thread := event.get("issue") or event.get("pull_request")):
        return None
    is_pull = "issue" not in event or bool(thread.get("pull_request"))
    if (name, action) == ("issues", "labeled"):
        is_ours = (event.get("label") or {}).get("name", "").lower() == label.lower()
        return _of_label(thread, event["sender"], is_pull) if is_ours else None
    if (name, action) in _COMMENTS:
        field, prefix, reactions = _COMMENTS[name, action]
        return _of_comment(thread, event[field], is_pull, prefix, reactions)
    return None


def _of_label(thread: dict[str, Any], sender: dict[str, Any], is_pull: bool) -> Trigger | None:
    if is_bot(sender):
        return None
    moment = [thread.get(name) for name in ("updated_at", "title", "body")]
    return Trigger(
        thread["number"],
        _label_for(moment),
        Command(),
        sender["login"],
        is_pull,
        topic=_topic(thread),
        reactions_path=f"/issues/{thread['number']}/reactions",
        subject=_label_for(_topic(thread)),
        given_at=thread.get("updated_at") or "",
    )


def _label_for(facts: object) -> str:
    return f"label-{zlib.crc32(ascii(facts).encode()):08x}"


def _of_comment(
    thread: dict[str, Any], comment: dict[str, Any], is_pull: bool, prefix: str, reactions: str
) -> Trigger | None:
    if is_bot(comment["user"]) or not (command := find_command(comment.get("body") or "")):
        return None
    return Trigger(
        thread["number"],
        f"{prefix}{comment['id']}",
        command,
        comment["user"]["login"],
        is_pull,
        topic=_topic(thread),
        reactions_path=reactions.format(comment["id"]),
        since=comment.get("created_at") or "",
        spot=_spot(comment),
        review_thread=comment.get("in_reply_to_id") or (comment["id"] if comment.get("path") else 0),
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
