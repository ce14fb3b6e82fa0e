"""The test that the model is shown to follow, and the notes on what it was not shown."""

import pytest

from dengine_action.context.neighbours import deserves_a_test, is_runnable_test
from dengine_action.context.request import Request
from dengine_action.model.session import Session
from dengine_action.run.briefing import Briefing
from dengine_action.run.job import Job
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from tests.support.repos import LIMIT, RAISE, make_repo, run
from tests.test_context import CROWD, planned, snapshot_of


def suite(imports, title, call):
    case = f'it("{title}", () => {{\n  expect({call}).toBe(1);\n}});\n'
    return f'import {{ expect, it }} from "vitest";\n{imports}\n\n{case}'


def cases(numbers):
    return "".join(
        f'  it("keeps line {n}", () => {{\n    expect(total([{n}])).toBe({n});\n  }});\n\n' for n in numbers
    )


LONG_TEST = (
    'import { beforeEach, describe, expect, it } from "vitest";\nimport { total } from "../src/index.js";\n\n'
    "const basket = [1, 2];\nconst unrelated = [3, 4];\n\n"
    'describe("sums", () => {\n  beforeEach(() => {\n    basket.length = 2;\n  });\n\n'
    + cases(range(100))
    + '  it("takes a discount off", () => {\n    expect(total(basket, 1)).toBe(2);\n  });\n\n'
    + cases(range(100, 200))
    + "});\n"
)
TESTED = {
    "README.md": "# Shop\n",
    "src/index.ts": 'export * from "./cart.js";\nexport * from "./tax.js";\nexport * from "./post.js";\n',
    "src/cart.ts": "export const total = (all: number[], off = 0) => all.reduce((a, b) => a + b) - off;\n",
    "src/tax.ts": "export const rate = () => 1;\n",
    "src/post.ts": "export const stamp = () => 1;\n",
    "src/tax.test.ts": suite('import { rate } from "./tax.js";', "is flat", "rate()"),
    "test/letters.test.ts": suite('import { stamp } from "../src/post.js";', "is cheap", "stamp()"),
    "test/sums.test.ts": LONG_TEST,
    "test/cart.test-d.ts": suite('import { total } from "../src/cart.js";', "discount", "total([1])"),
    "e2e/cart.spec.ts": suite('import { total } from "../src/cart.js";', "discount", "total([1])"),
    "test/fixtures/cart.test.ts": suite(
        'import { total } from "../../src/cart.js";', "discount", "total([1])"
    ),
}


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    return snapshot_of(tmp_path_factory.mktemp("tested"), TESTED)


def view_of(base, request, *files, **job):
    briefing = Briefing(Job(Request(request), files, **job), Layout(base), Settings(), Session(Settings()))
    return briefing.view(briefing.select(may_ask=False), base)


@pytest.mark.parametrize(
    ("file", "test"),
    [
        ("src/tax.ts", "src/tax.test.ts"),
        ("src/post.ts", "test/letters.test.ts"),
        ("src/cart.ts", "test/sums.test.ts"),
    ],
    ids=["by name", "by import", "through an index"],
)
def test_the_test_of_the_picked_code_is_shown_for_editing(tested, file, test):
    view = view_of(tested, "Never go below zero", file)
    assert view.test_to_follow == test
    assert [*view.seen] == [file, test]


def test_a_long_test_is_cut_to_its_imports_set_up_nearest_case_and_end(tested):
    text = view_of(tested, "Cap the discount", "src/cart.ts").excerpts[1].text
    for part in (
        "import { total }",
        "const basket",
        'describe("sums"',
        "basket.length = 2",
        "total(basket, 1)",
    ):
        assert part in text
    assert text.endswith(LONG_TEST[-40:].rstrip())
    assert "const unrelated" not in text
    assert len(text) < len(LONG_TEST) / 10


@pytest.mark.parametrize(
    "words", ['Reword "cart is empty" to say "no items"', "It throws Error: The cart is empty, sorry"]
)
def test_tests_and_snapshots_that_expect_the_requests_text_are_shown(tmp_path, words):
    files = {
        "src/cart.ts": 'export const why = () => "The cart is empty";\n',
        "src/cart.test.ts": suite('import { why } from "./cart.js";', "says why", "why()"),
        "test/page.test.ts": cases(range(50)) + '  expect(page).toContain("The cart is empty");\n',
        "test/__snapshots__/page.test.ts.snap": "exports[`page 1`] = `<p>The cart is empty</p>`;\n",
        "test/other.test.ts": suite("", "has no items", "1"),
    }
    view = view_of(snapshot_of(tmp_path, files), words, "src/cart.ts")
    assert view.test_to_follow == "src/cart.test.ts"
    assert view.seen.keys() == files.keys() - {"test/other.test.ts"}
    assert view.seen["test/page.test.ts"] == {198, 199, 200}


def test_a_picked_test_is_the_one_to_follow(tested):
    view = view_of(tested, "Never go below zero", "src/tax.ts", "test/letters.test.ts")
    assert [*view.seen] == ["src/tax.ts", view.test_to_follow] == ["src/tax.ts", "test/letters.test.ts"]


@pytest.mark.parametrize(
    ("words", "file", "job"),
    [
        ("Add JSDoc to rate", "src/tax.ts", {}),
        ("Say how to install it", "README.md", {}),
        ("fix", "src/tax.ts", {}),
        ("Never go below zero", "src/tax.ts", {"unattended": True}),
    ],
)
def test_no_test_is_paid_for_where_none_is_wanted(tested, words, file, job):
    view = view_of(tested, words, file, **job)
    assert ([*view.seen], view.test_to_follow) == ([file], "")


@pytest.mark.parametrize(
    ("words", "may"),
    [
        ("docs(cart): explain the discount", False),
        ("Document every exported function", False),
        ("Rename `rate` to `taxRate`.", False),
        ("Add a comment explaining the rounding", False),
        ("Fix the typo in the README", False),
        ("Rename rate to taxRate and make it 2", True),
        ("Add JSDoc to rate, and throw on a negative one", True),
        ("Add a comment field to orders", True),
        ("Add docs search", True),
        ("Documents are saved twice", True),
        ("Fix the typo in the header's name", True),
    ],
)
def test_only_a_plain_case_is_taken_to_change_no_behaviour(words, may):
    assert deserves_a_test(words) is may


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        ('import test from "node:test";\ntest("a", () => {\n  assert.ok(1);\n});\n', True),
        ('it.each([1])("a", (n) => {\n  expectTypeOf(n);\n  expect(n).toBe(1);\n});\n', True),
        ('it("a", () => {\n  expectTypeOf(1).toBeNumber();\n});\n', False),
        ('import { test } from "@playwright/test";\ntest("a", () => {});\n', False),
        ("export const helper = 1;\n", False),
    ],
)
def test_a_test_to_follow_is_one_that_a_runner_executes(text, runs):
    assert is_runnable_test("test/a.ts", text) is runs


def test_a_table_of_cases_for_a_helper_is_a_test_only_by_its_name():
    text = 'import rule from "./rule";\n\nruleTester.run("rule", rule, { valid: ["a"], invalid: [] });\n'
    assert is_runnable_test("src/rule.test.ts", text)
    assert not is_runnable_test("test/setup.ts", text)


def test_the_selector_may_pick_a_dozen_files(tmp_path, model):
    paths = [*CROWD][:12]
    result = planned(snapshot_of(tmp_path, CROWD), model.says(select="\n".join(paths)), "Drop the price")
    assert result.change.files == paths


@pytest.mark.parametrize(
    ("path", "text", "note"),
    [
        ("data/rates.json", "1" * 4_000_001, "data/rates.json: it is over 4,000,000 bytes"),
        ("data/rates.json", "\0", "data/rates.json: it is not UTF-8 text"),
        ("data/secrets.json", "{}", "data/secrets.json: it may hold secrets"),
        ("AGENTS.md", "U\0s\0e\0", "AGENTS.md: it is not UTF-8 text"),
        ("AGENTS.md", "Use tabs " * 400, "AGENTS.md: it has no rule about code that fits"),
        ("AGENTS.md", "Use tabs.\n\n" + "a" * 100_000, "first 100,000 characters of AGENTS.md"),
    ],
    ids=["large", "binary", "secret", "binary guide", "one long rule", "long guide"],
)
def test_what_could_not_be_shown_is_named(tmp_path, path, text, note):
    base = snapshot_of(tmp_path, {"src/a.ts": LIMIT, path: text})
    [said] = view_of(base, "Raise the limit, as in rates.json and secrets.json", "src/a.ts").notes
    assert note in said


@pytest.mark.slow
def test_the_note_on_a_guide_reaches_the_result(tmp_path, model):
    repo = make_repo(tmp_path / "repo", links={"AGENTS.md": "gone.md"})
    result = run(repo, model.says(propose=RAISE), "--file", "src/a.ts")
    assert result.outcome == "green"
    assert any("did not see AGENTS.md: it is a link" in note for note in result.result["notes"])
