"""With real uids: a link that the repo's code swaps in at the worst moment leads root nowhere."""

import json
from contextlib import suppress

import pytest

from dengine_action.node.borrowing import borrow, refresh_injected_copies
from dengine_action.node.installed import read_installed
from dengine_action.result import Failure
from dengine_action.source.layout import Layout
from dengine_action.workspace.worktree import Worktree
from tests.support.installs import SANDBOX_UID, as_in_the_image, open_bench
from tests.support.repos import files_of, make_repo, write

SECRET = "for root alone"
OUTSIDE = {"a.ts": SECRET, "node_modules/kept.js": SECRET}


@pytest.fixture
def image(tmp_path, monkeypatch):
    with as_in_the_image(monkeypatch) as folder:
        yield folder


@pytest.fixture
def outside(image):
    """Like the workspace: its files are for all to read, in a closed folder. It is as it was afterwards."""
    (image / "closed").mkdir(mode=0o700)
    write(folder := image / "closed/outside", OUTSIDE)
    entries = sorted(folder.rglob("*"))
    yield folder
    assert sorted(folder.rglob("*")) == entries
    assert files_of(folder) == {path: text.encode() for path, text in OUTSIDE.items()}
    assert {it.stat().st_uid for it in (folder, *entries)} == {0}


@pytest.fixture
def swap_after_the_check(monkeypatch):
    def arrange(bench, script):
        check = Worktree.file

        def checked_then_swapped(worktree, path):
            file = check(worktree, path)
            assert bench.shell(script).ok
            return file

        monkeypatch.setattr(Worktree, "file", checked_then_swapped)

    return arrange


def moved_in(worktree):
    (source := worktree.place_aside()).mkdir()
    worktree.move_in(source, "src/new")


USES = {
    "read": lambda worktree: worktree.read("src/a.ts"),
    "write": lambda worktree: worktree.write("src/a.ts", ""),
    "write in a new folder": lambda worktree: worktree.write("src/new/a.ts", ""),
    "remove": lambda worktree: worktree.remove("src/node_modules"),
    "link": lambda worktree: worktree.link("src/a.ts", worktree.root),
    "move out": lambda worktree: worktree.move_out("src/node_modules"),
    "move in": moved_in,
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("by_our_own_folder", [False, True])
def test_a_folder_is_swapped(use, by_our_own_folder, outside, swap_after_the_check, tmp_path, monkeypatch):
    """/proc/self means the process that follows the link, and passes by any closed folder above."""
    monkeypatch.chdir(outside)
    with open_bench(make_repo(tmp_path / "repo")) as bench:
        swap_after_the_check(
            bench, f"rm -r src; ln -s {'/proc/self/cwd' if by_our_own_folder else outside} src"
        )
        with pytest.raises(Failure, match="leads out of the worktree"):
            USES[use](bench.worktree)


def test_a_file_that_is_swapped_is_replaced(outside, swap_after_the_check, tmp_path):
    with open_bench(make_repo(tmp_path / "repo")) as bench:
        swap_after_the_check(bench, f"ln -sf {outside}/a.ts src/a.ts")
        bench.worktree.write("src/a.ts", "ours")
        assert bench.shell("cat src/a.ts").output == "ours"


def test_the_index_is_not_read_through_a_link(outside, tmp_path, monkeypatch):
    with open_bench(make_repo(tmp_path / "repo")) as bench:
        change = Worktree._change_files

        def changed_then_swapped(worktree, *arguments):
            change(worktree, *arguments)
            assert bench.shell(f"ln -sf {outside}/a.ts ../index/index").ok

        monkeypatch.setattr(Worktree, "_change_files", changed_then_swapped)
        with pytest.raises(Failure, match="leads out of the worktree"):
            bench.worktree.reset_to(bench.snapshot)


def test_a_package_in_a_closed_folder_reaches_no_prompt(image, tmp_path):
    (image / "closed").mkdir(mode=0o700)
    write(home := image / "closed/node_modules/a", {"package.json": "{}", "README.md": SECRET})
    with open_bench(make_repo(tmp_path / "repo")) as bench:
        assert bench.shell(f"mkdir node_modules; ln -s {home} node_modules/a").ok
        with pytest.raises(Failure, match="leads out of the worktree"):
            read_installed("a", [], bench.worktree.root, bench.worktree.root)
        (image / "closed").chmod(0o755)
        assert read_installed("a", [], bench.worktree.root, bench.worktree.root).notes == {
            "README.md": SECRET
        }


SWAP_AT_THE_FIRST_FILE = """
const fs = require('fs');
fs.symlinkSync(process.argv[1], 'link');
console.log('ready');
while (!fs.existsSync('new/0'));
fs.renameSync('new', 'old');
fs.renameSync('link', 'new');
console.log('swapped');
"""


@pytest.mark.slow
def test_a_running_process_swaps_a_folder_during_a_checkout(outside, tmp_path):
    with open_bench(make_repo(tmp_path / "repo")) as bench:
        worktree = bench.worktree
        larger = bench.snapshot.changed({f"new/{number}": "" for number in range(3000)})
        process = worktree.sandbox.serve(["node", "-e", SWAP_AT_THE_FIRST_FILE, outside], worktree.root)
        with process.stdout as said:
            assert said.readline() == b"ready\n"
            with suppress(Failure):
                worktree.reset_to(larger)
            assert said.readline() == b"swapped\n"


def test_an_injected_copy_is_not_made_from_a_link(outside, swap_after_the_check, tmp_path):
    files = {
        "pnpm-workspace.yaml": "packages: [app, lib]\n",
        "app/package.json": json.dumps({"name": "app", "dependencies": {"lib": "workspace:*"}}),
        "lib/package.json": json.dumps({"name": "lib", "peerDependencies": {"react": "*"}}),
    }
    copy = "node_modules/.pnpm/file+lib/node_modules/lib"
    with open_bench(make_repo(tmp_path / "repo", files)) as bench:
        assert bench.shell(f"mkdir -p {copy} app/node_modules; ln -s $PWD/{copy} app/node_modules").ok
        refresh_injected_copies(bench.worktree, layout := Layout(bench.snapshot))
        assert bench.shell(f"ls {copy}").tail == "package.json"

        swap_after_the_check(bench, f"rm -r lib; ln -s {outside} lib")
        with pytest.raises(Failure, match="Could not copy lib"):
            refresh_injected_copies(bench.worktree, layout)
        assert bench.shell(f"ls {copy}").tail == ""


def test_the_tree_is_the_sandboxs_though_the_repo_is_closed_to_it(image, tmp_path):
    write(repo := make_repo(tmp_path / "repo"), {"node_modules/@acme/a/index.js": ""})
    before = files_of(repo / ".git/objects")
    with open_bench(repo) as bench:
        worktree = bench.worktree
        assert not bench.shell(f"ls {repo}").ok
        assert files_of(repo / ".git/objects") == before
        assert bench.shell("mkdir -p left/behind; touch left/behind/it; chmod -R a-w left src").ok
        worktree.check_out(bench.snapshot.changed({"src/a.ts": "changed"}))
        borrow(worktree, Layout(bench.snapshot), [""], as_copy=True)
        worktree.write("made/by/us.ts", "")

        assert bench.shell("cat src/a.ts; ls left 2>/dev/null").output == "changed"
        assert (worktree.rewritten(), worktree.created()) == ({}, ["made/by/us.ts"])
        assert {it.lstat().st_uid for it in worktree.root.rglob("*")} == {SANDBOX_UID}
