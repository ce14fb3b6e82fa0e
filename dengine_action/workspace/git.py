"""The git program, and a repository as it sees it."""

import fcntl
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dengine_action.result import Failure
from dengine_action.workspace.process import PROXY_VARIABLES, environment, start

_TIMEOUT_SECONDS = 600
_INHERITED = (
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_SSL_CAINFO", "EMAIL"),
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"),
    *PROXY_VARIABLES,
)
_CONFIG = {
    # Hooks and monitors are the repo's code; maintenance would outlive the run.
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "core.quotePath": "false",
}


class GitFailure(Failure):
    pass


class Git:
    """Config travels in the environment, so a token in it reaches no file and no process list."""

    def __init__(self, cwd: Path, config: Mapping[str, str] = {}, variables: Mapping[str, str] = {}) -> None:
        self.cwd = cwd
        self._config = {**_CONFIG, **config}
        self._variables = dict(variables)

    def with_(self, config: Mapping[str, str] = {}, cwd: Path | None = None, **variables: str) -> "Git":
        return Git(cwd or self.cwd, {**self._config, **config}, self._variables | variables)

    def __call__(self, *arguments: str | Path, stdin: bytes = b"") -> str:
        return decode(self.raw(*arguments, stdin=stdin)).removesuffix("\n")

    def paths(self, *arguments: str | Path, stdin: bytes = b"") -> list[str]:
        return decode(self.raw(*arguments, stdin=stdin)).split("\0")[:-1]

    def attempt(self, *arguments: str | Path, stdin: bytes = b"") -> str | None:
        """The output, or None where git says no."""
        try:
            return self(*arguments, stdin=stdin)
        except GitFailure:
            return None

    def raw(self, *arguments: str | Path, stdin: bytes = b"") -> bytes:
        env = environment(*_INHERITED) | {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0"} | self._variables
        env["GIT_CONFIG_COUNT"] = str(len(self._config))
        for number, (key, value) in enumerate(self._config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        with start(["git", *arguments], cwd=self.cwd, env=env) as process:
            try:
                output, complaint = process.communicate(stdin, _TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                process.terminate()
                raise GitFailure(f"git {arguments[0]} gave no answer in {_TIMEOUT_SECONDS} s.") from None
            except KeyboardInterrupt:
                # A local step is left to finish, so that an interrupt never leaves a checkout half merged.
                if arguments[0] in ("fetch", "push"):
                    process.terminate()
                process.communicate()
                raise
        if process.returncode:
            log = decode(complaint).strip()
            reason = next((line for line in log.splitlines() if line.startswith(("fatal", "error"))), log)
            raise GitFailure(f"git {arguments[0]} failed: {reason}", log)
        return output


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
        except GitFailure as failure:
            if "not a git repository" not in failure.log:
                raise
            raise Failure(
                f"{directory.resolve()} is not in a git repository. Run `git init`, or pass --repo."
            ) from None
        return cls(Git(Path(root)), Path(git_dir), Path(root), prefix.rstrip("/"))

    def commit_of(self, revision: str) -> str | None:
        return self.git.attempt(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
        )

    def head(self) -> str:
        if commit := self.commit_of("HEAD"):
            return commit
        raise Failure("This git repository has no commit yet. Commit your files first.")

    def current_branch(self) -> str | None:
        return self.git("branch", "--show-current") or None

    def commit(self, tree: str, message: str, *parents: str) -> str:
        git = self.git
        if git.attempt("var", "GIT_COMMITTER_IDENT") is None:
            git = git.with_({"user.name": "D-Engine", "user.email": "dengine@localhost"})
        return git("commit-tree", tree, *(f"-p{parent}" for parent in parents), stdin=encode(message))

    def read_checkout(self, path: str) -> bytes | None:
        file = self.checkout / path
        return file.read_bytes() if file.is_file() else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps runs in one repo from adding worktrees or merging at the same moment."""
        with folder_lock(self.git_dir):
            yield


@contextmanager
def folder_lock(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """The kernel drops this lock when its holder dies, so it also tells whether a run is alive."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def decode(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
