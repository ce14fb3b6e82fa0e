"""A PR explains itself, in the repo's own form, and stays current."""

import pytest

from dengine_action.github.writing import messages
from dengine_action.github.writing.pull_template import filled
from dengine_action.github.writing.regions import region, rewritten
from dengine_action.result import Evidence, Result
from tests.support.repos import LIMIT, RAISE, block, git

TEMPLATE = """<!-- Thanks! -->
## Type of change

- [x] Bug fix

## Description
<!-- Fixes #123 -->

## How has this been tested?

## Checklist
- [ ] I have signed the CLA
"""


def in_order(text, *pieces):
    places = [text.index(piece) for piece in pieces]
    return places == sorted(places)


@pytest.mark.slow
def test_the_account_comes_first_and_follow_ups_keep_what_people_added(on_gitea, model):
    project = on_gitea
    project.push("main", {"docs/PULL_REQUEST_TEMPLATE.md": TEMPLATE, ".husky/pre-commit": "exit 1\n"})
    model.says(
        select="src/a.ts",
        propose=[
            f"NOTE The limit was a typo.\n{RAISE}",
            "NOTE It gets a twin.\n" + block("src/b.ts", "", LIMIT),
            "NOTE And a page.\n" + block("limit.md", "", "Two.\n"),
        ],
    )
    project.command(project.open_issue(), "/dengine raise the limit for gold members", draft="true")
    (pull,) = project.pulls
    body = pull["body"]
    assert in_order(
        body, "[ ] Bug fix", "## Description", "was a typo", "Closes #1", "been tested", "**Checked**"
    )
    assert in_order(body, "git hooks: they did not run", "<details>", "gold members", "[ ] I have signed")
    assert pull["draft"] and "Fixes #123" not in body

    theirs = body.replace("[ ] I have", "[x] I have").replace(
        "**Not checked**", "I tried it.\n\n**Not checked**"
    )
    project.api("PATCH", "/pulls/2", body=f"Ship on Monday.\n\n{theirs}".replace("\n", "\r\n"))
    jobs = [project.command(pull, f"/dengine {it}") for it in ("give this a twin", "write a page about it")]

    body = project.pulls[0]["body"]
    commits = [job.result["commit"] for job in jobs]
    assert in_order(body, "Ship on Monday.", "was a typo", commits[0], "a twin.", commits[1], "been tested")
    assert in_order(body, "`limit.md`: no compiler", "`src/a.ts`", "`src/b.ts`", "I tried it.", "[x] I have")
    assert (body.count("**Checked**"), body.count("I tried it."), body.count("**Since then**")) == (1, 1, 1)
    assert "**Checked**" not in model.requests[-2].prompt + model.prompt("propose")


@pytest.mark.slow
def test_the_owners_template_serves_a_repo_that_has_none(on_github, model):
    on_github.forge.owners_files = {".github/PULL_REQUEST_TEMPLATE/only.md": "### Why\n\n- [ ] Org rule\n"}
    model.says(propose=RAISE)

    on_github.command(on_github.open_issue(), "/dengine raise the limit", reviewers="writer, acme/core")

    (pull,) = on_github.pulls
    assert in_order(pull["body"], "### Why", "> raise the limit", "Org rule", "cannot see teams")
    assert pull["requested_reviewers"][0]["login"] == "writer"


@pytest.mark.parametrize(
    ("template", "body"),
    [
        ("", "A\n\nC"),
        ("- [ ] Tests pass", "A\n\n- [ ] Tests pass\n\nC"),
        (
            "<!--\n## Summary\n-->\n**What's new:**\nText",
            "<!--\n## Summary\n-->\n**What's new:**\n\nA\n\nText\n\nC",
        ),
        ("---\nname: PR\n---\nTest plan\n---\n# Summary", "Test plan\n---\n\nC\n\n# Summary\n\nA"),
    ],
)
def test_where_the_text_goes_in_a_template(template, body):
    assert filled(template, "A", "C") == body


def test_text_in_a_region_cannot_end_it():
    body = region("checks", "```\n<!-- dengine:end -->\nold\n```")

    assert rewritten(body, "checks", "new") == region("checks", "new")


@pytest.mark.parametrize(
    ("evidence", "said"),
    [
        (Evidence(proven=["a > b"]), "This test fails before the change and passes after:\n\n- `a > b`"),
        (Evidence(unproven="no test was changed"), "**Nothing proves this change:** no test was changed."),
    ],
)
def test_proof_or_its_lack_is_said_before_the_checks(evidence, said):
    text = messages.outcome(Result("held", "", evidence=evidence), in_thread=True)

    assert in_order(text, said, "**Checked**")


@pytest.mark.slow
def test_fix_names_the_job_that_failed_for_another_reason(on_either, model):
    project = on_either
    pull = project.open_pull("work", {"src/b.ts": "export {};\n"})
    if project.is_gitea:
        for name, state in (("e2e", "failure"), ("unit", "success")):
            project.api("POST", f"/statuses/{project.branches['work']}", context=name, state=state)
    else:
        project.forge.check_runs = None
        assert "`checks: read`" in project.command(pull, "/dengine fix").result["message"]
        project.forge.check_runs = [{"name": "e2e", "conclusion": "failure"}, {"name": "unit"}]

    job = project.command(pull, "/dengine fix")

    assert (job.outcome, model.kinds) == ("no_change", []) and "CI failed in `e2e` for" in project.replies(
        pull
    )[-1]


@pytest.mark.slow
def test_the_convention_comes_from_the_history_that_a_shallow_clone_lacks(on_either, model):
    project = on_either
    for message in ("feat: a", "fix: b", "fix: c", "v2\n\nSigned-off-by: Ada <ada@example.com>"):
        git(project.clone, "commit", "--quiet", "--allow-empty", "-m", message)
    git(project.clone, "push", "--quiet", "origin", "main")
    model.says(propose=f"TITLE Allow two\n{RAISE}")

    job = project.command(project.open_issue(), "/dengine raise the limit --file src/a.ts")

    project.show(job.outputs["branch"], "src/a.ts")
    assert project.pulls[0]["title"] == "feat: allow two"
    assert "Signed-off-by" not in git(project.clone, "log", "-1", "--format=%B", "FETCH_HEAD")
