"""A whole review is one run and one commit, and each thread gets its reply."""

import time

import pytest

from tests.support.fake_github import Refused
from tests.support.repos import LIMIT, RAISE, block, git

pytestmark = pytest.mark.slow

LINES = [f"export const v{number} = {number};\n" for number in range(1, 13)]
FILE = "".join(LINES)


def suggest(*lines):
    return f"```suggestion\r\n{''.join(lines)}```"


def open_work(project, files=None):
    project.push("main", {".dengine.yml": "push_to_pr: true\n"})
    return project.open_pull("work", files or {"src/b.ts": FILE, "src/c.ts": "export const c = 1;\n"})


def test_a_review_is_one_commit_and_each_thread_is_told_once(on_either, model):
    project = on_either
    pull = open_work(project)
    before = project.branches["work"]
    project.review(pull, ("src/b.ts", 12, suggest("export const stolen = 1;\n")), user="stranger")
    event = project.review(
        pull,
        ("src/b.ts", 2, suggest("/** Two. */\n", LINES[1])),
        ("src/b.ts", 6, "Make this 60.<!-- hidden -->"),
        ("src/b.ts", 9, "Use a database."),
        ("src/c.ts", 1, "Make this 2."),
        body="Keep the names.\n/dengine",
    )
    notes = "NOTE 1 done: It is 60.\nNOTE 2 not done: There is none.\nNOTE 3 done: It is 2.\n"
    model.says(propose=notes + block("src/b.ts", LINES[5], "export const v6 = 60;\n"))

    job = project.run(event)
    project.run(event)

    assert (job.outcome, model.kinds) == ("green", ["propose"]), job
    assert project.show("work", "src/b.ts") == FILE.replace("= 6;", "= 60;").replace(
        LINES[1], f"/** Two. */\n{LINES[1]}"
    )
    assert git(project.clone, "rev-parse", "FETCH_HEAD^") == before
    prompt = model.prompt("propose")
    assert f"Thread 1, on lines 7-7 of src/b.ts:\n{LINES[5]}Comment by writer, a maintainer" in prompt
    assert "Comment by stranger, an outsider" in prompt and "Keep the names." in prompt
    assert "hidden" not in prompt
    done = f"✅ **Done** in {project.branches['work']}."
    assert [text for _, _, text in project.review_replies(pull)] == [
        f"{done} The suggestion is applied.",
        f"{done} It is 60.",
        "❌ **Not done.** There is none.",
        "❌ **Not done.** The model did not say that it dealt with this.",
        "❌ **Not done.** The model calls it done, but did not change `src/c.ts`. It says: It is 2.",
    ]

    model.says(propose="NO_CHANGE They stand.")
    assert project.command(pull, "/dengine address the review comments").outcome == "no_change"
    assert "Use a database." in model.prompt("propose") and "Make this 60" not in model.prompt("propose")


def test_suggestions_cost_nothing_and_land_only_where_they_were_meant(on_github, model):
    project, crlf = on_github, FILE.replace("\n", "\r\n")
    pull = open_work(project, {"src/b.ts": crlf, "package.json": '{"type": "module"}\n'})
    project.review(
        pull,
        ("src/b.ts", 5, suggest("export const both = 45;\n"), {"start_line": 4}),
        ("src/b.ts", 5, suggest("export const v5 = 0;\n")),
        ("src/b.ts", 7, suggest()),
        ("src/b.ts", 12, suggest("export const v12 = 0;\n")),
        ("package.json", 1, suggest("{}\n")),
    )
    project.push("work", {"src/b.ts": "// Moved down.\r\n" + crlf.replace("= 12", "= 13")})

    job = project.command(pull, "/dengine", llm_api_key="")

    assert (job.outcome, job.outputs["tokens"]) == ("green", "0"), job
    kept = ["// Moved down.\n", *LINES[:3], "export const both = 45;\n", LINES[5], *LINES[7:11]]
    assert (
        project.show("work", "src/b.ts") == "".join(kept).replace("\n", "\r\n") + "export const v12 = 13;\n"
    )
    said = [text for _, _, text in project.review_replies(pull)]
    for text, expected in zip(
        said, ["is protected", "Done", "same lines", "Done", "have changed"], strict=True
    ):
        assert expected in text


def test_only_what_is_open_and_was_seen_is_sent(on_github, model):
    project = on_github
    pull = open_work(project)
    names = ["resolved", "minimized", "edited", "lonely bot", "heeded bot", "discussed"]
    project.review(pull, *(("src/b.ts", line, f"A {name} remark.") for line, name in enumerate(names, 1)))
    threads = dict(zip(names, project.forge.review_threads, strict=True))
    first = {name: thread["comments"]["nodes"][0] for name, thread in threads.items()}
    for name in ("heeded bot", "discussed"):
        project.api("POST", f"/pulls/1/comments/{first[name]['fullDatabaseId']}/replies", body="I agree.")
    event = project.comment(pull, "/dengine")
    project.review(pull, ("src/b.ts", 9, "A later remark."))
    threads["resolved"]["isResolved"] = first["minimized"]["isMinimized"] = True
    first["edited"]["lastEditedAt"] = "2099-01-01T00:00:00Z"
    for name in ("lonely bot", "heeded bot"):
        first[name]["author"] = {"__typename": "Bot", "login": "reviewer"}
    model.says(propose="NO_CHANGE It is fine.")

    project.run(event)

    prompt = model.prompt("propose")
    assert [name for name in [*names, "later"] if f"A {name} remark." in prompt] == names[-2:]
    assert "Comment by reviewer, an outsider" in prompt and prompt.count("I agree.") == 2
    assert [line for _, line, _ in project.review_replies(pull)] == [5, 6]


def test_nothing_is_called_done_until_it_is_delivered(on_github, model):
    project = on_github
    pull = open_work(project)
    project.review(pull, ("src/c.ts", 1, suggest("export const c: string = 1;\n")))
    assert project.command(pull, "/dengine", max_repairs=0).outcome == "red"
    project.forge.review_threads[0]["isResolved"] = True
    project.review(pull, ("src/b.ts", 1, suggest("export const v1 = 0;\n")), ("src/b.ts", 5, "Why?"))
    model.says(propose="NO_CHANGE It counts.")

    assert project.command(pull, "/dengine --mode shadow").outcome == "held"
    assert not any("✅" in text for _, _, text in project.review_replies(pull))

    assert project.command(pull, "/dengine apply").outcome == "green"
    assert [(path, line) for path, line, text in project.review_replies(pull) if "✅" in text] == [
        ("src/b.ts", 1)
    ]
    assert project.show("work", "src/b.ts") == FILE.replace("= 1;", "= 0;")


def test_replies_that_fail_are_made_up_for_by_a_rerun(on_github, model):
    project = on_github
    pull = open_work(project)
    event = project.review(pull, *(("src/b.ts", line, suggest()) for line in (1, 2)), body="/dengine")

    def lose_one_answer_then_fail(verb, path, proceed):
        if not path.endswith("/replies"):
            return proceed()
        if project.review_replies(pull):
            raise Refused(502, "Try later", {"Retry-After": "0"})
        proceed()
        return None

    project.forge.interfere = lose_one_answer_then_fail
    first = project.run(event)
    tip = project.branches["work"]
    project.forge.interfere = lambda verb, path, proceed: proceed()

    assert (first.outcome, project.run(event).outcome, project.branches["work"]) == ("error", "green", tip)
    assert [(line, "✅" in text) for _, line, text in project.review_replies(pull)] == [(1, True), (2, True)]


def test_a_reply_on_the_left_side_carries_its_parent_and_the_old_lines(on_github, model):
    project = on_github
    project.push("main", {"src/b.ts": FILE})
    pull = open_work(project, {"src/b.ts": "".join([*LINES[3:7], *LINES[8:]])})
    project.review(pull, ("src/b.ts", 8, "We still need this.", {"side": "LEFT"}), ("src/b.ts", 1, "Other."))
    parent = project.forge.review_threads[0]["comments"]["nodes"][0]
    model.says(propose=RAISE)

    for body in ("/dengine put it back", "/dengine"):
        posted = project.api("POST", f"/pulls/1/comments/{parent['fullDatabaseId']}/replies", body=body)
        comment = {key: posted[key] for key in ("id", "body", "created_at")} | {"path": "src/b.ts"}
        comment |= {"line": 8, "original_line": 8, "side": "LEFT", "diff_hunk": parent["diffHunk"]}
        comment |= {"user": {"login": "owner"}, "start_line": None, "original_start_line": None}
        name, payload = project.event(
            "pull_request_review_comment", "created", comment=comment, pull_request={"number": 1}
        )
        payload["comment"]["in_reply_to_id"] = int(parent["fullDatabaseId"])
        project.run((name, payload), max_repairs=0)

        prompt = model.prompt("propose")
        assert f"as it was before this PR, near line 5 now:\n{LINES[7]}" in prompt
        assert "We still need this." in prompt and "Other." not in prompt
    assert model.kinds == ["propose"] * 2


def test_with_no_open_comment_a_bare_command_costs_nothing(on_github, model):
    pull = open_work(on_github, {"src/a.ts": f"{LIMIT}\n"})

    assert (on_github.command(pull, "/dengine").outcome, model.kinds) == ("no_change", [])
    assert "no open review comments" in on_github.replies(pull)[0]


def test_a_review_that_took_a_while_to_write_is_read_whole(on_gitea, model):
    """Gitea dates a review from its first comment."""
    pull = open_work(on_gitea)
    on_gitea.review(pull, ("src/b.ts", 6, "Make this 60."), body="A draft", verdict="PENDING")
    time.sleep(1.1)
    event = on_gitea.review(pull, ("src/c.ts", 1, "Make this 2."), body="Keep the names.\n/dengine")
    model.says(propose="NO_CHANGE They stand.")

    on_gitea.run(event)

    assert all(it in model.prompt("propose") for it in ("Make this 60.", "Make this 2.", "Keep the names."))
