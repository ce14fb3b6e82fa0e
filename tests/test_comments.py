"""What counts as a command, and how other people's text is written back."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dengine_action.github import markup, messages
from dengine_action.github.commands import Command, find_command, visible_topic
from dengine_action.result import Change, Evidence, Finding, Result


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
