"""One job fills the package store, and later ones install from it and never change it."""

import os
import tarfile
import tempfile
from contextlib import nullcontext
from dataclasses import replace

import pytest

from dengine_action.node.store import ARCHIVE_NAME
from tests.support.fake_github import running_fake_github
from tests.support.installs import (
    MANAGERS,
    MONEY,
    as_in_the_image,
    open_bench,
    registry_with_money,
    repo_with_money,
)
from tests.support.project import Project
from tests.support.registry import TOKEN
from tests.support.repos import commit, dengine, git

pytestmark = pytest.mark.slow

RUNNER_UID = 1001
_PASSED_ON = ("NODE_AUTH_TOKEN", "DENGINE_SANDBOX_UID", "DENGINE_INSTALL_UID")
LOCKS = {"npm": "package-lock.json", "pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock", "bun": "bun.lock"}


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setenv("NODE_AUTH_TOKEN", TOKEN)
    with registry_with_money() as served:
        served.cache_control = "max-age=0"
        yield served


@pytest.fixture
def archive(tmp_path, monkeypatch):
    (folder := tmp_path / "runner_temp").mkdir(mode=0o700)
    monkeypatch.setenv("RUNNER_TEMP", str(folder))
    return folder / ARCHIVE_NAME


@pytest.fixture
def fill(model, tmp_path):
    """With whatever branch the repo has checked out as the job's workspace."""

    def filled(repo, branch="main"):
        with running_fake_github(tmp_path / "github") as forge:
            project, event = Project(forge, model, tmp_path, repo), {"repository": {"default_branch": "main"}}
            git(repo, "checkout", branch)
            inputs = {"llm_api_key": "", "llm_base_url": "", "llm_model": "", "fill_store": "true"}
            variables = project.runner_variables(tmp_path, repo, ("push", event), inputs)
            variables |= {name: value for name, value in os.environ.items() if name in _PASSED_ON}
            ran = dengine(repo, "action", TMPDIR=tempfile.gettempdir(), **variables)
            assert ran.status == 0 and "no_change: Stored the packages of main" in ran.stdout, ran

    return filled


def locked_repo(folder, registry, manager):
    repo, lock = repo_with_money(folder, registry, manager), LOCKS[manager.partition("@")[0]]
    with open_bench(repo) as bench:
        text = bench.installer.updated_lock(replace(bench.managers[0], lock=lock), bench.snapshot)
    commit(repo, {lock: text})
    return repo


@pytest.mark.parametrize("manager", MANAGERS)
@pytest.mark.parametrize("place", [pytest.param("runner", marks=pytest.mark.exhaustive), "container"])
def test_a_later_job_downloads_nothing_and_cannot_change_what_is_saved(
    place, manager, registry, archive, fill, tmp_path, monkeypatch
):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    with as_in_the_image(monkeypatch) if place == "container" else nullcontext():
        if place == "container":
            os.chown(archive.parent, RUNNER_UID, RUNNER_UID)
        repo = locked_repo(tmp_path / "repo", registry, manager)

        fill(repo)

        saved = archive.read_bytes()
        assert TOKEN.encode() not in saved
        assert archive.stat().st_uid == archive.parent.stat().st_uid
        registry.requests.clear()
        # The package manager would come from here.
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", registry.url)
        with open_bench(repo) as bench:
            assert bench.install() == (bench.managers[0], False)
            assert bench.shell("node_modules/.bin/money").tail == "as published"
            assert bench.shell("echo edited > node_modules/@acme/money/index.js").ok
        assert registry.requests == []
        assert archive.read_bytes() == saved


def test_only_the_default_branch_is_stored_and_no_script_runs(registry, archive, fill, tmp_path):
    registry.publish("@acme/other", "1.0.0", {"index.js": ""})
    manifest = (
        f'{{"scripts": {{"postinstall": "touch {tmp_path}/ran"}}, "dependencies": {{"@acme/money": "1"}}}}'
    )
    repo = repo_with_money(tmp_path / "repo", registry, "npm", {"package.json": manifest})
    git(repo, "checkout", "-b", "dengine/1-2")
    commit(repo, {"package.json": manifest.replace("money", "other")})

    fill(repo, "dengine/1-2")

    with tarfile.open(archive) as files:
        stored = b"".join(files.extractfile(it).read() for it in files if it.isfile())
    assert b"@acme/money" in stored and b"@acme/other" not in stored
    assert not (tmp_path / "ran").exists()


def test_a_damaged_archive_costs_only_the_downloads(registry, archive, tmp_path):
    archive.write_text("Not an archive.\n" * 1000)
    with open_bench(repo_with_money(tmp_path / "repo", registry, "npm")) as bench:
        bench.install()
        assert bench.worktree.read("node_modules/@acme/money/index.js") == MONEY
