"""What counts as a command, and how other people's text is written back."""

import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dengine_action.github.reading.comments import Command, find_command
from dengine_action.github.reading.visible import visible_topic
from dengine_action.github.writing import markup, messages
from dengine_action.result import Change, Evidence, Finding, Result
from tests.support.repos import ROOT


@pytest.mark.parametrize(
    "comment",
    [
        "> /dengine add it",
        "```\n/dengine add it\n```",
        "~~~~\n~~~\n/dengine add it",
        "- item\n  ```\n  /dengine add it\n  ```",
        "    /dengine add it",
        "Try `/dengine add it`",
        "See https://example.com/dengine add it",
        "/dengine-bot add it",
        "/dengine/docs is stale",
        "<!--\n/dengine add it\n-->",
        "Hi <!--\n/dengine add it -->",
        "<blockquote>\n\n/dengine add it\n\n</blockquote>",
        "<!-- dengine:v1 1-2 -->\n/dengine add it",
    ],
)
def test_no_command(comment):
    assert find_command(comment) is None


@pytest.mark.parametrize(
    ("comment", "command"),
    [
        ("Hi\r\n\r\n/dengine add it\r\nand this", Command("run", "add it\nand this")),
        ("> /dengine old\n\n/DEngine\u00a0add <!-- hidden -->it\U000e0041", Command("run", "add it")),
        ("/dengine add\n```html\n<!-- seen -->\n```", Command("run", "add\n```html\n<!-- seen -->\n```")),
        ("/dengine", Command()),
        ("/dengine fix ", Command("fix")),
        ("/dengine fix the rounding", Command("run", "fix the rounding")),
        ("/dengine help users log in", Command("run", "help users log in")),
        ("/dengine plan --file a.ts#f add it", Command("plan", "add it", {"file": ["a.ts#f"]})),
        (
            '/dengine —file "my page.ts" don\'t log --mode=shadow',
            Command("run", "don't log", {"file": ["my page.ts"], "mode": ["shadow"]}),
        ),
        ("/dengine add a --mode flag", Command("run", "add a --mode flag")),
    ],
)
def test_commands(comment, command):
    assert find_command(comment) == command


HOSTILE = st.lists(
    st.sampled_from([*"`\\\n *_[]()<>!#&~|-a1.", "```", "<img src=x>", "</details>", "@user", "#1"]),
    max_size=12,
).map("".join)


@given(HOSTILE)
def test_text_never_becomes_markup(text):
    reader = MarkdownIt().enable("strikethrough")
    harmless = {
        "text",
        "code_inline",
        "softbreak",
        "fence",
        "inline",
        "paragraph_open",
        "paragraph_close",
        "blockquote_open",
        "blockquote_close",
    }
    for written in (
        markup.paragraphs(text),
        markup.quotation(text),
        markup.code(f"a{text}"),
        markup.block(text),
        markup.patch(text, 999),
    ):
        *tokens, end = reader.parse(f"{written}\n\n---")
        children = [child for token in tokens for child in token.children or []]
        assert end.type == "hr" and {token.type for token in tokens + children} <= harmless
        assert not any(
            re.search(r"(?<![a-z\d])@user", child.content) for child in children if child.type == "text"
        )


@pytest.mark.parametrize(("line", "link"), [(1, "#L1)"), (4, "#L2)"), (5, "#L3)"), (40, "#L38)")])
def test_an_error_links_to_the_same_place_in_the_base(monkeypatch, line, link):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://forge.example")
    monkeypatch.setenv("GITHUB_REPOSITORY", "o/r")
    diff = "diff --git a/a b.ts b/a b.ts\n--- a/a b.ts\n+++ b/a b.ts\n"
    diff += "@@ -2,2 +2,4 @@\n two\n+new\n+new\n three\n"
    result = Result(
        "red",
        "No",
        change=Change(diff=diff, base="abc"),
        evidence=Evidence([Finding("a b.ts", line, 1, "TS1", "Bad")]),
    )

    assert f"(https://forge.example/o/r/blob/abc/a%20b.ts{link}" in messages.outcome(result, in_thread=True)


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("```", "<!-- hidden -->"),
        ("a", "``a`` <!-- hidden --> ``b``"),
        ("a", r"\`<!-- hidden -->\`"),
        ("Strip <!--", "b\n<!-- hidden"),
    ],
)
def test_an_issues_hidden_text_stays_out_of_the_request(title, body):
    topic = visible_topic(title, f"Drop `<!-- seen -->`\n\n{body}")

    assert topic.startswith(f"{title}\n\nDrop `<!-- seen -->`") and "hidden" not in topic


@pytest.mark.parametrize("ending", [" --mode Shadow", " --mode shadow.", "\n--mode shadow"])
def test_shadow_mode_is_never_dropped(ending):
    found = find_command(f"The <pre> tag is wrong.\n/dengine add it{ending}")

    assert found == Command("run", "add it", {"mode": ["shadow"]})


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"add it {end}"
            for end in ("--dry-run", "--dryrun so I can look", "—dry-run", "--shadow", "--plan")
        ),
        *(
            f"add it {end}"
            for end in ("--mode shaddow", "--mdoe shadow", "-mode shadow", "--mode", "--mode dry")
        ),
        *(
            f"add it{end}"
            for end in (" (dry run)", " in shadow mode", ", but don't open a PR", "\nmode: shadow")
        ),
        "add it --mode shadow and keep it small",
        "add it\nand this\n--dry-run\nand that",
        *(f"{start} add it" for start in ("--dry-run", "dry run:", "shadow:", "paln", "plann:", "-n")),
        *("fix --dry-run", "apply --mode shadow", "aply", "hlep", "rebsae", "thanks!"),
    ],
)
def test_a_near_miss_runs_nothing(text):
    assert find_command(f"/dengine {text}").mistake


@pytest.mark.parametrize(
    ("text", "command"),
    [
        *(
            (f"{start} add it", Command("plan", "add it"))
            for start in ("plan:", "Plan,", "plan -", "please plan")
        ),
        ("add it --mode shadow please", Command("run", "add it", {"mode": ["shadow"]})),
        ("add it --mode=shadow, thanks!", Command("run", "add it", {"mode": ["shadow"]})),
        *((text, Command("apply")) for text in ("apply please", "please apply", "Apply the plan, thanks!")),
        *((text, Command("help")) for text in ("help?", "-h", "--help", "?")),
        *((text, Command("rebase")) for text in ("rebase", "rebase on main", "resolve the merge conflicts")),
        ("please", Command()),
    ],
)
def test_what_people_really_type(text, command):
    assert find_command(f"/dengine {text}") == command


@pytest.mark.parametrize(
    "request_",
    [
        "add a --dry-run flag",
        "make `--dry-run` skip the writes",
        "support --plain output and --mode production",
        "implement dry run",
        "plan.ts should export it",
        "apply the discount twice",
        "rename it\nFrom: limit\nTo: most\n\n- one\n- two\n\nThanks, and keep it small",
        "add it\n```sql\n--\nSent from my table\n    --dry-run\n```",
    ],
)
def test_a_request_that_only_looks_like_one_of_those_stays_whole(request_):
    assert find_command(f"/dengine {request_}") == Command("run", request_)


QUOTED = "On Fri, 1 Jan 2027 at 10:00, Bot ***@***.***>\r\nwrote:\r\n\r\n> /dengine old\r\n> Reply here\r\n"
OUTLOOK = f"{'_' * 32}\nFrom: Ann ***@***.***>\nSent: Friday\nTo: shop\nSubject: Re: it\n\n/dengine old\n"


@pytest.mark.parametrize(
    ("mail", "command"),
    [
        ("/dengine\r\n\r\nSent from my iPhone", Command()),
        ("/dengine apply\n\nEnviado desde mi iPhone", Command("apply")),
        (
            f"/dengine add\r\n- one\r\n  - two\r\n\r\nBest regards,\r\nAnn\r\n\r\n{QUOTED}",
            Command("run", "add\n- one\n  - two"),
        ),
        ("/dengine add it\n-- \nAnn, 555 0100", Command("run", "add it")),
        (f"{QUOTED}\n/dengine add it\n\nSent from my phone", Command("run", "add it")),
        (f"/dengine add it\n{OUTLOOK}", Command("run", "add it")),
        (f"Looks good.\n{OUTLOOK}", None),
    ],
)
def test_a_reply_by_mail_loses_its_signature_and_its_quote(mail, command):
    assert find_command(mail) == command


def test_every_workflow_for_commands_starts_on_the_same_events():
    def gist(text):
        workflow = yaml.safe_load(text)
        # YAML reads the key `on` as true.
        return workflow[True], workflow["jobs"]["dengine"]["if"]

    starter = (ROOT / "dengine_action/cli/starters/workflow.yml").read_text()
    in_the_readme = re.search(r"(?s)```yaml\n(name: D-Engine\n.*?)```", (ROOT / "README.md").read_text())[1]
    examples = {
        name: (ROOT / f"examples/{name}.yml").read_text() for name in ("comments", "app-token", "on-runner")
    }

    assert yaml.safe_load(starter) == yaml.safe_load(in_the_readme) == yaml.safe_load(examples["comments"])
    assert [gist(text) for text in examples.values()] == [gist(starter)] * 3
    assert "pull_request_review" in gist(starter)[0]
