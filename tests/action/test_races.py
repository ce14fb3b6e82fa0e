"""People and other jobs act while a job runs. No change is doubled or lost, and no "green" is false."""

import threading
from itertools import count

import pytest

from tests.action.test_github_only import ASK, add_hook, forbid_pulls
from tests.support.repos import LIMIT, RAISE, block, git

pytestmark = pytest.mark.slow

RAISED = LIMIT.replace("1", "2")
RENAME = block("src/a.ts", LIMIT, LIMIT.replace("limit", "most"))
NEEDS_THE_NAME = "export { limit } from './a.js';\n"
# GitHub's rule: a job may push a workflow only as some branch already has it.
ONLY_KNOWN_WORKFLOWS = """
ours=$(git rev-parse -q --verify $3:.github/workflows) || exit 0
[ "$(git rev-parse -q --verify main:.github/workflows)" = $ours ] && exit 0
echo 'refusing to allow a GitHub App to create or update workflow `ci.yml` without `workflows` permission'
exit 1
"""


def after(action, reply):
    """A reply that comes once something has happened."""
    return lambda _: (action(), reply)[1]


def at_once(replies):
    both, waiting = threading.Barrier(2, timeout=120), list(replies)
    return lambda _: (both.wait(), waiting.pop())[1]


def open_pulls(project):
    return [pull for pull in project.pulls if pull["state"] == "open"]


def delete(project, branch):
    git(project.clone, "push", "--quiet", "origin", f":{branch}")


def test_a_pr_that_is_merged_during_the_run_is_followed_by_a_new_one(on_either, model):
    project = on_either
    pull = project.open_pull("work", {"src/b.ts": "export {};\n"})
    model.says(
        select="src/a.ts", propose=after(lambda: (project.merge(pull), delete(project, "work")), RAISE)
    )

    job = project.command(pull, ASK, push_to_pr="true")

    (ours,) = open_pulls(project)
    assert (job.outputs["pr_url"], ours["base"]["ref"]) == (ours["html_url"], "main"), job
    assert project.show(ours["head"]["ref"], "src/a.ts") == RAISED and "work" not in project.branches
    assert "Pushed" not in project.replies(pull)[0]


def test_a_pr_that_is_closed_during_the_run_holds_the_change(on_github, model):
    project = on_github
    pull, tip = project.open_pull("work", {"src/b.ts": "export {};\n"}), project.branches["work"]
    model.says(
        select="src/a.ts", propose=after(lambda: project.api("PATCH", "/pulls/1", state="closed"), RAISE)
    )

    assert (project.command(pull, ASK, push_to_pr="true").outcome, project.branches["work"]) == ("held", tip)
    project.api("PATCH", "/pulls/1", state="open")
    assert project.command(pull, "/dengine apply", push_to_pr="true").outcome == "green"
    assert (project.show("work", "src/a.ts"), model.kinds.count("propose")) == (RAISED, 1)


def test_a_commit_that_was_forced_away_does_not_come_back(on_github, model):
    project = on_github
    pull, good = project.open_pull("work", {"src/b.ts": "export {};\n"}), project.branches["work"]
    project.push("work", {"src/oops.ts": "export {};\n"})
    force = ("push", "--quiet", "--force", "origin", f"{good}:refs/heads/work")
    model.says(select="src/a.ts", propose=after(lambda: git(project.clone, *force), RAISE))

    job = project.command(pull, ASK, push_to_pr="true", signed_commits="true", sign_off="true")

    assert (job.outcome, git(project.forge.bare, "rev-parse", "work^")) == ("green", good), job
    commit = git(project.forge.bare, "cat-file", "commit", "work")
    assert "gpgsig" in commit and commit.splitlines()[-1].startswith("Signed-off-by: github-actions[bot]")


def test_a_base_that_moves_is_gated_again(on_github, model):
    project, issue = on_github, on_github.open_issue()
    model.says(
        select="src/a.ts", propose=after(lambda: project.push("main", {"src/b.ts": NEEDS_THE_NAME}), RENAME)
    )

    assert (project.command(issue, ASK).outcome, project.pulls) == ("red", [])
    assert all(text in project.replies(issue)[0] for text in ("`main` moved", "TS2305", "+export const most"))


@pytest.mark.parametrize("flow", ["comment", "held", "task"])
def test_a_workflow_that_the_base_changed_stops_nothing(on_github, model, flow):
    project = on_github
    project.push("main", {".github/workflows/ci.yml": "# One\n"})

    def change_it():
        project.push("main", {".github/workflows/ci.yml": "# Two\n"})
        add_hook(project, ONLY_KNOWN_WORKFLOWS)

    model.says(select="src/a.ts", propose=after(change_it, RAISE))
    if flow == "task":
        job = project.night(request="Raise it")
    else:
        issue = project.open_issue()
        job = project.command(issue, ASK + " --mode shadow" * (flow == "held"))
        job = project.command(issue, "/dengine apply") if flow == "held" else job

    assert job.outcome == "green", job
    assert git(project.forge.bare, "rev-parse", f"{job.outputs['branch']}^") == project.branches["main"]


def test_a_check_of_githubs_that_times_out_parks_no_task(on_github, model):
    project = on_github
    model.says(propose=RAISE)
    said = "Unable to determine if workflow can be created or updated due to timeout"
    add_hook(project, f"case $1 in refs/heads/*) echo '{said}'; exit 1;; esac")
    first = project.night(request="Raise it")
    add_hook(project, "exit 0")

    assert first.result["retryable"] and "timed out" in first.result["message"]
    assert (project.night(request="Raise it").outcome, model.kinds) == ("green", ["propose"])


def test_apply_finds_the_pr_of_a_run_that_was_stopped(on_github, model):
    project, issue = on_github, on_github.open_issue()
    model.says(propose=RAISE)
    forbid_pulls(project)
    project.command(issue, ASK)
    project.forge.interfere = lambda verb, path, proceed: proceed()
    (branch,) = project.branches.keys() - {"main"}
    pull = project.api("POST", "/pulls", title="Opened just before the stop", head=branch, base="main")

    job = project.command(issue, "/dengine apply")

    assert (job.outputs["pr_url"], len(project.pulls)) == (pull["html_url"], 1), job


def test_two_applies_at_once_and_the_same_request_again_make_one_pr(on_gitea, model):
    project, issue = on_gitea, on_gitea.open_issue()
    model.says(select="src/a.ts", propose=RAISE)
    project.command(issue, f"{ASK} --mode shadow")
    project.push("main", {"README.md": "Moved on\n"})

    jobs = project.together(*(project.comment(issue, "/dengine apply") for _ in range(2)))
    jobs.append(project.command(issue, ASK))

    (pull,) = [it for it in project.pulls if it["state"] == "open"]
    assert [(job.status, job.outputs["pr_url"]) for job in jobs] == [(0, pull["html_url"])] * 3, jobs


def test_a_label_that_is_added_again_makes_a_second_pr_only_after_the_first_is_closed(on_github, model):
    project, issue = on_github, on_github.open_issue("Raise the limit")
    labelled = (project.label(issue, f"2027-01-01T00:00:0{second}Z") for second in count())
    model.says(propose=at_once([RAISE, RAISE.replace("= 2", "= 3")]))

    jobs = [*project.together(next(labelled), next(labelled)), project.run(next(labelled))]

    (pull,) = project.pulls
    assert {job.outputs["pr_url"] for job in jobs} == {pull["html_url"]} and len(model.kinds) == 2, jobs
    project.api("PATCH", "/pulls/2", state="closed")
    model.says(propose=RAISE)
    assert (project.run(next(labelled)).outcome, len(open_pulls(project))) == ("green", 1)


def test_a_red_pr_keeps_one_fix_however_often_it_is_forced(on_github, model):
    project = on_github
    pull = project.open_pull("work", {"src/b.ts": "export {};\n"})
    for name in "xyz":
        wrong = f"export const {name}: string = 1;\n"
        tip = project.push(f"draft-{name}", {"src/b.ts": wrong}, start="main")
        git(project.clone, "push", "--quiet", "--force", "origin", f"{tip}:refs/heads/work")
        mend = block("src/b.ts", wrong, wrong.replace("string", "number"))
        # The last time, two workflows fail on the one commit.
        events = [project.failed_run(pull)] * (2 if name == "z" else 1)
        model.says(propose=at_once([mend] * 2) if name == "z" else mend)
        assert sorted(job.outcome for job in project.together(*events)) == ["green", "ignored"][: len(events)]

    _, fix = project.pulls
    assert (git(project.forge.bare, "rev-parse", f"{fix['head']['ref']}^"), len(project.replies(pull))) == (
        tip,
        3,
    )


def test_two_jobs_that_push_to_one_pr_both_arrive(on_github, model):
    project = on_github
    pull = project.open_pull("dengine/no-record", {"src/b.ts": "export {};\n"})
    model.says(select="src/a.ts", propose=at_once([RAISE, block("src/c.ts", "", LIMIT)]))
    # Each push waits for the other, so that the loser fails on the ref's lock.
    add_hook(
        project,
        "case $1 in refs/heads/*) touch met.$$; for i in $(seq 300); do "
        "[ $(ls met.* | wc -l) -gt 1 ] && break; sleep 0.1; done;; esac",
    )

    jobs = project.together(*(project.comment(pull, ASK) for _ in range(2)), push_to_pr="true")

    assert [job.outcome for job in jobs] == ["green"] * 2, jobs
    assert [project.show("dengine/no-record", f"src/{it}.ts") for it in "ac"] == [RAISED, LIMIT]


def test_one_task_twice_at_once_makes_one_pr_and_no_issue(on_github, model):
    project = on_github
    model.says(propose=at_once([RAISE, RAISE.replace("= 2", "= 3")]))

    jobs = project.together(*[("schedule", {})] * 2, request="Raise it")

    assert sorted(job.outcome for job in jobs) == ["green", "no_change"], jobs
    assert (len(project.pulls), project.issues) == (1, [])
    assert project.branches[project.pulls[0]["head"]["ref"]] in [job.result["commit"] for job in jobs]


@pytest.mark.exhaustive
@pytest.mark.parametrize("push_to_pr", ["true", "false"])
@pytest.mark.parametrize("act", ["merge", "close", "push", "second job"])
def test_whatever_happens_at_each_step_the_result_is_true(on_github, model, act, push_to_pr):
    project = on_github
    steps = next(at for at in count() if not try_at_one_step(project, model, act, at, push_to_pr=push_to_pr))

    assert steps > 15


def try_at_one_step(project, model, act, position, **inputs):
    """False if the run had fewer steps."""
    branch, file, steps, others = f"work-{position}", f"src/new{position}.ts", [], []
    pull = project.open_pull(branch, {f"src/w{position}.ts": "export {};\n"})
    event, before = project.comment(pull, f"/dengine add {file} --file src/a.ts"), len(project.pulls)
    model.says(propose=block(file, "", LIMIT))
    acts = {
        "merge": lambda: project.merge(pull),
        "close": lambda: project.api("PATCH", f"/pulls/{pull['number']}", state="closed"),
        "push": lambda: project.push(branch, {f"{branch}.md": "Mine\n"}),
        "second job": lambda: others.append(project.run(event, **inputs)),
    }

    def interfere(verb, path, proceed):
        steps.append(path)
        if len(steps) == position + 1:
            acts[act]()
        return proceed()

    # Git asks twice for each thing that it reads.
    project.forge.interfere = lambda verb, path, proceed: (
        proceed() if path.endswith("upload-pack") else interfere(verb, path, proceed)
    )
    job = project.run(event, **inputs)
    project.forge.interfere = lambda verb, path, proceed: proceed()

    context, new, has_acted = (position, job, others), project.pulls[before:], len(steps) > position
    assert all(it.status == 0 for it in (job, *others)) and len(new) <= 1, context
    if all(it.outcome != "green" for it in (job, *others)):
        was_too_early = (job.outcome, job.outputs["tokens"]) == ("ignored", "0") and act in ("merge", "close")
        assert (was_too_early or (act, job.outcome) == ("close", "held")) and not new, context
        return has_acted
    is_merged = act == "merge" and has_acted
    home = new[0]["head"]["ref"] if new else "main" if is_merged else branch
    assert project.show(home, file) == LIMIT, context
    assert git(project.forge.bare, "rev-list", "--count", home, "--", file) == "1", context
    assert ["Green" in reply for reply in project.replies(pull)] == [True], context
    if new and is_merged and any(it.endswith(f"/pulls/{pull['number']}") for it in steps[position:]):
        assert new[0]["base"]["ref"] == "main", context
    if act == "push" and has_acted:
        assert project.show(branch, f"{branch}.md") == "Mine\n", context
    return has_acted
