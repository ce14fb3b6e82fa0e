"""`dengine plan`, and what the shop's prompts cost."""

import re

import pytest
import yaml

from benchmarks.commits import SIZES, commits_of, open_repo
from benchmarks.recall import replay
from benchmarks.tokens import count_tokens
from dengine_action.settings import Settings
from dengine_action.workspace.snapshot import Snapshot
from tests.support.repos import (
    LIMIT,
    ROOT,
    assert_nothing_left,
    commit,
    dengine,
    files_of,
    make_repo,
    run,
    shop_files,
    write,
)
from tests.test_context import CROWD, LEDGER, planned, snapshot_of

REQUEST = "Take the voucher off before tax"


@pytest.fixture
def shop(tmp_path):
    return make_repo(tmp_path / "shop", shop_files())


def test_the_plan_holds_the_prompt_that_a_run_sends(shop, model):
    model.says(select="src/pricing.ts", propose="NO_CHANGE It is so.")
    ran = dengine(shop, "plan", REQUEST, "--json", model=model)
    assert (ran.status, model.kinds) == (0, ["select"])
    assert ran.result["files"] == ["src/pricing.ts"]
    assert ran.result["max_tokens"] == 24_000
    run(shop, model, request=REQUEST)
    assert ran.result["prompt"] == model.prompt("propose")


def test_the_plan_says_why_and_the_ceiling_without_a_key(shop):
    ran = dengine(shop, "plan", "Round down in checkoutTotal", DENGINE_MAX_TOKENS=9000)
    assert ran.status == 0
    for words in ("src/pricing.ts", "declares checkoutTotal", "9,000"):
        assert words in ran.stdout + ran.stderr


def test_the_plan_installs_and_compiles_nothing(tmp_path, model, monkeypatch):
    files = shop_files() | {".dengine.yml": "setup_command: npm run build\ntest_command: npm test\n"}
    repo = make_repo(tmp_path / "shop", files, compiler=None)
    for name in ("node", "npm", "npx", "pnpm", "yarn", "bun", "corepack", "tsc"):
        write(tmp_path, {f"bin/{name}": f"#!/bin/sh\necho {name} >> {tmp_path}/started\n"})
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    before = files_of(repo)
    assert dengine(repo, "plan", REQUEST, model=model).status == 0
    assert not (tmp_path / "started").exists()
    assert files_of(repo) == before
    assert_nothing_left(repo)


def test_the_same_request_on_the_same_commit_builds_the_same_prompts(tmp_path, model):
    repo = make_repo(tmp_path / "repo", LEDGER | CROWD, compiler=None)
    model.says(select="src/ledger.ts\nsrc/report.ts")
    request = "Add a floor parameter to settleInvoice and toMoney, for the total price of a scaled value"
    plans = [dengine(repo, "plan", request, "--json", model=model, PYTHONHASHSEED=seed) for seed in (1, 2, 3)]
    assert len({ran.result["prompt"] for ran in plans}) == 1
    assert len({request.prompt for request in model.requests}) == 1


def test_the_shop_tasks_see_what_they_need_for_700_tokens(tmp_path, model):
    base = snapshot_of(tmp_path, shop_files())
    tasks = yaml.safe_load((ROOT / "benchmarks/shop-tasks.yaml").read_text())
    texts = []
    for task in tasks:
        answer = "\n".join(task["files"])
        model.says(select=answer).requests.clear()
        result = planned(base, model, task["request"])
        if result.forecast.max_tokens:
            for needed in task.get("sees", []) + re.findall(r"(?s)SEARCH\n(.*?)=======", task["reply"]):
                assert needed in result.forecast.prompt
            texts += [result.forecast.prompt, task["reply"], *(it.prompt + answer for it in model.requests)]
    assert sum(map(count_tokens, texts)) / len(tasks) <= 700


def test_the_recall_benchmark_replays_small_commits_and_counts_misses(tmp_path):
    folder = make_repo(tmp_path, LEDGER | {"src/a.ts": LIMIT}, compiler=None)
    found = LEDGER["src/ledger.ts"].replace("  return toMoney", "  void 0;\n  return toMoney")
    commit(folder, {"src/ledger.ts": found, "README.md": "Ignored\n" * 99}, "Log in settleInvoice")
    commit(folder, {"src/ledger.ts": found.replace("* 333", "* 3")}, "Tidy settleInvoice")
    commit(folder, {"src/a.ts": "\n" * 61 + LIMIT}, "Too long")
    commit(folder, {"src/a.ts": LIMIT, "src/b.ts": LIMIT}, "Adds a file")
    commit(folder, {"src/a.test.ts": LIMIT}, "Only a test")
    repo = open_repo(folder)
    replays = [
        replay(it, Snapshot(repo, f"{it.oid}^"), Settings()) for it in commits_of(repo, SIZES["small"])
    ]
    assert [(it.commit.subject, it.is_listed, it.is_shown) for it in replays] == [
        ("Tidy settleInvoice", True, False),
        ("Log in settleInvoice", True, True),
    ]
