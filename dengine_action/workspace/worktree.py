"""A separate working tree, where snapshots are checked out for the repo's tools to run on.

It is not one of `git worktree`'s, which share the user's config and hooks. Our git uses a private index, and
the repo's tools find a repository of their own, which borrows the objects and which our git never reads.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from dengine_action.result import Failure
from dengine_action.workspace.git import Git, decode, encode
from dengine_action.workspace.process import environment, start
from dengine_action.workspace.sandbox import Sandbox
from dengine_action.workspace.scratch import scratch_folder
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
        self._index = scratch / "index"

    @cached_property
    def _git(self) -> Git:
        """Creates the worktree on first use."""
        self.root.mkdir()
        self.sandbox.make_home()
        if self.sandbox.uid is not None:
            self.scratch.chmod(0o711)
        self._make_repository()
        self._fill_submodules()
        places = {"GIT_DIR": self.repo.git_dir, "GIT_WORK_TREE": self.root, "GIT_INDEX_FILE": self._index}
        return self.repo.git.with_(_WHOLE_AND_VERBATIM, self.root, **{k: str(v) for k, v in places.items()})

    def _make_repository(self) -> None:
        head = self._base.revision
        Git(self.root)("init", "--quiet", "--template=", f"--object-format={self._base.hash_name}")
        refs = self.repo.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags")
        self.write(".git/packed-refs", refs and f"{refs}\n")
        self.write(".git/HEAD", f"{head}\n")
        self.write(".git/objects/info/alternates", f"{self.repo.git_dir / 'objects'}\n")
        self.file(".git/hooks").mkdir()
        if (shallow := self.repo.git_dir / "shallow").exists():
            self.write(".git/shallow", shallow.read_text())

    def check_out(self, snapshot: Snapshot) -> None:
        """Leaves only the snapshot's files and installed dependencies."""
        self._git("read-tree", "--reset", "-u", snapshot.revision)
        self._git("clean", "-ffdxq", "--exclude=node_modules")
        self._share_index()

    def reset_to(self, snapshot: Snapshot) -> None:
        """Tracked files become the snapshot's, and what was generated stays."""
        self._git("read-tree", "--reset", "-u", snapshot.revision)
        self._share_index()

    def _share_index(self) -> None:
        self.write(".git/index", decode(self._index.read_bytes()))
        self.hand_over()

    def hand_over(self) -> None:
        """Lets the repo's tools write to all that we have written."""
        if self.sandbox.uid is not None:
            self.sandbox.hand_over(self.root, skip="node_modules")
            # Or else the next checkout would write every file anew.
            self._git.ask("update-index", "-q", "--ignore-submodules", "--refresh")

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
            is_cloned = (self.repo.checkout / path / ".git").exists()
            if is_cloned and git.ask("cat-file", "-e", entry.oid) is not None:
                git("read-tree", "--reset", "-u", entry.oid)
            else:
                self.missing_submodules.append(path)

    def restore(self, paths: Iterable[str]) -> None:
        if listed := encode("\0".join(paths)):
            self._git("checkout-index", "--force", "-u", "-z", "--stdin", stdin=listed)
            self.hand_over()

    def rewritten(self) -> dict[str, str | None]:
        """Tracked files that something changed since the checkout. None for one that is gone."""
        paths = self._git.paths("diff", "--no-ext-diff", "--ignore-submodules", "--name-only", "-z")
        return {path: self.read(path) if self.file(path).is_file() else None for path in paths}

    def created(self) -> list[str]:
        """New files that git would offer to add."""
        paths = self._git.paths("ls-files", "-z", "--others", "--exclude-standard", "--exclude=node_modules")
        return [path for path in paths if (file := self.root / path).is_file() and not file.is_symlink()]

    @contextmanager
    def watched(self) -> Iterator[set[str]]:
        """Is filled at the end with each file that was written to, even if it was put back as it was."""
        written, stamp = set[str](), self.scratch / "stamp"
        stamp.touch()
        yield written
        written_since = ["!", "-type", "d", "-cnewer", str(stamp), "-print0"]
        search = ["find", ".", "-name", ".git", "-prune", "-o", *written_since]
        with start(search, cwd=self.root, env=environment()) as finding:
            written.update(it.removeprefix("./") for it in decode(finding.communicate()[0]).split("\0")[:-1])

    def ignored(self, paths: Iterable[str]) -> list[str]:
        asked = encode("".join(f"./{path}\0" for path in paths))
        found = self._git.ask("check-ignore", "--no-index", "-z", "--stdin", stdin=asked) or ""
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
    with scratch_folder() as scratch:
        worktree = Worktree(base, scratch, timeout)
        try:
            yield worktree
        finally:
            worktree.sandbox.close()
