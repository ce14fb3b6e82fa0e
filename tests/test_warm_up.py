"""Working ahead does no step more often than the gate needs, and outlives no run."""

import json
import re
import signal
import sys

from tests.support.repos import (
    DEFAULT_FILES,
    LIMIT,
    RAISE,
    block,
    dengine,
    finished,
    make_repo,
    run,
    start_dengine,
    write,
)
from tests.support.waiting import is_unlocked, lingering, wait_until


def counting(tmp_path):
    return {"DENGINE_SETUP_COMMAND": f"echo >> {tmp_path}/set-ups"}


def set_ups(tmp_path):
    return (tmp_path / "set-ups").read_text().count("\n")


def test_a_fix_sets_up_once_for_each_of_its_compiles(tmp_path, model):
    broken = LIMIT.replace("1", "'one'")
    repo = make_repo(tmp_path / "repo", {"src/a.ts": broken})
    model.says(propose=block("src/a.ts", broken, LIMIT))

    assert run(repo, model, request="fix", **counting(tmp_path)).outcome == "green"
    assert set_ups(tmp_path) == 2


def test_a_sweep_of_two_projects_sets_up_no_more_for_more_files(tmp_path, model):
    files = {f"{it}/tsconfig.json": DEFAULT_FILES["tsconfig.json"] for it in "ab"}
    files |= {f"{it}/src/{number}.ts": LIMIT for it in "ab" for number in range(3)}
    files[".dengine.yml"] = json.dumps({"tasks": {"raise": {"request": "Raise it", "each": ["**/*.ts"]}}})
    repo = make_repo(tmp_path / "repo", files)
    model.says(propose=lambda it: RAISE.replace("src/a.ts", re.search(r"only for (.+)\.$", it.prompt)[1]))

    swept = dengine(repo, "task", "raise", "--json", model=model, **counting(tmp_path))

    assert (swept.outcome, len(swept.result["files"])) == ("green", 6)
    assert set_ups(tmp_path) == 2


def test_a_busy_resident_compiler_dies_with_a_killed_run(tmp_path, model):
    repo, reached = make_repo(tmp_path / "repo", compiler=None), tmp_path / "reached"
    command = json.dumps([sys.executable, ["-c", lingering(reached)]])
    stuck = f"require('child_process').execFileSync(...{command});"
    write(
        repo / "node_modules/typescript",
        {"package.json": '{"version": "5.9.3"}', "index.js": stuck, "bin/tsc": ""},
    )
    model.says(propose=RAISE)

    process = start_dengine(repo, "run", "Make the change", model=model)
    wait_until(reached.exists)
    assert not is_unlocked(reached)
    process.send_signal(signal.SIGKILL)
    finished(process)

    wait_until(lambda: is_unlocked(reached))


def test_a_gitignore_that_the_set_up_writes_refuses_no_new_file(repo, model):
    model.says(propose=block("src/made/new.ts", "", LIMIT))

    ran = run(repo, model, DENGINE_SETUP_COMMAND="mkdir -p src/made; echo '*' > src/made/.gitignore")

    assert (ran.outcome, ran.result["files"]) == ("green", ["src/made/new.ts"])
