"""Commands side by side, what the sandbox's uid is given, and where its package manager comes from."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from dengine_action.workspace.sandbox import Sandbox
from tests.support.installs import SANDBOX_UID, as_in_the_image, open_bench
from tests.support.registry import private_registry
from tests.support.repos import make_repo
from tests.support.waiting import wait_until


def test_the_end_of_one_command_spares_another(tmp_path):
    with closing(Sandbox(tmp_path / "home", 60)) as sandbox, ThreadPoolExecutor() as pool:
        waiting = "touch started; until [ -e go ]; do sleep 0.01; done; echo done"
        other = pool.submit(sandbox.run, ["sh", "-c", waiting], tmp_path)
        wait_until((tmp_path / "started").exists)

        assert sandbox.run(["true"], tmp_path).ok
        assert "printed over" in sandbox.run(["yes"], tmp_path).ending
        sandbox.stop(sandbox.serve(["cat"], tmp_path))

        (tmp_path / "go").touch()
        assert (other.result().ok, other.result().tail) == (True, "done")


def test_a_hard_link_does_not_win_a_file_for_the_sandbox(tmp_path, monkeypatch):
    (tree := tmp_path / "tree").mkdir()
    (tree / "own").touch()
    (tmp_path / "program").touch()
    (tree / "link").hardlink_to(tmp_path / "program")
    with as_in_the_image(monkeypatch), closing(Sandbox(tmp_path / "home", 60)) as sandbox:
        sandbox.files.hand_over(tree)
    assert [(tree / it).stat().st_uid for it in ("own", "link")] == [SANDBOX_UID, 0]


@pytest.mark.slow
def test_a_pinned_package_manager_is_fetched_once_on_a_machine(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "repo", {"package.json": '{"packageManager": "pnpm@10.0.1"}'}, compiler=None)
    with private_registry() as registry:
        registry.is_open = True
        registry.publish("pnpm", "10.0.1", {"cli.sh": "#!/bin/sh\necho fetched\n"}, bin={"pnpm": "cli.sh"})
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", registry.url)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        for _ in range(2):
            with open_bench(repo) as bench:
                bench.managers[0].provide(bench.worktree)
                assert bench.shell("pnpm").tail == "fetched"
        assert registry.requests == ["pnpm", "pnpm/-/pnpm-10.0.1.tgz"]
