"""A PR's reviews in one shape, from GitHub's GraphQL or Gitea's REST, and the replies to them."""

import re
from dataclasses import dataclass, field

from dengine_action.github.forge import Forge, Json
from dengine_action.github.markers import MARKER_START, marker
from dengine_action.github.reading.spots import Spot, spot_on_github

# Only GraphQL tells whether a thread is resolved, or a comment hidden or edited.
QUERY = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviews(last: 50) {
        nodes { fullDatabaseId body author { __typename login } state isMinimized submittedAt lastEditedAt }
      }
      reviewThreads(first: 50, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          isResolved path subjectType diffSide startDiffSide line originalLine originalStartLine
          comments(first: 100) {
            nodes {
              fullDatabaseId body author { __typename login } state isMinimized publishedAt lastEditedAt
              diffHunk pullRequestReview { fullDatabaseId }
            }
          }
        }
      }
    }
  }
}
"""
_REPLY = re.compile(rf"{MARKER_START}v1 (\S+) thread (\d+)( done)? -->")


@dataclass(frozen=True)
class Remark:
    """A comment in a thread, or a review's own text."""

    id: int
    review: int
    user: Json
    body: str
    written_at: str
    edited_at: str
    asks_for_changes: bool


@dataclass(frozen=True)
class Thread:
    id: int
    """Its first comment's."""
    spot: Spot
    is_resolved: bool
    remarks: list[Remark] = field(default_factory=list)


@dataclass(frozen=True)
class Reply:
    """One of D-Engine's."""

    key: str
    thread: int
    is_done: bool

    @property
    def marker(self) -> str:
        return marker(f"{self.key} thread {self.thread}{' done' if self.is_done else ''}")


class Reviews:
    def __init__(self, forge: Forge, number: int) -> None:
        self._forge = forge
        self._number = number
        self.summaries: list[Remark] = []
        self.threads: list[Thread] = []
        if forge.is_gitea:
            self._read_gitea()
        else:
            self._read_github()

    def reply_in(self, remark: Remark) -> Reply | None:
        found = _REPLY.match(remark.body)
        is_ours = found and self._forge.is_us(remark.user)
        return Reply(found[1], int(found[2]), bool(found[3])) if found and is_ours else None

    def has(self, reply: Reply) -> bool:
        return any(self.reply_in(it) == reply for thread in self.threads for it in thread.remarks)

    def post(self, thread: Thread, reply: Reply, text: str) -> None:
        path, body = f"/pulls/{self._number}", f"{reply.marker}\n{text}"

        def find() -> Json | None:
            return {"body": body} if Reviews(self._forge, self._number).has(reply) else None

        if not self._forge.is_gitea:
            self._forge.create(f"{path}/comments/{thread.id}/replies", {"body": body}, find)
            return
        # Gitea's API has no replies, but it shows all comments on one line together.
        side = "old_position" if thread.spot.is_old else "new_position"
        comment = {"path": thread.spot.path, "body": body, side: thread.spot.line}
        self._forge.create(f"{path}/reviews", {"event": "COMMENT", "comments": [comment]}, find)

    def _read_github(self) -> None:
        after = None
        while True:
            pull = self._forge.query(QUERY, number=self._number, after=after)["pullRequest"]
            page = pull["reviewThreads"]
            self.threads += [_github_thread(it) for it in page["nodes"] if it and it["comments"]["nodes"]]
            if not page["pageInfo"]["hasNextPage"]:
                break
            after = page["pageInfo"]["endCursor"]
        self.summaries = [_github_remark(it) for it in pull["reviews"]["nodes"] if _is_shown(it)]

    def _read_gitea(self) -> None:
        path = f"/pulls/{self._number}/reviews"
        comments: list[Json] = []
        for review in self._forge.pages(path):
            if review["state"] not in ("PENDING", "REQUEST_REVIEW"):
                comments += (
                    self._forge.get(f"{path}/{review['id']}/comments") if review["comments_count"] else []
                )
                self.summaries += [] if review["dismissed"] else [_gitea_remark(review)]
        by_place: dict[object, Thread] = {}
        for comment in sorted(comments, key=lambda it: it["id"]):
            remark, new, old = _gitea_remark(comment), comment["position"], comment["original_position"]
            place, reply = (remark.review, comment["path"], new, old), self.reply_in(remark)
            if answered := next((it for it in self.threads if reply and it.id == reply.thread), None):
                by_place[place] = answered
            if place not in by_place:
                spot = Spot(comment["path"], comment["diff_hunk"], line=new or old, is_old=not new)
                by_place[place] = Thread(remark.id, spot, bool(comment["resolver"]))
                self.threads.append(by_place[place])
            by_place[place].remarks.append(remark)


def _is_shown(node: Json | None) -> bool:
    return node is not None and not node["isMinimized"] and node["state"] not in ("PENDING", "DISMISSED")


def _github_thread(node: Json) -> Thread:
    comments = [it for it in node["comments"]["nodes"] if it]
    spot = Spot(node["path"])
    if node["subjectType"] != "FILE":
        sides, then = (
            (node["startDiffSide"], node["diffSide"]),
            (node["originalStartLine"], node["originalLine"]),
        )
        spot = spot_on_github(node["path"], comments[0]["diffHunk"], sides, node["line"], then)
    remarks = [_github_remark(it) for it in comments if _is_shown(it)]
    return Thread(int(comments[0]["fullDatabaseId"]), spot, node["isResolved"], remarks)


def _github_remark(node: Json) -> Remark:
    author = node["author"] or {"login": "ghost", "__typename": "User"}
    return Remark(
        int(node["fullDatabaseId"]),
        int((node.get("pullRequestReview") or node)["fullDatabaseId"]),
        {"login": author["login"], "type": author["__typename"]},
        node["body"],
        node.get("publishedAt") or node["submittedAt"],
        node["lastEditedAt"] or "",
        node["state"] == "CHANGES_REQUESTED",
    )


def _gitea_remark(item: Json) -> Remark:
    # A review's `submitted_at` is when it was begun, and its `updated_at` when it was submitted or edited.
    written_at = item.get("created_at") or item["updated_at"]
    return Remark(
        item["id"],
        item.get("pull_request_review_id") or item["id"],
        item["user"] or {"login": "ghost"},
        item["body"],
        written_at,
        "" if item["updated_at"] == written_at else item["updated_at"],
        item.get("state") == "REQUEST_CHANGES",
    )
