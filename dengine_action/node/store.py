"""A run's own package store, and the archive that carries one from job to job.

The archive is unpacked into the run's scratch folder and never written back, so no run can change it.
"""

import os
import subprocess
from pathlib import Path
from shutil import rmtree

from dengine_action.plumbing.tracing import timed, trace
from dengine_action.result import Failure
from dengine_action.workspace.process import as_user, environment, start
from dengine_action.workspace.sandbox import Sandbox

ARCHIVE_NAME = "dengine-store.tar"


def archive_path() -> Path | None:
    """Where a workflow restores it to, and saves it from."""
    folder = os.environ.get("RUNNER_TEMP")
    return Path(folder, ARCHIVE_NAME) if folder else None


class Store:
    """What `sandbox` downloads. Where there is no such store, each manager keeps to its usual one."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._folder = sandbox.home.with_name("store")
        self._packages = self._folder / "packages"
        self.managers = self._folder / "managers"

    @classmethod
    def for_installs(cls, sandbox: Sandbox) -> "Store | None":
        store, archive = cls(sandbox), archive_path()
        if not store._folder.exists():
            if archive and archive.is_file():
                store._unpack(archive)
            elif sandbox.uid is not None:
                store.start_empty()
            else:
                return None
        return store

    @property
    def variables(self) -> dict[str, str]:
        return {
            "npm_config_cache": str(self._packages / "npm"),
            "npm_config_logs_dir": str(self._sandbox.home / "npm-logs"),
            "PNPM_HOME": str(self._packages / "pnpm"),
            "YARN_GLOBAL_FOLDER": str(self._packages / "yarn"),
            "BUN_INSTALL_CACHE_DIR": str(self._packages / "bun"),
            "BUN_INSTALL_GLOBAL_STORE": "0",
            # Yarn 1's packages, pnpm's metadata, and what Corepack fetches.
            "XDG_CACHE_HOME": str(self._packages / "cache"),
        }

    def start_empty(self) -> None:
        self.managers.mkdir(parents=True)
        # A registry's address may hold a password, and npm keeps addresses.
        self._packages.mkdir(mode=0o700)
        self._sandbox.files.hand_over(self._folder)

    def pack(self, archive: Path) -> None:
        partial = archive.with_suffix(".partial")
        command: list[str | Path] = ["tar", "-cf", "-", "-C", self._folder, "."]
        options = {"env": environment(), "stdin": subprocess.DEVNULL, **as_user(self._sandbox.uid)}
        with partial.open("wb") as content, start(command, stdout=content, **options) as tar:
            complaint = tar.communicate()[1].decode(errors="replace")
        if tar.returncode:
            partial.unlink(missing_ok=True)
            raise Failure(f"Could not write {archive}.", complaint)
        # We may be root, and the runner's user has to read and replace it.
        owner = archive.parent.stat()
        if os.geteuid() == 0:
            os.chown(partial, owner.st_uid, owner.st_gid)
        partial.replace(archive)

    def _unpack(self, archive: Path) -> None:
        self.start_empty()
        # Opened here, since the runner's folders are closed to the sandbox.
        with timed("Unpacking the package store"), archive.open("rb") as content:
            finished = self._sandbox.run(["tar", "-xf", "-", "--no-same-owner"], self._folder, stdin=content)
        if not finished.ok:
            trace.debug("%s is damaged, so every package is downloaded.\n%s", archive, finished.tail)
            rmtree(self._folder)
            self.start_empty()
