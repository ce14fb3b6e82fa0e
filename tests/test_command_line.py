"""The command as people use it, and as it fails."""

import json
import os
import pty
import select
import subprocess

import pytest
import yaml

from tests.support.repos import (
    API_KEY,
    BREAK,
    DENGINE,
    LIMIT,
    RAISE,
    assert_nothing_left,
    block,
    clean_environment,
    commit,
    dengine,
    git,
    make_repo,
    run,
    write,
)
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

RAISED = LIMIT.replace("1", "2")


def test_the_result_has_the_contracts_keys(repo, model):
    result = run(repo, model.says(propose=RAISE), "--mode", "verify").result

    assert result.keys() >= {
        "outcome",
        "message",
        "files",
        "diff",
        "diagnostics",
        "calls",
        "tokens",
        "seconds",
        "branch",
        "pr_url",
    }
    assert [call["kind"] for call in result["calls"]] == ["propose", "audit"]
    assert result["tokens"] == sum(call["input_tokens"] + call["output_tokens"] for call in result["calls"])
    assert (result["files"], git(repo, "log", "-1", "--format=%s"), git(repo, "status", "--porcelain")) == (
        ["src/a.ts"],
        "Make the change",
        "",
    )


@pytest.mark.parametrize(
    ("files", "compiler", "variables", "said"),
    [
        ({}, 7, {"LLM_API_KEY": None}, "Set LLM_API_KEY"),
        ({}, 7, {"LLM_MODEL": ""}, "Set LLM_MODEL"),
        ({}, 7, {"LLM_BASE_URL": "localhost:11434"}, "LLM_BASE_URL must be"),
        ({"tsconfig.json": None}, 7, {}, "No tsconfig.json"),
        ({"package.json": '{"private": true,}'}, 7, {}, "package.json is not valid JSON"),
        ({}, None, {}, "No TypeScript compiler"),
        ({".dengine.yml": "max-repairs: 2\n"}, 7, {}, "did you mean 'max_repairs'"),
        ({".dengine.yml": "llm_base_url: http://127.0.0.1\n"}, 7, {}, "may not set llm_base_url"),
        ({}, 7, {"DENGINE_MAX_TOKENS": "100"}, "Raise max_tokens"),
    ],
)
def test_a_set_up_fault_is_one_line_and_costs_nothing(tmp_path, model, files, compiler, variables, said):
    repo = make_repo(tmp_path / "repo", {"src/a.ts": LIMIT, **files}, compiler)

    ran = dengine(repo, "run", "Make the change", model=model, **variables)

    assert (ran.status, ran.stdout, model.kinds) == (2, "", [])
    assert said in ran.stderr.splitlines()[-1]
    assert_nothing_left(repo)


def test_outside_a_repo(tmp_path, model):
    (tmp_path / "plain").mkdir()

    assert "not in a git repository" in run(tmp_path / "plain", model).result["message"]


def test_shadow_then_apply_on_a_branch_that_has_moved(repo, model):
    branch = run(repo, model.says(propose=RAISE), "--mode", "shadow").result["branch"]
    moved = commit(repo, {"src/b.ts": "export {};\n"})

    applied = dengine(repo, "apply", branch, "--json")

    assert (applied.outcome, git(repo, "rev-parse", "HEAD^"), (repo / "src/a.ts").read_text()) == (
        "green",
        moved,
        RAISED,
    )
    assert branch.startswith("dengine/") and git(repo, "branch", "--list", branch) == ""


@pytest.mark.parametrize(
    ("meanwhile", "outcome"),
    [({"src/b.ts": "export { limit } from './a.js';\n"}, "red"), ({"src/a.ts": RAISED}, "rejected")],
)
def test_apply_gates_again(repo, model, meanwhile, outcome):
    model.says(propose=block("src/a.ts", LIMIT, LIMIT.replace("limit", "most")))
    branch = run(repo, model, "--mode", "shadow").result["branch"]
    head = commit(repo, meanwhile)

    assert (dengine(repo, "apply", branch, "--json").outcome, git(repo, "rev-parse", "HEAD")) == (
        outcome,
        head,
    )
    assert git(repo, "branch", "--list", branch)


@pytest.mark.parametrize("work", [{"src/a.ts": None}, {"src/new.ts": "// mine\n"}])
def test_a_deletion_or_an_untracked_file_in_the_way_holds_the_change(repo, model, work):
    write(repo, work)
    status = git(repo, "status", "--porcelain")

    ran = run(repo, model.says(propose=RAISE + block("src/new.ts", "", "export {};\n")))

    assert (ran.outcome, git(repo, "status", "--porcelain")) == ("held", status)


def test_bytes_mode_staged_work_and_hooks(repo, model):
    write(
        repo,
        {"src/a.ts": b"// caf\xe9\n" + LIMIT.encode(), ".git/hooks/post-merge": "#!/bin/sh\ntouch hooked\n"},
    )
    for path in ("src/a.ts", ".git/hooks/post-merge"):
        (repo / path).chmod(0o755)
    commit(repo)
    write(repo, {"staged.txt": "mine\n"})
    git(repo, "add", "staged.txt")

    assert run(repo, model.says(propose=RAISE), GIT_DIR="/nowhere").outcome == "green"
    assert (repo / "src/a.ts").read_bytes() == b"// caf\xe9\n" + RAISED.encode() and os.access(
        repo / "src/a.ts", os.X_OK
    )
    assert git(repo, "status", "--porcelain") == "A  staged.txt"


def test_a_checkout_with_crlf_and_lfs_filters(repo, model):
    commit(
        repo, {".gitattributes": "* text=auto eol=crlf\n*.png filter=lfs -text\n", "logo.png": "pointer\n"}
    )
    for key, value in {"required": "true", "process": "a-program-that-is-not-installed"}.items():
        git(repo, "config", f"filter.lfs.{key}", value)

    assert run(repo, model.says(propose=RAISE), "--mode", "shadow").outcome == "held"


def test_a_refusal_tells_the_repair_the_nearest_real_lines(repo, model):
    model.says(propose=block("src/a.ts", "const limit = 5\n", "const limit = 2\n"), repair=RAISE)

    assert run(repo, model).outcome == "green"
    assert f"The nearest real lines, from line 1:\n{LIMIT}" in model.prompt("repair")


def test_a_provider_that_fails_at_the_repair_loses_neither_the_errors_nor_the_receipt(repo, model):
    result = run(repo, model.says(propose=BREAK, repair=lambda request: request.send(402, {}))).result

    assert (result["outcome"], result["diagnostics"][0]["code"], len(result["calls"])) == (
        "error",
        "TS2322",
        1,
    )
    assert "'one'" in result["diff"]


@pytest.mark.parametrize(
    ("command", "said"), [("sleep 600 & sleep 600", "time limit"), ("yes", "printed over 16 MB")]
)
def test_a_runaway_command_is_stopped(repo, model, command, said):
    ran = run(
        repo,
        model.says(propose=RAISE),
        "--max-repairs=0",
        DENGINE_TEST_COMMAND=command,
        DENGINE_COMMAND_TIMEOUT=4,
    )

    assert ran.outcome == "red" and said in ran.result["message"]


def test_a_task_runs_locally_and_a_sweep_keeps_its_place(repo, model):
    commit(
        repo,
        {
            "src/b.ts": LIMIT,
            ".dengine.yml": "tasks:\n  up:\n    request: Raise it\n    each: src/*.ts\n    limit: 1\n",
        },
    )
    model.says(propose=[RAISE, RAISE.replace("a.ts", "b.ts")])

    assert [dengine(repo, "task", "up", "--json", model=model).result["files"] for _ in range(3)] == [
        ["src/a.ts"],
        ["src/b.ts"],
        [],
    ]


def test_in_a_terminal_it_asks_then_shows_a_coloured_diff(repo, model):
    model.says(propose=RAISE)
    ours, theirs = pty.openpty()
    env = clean_environment(LLM_BASE_URL=model.url, LLM_API_KEY=API_KEY, LLM_MODEL="m", TERM="xterm")
    screen = ""
    with subprocess.Popen(
        [DENGINE, "run"], cwd=repo, env=env, stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        for prompt, answer in [
            ("What should change?", "raise it"),
            ("Files", ""),
            ("Mode", "verify"),
            ("Send these", "y"),
            ("tokens", ""),
        ]:
            assert prompt != "Send these" or model.kinds == []
            while prompt not in screen:
                assert select.select([ours], [], [], 120)[0], screen
                screen += os.read(ours, 65536).decode(errors="replace")
            os.write(ours, f"{answer}\n".encode())

    assert (process.returncode, model.kinds) == (0, ["propose", "audit"])
    assert f"\x1b[32m\x1b[22m+{RAISED.strip()}" in screen


def test_the_demo_needs_no_key(tmp_path):
    (tmp_path / "anywhere").mkdir()

    ran = dengine(tmp_path / "anywhere", "demo")

    endings = [
        line.split(":")[0]
        for line in ran.stdout.splitlines()
        if line.startswith(("green:", "red:", "no_change:"))
    ]
    assert (ran.status, endings) == (0, ["green", "red", "no_change", "green"]) and "recorded" in ran.stdout
    wait_until(lambda: not list((tmp_path / "tmp").glob("dengine-*")))


def test_init_overwrites_nothing_and_doctor_says_how_to_fix_each_thing(repo, model):
    first = dengine(repo, "init", "--uses", "acme/d-engine@v1")
    workflow = yaml.safe_load((repo / ".github/workflows/dengine.yml").read_text())
    assert "acme/d-engine@v1" in json.dumps(workflow) and "create and approve pull requests" in first.stdout
    assert dengine(repo, "doctor", model=model).status == 0
    commit(repo, {".dengine.yml": "draft: true\n", "src/b.ts": "export const b: string = 1;\n"})

    assert dengine(repo, "init").stdout.count("Kept") == 3
    ill = dengine(repo, "doctor")
    assert ill.status == 2 and all(said in ill.stdout for said in ("no-new-errors", "TS2322", "LLM_API_KEY"))


def test_apply_takes_the_held_commit_alone_and_never_a_branch_with_the_users_own(repo, model):
    git(repo, "checkout", "--quiet", "-b", "feature")
    commit(repo, {"wip.txt": "Do not ship\n"})
    branch = run(repo, model.says(propose=RAISE), "--mode", "shadow").result["branch"]
    git(repo, "checkout", "--quiet", branch)
    mine = commit(repo, {"mine.txt": "A touch-up\n"})
    git(repo, "checkout", "--quiet", "main")

    assert (dengine(repo, "apply", branch).status, git(repo, "rev-parse", branch)) == (2, mine)
    git(repo, "branch", "--force", branch, f"{mine}^")
    assert dengine(repo, "apply", branch, "--json").result["files"] == ["src/a.ts"]
    assert not (repo / "wip.txt").exists()


def test_a_setup_command_that_fails_on_the_base_spends_no_repair(repo, model):
    ran = run(repo, model.says(propose=RAISE), DENGINE_SETUP_COMMAND="echo no schema; exit 3")

    assert (ran.outcome, ran.result["log"]) == ("error", "no schema")
    assert "setup_command" in ran.result["message"] and "status 3" in ran.result["message"]
    assert "repair" not in model.kinds


@pytest.mark.slow
def test_a_provider_that_fails_at_the_audit_loses_no_proposal(repo, model):
    held = run(repo, model.says(propose=RAISE, audit=lambda it: it.send(402, {})), "--mode=verify").result

    assert held["outcome"] == "held" and "The audit could not run" in held["notes"][0]
    assert dengine(repo, "apply", held["branch"], "--json").outcome == "green"


@pytest.mark.slow
@pytest.mark.parametrize("each", ["", "each: src/*.ts"])
def test_a_task_takes_up_edits_whose_turn_was_cut_short(repo, model, each):
    commit(repo, {".dengine.yml": f"mode: verify\ntasks:\n  up:\n    request: Raise it\n    {each}\n"})
    model.says(propose=RAISE, audit=[lambda it: it.send(402, {}), "OK"])

    assert [dengine(repo, "task", "up", "--json", model=model).outcome for _ in range(2)] == [
        "error",
        "green",
    ]
    assert model.kinds == ["propose", "audit", "audit"]


@pytest.mark.slow
def test_a_full_standard_output_does_not_hide_the_commit(repo, model):
    env = clean_environment(LLM_BASE_URL=model.says(propose=RAISE).url, LLM_API_KEY="key", LLM_MODEL="any")
    command = ["sh", "-c", '"$0" run "Raise it" >/dev/full', DENGINE]

    ran = subprocess.run(command, cwd=repo, env=env, capture_output=True, text=True)

    assert ran.returncode == 0 and "Committed to main. (The output was not written" in ran.stderr
