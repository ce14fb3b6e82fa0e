"""Upgrades, burn-downs, new packages and proof, from a schedule or a comment to a PR on Gitea."""

import json

import pytest

from tests.support.project import Project
from tests.support.registry import open_registry, repo_on
from tests.support.repos import LIMIT, block

pytestmark = pytest.mark.slow

USE = "import { old } from 'store';\nexport const kept = old;\n"
MEND = block("src/use.ts", USE, USE.replace("old", "fresh"))
# One night to act, and one to rest. The later ones start from what that one leaves.
NIGHTS = [2, pytest.param(30, marks=pytest.mark.exhaustive)]


def settings(**tasks):
    return {".dengine.yml": json.dumps({"tasks": tasks})}


@pytest.fixture
def shop(gitea, model, tmp_path, monkeypatch):
    with open_registry(tmp_path, monkeypatch) as registry:
        for name in ("store", "calm", "watched", "extra"):
            registry.publish(name, "1.0.0", {"index.d.ts": "export declare const old: number;\n"})
        declared = dict.fromkeys(("store", "calm", "watched"), "^1.0.0")
        clone = repo_on(registry, tmp_path, "npm", {"src/use.ts": USE}, dependencies=declared)
        for name in declared:
            registry.publish(name, "2.0.0", {"index.d.ts": "export declare const fresh: number;\n"})
        yield Project(gitea, model.says(propose=MEND), tmp_path, clone)


def titles(project):
    return [pull["title"] for pull in project.pulls]


@pytest.mark.parametrize("nights", NIGHTS)
def test_an_upgrade_task_opens_one_pr_for_each_package_and_leaves_renovates_alone(shop, model, nights):
    shop.push("main", settings(majors={"upgrade": ["*", "!typescript"]}))
    shop.push("renovate/watched-2.x", {"note.md": "Theirs\n"}, start="main")
    shop.api(
        "POST", "/pulls", title="Update dependency watched to v2", head="renovate/watched-2.x", base="main"
    )

    outcomes = [shop.night(task="majors").outcome for _ in range(nights)]

    assert outcomes == ["green", *["no_change"] * (nights - 1)]
    assert titles(shop)[1:] == ["Upgrade calm from 1.0.0 to 2.0.0", "Upgrade store from 1.0.0 to 2.0.0"]
    assert model.kinds == ["propose"]


def test_a_failed_upgrade_keeps_one_issue_and_is_not_paid_for_again(shop, model):
    shop.push("main", settings(majors={"upgrade": "store"}))
    model.says(propose="NO_CHANGE I cannot.")

    assert [shop.night(task="majors").outcome for _ in range(2)] == ["red", "red"]
    assert (model.kinds, len(shop.issues), shop.pulls) == (["propose"], 1, [])


def test_a_failed_upgrade_keeps_its_issue_while_there_is_no_room_for_it(shop, model):
    shop.push("main", settings(majors={"upgrade": ["calm", "store"], "limit": 2}))
    model.says(propose="NO_CHANGE I cannot.")
    assert shop.night(task="majors").outcome == "red"
    shop.push("main", settings(majors={"upgrade": ["calm", "store"], "limit": 1}))

    assert shop.night(task="majors").outcome == "no_change"
    assert [(it["state"], "`store`" in it["body"]) for it in shop.issues] == [("open", True)]


def test_upgrade_is_a_command_only_where_each_word_is_a_dependency(shop, model):
    issue = shop.open_issue()

    assert shop.command(issue, "/dengine upgrade `calm@2`").result["tokens"] == 0
    assert titles(shop) == ["Upgrade calm from 1.0.0 to 2.0.0"]
    model.says(propose="UNCLEAR Which?")
    assert shop.command(issue, "/dengine upgrade the store").outcome == "unclear"


def test_fix_on_someone_elses_bump_knows_what_was_bumped(shop, model):
    bump = shop.command(shop.open_issue(), "/dengine upgrade store").result["branch"]
    files = {it: shop.show(bump, it) for it in ("package.json", "package-lock.json")}
    pull = shop.open_pull("dependabot/npm_and_yarn/store-2.0.0", files)

    job = shop.command(pull, "/dengine fix")

    assert job.result["title"] == "Adapt to the upgrade of store from 1.0.0 to 2.0.0", job
    assert "new names: fresh" in model.prompt("propose")


def test_the_comment_gives_the_line_that_installs_a_package_for_free(shop, model):
    issue = shop.open_issue()
    model.says(
        select="src/a.ts", propose="INSTALL extra\n" + block("src/a.ts", LIMIT, "export * from 'extra';\n")
    )
    assert shop.command(issue, "/dengine use the extra package").outcome == "rejected"
    assert "`/dengine apply --allow dependencies`" in shop.replies(issue)[-1]

    job = shop.command(issue, "/dengine apply --allow dependencies")

    assert (job.outcome, job.result["tokens"]) == ("green", 0), job
    assert "Adds extra 1.0.0." in shop.pulls[0]["body"]


@pytest.mark.parametrize("nights", NIGHTS)
def test_a_burn_down_starts_from_a_comment_and_then_rests(on_gitea, model, nights):
    unsafe = "export const first = (names: string[]): string => names[0];\n"
    files = {"src/b.ts": unsafe, "src/c.ts": unsafe}
    on_gitea.push("main", files | settings(indexes={"fix": "noUncheckedIndexedAccess", "limit": 1}))
    model.says(propose=block("src/b.ts", unsafe, unsafe.replace("];", '] ?? "";')))
    issue = on_gitea.open_issue()

    job = on_gitea.command(issue, "/dengine task indexes")

    assert titles(on_gitea) == ["Mend noUncheckedIndexedAccess: 2 → 1"], job
    assert on_gitea.pulls[0]["html_url"] in on_gitea.replies(issue)[-1]
    assert {on_gitea.night(task="indexes").outcome for _ in range(nights - 1)} == {"no_change"}
    assert model.kinds == ["propose"]


def test_one_rule_reaches_a_pr_with_its_count(on_gitea, model):
    on_gitea.push("main", {f"src/{it}.ts": "export const n = parseInt('7');\n" for it in "bcd"})
    model.says(select="src/b.ts", propose=block("REWRITE src/**", "parseInt($A)\n", "parseInt($A, 10)\n"))

    on_gitea.command(on_gitea.open_issue(), "/dengine give every call of parseInt a radix")

    assert "3 places in 3 files" in on_gitea.pulls[0]["body"]
    assert "`parseInt($A)` → `parseInt($A, 10)`" in on_gitea.pulls[0]["body"]


def test_fix_on_a_pr_takes_its_failing_test_and_not_the_targets(on_gitea, model):
    test = (
        "import { test } from 'node:test';\nimport { half } from '../src/half.js';\n"
        "test('halves', () => { if (half(4) !== 2) throw new Error('no'); });\n"
        "test('never passed', () => { throw new Error('no'); });\n"
    )
    right, wrong = (f"export const half = (n) => n / {it};\n" for it in (2, 4))
    manifest = '{"type": "module", "scripts": {"test": "node --test"}}'
    on_gitea.push("main", {"package.json": manifest, "src/half.js": right, "test/half.test.js": test})
    pull = on_gitea.open_pull("theirs", {"src/half.js": wrong})
    model.says(propose=block("src/half.js", wrong, right))

    job = on_gitea.command(pull, "/dengine fix", checks="tests")

    assert (job.outcome, job.result["title"]) == ("green", "Fix 1 failed test"), job
    assert 'failed test "never passed"' not in model.prompt("propose")
