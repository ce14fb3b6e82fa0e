"""Installs dependencies with the repo's own package manager: scripts off, and no lock file written."""

import os
import re
import shutil
from pathlib import Path

from dengine_action.result import Failure
from dengine_action.source.kinds import LOCK_FILES
from dengine_action.source.packages import Package
from dengine_action.workspace.process import PROXY_VARIABLES
from dengine_action.workspace.snapshot import Snapshot, join
from dengine_action.workspace.worktree import Worktree

_PINNED = re.compile(r"(npm|pnpm|yarn)@(\d+\.\d+\.\d+(?:-[\w.]+)?)(?:\+\S+)?")
_PNPM_FOR_LOCK = {"5": "7", "6": "8"}
_TOKENS = ("NODE_AUTH_TOKEN", "NPM_TOKEN")
_REGISTRY_SETTINGS = re.compile(r"(?i)npm_config_(?:registry|cache|cafile|userconfig|offline|prefer_offline)")


def lock_file_of(package: Package, snapshot: Snapshot) -> str | None:
    return next((name for name in LOCK_FILES if join(package.folder, name) in snapshot), None)


def install(worktree: Worktree, package: Package, snapshot: Snapshot, *, frozen: bool) -> None:
    folder = worktree.root / package.folder
    lock = lock_file_of(package, snapshot)
    frozen = frozen and lock is not None
    manager, version = provide_manager(worktree, package, snapshot)
    variables = _install_variables()
    if manager == "npm":
        action = ["ci"] if frozen and lock and lock.endswith(".json") else ["install", "--no-save"]
        flags = [*action, "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"]
    elif manager == "pnpm":
        # A pnpmfile is the repo's code. The lock file records its checksum, so it cannot then be frozen.
        has_hooks = any(folder.glob(".pnpmfile.*"))
        flags = ["install", "--ignore-scripts", "--ignore-pnpmfile", "--config.confirmModulesPurge=false"]
        flags.append("--frozen-lockfile" if frozen and not has_hooks else "--no-frozen-lockfile")
        variables |= _as_user_config(worktree, folder, variables)
    elif version.startswith("1"):
        flags = ["install", "--ignore-scripts", "--non-interactive", "--production=false"]
        flags.append("--frozen-lockfile" if frozen else "--pure-lockfile")
    else:
        flags = ["install", "--mode=skip-build", "--immutable" if frozen else "--no-immutable"]
        # No compiler reads Plug'n'Play archives by itself.
        variables |= {"YARN_NODE_LINKER": "node-modules", "YARN_ENABLE_TELEMETRY": "0"}
    finished = worktree.sandbox.run([manager, *flags], folder, variables | {"YARN_IGNORE_PATH": "1"})
    if not finished.ok:
        raise Failure(
            f"`{manager} {flags[0]}` {finished.ending} in {package.folder or 'the repo'}. Check that the lock "
            "file is up to date, and set NODE_AUTH_TOKEN for private packages.",
            finished.tail,
        )


def provide_manager(worktree: Worktree, package: Package, snapshot: Snapshot) -> tuple[str, str]:
    """Puts the right package manager on the sandbox's PATH."""
    manager, version, is_pinned = _wanted_manager(package, snapshot)
    tools = worktree.scratch / "home" / f"{manager}-{version}"
    if tools.exists() or (shutil.which(manager) and not is_pinned):
        return manager, version
    if shutil.which(manager) and worktree.sandbox.run([manager, "--version"], tools.parent).tail == version:
        return manager, version
    name = "@yarnpkg/cli-dist" if manager == "yarn" and not version.startswith("1") else manager
    command = [
        "npm",
        "install",
        "--global",
        "--prefix",
        str(tools),
        "--no-audit",
        "--no-fund",
        f"{name}@{version}",
    ]
    finished = worktree.sandbox.run(command, tools.parent, _install_variables())
    if not finished.ok:
        raise Failure(
            f"Could not fetch {manager} {version}. Check packageManager in package.json.", finished.tail
        )
    worktree.sandbox.tool_folders.insert(0, tools / "bin")
    return manager, version


def _wanted_manager(package: Package, snapshot: Snapshot) -> tuple[str, str, bool]:
    if pinned := _PINNED.fullmatch(str(package.manifest.get("packageManager"))):
        return pinned[1], pinned[2], True
    lock = lock_file_of(package, snapshot) or ""
    head = (snapshot.read(join(package.folder, lock)) or b"")[:500].decode(errors="replace")
    if lock == "yarn.lock":
        return ("yarn", "4", True) if "__metadata:" in head else ("yarn", "1", False)
    if lock == "pnpm-lock.yaml" or join(package.folder, "pnpm-workspace.yaml") in snapshot:
        old = re.search(r"lockfileVersion: '?([56])\.", head)
        return ("pnpm", _PNPM_FOR_LOCK[old[1]], True) if old else ("pnpm", "10", False)
    return "npm", "latest", False


def _install_variables() -> dict[str, str]:
    """The only place where registry tokens reach a child."""
    passed = {
        name: value
        for name, value in os.environ.items()
        if name in (*_TOKENS, *PROXY_VARIABLES) or _REGISTRY_SETTINGS.fullmatch(name)
    }
    token = passed.get("NODE_AUTH_TOKEN") or passed.get("NPM_TOKEN") or ""
    return passed | {name: passed.get(name) or token for name in _TOKENS}


def _as_user_config(worktree: Worktree, folder: Path, variables: dict[str, str]) -> dict[str, str]:
    """Recent pnpm expands ${NODE_AUTH_TOKEN} only in a user's .npmrc, not in a project's."""
    project = worktree.file(str(folder.relative_to(worktree.root) / ".npmrc"))
    has_own = any(name.lower() == "npm_config_userconfig" for name in variables)
    if has_own or not variables["NPM_TOKEN"] or not project.is_file() or b"${" not in project.read_bytes():
        return {}
    return {"NPM_CONFIG_USERCONFIG": str(project)}
