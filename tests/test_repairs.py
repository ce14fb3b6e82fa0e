"""What a repair is shown, and what it may edit."""

import pytest

from dengine_action.context.picks import Pick
from dengine_action.context.request import Request
from dengine_action.model.session import Session
from dengine_action.result import Finding
from dengine_action.run.asking import picks_at
from dengine_action.run.briefing import Briefing
from dengine_action.run.job import Job
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from tests.support.repos import LIMIT, block, make_repo, run
from tests.test_context import snapshot_of, steps

TEST = 'import { limit } from "../src/a.js";\nit("has a limit", () => {\n  expect(limit).toBe(1);\n});\n'
BREAK = block("src/a.ts", LIMIT, 'export const limit: Size = "large";\n')
FILES = {
    "src/a.ts": LIMIT,
    "src/sizes.d.ts": 'type Size =\n  | "small"\n  | "medium";\ntype Gap =\n  | "small"\n  | "none";\n',
    ".env": "SIZE=small\n",
}


def briefing_for(base):
    return Briefing(Job(Request("Raise the limit")), Layout(base), Settings(), Session(Settings()))


def shown_for(message, base):
    failed = Finding("app/test/a.test.ts", 1, 1, "has a limit", message, "vitest", "tests")
    return {it.path: it.text for it in briefing_for(base).view(picks_at([failed], base), base).excerpts}


def test_a_failed_test_brings_in_its_stack_and_the_source_of_a_name_that_it_got(tmp_path):
    marks = steps(range(40)) + "export const mark = { is_draft: true };\n" + steps(range(40, 80))
    files = {
        "app/test/a.test.ts": TEST,
        "app/src/marks.ts": marks,
        "app/src/deep.ts": steps(range(100, 200)),
        "other/marks.ts": marks,
        "app/src/asked.ts": "export const toBe = 1;\n",
        "app/src/.env.ts": "export const api_token = 1;\n",
    } | {f"app/src/common{n}.ts": "export const isCommon = 1;\n" for n in range(7)}
    message = (
        "toBe: received { is_draft: true, isCommon: 1, api_token: 1 }\n    at step150 (src/deep.ts:302:9)"
    )

    shown = shown_for(message, snapshot_of(tmp_path, files))

    assert [*shown] == ["app/test/a.test.ts", "app/src/deep.ts", "app/src/marks.ts"]
    assert "value * 150;" in shown["app/src/deep.ts"]
    assert "is_draft: true" in shown["app/src/marks.ts"]
    assert "value * 5;" not in shown["app/src/marks.ts"]


def test_the_test_to_follow_is_asked_for_after_need_and_not_sent_again_once_edits_are_made(tmp_path):
    base = snapshot_of(tmp_path, {"src/a.ts": LIMIT, "test/a.test.ts": TEST})
    briefing, picks = briefing_for(base), [Pick("src/a.ts", "given")]
    setback = {"diff": "", "outdated": "", "refusal": "", "needs": ["src/a.ts"]}

    after_need = briefing.prompt("repair", briefing.view(picks, base), repairs_left=0, **setback)
    after_edits = briefing.view(picks, base.changed({"src/a.ts": "export const limit = 2;\n"}))

    assert "add a test that fails without the change: in test/a.test.ts" in after_need.user
    assert [*after_edits.seen] == ["src/a.ts"]


@pytest.mark.slow
def test_the_last_repair_may_edit_an_unseen_file_at_the_one_place_that_it_quotes(tmp_path, model):
    repo = make_repo(tmp_path / "repo", FILES)
    model.says(propose=BREAK, repair=block("src/sizes.d.ts", '  | "medium";\n', '  | "large";\n'))

    ran = run(repo, model, "--file=src/a.ts")

    assert ran.outcome == "green"
    assert "src/sizes.d.ts" not in ran.result["shown"]
    assert (repo / "src/sizes.d.ts").read_text() == FILES["src/sizes.d.ts"].replace("medium", "large")
    assert any("edited src/sizes.d.ts unseen" in note for note in ran.result["notes"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("repair", "why"),
    [
        (block("src/sizes.d.ts", '  | "small"\n', '  | "large"\n'), "fits 2 places"),
        (
            block("src/sizes.d.ts", 'type Size =\n  | "small"\n  | "mediun";\n', "type Size = string;\n"),
            "not in",
        ),
        (block("src/sizes.d.ts", "", "type Size = string;\n"), "already exists"),
        ("DELETE src/sizes.d.ts\n" + block("src/sizes.d.ts", "", "type Size = string;\n"), "not shown"),
        (block(".env", "SIZE=small\n", "SIZE=large\n"), ".env"),
    ],
    ids=["twice", "misquoted", "overwritten", "deleted", "secret"],
)
def test_any_other_edit_to_an_unseen_file_is_refused(tmp_path, model, repair, why):
    repo = make_repo(tmp_path / "repo", FILES)

    ran = run(repo, model.says(propose=BREAK, repair=repair), "--file=src/a.ts")

    assert ran.outcome == "red"
    assert why in ran.result["message"].partition("The repair was not applied.")[2]
