"""A separate git worktree, where snapshots are checked out for the repo's tools to run on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from shutil import rmtree

from dengine_action.result import Failure
from dengine_action.workspace.git import Git, decode, encode
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.sandbox import Sandbox
from dengine_action.workspace.scratch import PREFIX, scratch_folder
from dengine_action.workspace.snapshot import SUBMODULE_MODE, Snapshot

_WHOLE_AND_VERBATIM = {
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "core.autocrlf": "false",
    "submodule.recurse": "false",
    # LFS files stay pointers: the compiler does not read them, and fetching them needs credentials.
    "filter.lfs.required": "false",
    **dict.fromkeys(("filter.lfs.process", "filter.lfs.smudge", "filter.lfs.clean"), ""),
}


class Worktree:
    def __init__(self, base: Snapshot, scratch: Path, timeout: float) -> None:
        self.repo = base.repo
        self.scratch = scratch
        self.root = scratch / scratch.name
        self.sandbox = Sandbox(scratch / "home", timeout)
        self.missing_submodules: list[str] = []
        self._base = base

    @cached_property
    def _git(self) -> Git:
        """Creates the worktree on first use."""
        with self.repo.locked():
            self.repo.git("worktree", "add", "--detach", "--no-checkout", self.root, self._base.revision)
        (self.scratch / "home").mkdir()
        self.sandbox.hand_over(self.scratch / "home")
        if self.sandbox.uid is not None:
            self.scratch.chmod(0o711)
        # The repo's code can rewrite the worktree's .git file, so git never reads it again.
        git_dir = self.root / (self.root / ".git").read_text().removeprefix("gitdir:").strip()
        self._fill_submodules()
        return self.repo.git.with_(
            _WHOLE_AND_VERBATIM, self.root, GIT_DIR=str(git_dir), GIT_WORK_TREE=str(self.root)
        )

    def check_out(self, snapshot: Snapshot) -> None:
        """Leaves only the snapshot's files and installed dependencies."""
        self._git("read-tree", "--reset", "-u", snapshot.revision)
        self._git("clean", "-ffdxq", "--exclude=node_modules")
        self.hand_over()

    def hand_over(self) -> None:
        """Lets the repo's tools write to all that we have written."""
        if self.sandbox.uid is not None:
            self.sandbox.hand_over(self.root, skip="node_modules")
            # Or else the next checkout would write every file anew.
            self._git.attempt("update-index", "-q", "--ignore-submodules", "--refresh")

    def _fill_submodules(self) -> None:
        for path, entry in self._base.entries.items():
            if entry.mode != SUBMODULE_MODE:
                continue
            (self.root / path).mkdir(parents=True)
            git = Git(
                self.root / path,
                _WHOLE_AND_VERBATIM,
                {
                    "GIT_DIR": str(self.repo.checkout / path / ".git"),
                    "GIT_WORK_TREE": str(self.root / path),
                    "GIT_INDEX_FILE": str(self.scratch / f"index-{entry.oid}"),
                },
            )
            if git.attempt("read-tree", "--reset", "-u", entry.oid) is None:
                self.missing_submodules.append(path)

    def accept_rewrites(self, but_restore: Iterable[str]) -> None:
        """Tracked files as they now stand no longer count as foreign changes."""
        self.restore(but_restore)
        self._git("add", "--update")

    def restore(self, paths: Iterable[str]) -> None:
        if listed := encode("\0".join(paths)):
            self._git("checkout-index", "--force", "-u", "-z", "--stdin", stdin=listed)
            self.hand_over()

    def foreign_changes(self) -> tuple[list[str], str]:
        """Tracked files that something changed since the checkout, and their diff."""
        compare = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules")
        paths = self._git.paths(*compare, "--name-only", "-z")
        return paths, self._git(*compare) if paths else ""

    def ignored(self, paths: Iterable[str]) -> list[str]:
        asked = encode("".join(f"./{path}\0" for path in paths))
        found = self._git.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=asked) or ""
        return [path.removeprefix("./") for path in found.split("\0")[:-1]]

    def file(self, path: str) -> Path:
        """Links may have been planted by the repo's code, and we may be root."""
        file = self.root / path
        if not file.resolve().is_relative_to(self.root):
            raise Failure(f"{path} is a link that leads out of the worktree.")
        return file

    def read(self, path: str) -> str:
        return decode(self.file(path).read_bytes())

    def write(self, path: str, text: str) -> None:
        file = self.file(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(encode(text))


@contextmanager
def open_worktree(base: Snapshot, timeout: float) -> Iterator[Worktree]:
    try:
        with scratch_folder() as scratch:
            worktree = Worktree(base, scratch, timeout)
            try:
                yield worktree
            finally:
                worktree.sandbox.close()
    finally:
        _forget_removed_worktrees(base.repo)


def _forget_removed_worktrees(repo: Repo) -> None:
    """Only ours: `git worktree prune` would also drop a user's worktree on an unmounted disk."""
    with repo.locked():
        for record in repo.git_dir.glob(f"worktrees/{PREFIX}*"):
            pointer = record / "gitdir"
            if not pointer.exists() or not (record / pointer.read_text().strip()).parent.exists():
                rmtree(record, ignore_errors=True)
