"""A git directory for a git that runs as the sandbox's uid, to which the repo's own may be closed.

It holds the trees that were asked for, and none of the repo's config. That uid can read it but not change it.
"""

import json
from pathlib import Path
from shutil import copyfile

from dengine_action.workspace.git import Git
from dengine_action.workspace.snapshot import Snapshot


class LentObjects:
    def __init__(self, base: Snapshot, git_dir: Path) -> None:
        self.git_dir = git_dir
        self._repo = base.repo
        self._objects = git_dir / "objects"
        self._trees: dict[str, str] = {}
        options = ("--quiet", "--bare", "--template=", "--shared=0644", f"--object-format={base.hash_name}")
        Git(git_dir.parent)("init", *options, git_dir)
        if (excluded := base.repo.git_dir / "info/exclude").is_file():
            (git_dir / "info").mkdir()
            copyfile(excluded, git_dir / "info/exclude")

    def tree_of(self, snapshot: Snapshot) -> str:
        """Only what the first tree lacks is copied for a later one."""
        if snapshot.revision not in self._trees:
            tree = self._repo.git("rev-parse", f"{snapshot.revision}^{{tree}}")
            wanted = [tree, *(f"^{it}" for it in list(self._trees.values())[:1])]
            # Git makes the pack among its own objects, and the repo's are not ours to write to.
            git = self._repo.git.with_(
                {"core.sharedRepository": "0644", "pack.packSizeLimit": "0"},
                GIT_OBJECT_DIRECTORY=str(self._objects),
                GIT_ALTERNATE_OBJECT_DIRECTORIES=json.dumps(
                    str(self._repo.git_dir / "objects"), ensure_ascii=False
                ),
            )
            as_they_are = ("--revs", "--quiet", "--window=0", "--compression=0")
            git("pack-objects", *as_they_are, self._objects / "pack/pack", stdin="\n".join(wanted).encode())
            self._trees[snapshot.revision] = tree
        return self._trees[snapshot.revision]
