"""What only GitHub does, over real HTTP and git. Exchanges are checked against its OpenAPI description."""

import gzip
import json
import re
import subprocess
import threading
from base64 import b64encode
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice
from urllib.parse import parse_qsl, urlsplit

import requests

from dengine_action.plumbing.safety import basic_credentials
from tests.support.octokit import check_exchange, example
from tests.support.repos import clean_environment, git

BOT = "github-actions[bot]"
PERMISSIONS = {"owner": "admin", "writer": "write", "stranger": "read"}
REPO = "/repos/{owner}/{repo}"
ROUTES = []
_checked = set()


class Refused(Exception):
    def __init__(self, status, message, headers=None, **more):
        self.response = (
            status,
            {"message": message, "documentation_url": "https://docs.github.com/rest", **more},
            headers or {},
        )


def route(verb, path, status=200):
    def register(handler):
        pattern = re.sub(r"\{\w+\}", "(.+)" if "{branch}" in path else "([^/]+)", path)
        ROUTES.append((verb, REPO + path, re.compile(f"/api/repos/owner/[^/]+{pattern}"), status, handler))
        return handler

    return register


class FakeGitHub:
    """`interfere(verb, path, proceed)` wraps each of the job's requests, to make it fail."""

    def __init__(self, folder):
        self.folder = folder
        self.server_url = self.api_url = self.name = ""
        self.tokens = {user: f"token-of-{user}-0123456789" for user in (*PERMISSIONS, "robot")}
        self.interfere = lambda verb, path, proceed: proceed()
        self.rules = []
        self.check_runs = []
        """None stands for a token without `checks: read`."""
        self.owners_files = {}
        """Those of the owner's `.github` repo."""
        self.review_threads = []
        self._reviews = []
        self._lock = threading.RLock()
        self.log = []
        self.faults = []
        self._threads = {}
        self.comments = []
        self._reactions = {}
        self._ids = count(1000)

    @property
    def bare(self):
        return self.folder / f"owner/{self.name}.git"

    def create_repo(self, name):
        self.name = name
        git(self.folder, "init", "--quiet", "--bare", "--initial-branch=main", self.bare)
        git(self.bare, "config", "http.receivepack", "true")
        return str(self.bare)

    def call(self, user, verb, path, **body):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        response = requests.request(verb, self.api_url + path, json=body or None, headers=headers, timeout=60)
        assert response.ok, response.text
        return response.json()

    def serve_git(self, verb, url, headers, body):
        if "receive-pack" in url.geturl() and basic_credentials(self.tokens["robot"]) not in headers.get(
            "Authorization", ""
        ):
            return 403, b"Write access to repository not granted.", {}
        variables = {
            "REQUEST_METHOD": verb,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "GIT_PROJECT_ROOT": self.folder,
        }
        variables |= {
            "CONTENT_TYPE": headers.get("Content-Type"),
            "GIT_PROTOCOL": headers.get("Git-Protocol"),
            "GIT_HTTP_EXPORT_ALL": 1,
        }
        body = gzip.decompress(body) if headers.get("Content-Encoding") == "gzip" else body
        said = subprocess.run(
            ["git", "http-backend"], input=body, env=clean_environment(**variables), capture_output=True
        ).stdout
        head, _, content = said.partition(b"\r\n\r\n")
        return 200, content, dict(line.split(": ", 1) for line in head.decode().splitlines())

    def serve_api(self, verb, url, user, body):
        with self._lock:
            if url.path == "/api/graphql":
                return 200, self._graphql(**json.loads(body)["variables"]), {}
            return self._serve_rest(verb, url, user, body)

    def _serve_rest(self, verb, url, user, body):
        query = dict(parse_qsl(url.query))
        for route_verb, template, pattern, status, handler in ROUTES:
            if route_verb == verb and (found := pattern.fullmatch(url.path)):
                data = json.loads(body or "null")
                author = {"login": BOT, "type": "Bot"} if user == "robot" else {"login": user, "type": "User"}
                answer = handler(self, *found.groups(), **(data or {}), query=query, user=author)
                if user == "robot" and answer and (template, verb) not in _checked:
                    check_exchange(
                        verb, template, data, status, answer[:1] if isinstance(answer, list) else answer
                    )
                    _checked.add((template, verb))
                if not isinstance(answer, list):
                    return status, answer, {}
                size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
                link = (
                    {"Link": f'<{self.server_url}{url.path}?page={page + 1}>; rel="next"'}
                    if len(answer) > size * page
                    else {}
                )
                return status, answer[size * (page - 1) : size * page], link
        raise (
            Refused(403, "Resource not accessible by integration")
            if url.path == "/api/user"
            else Refused(404, "Not Found")
        )

    @route("GET", "")
    def _repo(self, **_):
        return example(
            "full-repository-default-response",
            default_branch="main",
            language=None,
            source={"language": None},
        )

    @route("GET", "/collaborators/{username}/permission")
    def _permission(self, login, **_):
        if login not in PERMISSIONS:
            raise Refused(404, f"{login} is not a user")
        return example(
            "repository-collaborator-permission-response-if-user-has-admin-permissions",
            permission=PERMISSIONS[login],
            user={"role_name": PERMISSIONS[login]},
        )

    @route("GET", "/rules/branches/{branch}")
    def _rules(self, branch, **_):
        return self.rules

    @route("POST", "/issues/comments/{comment_id}/reactions", 201)
    @route("POST", "/pulls/comments/{comment_id}/reactions", 201)
    @route("POST", "/issues/{issue_number}/reactions", 201)
    def _react(self, target, content, **_):
        self._reactions[target] = [example("reaction", content=content)]
        return self._reactions[target][0]

    @route("GET", "/issues/comments/{comment_id}/reactions")
    def _list_reactions(self, target, **_):
        return self._reactions.get(target, [])

    @route("GET", "/issues/{issue_number}/comments")
    def _list_comments(self, number, **_):
        return [comment for thread, comment in self.comments if thread == number]

    @route("POST", "/issues/{issue_number}/comments", 201)
    def _comment(self, number, body, user, **_):
        fields = {"body": _within_limit(body), "created_at": _now(), "updated_at": _now()}
        self.comments.append((number, example("issue-comment", id=next(self._ids), user=user, **fields)))
        return self.comments[-1][1]

    @route("PATCH", "/issues/comments/{comment_id}")
    def _edit_comment(self, comment_id, body, **_):
        comment = next(comment for _, comment in self.comments if comment["id"] == int(comment_id))
        comment["body"] = _within_limit(body)
        return comment

    @route("DELETE", "/issues/comments/{comment_id}")
    def _delete_comment(self, comment_id, **_):
        self.comments[:] = [it for it in self.comments if it[1]["id"] != int(comment_id)]
        return {}

    def _open(self, kind, **fields):
        number = len(self._threads) + 1
        url = f"{self.server_url}/owner/{self.name}/{kind}/{number}"
        self._threads[number] = example(kind, number=number, html_url=url, state="open", labels=[], **fields)
        return self._threads[number]

    @route("POST", "/issues", 201)
    def _open_issue(self, title, user, body="", **_):
        issue = self._open("issue", title=title, body=_within_limit(body), user=user)
        del issue["pull_request"]
        return issue

    @route("GET", "/issues")
    def _list_issues(self, query, **_):
        return [
            it
            for it in self._threads.values()
            if "head" not in it and query.get("state", "open") in ("all", it["state"])
        ]

    @route("PATCH", "/issues/{issue_number}")
    @route("PATCH", "/pulls/{pull_number}")
    def _edit(self, number, query, user, **fields):
        self._follow_branches()
        self._threads[int(number)] |= fields | (
            {"base": self._threads[int(number)]["base"] | {"ref": fields["base"]}} if "base" in fields else {}
        )
        return self._threads[int(number)]

    @route("POST", "/pulls", 201)
    def _open_pull(self, title, head, base, user, body="", draft=False, **_):
        owner, _, branch = head.rpartition(":")
        if any(it["head"]["ref"] == branch and it["state"] == "open" for it in self._list_pulls(query={})):
            errors = [
                {
                    "resource": "PullRequest",
                    "code": "custom",
                    "message": f"A pull request already exists for owner:{head}.",
                }
            ]
            raise Refused(422, "Validation Failed", errors=errors)
        source = {
            "ref": branch,
            "label": f"{owner or 'owner'}:{branch}",
            "repo": {"full_name": f"{owner or 'owner'}/{self.name}"},
        }
        source["sha"] = git(self.bare, "rev-parse", f"refs/heads/{branch}")
        text = {
            "title": title,
            "body": _within_limit(body),
            "draft": draft,
            "merged_at": None,
            "requested_reviewers": [],
            "requested_teams": [],
        }
        return self._open("pull-request", head=source, base={"ref": base}, user=user, **text)

    @route("GET", "/pulls")
    def _list_pulls(self, query, **_):
        self._follow_branches()
        pulls = [it for it in self._threads.values() if "head" in it]
        return [it for it in reversed(pulls) if query.get("head") in (None, it["head"]["label"])]

    @route("GET", "/pulls/{pull_number}")
    def _pull(self, number, **_):
        self._follow_branches()
        return self._threads[int(number)]

    def _follow_branches(self):
        """A closed PR stays at the commit that it had."""
        rows = git(self.bare, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        tips = dict(row.split() for row in rows.splitlines())
        for pull in self._threads.values():
            if "head" in pull and pull["state"] == "open":
                pull["head"]["sha"] = tips.get(pull["head"]["ref"], pull["head"]["sha"])

    @route("POST", "/pulls/{pull_number}/merge")
    def _squash(self, number, **_):
        """Spelt as on Gitea, since only tests call it."""
        pull = self._pull(number)
        base = f"refs/heads/{pull['base']['ref']}"
        tree = git(self.bare, "merge-tree", "--write-tree", base, pull["head"]["sha"])
        git(self.bare, "update-ref", base, git(self.bare, "commit-tree", tree, "-p", base, "-m", "Squashed"))
        pull |= {"state": "closed", "merged_at": _now()}
        return {}

    @route("POST", "/pulls/{pull_number}/reviews")
    def _review(self, number, user, body, event, comments, **_):
        state = {"COMMENT": "COMMENTED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}[event]
        review = self._node(user, body) | {"state": state, "submittedAt": _now(), "number": int(number)}
        self._reviews.append(review)
        pull = self._pull(number)
        for it in comments:
            side, changes = it.get("side", "RIGHT"), f"{pull['base']['ref']}...{pull['head']['sha']}"
            hunk = _hunk_to(git(self.bare, "diff", "-U9999", changes, "--", it["path"]), side, it["line"])
            place = {"path": it["path"], "subjectType": "LINE", "diffSide": side, "startDiffSide": None}
            place |= {
                "line": it["line"],
                "originalLine": it["line"],
                "originalStartLine": it.get("start_line"),
            }
            first = self._node(user, it["body"], review, hunk)
            self.review_threads.append(
                place | {"number": int(number), "isResolved": False, "comments": {"nodes": [first]}}
            )
        return {"id": int(review["fullDatabaseId"]), "submitted_at": review["submittedAt"]}

    @route("POST", "/pulls/{pull_number}/comments/{comment_id}/replies", 201)
    def _reply(self, number, first, body, user, **_):
        nodes = (thread["comments"]["nodes"] for thread in self.review_threads)
        thread = next(it for it in nodes if it[0]["fullDatabaseId"] == first)
        thread.append(self._node(user, _within_limit(body), self._node(user, ""), thread[0]["diffHunk"]))
        fields = {"id": int(thread[-1]["fullDatabaseId"]), "body": body, "created_at": _now()}
        return example("pull-request-review-comment", user=user, **fields)

    def _node(self, user, body, review=None, hunk=""):
        author = {"__typename": user["type"], "login": user["login"].removesuffix("[bot]")}
        node = {"fullDatabaseId": str(next(self._ids)), "author": author, "body": body}
        node |= {"isMinimized": False, "lastEditedAt": None, "state": "SUBMITTED"}
        of_a_comment = review and {"pullRequestReview": review, "publishedAt": _now(), "diffHunk": hunk}
        return node | (of_a_comment or {})

    def _graphql(self, number, after, **_):
        """The one query that there is, in short pages."""
        threads, start = [it for it in self.review_threads if it["number"] == number], int(after or 0)
        more = {"hasNextPage": len(threads) > start + 3, "endCursor": str(start + 3)}
        pull = {"reviewThreads": {"pageInfo": more, "nodes": threads[start : start + 3]}}
        pull["reviews"] = {"nodes": [it for it in self._reviews if it["number"] == number]}
        return {"data": {"repository": {"pullRequest": pull}}}

    @route("GET", "/commits")
    def _list_commits(self, query, **_):
        rows = git(self.bare, "log", "-z", "--format=%an%n%B", f"refs/heads/{query['sha']}").split("\0")
        commits = (_listed_commit(*row.split("\n", 1)) for row in rows if "\n" in row)
        return [*islice(commits, int(query["per_page"]))]

    @route("GET", "/commits/{ref}/check-runs")
    def _check_runs(self, ref, **_):
        if self.check_runs is None:
            raise Refused(403, "Resource not accessible by integration")
        (sample,) = example("check-run-paginated")["check_runs"]
        return {"total_count": len(self.check_runs), "check_runs": [sample | it for it in self.check_runs]}

    @route("GET", "/git/trees/{tree_sha}")
    def _owners_tree(self, ref, **_):
        if not self.owners_files:
            raise Refused(404, "Not Found")
        rows = [
            {"path": path, "mode": "100644", "type": "blob", "sha": path.encode().hex()}
            for path in self.owners_files
        ]
        return {"sha": ref, "truncated": False, "tree": rows}

    @route("GET", "/git/blobs/{file_sha}")
    def _owners_file(self, sha, **_):
        return example(
            "blob", content=b64encode(self.owners_files[bytes.fromhex(sha).decode()].encode()).decode()
        )

    @route("GET", "/pulls/{pull_number}/files")
    def _files(self, number, **_):
        pull = self._threads[int(number)]
        changes = f"{pull['base']['ref']}...{pull['head']['ref']}"
        names = git(self.bare, "diff", "--name-only", changes).splitlines()
        patches = {name: git(self.bare, "diff", changes, "--", name).partition("\n@@")[2] for name in names}
        return [
            example("diff-entry-items")[0] | {"filename": it, "patch": f"@@{patches[it]}"} for it in names
        ]

    @route("POST", "/issues/{issue_number}/labels")
    def _label(self, number, labels, **_):
        self._threads[int(number)]["labels"] = [example("label", name=name) for name in labels]
        return self._threads[int(number)]["labels"]

    @route("POST", "/pulls/{pull_number}/requested_reviewers", 201)
    def _request_review(self, number, reviewers=(), team_reviewers=(), **_):
        if team_reviewers:
            raise Refused(422, "Validation Failed", errors=["Could not resolve to a node with the global id"])
        if unknown := set(reviewers) - PERMISSIONS.keys():
            raise Refused(422, f"Reviews may only be requested from collaborators: {unknown}")
        pull = self._threads[int(number)]
        pull["requested_reviewers"] = [pull["user"] | {"login": login} for login in reviewers]
        return pull

    @route("POST", "/git/commits", 201)
    def _signed_commit(self, message, tree, parents, **_):
        person = "GitHub <noreply@example.com> 1798761600 +0000"
        signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----"
        lineage = "".join(f"parent {parent}\n" for parent in parents)
        (self.folder / "commit").write_text(
            f"tree {tree}\n{lineage}author {person}\ncommitter {person}\n{signature}\n\n{message}\n"
        )
        git(self.bare, "cat-file", "-e", tree)
        return example(
            "git-commit", sha=git(self.bare, "hash-object", "-w", "-t", "commit", self.folder / "commit")
        )


def _now():
    return datetime.now(UTC).isoformat()


def _hunk_to(diff, side, line):
    header, *rows = diff[diff.index("\n@@") + 1 :].split("\n")
    on_that_side = [at for at, row in enumerate(rows) if row[:1] != ("+" if side == "LEFT" else "-")]
    return "\n".join([header, *rows[: on_that_side[line - 1] + 1]])


def _listed_commit(author, message):
    (listed,) = example("commit-items")
    listed["commit"] |= {"message": message, "author": listed["commit"]["author"] | {"name": author}}
    return listed


def _within_limit(body):
    if len(body) > 65_536:
        raise Refused(
            422, "Validation Failed", errors=[{"message": "Body is too long (maximum is 65536 characters)"}]
        )
    return body


@contextmanager
def running_fake_github(folder):
    folder.mkdir()
    fake = FakeGitHub(folder)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url, verb = urlsplit(self.path), self.command
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            user = next(
                (it for it, token in fake.tokens.items() if token in self.headers.get("Authorization", "")),
                "robot",
            )

            def proceed():
                return (
                    fake.serve_api(verb, url, user, body)
                    if url.path.startswith("/api/")
                    else fake.serve_git(verb, url, self.headers, body)
                )

            try:
                fake.log += [(verb, url.path)] if user == "robot" else []
                response = fake.interfere(verb, url.path, proceed) if user == "robot" else proceed()
            except Refused as refusal:
                response = refusal.response
            except Exception as fault:
                fake.faults.append(fault)
                raise
            if response is None:
                return
            status, content, headers = response
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                **headers,
                "Content-Length": len(content),
            }.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PATCH = do_DELETE = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        fake.server_url = f"http://127.0.0.1:{server.server_port}"
        fake.api_url = f"{fake.server_url}/api"
        try:
            yield fake
        finally:
            server.shutdown()
    assert not fake.faults, fake.faults
