"""The README's workflow, each example and the self-test, as they are written, from the event to the PR."""

import json
import os
import re
import shutil

import pytest

from tests.support.project import Project
from tests.support.repos import LIMIT, ROOT, TOOLS, block, files_of, git, repo_of_ours
from tests.workflows.act import ACTION, ON_THE_HOST, Runner

pytestmark = pytest.mark.slow
exhaustive = pytest.mark.exhaustive

README = re.search(r"(?s)```yaml\n(name: D-Engine\n.*?)```", (ROOT / "README.md").read_text())[1]
EXAMPLES = {file.stem: file.read_text() for file in (ROOT / "examples").iterdir()}
WORKFLOWS = {"readme": README} | EXAMPLES
FOR_COMMANDS = ["readme", "comments", "app-token", "on-runner"]
FOR_RED_CI = ["fix-red-ci", "bump-prs"]
REQUEST = "/dengine raise limit in src/a.ts"
RAISED = LIMIT.replace("1", "2")
NIGHT = ("schedule", {"schedule": "23 3 * * *"})
WRONG = "export const wrong: string = 1;\n"


def from_branch_of(repository, event):
    event[1]["pull_request"]["head"]["repo"]["full_name"] = repository
    return event


def comment(project, text=REQUEST, **who):
    return project.comment(project.open_issue(), text, **who)


def label(project, name="dengine"):
    event = project.label(project.open_issue("Raise limit in src/a.ts"))
    event[1]["label"]["name"] = name
    return event


def review(project, text=REQUEST, repository=None):
    event = project.review(project.open_pull("work", {"note.md": "A note\n"}), body=text or "Fine")
    event[1]["review"]["body"] = text
    return from_branch_of(repository or f"owner/{project.name}", event)


def review_comment(project, text=REQUEST, repository=None):
    pull = project.open_pull("work", {"src/a.ts": f"{LIMIT}export const other = 0;\n"})
    said = {"body": text, "user": {"login": "writer", "type": "User"}, "path": "src/a.ts"}
    said |= {"line": 1, "original_line": 1, "start_line": None, "original_start_line": None}
    said["diff_hunk"] = f"@@ -1 +1,2 @@\n {LIMIT.strip()}"
    event = project.event(
        "pull_request_review_comment", "created", comment=said, pull_request={"number": pull["number"]}
    )
    return from_branch_of(repository or f"owner/{project.name}", event)


def by_a_bot(project):
    event = comment(project)
    event[1]["sender"]["type"] = "Bot"
    return event


def run(runner, name, event):
    """With an App, the job's own token may not write."""
    tokens = runner.project.forge.tokens
    app = {"GITHUB_TOKEN": tokens["stranger"], "DENGINE_APP_PRIVATE_KEY": tokens["robot"]}
    return runner.run(WORKFLOWS[name], event, **(app if name == "app-token" else {}))


def test_every_example_is_run_here():
    assert WORKFLOWS.keys() == {*FOR_COMMANDS, *FOR_RED_CI, "nightly", "package-store"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        pytest.param(name, cause, marks=() if (name, cause) == ("readme", comment) else exhaustive)
        for name in FOR_COMMANDS
        for cause in (comment, label, review, review_comment)
    ],
)
def test_a_command_becomes_a_pr(runner, project, name, cause):
    ran = run(runner, name, cause(project))

    assert (ran.status, ran.jobs, ran.outcomes) == (0, {"dengine": "success"}, ["green"])
    (outputs,), pull = ran.outputs, project.pulls[-1]
    assert outputs.keys() == ACTION["outputs"].keys() - {"tasks"}
    assert (outputs["pr_url"], outputs["pr_number"]) == (pull["html_url"], str(pull["number"]))
    assert (outputs["branch"], pull["user"]["login"]) == (pull["head"]["ref"], "robot")
    assert int(outputs["tokens"]) == json.loads(outputs["result"])["tokens"] > 0
    assert project.show(outputs["branch"], "src/a.ts").startswith(RAISED)


PASSED_OVER = {
    "talk": lambda project: comment(project, "Looks good"),
    "bot": by_a_bot,
    "other-label": lambda project: label(project, "bug"),
    "wordless-review": lambda project: review(project, None),
    "talk-in-review": lambda project: review_comment(project, "Why?"),
    "review-of-fork": lambda project: review(project, repository="stranger/fork"),
    "comment-on-fork": lambda project: review_comment(project, repository="stranger/fork"),
}


@pytest.mark.parametrize(
    "case", [pytest.param(it, marks=() if it == "talk" else exhaustive) for it in PASSED_OVER]
)
def test_other_events_start_no_job(runner, project, case):
    event = PASSED_OVER[case](project)

    for name in FOR_COMMANDS:
        ran = run(runner, name, event)
        assert (ran.status, ran.jobs) == (0, {})


@exhaustive
def test_a_stranger_passes_the_filter_but_spends_nothing(runner, project, model):
    ran = runner.run(README, comment(project, user="stranger"))

    assert (ran.status, ran.outcomes, model.kinds, project.pulls) == (0, ["ignored"], [], [])


@exhaustive
def test_a_red_change_is_told_in_the_thread_and_the_job_passes(runner, project, model):
    project.push("main", {".dengine.yml": "max_repairs: 0\n"})
    model.says(propose=block("src/b.ts", "", WRONG))

    ran = runner.run(README, comment(project))

    assert (ran.status, ran.outcomes, project.pulls) == (0, ["red"], [])
    assert "TS2322" in project.replies({"number": 1})[0]


@exhaustive
def test_a_missing_variable_fails_the_job_and_is_named(runner, project):
    ran = runner.run(README, comment(project), "--var=LLM_MODEL=")

    assert (ran.status, ran.jobs, ran.outcomes) == (1, {"dengine": "failure"}, ["error"])
    assert "LLM_MODEL" in project.replies({"number": 1})[0]


@pytest.fixture
def red_ci(project, model):
    model.says(propose=block("src/b.ts", WRONG, WRONG.replace("string", "number")))
    return project.failed_run(project.open_pull("renovate/store-2.x", {"src/b.ts": WRONG}))


@exhaustive
@pytest.mark.parametrize("name", FOR_RED_CI)
def test_red_ci_is_mended(runner, project, red_ci, name):
    ran = run(runner, name, red_ci)

    assert (ran.status, ran.outcomes) == (0, ["green"])
    branch = ran.outputs[0]["branch"]
    assert (branch == "renovate/store-2.x") == (name == "bump-prs")
    assert "wrong: number" in project.show(branch, "src/b.ts")


@exhaustive
@pytest.mark.parametrize(
    "otherwise",
    [{"conclusion": "success"}, {"pull_requests": []}, {"head_repository": {"full_name": "stranger/fork"}}],
    ids=["green", "no-pr", "fork"],
)
def test_other_ci_runs_start_no_job(runner, red_ci, otherwise):
    red_ci[1]["workflow_run"] |= otherwise

    for name in FOR_RED_CI:
        ran = run(runner, name, red_ci)
        assert (ran.status, ran.jobs) == (0, {})


@exhaustive
@pytest.mark.parametrize("event", [NIGHT, ("workflow_dispatch", {})], ids=["schedule", "by-hand"])
def test_each_nightly_task_gets_a_job(runner, project, model, event):
    tasks = {name: {"request": f"Add src/{name}.ts beside src/a.ts"} for name in ("first", "second")}
    project.push("main", {".dengine.yml": json.dumps({"tasks": tasks})})
    model.says(propose=lambda call: block(re.search(r"Add (\S+) beside", call.prompt)[1], "", "export {};\n"))

    ran = run(runner, "nightly", event)

    assert (ran.status, ran.outcomes) == (0, ["no_change", "green", "green"])
    assert sorted(pull["head"]["ref"] for pull in project.pulls) == [f"dengine/task-{it}" for it in tasks]


def push_to(branch):
    return "push", {"ref": f"refs/heads/{branch}", "repository": {"default_branch": "main"}}


@exhaustive
@pytest.mark.parametrize("name", ["readme", "comments", "app-token", *FOR_RED_CI, "nightly"])
def test_a_job_downloads_no_package_that_the_store_holds(runner, project, registry, request, name):
    assert run(runner, "package-store", push_to("main")).outcomes == ["no_change"]
    project.push("main", {".dengine.yml": "tasks: {limit: {request: Raise limit in src/a.ts}}\n"})
    event = (
        NIGHT
        if name == "nightly"
        else request.getfixturevalue("red_ci")
        if name in FOR_RED_CI
        else comment(project)
    )
    shutil.rmtree(os.environ["NPM_CONFIG_CACHE"])
    registry.requests.clear()

    assert (run(runner, name, event).outcomes[-1], registry.requests) == ("green", [])


@exhaustive
def test_a_review_restores_no_cache(runner, project, registry):
    run(runner, "package-store", push_to("main"))
    shutil.rmtree(os.environ["NPM_CONFIG_CACHE"])
    registry.requests.clear()

    assert runner.run(README, review(project)).outcomes == ["green"]
    assert "typescript/-/typescript-7.1.2.tgz" in registry.requests


@exhaustive
def test_the_store_is_filled_once_for_each_lock_file_of_the_default_branch(runner, project):
    assert run(runner, "package-store", push_to("work")).jobs == {}
    assert run(runner, "package-store", NIGHT).outcomes == ["no_change"]
    again = run(runner, "package-store", ("workflow_dispatch", push_to("main")[1]))
    assert (again.jobs, again.outcomes) == ({"store": "success"}, [])
    project.push("main", {"package-lock.json": project.show("main", "package-lock.json") + "\n"})
    assert run(runner, "package-store", push_to("main")).outcomes == ["no_change"]


@exhaustive
def test_a_night_with_no_tasks_ends_at_the_list(runner):
    ran = run(runner, "nightly", NIGHT)

    assert (ran.status, ran.jobs) == (0, {"list": "success"})


@exhaustive
@pytest.mark.parametrize(
    ("event", "outcome", "pulls"), [("push", "held", 0), ("workflow_dispatch", "green", 1)]
)
def test_the_self_test_passes_and_cleans_up(
    gitea, registry, model, tmp_path, monkeypatch, event, outcome, pulls
):
    compiler = {path: text.decode() for path, text in files_of(TOOLS / "typescript").items()}
    registry.publish("typescript", "5.9.3", compiler, bin={"tsc": "bin/tsc"})
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", registry.url)
    clone = repo_of_ours(tmp_path / "clone", ON_THE_HOST)
    project = Project(gitea, model, tmp_path, clone)

    ran = Runner(project).run(
        (ROOT / ".github/workflows/self-test.yml").read_text(), (event, {"ref": "refs/heads/main"})
    )

    assert (ran.status, ran.outcomes, len(project.pulls)) == (0, [outcome], pulls)
    assert project.branches.keys() == {"main"}
    assert git(clone, "ls-remote", "origin", "refs/dengine/*") == ""
