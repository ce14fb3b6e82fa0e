"""Killing a run loses nothing, and two runs can share a repo."""

import os
import shutil
import signal
import sys
import threading

import pytest

from tests.support.repos import (
    BREAK,
    LIMIT,
    RAISE,
    assert_nothing_left,
    block,
    commit,
    dengine,
    files_of,
    finished,
    git,
    run,
    start_dengine,
    write,
)
from tests.support.waiting import is_unlocked, lingering, wait_until

pytestmark = pytest.mark.slow

RAISED = LIMIT.replace("1", "2")
STAGES = ["select", "propose", "setup", "tests", "repair", "audit", "merge"]


@pytest.mark.parametrize(
    ("stage", "number"),
    [
        *((stage, signal.SIGKILL) for stage in STAGES),
        ("propose", signal.SIGINT),
        ("tests", signal.SIGTERM),
        ("merge", signal.SIGINT),
    ],
)
def test_a_killed_run_loses_nothing_and_the_next_clears_up(repo, model, tmp_path, stage, number):
    head = commit(
        repo, {"src/b.ts": "export const b = 1;\n" + "// Padding, so that there is a choice.\n" * 40}
    )
    write(repo, {"src/b.ts": "// half done\n", "notes.txt": "mine\n"})
    reached, released = tmp_path / "reached", threading.Event()
    model.says(
        select="src/a.ts", propose=BREAK, repair=block("src/a.ts", LIMIT.replace("1", "'one'"), RAISED)
    )
    answers, variables = dict(model.answers), {}
    if stage in ("setup", "tests"):
        linger = lingering(reached)
        variables = {f"DENGINE_{stage.removesuffix('s').upper()}_COMMAND": f'{sys.executable} -c "{linger}"'}
    elif stage == "merge":
        write(
            tmp_path,
            {
                "bin/git": f'#!/bin/sh\n[ "$1" != merge ] || {{ touch {reached}; sleep 1; }}\n'
                f'exec {shutil.which("git")} "$@"\n'
            },
        )
        (tmp_path / "bin/git").chmod(0o755)
        variables = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    else:
        model.says(**{stage: lambda _: (reached.touch(), released.wait(120))})

    process = start_dengine(
        repo, "run", "Make the change", "--mode=verify", "--json", model=model, **variables
    )
    wait_until(reached.exists)
    process.send_signal(number)
    killed = finished(process)
    released.set()

    wait_until(lambda: is_unlocked(reached))
    if stage == "merge":
        wait_until(lambda: git(repo, "rev-parse", "HEAD") != head)
    else:
        assert git(repo, "rev-parse", "HEAD") == head
    if number != signal.SIGKILL:
        assert (killed.status, killed.outcome) == (2, "error")
        assert stage == "merge" or killed.result["tokens"] > 0
        assert_nothing_left(repo)
    model.says(**answers | {"propose": "NO_CHANGE Done." if stage == "merge" else RAISE})
    assert run(repo, model).status == 0
    assert [(repo / path).read_text() for path in ("src/a.ts", "src/b.ts", "notes.txt")] == [
        RAISED,
        "// half done\n",
        "mine\n",
    ]
    assert git(repo, "status", "--porcelain").split() == ["M", "src/b.ts", "??", "notes.txt"]
    assert_nothing_left(repo)


@pytest.mark.parametrize(
    ("other", "outcomes"),
    [("export const b = 1;\n", ["green", "green"]), ("export { limit } from './a.js';\n", ["green", "held"])],
)
def test_two_runs_at_once_never_merge_a_tree_that_was_not_gated(repo, model, other, outcomes):
    replies = {
        "first": block("src/a.ts", LIMIT, LIMIT.replace("limit", "most")),
        "second": block("src/b.ts", "", other),
    }
    together = threading.Barrier(2, timeout=120)
    model.says(propose=lambda request: (together.wait(), replies[request.prompt.split()[-1]])[1])

    processes = [start_dengine(repo, "run", name, "--json", model=model) for name in replies]

    assert sorted(finished(process).outcome for process in processes) == outcomes
    assert int(git(repo, "rev-list", "--count", "HEAD")) == 1 + outcomes.count("green")
    assert git(repo, "status", "--porcelain") == ""
    assert_nothing_left(repo)


def test_a_disk_that_fills_during_the_merge_cuts_no_file_and_loses_no_change(repo, model, tmp_path):
    long = "".join(f"export const v{number} = {number};\n" for number in range(400))
    head = commit(repo, {"src/z.ts": LIMIT + long})
    write(repo, {"notes.txt": "mine\n"})
    before = files_of(repo)
    model.says(propose=RAISE + block("src/new/b.ts", "", LIMIT) + RAISE.replace("a.ts", "z.ts"))
    # Past this size a write fails, as on a full disk.
    limited = '[ "$1" != merge ] || { trap "" XFSZ; ulimit -f 4; }'
    write(tmp_path, {"bin/git": f'#!/bin/sh\n{limited}\nexec {shutil.which("git")} "$@"\n'})
    (tmp_path / "bin/git").chmod(0o755)

    full = run(
        repo, model, "--file=src/a.ts", "--file=src/z.ts#1", PATH=f"{tmp_path}/bin:{os.environ['PATH']}"
    )

    assert (full.outcome, git(repo, "rev-parse", "HEAD"), files_of(repo)) == ("held", head, before), full
    assert git(repo, "status", "--porcelain") == "?? notes.txt"
    assert dengine(repo, "apply", full.result["branch"], "--json").outcome == "green"
    assert ((repo / "src/z.ts").read_text(), git(repo, "branch")) == (RAISED + long, "* main")
