"""A separate working tree, where snapshots are checked out for the repo's tools to run on.

It is not one of `git worktree`'s, which share the user's config and hooks. Our git uses a private index, and
the repo's tools find a repository of their own, which borrows the objects and which our git never reads.

Where the sandbox has a uid, the tree is that uid's, and its code may be running at any time. So git works
here as that uid, and all else goes through `OwnedFiles`.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from dengine_action.result import Failure
from dengine_action.workspace.git import Git, GitFailure, decode, encode
from dengine_action.workspace.lent_objects import LentObjects
from dengine_action.workspace.process import environment, start
from dengine_action.workspace.repo import Repo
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
        self._index = scratch / "index/index"

    @cached_property
    def _git(self) -> Git:
        """Creates the worktree on first use."""
        self.root.mkdir()
        self.sandbox.make_home()
        self._index.parent.mkdir()
        self._fill_submodules(self._base)
        self._make_repository()
        places = {"GIT_WORK_TREE": str(self.root), "GIT_INDEX_FILE": str(self._index)}
        if self.sandbox.uid is None:
            return self.repo.git.with_(
                _WHOLE_AND_VERBATIM, self.root, GIT_DIR=str(self.repo.git_dir), **places
            )
        self.sandbox.files.hand_over(self._index.parent)
        self.scratch.chmod(0o711)
        places |= dict.fromkeys(("GIT_DIR", "HOME", "XDG_CONFIG_HOME"), str(self._lent.git_dir))
        return Git(self.root, _WHOLE_AND_VERBATIM, places, self.sandbox.uid)

    @cached_property
    def _lent(self) -> LentObjects:
        return LentObjects(self._base, self.scratch / "git")

    def _make_repository(self) -> None:
        head = self._base.revision
        Git(self.root)("init", "--quiet", "--template=", f"--object-format={self._base.hash_name}")
        self.file(".git/hooks").mkdir()
        self.sandbox.files.hand_over(self.root)
        refs = self.repo.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags")
        self.write(".git/packed-refs", refs and f"{refs}\n")
        self.write(".git/HEAD", f"{head}\n")
        self.write(".git/objects/info/alternates", f"{self.repo.git_dir / 'objects'}\n")
        if (shallow := self.repo.git_dir / "shallow").exists():
            self.write(".git/shallow", shallow.read_text())

    def check_out(self, snapshot: Snapshot) -> None:
        """Leaves only the snapshot's files and installed dependencies."""
        self.reset_to(snapshot)
        self._change_files("clean", "-ffdxq", "--exclude=node_modules")

    def reset_to(self, snapshot: Snapshot) -> None:
        """Tracked files become the snapshot's, and what was generated stays."""
        tree = snapshot.revision if self.sandbox.uid is None else self._lent.tree_of(snapshot)
        self._change_files("read-tree", "--reset", "-u", tree)
        self.write(".git/index", decode(self.sandbox.files.read(self._index)))

    def _change_files(self, *arguments: str, stdin: bytes = b"") -> None:
        """The repo's code may have left read-only folders."""
        git = self._git
        try:
            git(*arguments, stdin=stdin)
        except GitFailure:
            closed = ["-type", "d", "!", "-perm", "-700"]
            self.sandbox.run(["find", ".", *closed, "-exec", "chmod", "u+rwx", "{}", ";"], self.root)
            git(*arguments, stdin=stdin)

    def _fill_submodules(self, holder: Snapshot, within: str = "") -> None:
        for name, entry in holder.entries.items():
            if entry.mode != SUBMODULE_MODE:
                continue
            path = within + name
            (self.root / path).mkdir(parents=True, exist_ok=True)
            clone = self.repo.checkout / path
            places = {
                "GIT_DIR": str(clone / ".git"),
                "GIT_WORK_TREE": str(self.root / path),
                "GIT_INDEX_FILE": str(self.place_aside()),
            }
            git = Git(self.root / path, _WHOLE_AND_VERBATIM, places)
            if (clone / ".git").exists() and git.ask("cat-file", "-e", entry.oid) is not None:
                git("read-tree", "--reset", "-u", entry.oid)
                self._fill_submodules(Snapshot(Repo(git, clone / ".git", clone), entry.oid), f"{path}/")
            else:
                self.missing_submodules.append(path)

    def restore(self, paths: Iterable[str]) -> None:
        if listed := encode("\0".join(paths)):
            self._change_files("checkout-index", "--force", "-u", "-z", "--stdin", stdin=listed)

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
        """Refuses a link that leads out. One may be planted just after, so only `OwnedFiles` may open it."""
        file = self.root / path
        if not file.resolve().is_relative_to(self.root):
            raise Failure(f"{path} is a link that leads out of the worktree.")
        return file

    def read(self, path: str) -> str:
        return decode(self.sandbox.files.read(self.file(path)))

    def write(self, path: str, text: str) -> None:
        self.sandbox.files.write(self.file(path), encode(text))

    def remove(self, path: str) -> None:
        """A link is removed, wherever it leads."""
        self.sandbox.files.remove(self._entry(path))

    def link(self, path: str, target: Path) -> None:
        self.remove(path)
        with self.sandbox.files.vacancy(self._entry(path)) as name:
            name.symlink_to(target)

    def place_aside(self) -> Path:
        """A free name on the same disk, which the sandbox's uid cannot reach."""
        return Path(mkdtemp(prefix="aside-", dir=self.scratch), "it")

    def move_out(self, path: str) -> Path | None:
        """Gives its new place, if it was there."""
        entry = self._entry(path)
        with suppress(FileNotFoundError), self.sandbox.files.pinned(entry.parent) as folder:
            return (folder / entry.name).rename(self.place_aside())
        return None

    def move_in(self, source: Path, path: str) -> None:
        """From a place that the sandbox's uid cannot reach."""
        with self.sandbox.files.vacancy(self._entry(path)) as name:
            source.rename(name)

    def _entry(self, path: str) -> Path:
        folder, _, name = path.rpartition("/")
        return self.file(folder) / name


@contextmanager
def open_worktree(base: Snapshot, timeout: float) -> Iterator[Worktree]:
    with scratch_folder() as scratch:
        worktree = Worktree(base, scratch, timeout)
        try:
            yield worktree
        finally:
            worktree.sandbox.close()
