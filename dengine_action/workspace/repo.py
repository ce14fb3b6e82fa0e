"""A repository: its objects, its checkout and its lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dengine_action.result import Failure
from dengine_action.workspace.git import Git, GitFailure, encode
from dengine_action.workspace.scratch import folder_lock


@dataclass(frozen=True)
class Repo:
    """`git` reaches the objects; `checkout` is the user's files, which a run only reads."""

    git: Git
    git_dir: Path
    checkout: Path
    folder: str = ""

    @classmethod
    def containing(cls, directory: Path) -> "Repo":
        if not directory.is_dir():
            raise Failure(f"{directory} is not a folder. Pass a git checkout with --repo.")
        where = ("--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-prefix")
        try:
            root, git_dir, prefix = Git(directory)("rev-parse", *where).split("\n")
        except GitFailure:
            if any((it / ".git").exists() for it in (directory, *directory.resolve().parents)):
                raise
            raise Failure(
                f"{directory.resolve()} is not in a git repository. Run `git init`, or pass --repo."
            ) from None
        return cls(Git(Path(root)), Path(git_dir), Path(root), prefix.rstrip("/"))

    def commit_of(self, revision: str) -> str | None:
        return self.git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def head(self) -> str:
        if commit := self.commit_of("HEAD"):
            return commit
        raise Failure("This git repository has no commit yet. Commit your files first.")

    def current_branch(self) -> str | None:
        return self.git("branch", "--show-current") or None

    def commit(self, tree: str, message: str, *parents: str) -> str:
        options = (f"-p{parent}" for parent in parents)
        return self._committer("commit-tree", tree, *options, stdin=encode(message))

    @property
    def author(self) -> str:
        """`Name <address>`."""
        return self._committer("var", "GIT_AUTHOR_IDENT").rsplit(" ", 2)[0]

    @property
    def _committer(self) -> Git:
        try:
            self.git("var", "GIT_COMMITTER_IDENT")
        except GitFailure:
            # A real fault comes up again in the commit.
            return self.git.with_({"user.name": "D-Engine", "user.email": "dengine@localhost"})
        return self.git

    def read_checkout(self, path: str) -> bytes | None:
        file = self.checkout / path
        return file.read_bytes() if file.is_file() else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps runs in one repo from merging at the same moment."""
        with folder_lock(self.git_dir):
            yield
