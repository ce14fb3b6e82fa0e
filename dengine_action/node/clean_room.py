"""Where an install that holds a secret runs: a second checkout, which the repo's code cannot reach.

That code owns the worktree and its own home, and may have left a process behind. So the install has another
uid, home and store, and only the finished node_modules crosses over.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

from dengine_action.node.credentials import holds_a_secret
from dengine_action.result import Failure
from dengine_action.workspace.sandbox import Sandbox
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import Worktree


def sandbox_for_installs(worktree: Worktree) -> Sandbox:
    installer = worktree.sandbox.installer
    if installer is None or not holds_a_secret():
        return worktree.sandbox
    for folder in installer.home.parents:
        # Package managers read settings, and Yarn loads plugins, from every folder above the project.
        if folder.stat().st_mode & stat.S_IWOTH:
            raise Failure(
                f"The repo's code could leave settings in {folder} for an install that holds a registry "
                "token. Leave TMPDIR unset in the workflow."
            )
    return installer


def place_for_installs(worktree: Worktree, snapshot: Snapshot) -> Worktree:
    """The worktree itself, where there is no secret or no second uid."""
    sandbox = sandbox_for_installs(worktree)
    if sandbox is worktree.sandbox:
        return worktree
    room = Worktree(snapshot, Path(mkdtemp(dir=sandbox.home)), sandbox.timeout)
    room.sandbox.close()
    room.sandbox = sandbox
    room.check_out(snapshot)
    return room


def move_modules(room: Worktree, worktree: Worktree, folder: str) -> None:
    for modules in list(_installed_in(room.root / folder)):
        _part_from_the_store(modules)
        # pnpm's launchers set NODE_PATH by absolute paths.
        for launcher in modules.glob(".bin/*"):
            if not launcher.is_symlink():
                launcher.write_bytes(launcher.read_bytes().replace(bytes(room.root), bytes(worktree.root)))
        worktree.sandbox.files.hand_over(modules)
        path = str(modules.relative_to(room.root))
        worktree.move_out(path)
        worktree.move_in(modules, path)


def _part_from_the_store(modules: Path) -> None:
    """Whoever owns one hard link to a file may write to all."""
    for parent, _, files, descriptor in os.fwalk(modules):
        for name in files:
            if os.lstat(name, dir_fd=descriptor).st_nlink > 1:
                copy = modules / ".dengine-copy"
                shutil.copy2(Path(parent, name), copy, follow_symlinks=False)
                copy.replace(Path(parent, name))


def _installed_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        modules = Path(parent, "node_modules")
        if "package.json" in files and modules.name in folders and not modules.is_symlink():
            yield modules
        folders[:] = [name for name in folders if name not in (modules.name, ".git")]
