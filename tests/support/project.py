"""A repo on a forge, the people who use it, and a runner that gives each job a fresh depth-1 clone."""

import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count

from tests.support.octokit import webhook
from tests.support.repos import (
    API_KEY,
    commit,
    files_of,
    finished,
    git,
    link_compiler,
    make_repo,
    start_dengine,
)
from tests.support.waiting import wait_until


@dataclass
class Job:
    status: int
    log: str
    outputs: dict
    summary: str

    @property
    def outcome(self):
        return self.outputs["outcome"]

    @property
    def result(self):
        return json.loads(self.outputs["result"])

    def __repr__(self):
        return f"exit {self.status}\n{self.log}"


class Project:
    def __init__(self, forge, model, folder, clone=None):
        self.forge, self.model, self.folder = forge, model, folder
        self.name = f"shop-{uuid.uuid4().hex[:8]}"
        self.clone = clone or make_repo(folder / "clone", compiler=None)
        git(self.clone, "remote", "add", "origin", forge.create_repo(self.name))
        git(self.clone, "push", "--quiet", "origin", "main")
        self._jobs = count()
        assert self.pulls == []

    def api(self, verb, path, user="owner", **body):
        return self.forge.call(user, verb, f"/repos/owner/{self.name}{path}", **body)

    def push(self, branch, files, start=None):
        git(self.clone, "fetch", "--quiet", "origin", f"refs/heads/{start or branch}")
        git(self.clone, "checkout", "--quiet", "--detach", "FETCH_HEAD")
        sha = commit(self.clone, files)
        git(self.clone, "push", "--quiet", "origin", f"HEAD:refs/heads/{branch}")
        return sha

    def show(self, branch, path):
        git(self.clone, "fetch", "--quiet", "origin", f"refs/heads/{branch}")
        return git(self.clone, "show", f"FETCH_HEAD:{path}") + "\n"

    @property
    def branches(self):
        rows = (row.split("\t") for row in git(self.clone, "ls-remote", "--heads", "origin").splitlines())
        return {ref.removeprefix("refs/heads/"): sha for sha, ref in rows}

    @property
    def pulls(self):
        return sorted(self.api("GET", "/pulls?state=all&per_page=100"), key=lambda pull: pull["number"])

    @property
    def issues(self):
        return self.api("GET", "/issues?state=all&type=issues")

    def replies(self, thread):
        pages = (
            self.api("GET", f"/issues/{thread['number']}/comments?per_page=100&page={page}")
            for page in (1, 2)
        )
        comments = {comment["id"]: comment for page in pages for comment in page}.values()
        return [it["body"] for it in comments if it["user"]["login"] in ("robot", "github-actions[bot]")]

    def open_issue(self, title="A wish", body="", user="owner"):
        return self.api("POST", "/issues", user, title=title, body=body)

    def open_pull(self, branch, files):
        self.push(branch, files, start="main")
        return self.api("POST", "/pulls", title="Work in progress", head=branch, base="main")

    def event(self, name, action, **fields):
        return name, webhook(name, action, repository={"default_branch": "main"}, **fields)

    def comment(self, thread, text, user="writer", action="created"):
        """Posts it, and returns the event."""
        posted = self.api("POST", f"/issues/{thread['number']}/comments", user=user, body=text)
        comment = {key: posted[key] for key in ("id", "body", "created_at")}
        comment["user"] = {"login": user, "type": "User"}
        name, payload = self.event(
            "issue_comment",
            action,
            comment=comment,
            issue={key: thread[key] for key in ("number", "title", "body")}
            | {"user": {"login": thread["user"]["login"]}},
        )
        payload["issue"].pop("pull_request", None)
        if "head" in thread:
            payload["issue"]["pull_request"] = {"html_url": thread["html_url"]}
        return name, payload

    def review(self, pull, *comments, body="", user="writer", verdict="COMMENT"):
        """Each comment is a path, a line and a text, then any more of GitHub's fields. Returns the event."""
        line_field = "new_position" if self.is_gitea else "line"
        listed = [
            {"path": path, line_field: line, "body": text, **dict(*more)}
            for path, line, text, *more in comments
        ]
        path = f"/pulls/{pull['number']}/reviews"
        posted = self.api("POST", path, user, body=body, event=verdict, comments=listed)
        review = {"id": posted["id"], "submitted_at": posted["submitted_at"], "body": body}
        review["user"] = {"login": user, "type": "User"}
        thread = {key: pull[key] for key in ("number", "title", "body")}
        return self.event("pull_request_review", "submitted", review=review, pull_request=thread)

    @property
    def is_gitea(self):
        return self.forge.api_url.endswith("/v1")

    def review_replies(self, pull):
        """D-Engine's, without their markers, as path, line and text."""
        if self.is_gitea:
            path = f"/pulls/{pull['number']}/reviews"
            said = [
                it
                for review in self.api("GET", path)
                for it in self.api("GET", f"{path}/{review['id']}/comments")
            ]
            found = [
                (it["path"], it["position"], it["body"]) for it in said if it["user"]["login"] == "robot"
            ]
        else:
            found = [
                (thread["path"], thread["originalLine"], it["body"])
                for thread in self.forge.review_threads
                for it in thread["comments"]["nodes"]
                if thread["number"] == pull["number"] and it["author"]["login"] == "github-actions"
            ]
        return sorted((path, line, body.partition("\n")[2]) for path, line, body in found)

    def merge(self, pull):
        self.api("POST", f"/pulls/{pull['number']}/merge", Do="squash")

    def failed_run(self, pull):
        """The event of a CI workflow that failed on the PR as it now stands."""
        ours = {"full_name": f"owner/{self.name}"}
        run = {"name": "CI", "conclusion": "failure", "head_sha": self.branches[pull["head"]["ref"]]}
        run |= {"pull_requests": [{"number": pull["number"]}], "head_repository": ours, "repository": ours}
        return self.event("workflow_run", "completed", workflow_run=run)

    def label(self, issue, moment="2027-01-01T00:00:00Z"):
        fields = {key: issue[key] for key in ("number", "title", "body")} | {"updated_at": moment}
        sender = {"login": "writer", "type": "User"}
        return self.event("issues", "labeled", label={"name": "dengine"}, issue=fields, sender=sender)

    def together(self, *events, **inputs):
        with ThreadPoolExecutor(len(events)) as pool:
            return list(pool.map(lambda event: self.run(event, **inputs), events))

    def command(self, thread, text, **inputs):
        return self.run(self.comment(thread, text), **inputs)

    def night(self, **inputs):
        return self.run(
            ("schedule", {"schedule": "0 3 * * *", "repository": {"default_branch": "main"}}), **inputs
        )

    def runner_variables(self, job, workspace, event, inputs):
        job.mkdir(exist_ok=True)
        (job / "event.json").write_text(json.dumps(event[1]))
        (job / "summary").touch()
        inputs = {
            "github_token": self.forge.tokens["robot"],
            "llm_api_key": API_KEY,
            "llm_base_url": self.model.url,
            "llm_model": "scripted",
        } | inputs
        runner = {
            "ACTIONS": "true",
            "EVENT_NAME": event[0],
            "EVENT_PATH": job / "event.json",
            "WORKSPACE": workspace,
            "REPOSITORY": f"owner/{self.name}",
            "API_URL": self.forge.api_url,
            "SERVER_URL": self.forge.server_url,
            "OUTPUT": job / "output",
            "STEP_SUMMARY": job / "summary",
            "RUN_ID": 7,
        }
        variables = {f"GITHUB_{name}": value for name, value in runner.items()}
        return variables | {f"INPUT_{name.upper()}": value for name, value in inputs.items()}

    def run(self, event, meanwhile=None, **inputs):
        job = self.folder / f"job-{next(self._jobs)}"
        workspace = job / "workspace"
        origin = git(self.clone, "remote", "get-url", "origin")
        git(
            self.folder,
            "clone",
            "--quiet",
            "--depth=1",
            origin if "://" in origin else f"file://{origin}",
            workspace,
        )
        link_compiler(workspace)
        variables = self.runner_variables(job, workspace, event, inputs)
        token = self.forge.tokens["robot"]
        before = files_of(workspace), files_of(workspace / ".git")
        process = start_dengine(workspace, "action", **variables)
        if meanwhile:
            meanwhile(process)
        ran = finished(process)
        written, summary = (job / "output").read_text(), (job / "summary").read_text()
        assert (files_of(workspace), files_of(workspace / ".git")) == before, "the workspace was written to"
        wait_until(lambda: not list((job / "tmp").glob("dengine-*")))
        assert not any(secret in ran.stdout + ran.stderr + written + summary for secret in (token, API_KEY))
        outputs = {name: value for name, _, value in re.findall(r"(?ms)^(\w+)<<(\w+)\n(.*?)\n\2$", written)}
        return Job(ran.status, ran.stdout + ran.stderr, outputs, summary)
