"""Installs from a private registry, as the user or under the image's two uids."""

import json
import os
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from dengine_action.node.installing import Installer
from dengine_action.node.managers import managers_of
from dengine_action.source.layout import Layout
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import open_worktree
from tests.support.registry import private_registry
from tests.support.repos import make_repo

SANDBOX_UID, INSTALL_UID = 54931, 54932
MONEY = "module.exports = 'as published';\n"
PNPM, YARN = "pnpm@10.34.5", "yarn@4.19.0"
MANAGERS = [
    "npm",
    PNPM,
    *(
        pytest.param(it, marks=pytest.mark.exhaustive)
        for it in ("pnpm@12.31.0", "yarn@1.22.22", YARN, "bun@1.3.1")
    ),
]


@contextmanager
def registry_with_money():
    with private_registry() as served:
        files = {"index.js": MONEY, "cli.js": "#!/usr/bin/env node\nconsole.log(require('./index.js'));\n"}
        # A package that no cache has seen, so that each install has to ask.
        served.publish("@acme/money", "1.0.0", files, bin={"money": "cli.js"}, description=uuid.uuid4().hex)
        yield served


@contextmanager
def as_in_the_image(monkeypatch):
    """Gives the temporary folder, which has no world-writable one above it."""
    if os.geteuid() != 0:
        pytest.skip("Only root can take other uids")
    with tempfile.TemporaryDirectory(dir="/var/lib") as folder:
        Path(folder).chmod(0o711)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        monkeypatch.setenv("DENGINE_SANDBOX_UID", str(SANDBOX_UID))
        monkeypatch.setenv("DENGINE_INSTALL_UID", str(INSTALL_UID))
        yield Path(folder)


def image_variables(folder):
    """For the command, which inherits none of them from a test."""
    return {"TMPDIR": folder, "DENGINE_SANDBOX_UID": SANDBOX_UID, "DENGINE_INSTALL_UID": INSTALL_UID}


def repo_with_money(folder, registry, manager, files=None):
    fields = {"packageManager": manager} if "@" in manager else {}
    usual = {
        "package.json": json.dumps({"name": "app", "dependencies": {"@acme/money": "1.0.0"}, **fields}),
        ".npmrc": registry.npmrc + "omit-lockfile-registry-resolved=false\n",
        ".yarnrc.yml": registry.yarnrc,
    }
    return make_repo(folder, usual | (files or {}), compiler=None)


class Bench:
    """A worktree of the repo's last commit."""

    def __init__(self, worktree, snapshot):
        self.worktree, self.snapshot = worktree, snapshot
        self.root = Layout(snapshot).packages.by_folder[""]
        self.managers = managers_of(self.root, snapshot)

    @property
    def installer(self):
        return Installer(self.worktree, self.root, self.snapshot)

    def install(self):
        return self.installer.install(self.managers, must_fit=False)

    def shell(self, text):
        """As one of the repo's scripts."""
        return self.worktree.sandbox.run(["sh", "-c", text], self.worktree.root)


@contextmanager
def open_bench(folder):
    repo = Repo.containing(folder)
    snapshot = Snapshot(repo, repo.head())
    with open_worktree(snapshot, 120) as worktree:
        worktree.check_out(snapshot)
        yield Bench(worktree, snapshot)
