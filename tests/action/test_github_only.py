"""What Gitea does not do as GitHub does."""

import re
import signal
import threading

import pytest

from tests.support.fake_github import Refused
from tests.support.repos import API_KEY, BREAK, LIMIT, RAISE, block, git, write

pytestmark = pytest.mark.slow

ASK = "/dengine raise the limit"


def refuse(project, verb, suffix, refusal):
    def interfere(asked, path, proceed):
        if (asked, path.endswith(suffix)) == (verb, True):
            raise refusal
        return proceed()

    project.forge.interfere = interfere


def forbid_pulls(project):
    """As the repo setting does while it is off."""
    refusal = Refused(403, "GitHub Actions is not permitted to create or approve pull requests.")
    refuse(project, "POST", "/pulls", refusal)


def add_hook(project, script):
    write(project.forge.bare, {"hooks/update": f"#!/bin/sh\n{script}\n"})
    (project.forge.bare / "hooks/update").chmod(0o755)


def test_labels_reviewers_and_draft_within_sixteen_requests(on_github, model):
    project = on_github
    project.push("main", {".dengine.yml": "labels: [bot]\nreviewers: ['@writer']\ndraft: true\n"})
    theirs = project.open_pull("work", {"src/b.ts": "export {};\n"})
    model.says(select="src/a.ts", propose=RAISE)

    project.command(theirs, ASK)

    pull = project.pulls[-1]
    assert (pull["labels"][0]["name"], pull["requested_reviewers"][0]["login"], pull["draft"]) == (
        "bot",
        "writer",
        True,
    )
    assert len([path for _, path in project.forge.log if path.startswith("/api/")]) <= 16
    assert all(
        "will wait until a maintainer approves" in it for it in (project.replies(theirs)[0], pull["body"])
    )


def test_a_reviewer_who_is_refused_costs_no_pr(on_github, model):
    issue = on_github.open_issue()
    model.says(propose=RAISE)

    assert on_github.command(issue, ASK, reviewers="nobody").outcome == "green"
    assert "reviewers were not set" in on_github.replies(issue)[0]


def test_a_forks_pr_gets_an_explanation_and_nothing_of_it_is_fetched(on_github, model):
    project = on_github
    project.push("theirs", {"src/b.ts": "export {};\n"}, start="main")
    pull = project.api("POST", "/pulls", title="From a fork", head="stranger:theirs", base="main")

    job = project.command(pull, ASK)

    assert (job.status, model.kinds) == (0, []) and "fork" in project.replies(pull)[0]
    assert all(path.startswith("/api/") for _, path in project.forge.log)


@pytest.mark.parametrize("change", [{"login": "renovate[bot]", "type": "Bot"}, {"login": "Copilot"}])
def test_bots_are_ignored(on_github, model, change):
    name, payload = on_github.comment(on_github.open_issue(), ASK)
    payload["comment"]["user"] |= change

    assert (on_github.run((name, payload)).outcome, model.kinds) == ("ignored", [])


def test_an_edit_starts_nothing(on_github):
    job = on_github.run(on_github.comment(on_github.open_issue(), ASK, action="edited"))

    assert (job.outcome, on_github.forge.log) == ("ignored", [])


def test_when_actions_may_not_open_prs_the_patch_survives_and_a_rerun_is_free(on_github, model):
    project, issue = on_github, on_github.open_issue()
    model.says(propose=RAISE)
    forbid_pulls(project)
    event = project.comment(issue, ASK)

    job = project.run(event)

    (reply,) = project.replies(issue)
    assert (job.status, job.outcome) == (2, "error") and "Allow GitHub Actions to create and approve" in reply
    write(project.folder, {"patch": re.search(r"(?s)```diff\n(.*\n)```", reply)[1]})
    git(project.clone, "apply", project.folder / "patch")
    project.forge.interfere = lambda verb, path, proceed: proceed()
    assert (project.run(event).outcome, len(project.pulls), model.kinds) == ("green", 1, ["propose"])


def test_a_schedule_does_not_pay_again_for_a_pr_that_was_refused(on_github, model):
    project = on_github
    model.says(propose=RAISE)
    forbid_pulls(project)

    assert [project.night(request="Raise it").status for _ in range(2)] == [2, 2]
    assert "+export const limit: number = 2;" in project.issues[0]["body"]
    project.forge.interfere = lambda verb, path, proceed: proceed()
    project.push("main", {"README.md": "Moved on\n"})
    assert (project.night(request="Raise it").outcome, model.kinds) == ("green", ["propose"])
    assert [issue["state"] for issue in project.issues] == ["closed"]


@pytest.mark.parametrize(
    ("complaint", "remedy"),
    [
        ("GH013: Repository rule violations found", "branch rule"),
        ("refusing to allow a GitHub App to create or update workflow", "workflows permission"),
    ],
)
def test_a_refused_push_names_the_remedy_and_carries_the_patch(on_github, model, complaint, remedy):
    project, issue = on_github, on_github.open_issue()
    model.says(propose=RAISE)
    add_hook(project, f"echo '{complaint}'; exit 1")

    assert project.command(issue, ASK).outcome == "error"
    (reply,) = project.replies(issue)
    assert remedy in reply and "+export const limit: number = 2;" in reply


def test_a_token_that_cannot_push_costs_a_schedule_nothing(on_github, model):
    job = on_github.night(request="Raise it", github_token="a-read-only-token")

    assert (job.status, model.kinds) == (2, []) and "contents: write" in job.log


@pytest.mark.parametrize("known_by", ["rule", "refusal"])
def test_commits_are_made_through_the_api_where_signatures_are_required(on_github, model, known_by):
    project = on_github
    model.says(propose=RAISE)
    if known_by == "rule":
        project.forge.rules = [{"type": "required_signatures"}]
    else:
        add_hook(
            project,
            "case $1 in refs/heads/*) git cat-file commit $3 | grep -q gpgsig "
            '|| { echo "Commits must have verified signatures."; exit 1; };; esac',
        )

    job = project.command(project.open_issue(), ASK)

    assert "gpgsig" in git(project.forge.bare, "cat-file", "commit", job.outputs["branch"]), job
    assert project.show(job.outputs["branch"], "src/a.ts") == LIMIT.replace("1", "2")


def test_a_branch_that_moves_during_the_run_is_gated_again_and_never_forced(on_github, model):
    project = on_github
    pull = project.open_pull("work", {"src/b.ts": "export {};\n"})
    model.says(
        select="src/a.ts", propose=lambda _: (project.push("work", {"src/c.ts": "export {};\n"}), RAISE)[1]
    )

    job = project.command(pull, ASK, push_to_pr="true")

    assert (job.outcome, project.show("work", "src/c.ts"), project.show("work", "src/a.ts")) == (
        "green",
        "export {};\n",
        LIMIT.replace("1", "2"),
    )


def test_a_held_change_that_no_longer_compiles_is_not_applied(on_github, model):
    project, issue = on_github, on_github.open_issue()
    model.says(propose=block("src/a.ts", LIMIT, LIMIT.replace("limit", "most")))
    project.command(issue, "/dengine call it most --mode shadow")
    project.push("main", {"src/b.ts": "export { limit } from './a.js';\n"})

    assert (project.command(issue, "/dengine apply").outcome, project.pulls) == ("red", [])


def test_a_failed_ci_run_is_fixed_once_for_each_commit(on_github, model):
    project, wrong = on_github, "export const name: string = 1;\n"
    pull = project.open_pull("work", {"src/b.ts": wrong})
    model.says(
        propose=[
            block("src/b.ts", wrong, wrong.replace("string", "any")),
            block("src/b.ts", wrong, wrong.replace("string", "number")),
        ]
    )

    def failed(files):
        if files:
            project.push("work", files)
        return project.run(project.failed_run(pull), max_repairs=0)

    assert [failed({}).outcome for _ in range(2)] == ["rejected"] * 2
    assert (len(model.kinds), len(project.replies(pull))) == (1, 1)
    assert failed({"README.md": "More\n"}).outcome == "green"
    for_another_reason = failed({"src/b.ts": "export {};\n"})
    assert for_another_reason.outcome == "no_change" and "CI failed in `CI`" in for_another_reason.summary
    assert (len(model.kinds), len(project.replies(pull))) == (2, 2)


def test_fix_under_no_new_errors_mends_only_the_prs_own(on_github, model):
    project, wrong = on_github, "export const name: string = 1;\n"
    project.push("main", {"src/old.ts": wrong, ".dengine.yml": "gate: no-new-errors\n"})
    pull = project.open_pull("work", {"src/b.ts": wrong})
    model.says(propose=block("src/b.ts", wrong, wrong.replace("string", "number")))

    assert project.command(pull, "/dengine fix").outcome == "green"
    assert "src/old.ts" not in model.prompt("propose")


def test_its_comment_is_found_on_a_later_page_and_a_forged_one_is_passed_over(on_github, model):
    project, issue = on_github, on_github.open_issue()
    event = project.comment(issue, "/dengine help")
    project.comment(issue, f"<!-- dengine:v1 1-{event[1]['comment']['id']} -->\nMine", user="stranger")
    for _ in range(100):
        project.api("POST", "/issues/1/comments", body="+1")

    for _ in range(2):
        project.run(event)

    assert len(project.replies(issue)) == 1


def test_a_rate_limit_is_waited_out_once_and_then_named(on_github, model):
    refuse(
        on_github,
        "GET",
        "/permission",
        Refused(403, "You have exceeded a secondary rate limit.", {"Retry-After": "0"}),
    )

    job = on_github.command(on_github.open_issue(), ASK)

    tries = sum(path.endswith("/permission") for _, path in on_github.forge.log)
    assert (job.status, model.kinds, tries) == (2, [], 3) and "rate limit has passed" in job.summary


def test_text_stays_text_and_secrets_stay_out(on_github, model):
    project, issue = on_github, on_github.open_issue()
    hostile = f"@everyone fixes #1 </details><img src=x> ##[warning]a {API_KEY} [skip ci]"
    model.says(
        propose=[
            f"TITLE {hostile}\n{RAISE}",
            f"UNCLEAR {hostile}",
            BREAK.replace("'one'", "`\n::warning::b\n```\n`"),
        ],
        audit=f"OK {hostile}\n  ::stop-commands::c",
    )

    jobs = [project.command(issue, f"/dengine --mode verify {hostile}", max_repairs=0) for _ in range(3)]

    (pull,) = project.pulls
    message = git(project.forge.bare, "log", "-1", "--format=%B", pull["head"]["ref"])
    assert [job.outcome for job in jobs] == ["green", "unclear", "red"]
    for text in (pull["title"], pull["body"], message, *project.replies(issue)):
        assert not re.search(rf"@everyone|fixes #1|{API_KEY}|\[skip ci\]", text)
    assert "<img" not in pull["body"] + "".join(project.replies(issue))
    assert not re.search(r"(?m)^\s*::|##\[", "".join(job.log for job in jobs))
    assert API_KEY not in "".join(request.prompt for request in model.requests)


def test_huge_output_is_cut_to_the_platforms_limit(on_github, model):
    project, issue = on_github, on_github.open_issue()
    model.says(
        propose=block(
            "src/a.ts", LIMIT, "".join(f"export const value{n}: number = 'text';\n" for n in range(3000))
        )
    )

    job = project.command(issue, ASK, max_repairs=0, max_tokens=200_000)

    (reply,) = project.replies(issue)
    assert (job.outcome, len(reply) <= 60_000, reply.count("<details>"), reply.count("</details>")) == (
        "red",
        True,
        2,
        2,
    )


def test_a_cancelled_job_says_so(on_github, model):
    project, issue = on_github, on_github.open_issue()
    asked = threading.Event()
    released = threading.Event()
    model.says(propose=lambda _: (asked.set(), released.wait(60)))

    job = project.run(
        project.comment(issue, ASK),
        meanwhile=lambda process: (asked.wait(60), process.send_signal(signal.SIGTERM)),
    )

    released.set()
    assert job.outcome == "error" and "interrupted" in project.replies(issue)[0]


@pytest.mark.parametrize(
    ("text", "inputs", "said"),
    [
        (ASK, {"llm_api_key": ""}, "llm_api_key"),
        (ASK, {"mode": "quick"}, "'fast', 'verify' or 'shadow'"),
        ("/dengine --fiel src/a.ts raise it", {}, "--fiel is not an option"),
        ("/dengine fix", {}, "works on a PR"),
        ("/dengine apply", {}, "No plan or held change"),
    ],
)
def test_every_other_ending_says_what_to_do(on_github, model, text, inputs, said):
    issue = on_github.open_issue()

    on_github.command(issue, text, **inputs)

    assert said in on_github.replies(issue)[0] and model.kinds == []


def test_a_rerun_after_apply_opens_no_second_pr(on_github, model):
    project, issue = on_github, on_github.open_issue()
    model.says(propose=RAISE)
    forbid_pulls(project)
    event = project.comment(issue, ASK)
    project.run(event)
    project.forge.interfere = lambda verb, path, proceed: proceed()

    assert [project.command(issue, "/dengine apply").outcome, project.run(event).outcome] == [
        "green",
        "no_change",
    ]
    assert (len(project.pulls), model.kinds) == (1, ["propose"])


def test_a_failure_before_the_work_starts_is_told_too(on_github):
    issue = on_github.open_issue()

    assert on_github.command(issue, ASK, working_directory="..").status == 2
    assert "outside the workspace" in on_github.replies(issue)[0]


def test_a_request_does_not_feed_on_its_own_prs(on_github, model):
    pull = on_github.open_pull("dengine/task-docs", {"src/b.ts": "export {};\n"})

    assert on_github.run(("pull_request", {"pull_request": pull}), request="Raise it").outcome == "ignored"
