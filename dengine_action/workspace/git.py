"""The git program."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from dengine_action.result import Failure
from dengine_action.workspace.process import PROXY_VARIABLES, as_user, environment, start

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
    def __init__(self, message: str, log: str = "", status: int | None = None) -> None:
        super().__init__(message, log)
        self.status = status

    @property
    def is_fatal(self) -> bool:
        return self.status is None or any(line.startswith("fatal") for line in self.log.splitlines())


class Git:
    """Config travels in the environment, so a token in it reaches no file and no process list."""

    def __init__(
        self,
        cwd: Path,
        config: Mapping[str, str] = {},
        variables: Mapping[str, str] = {},
        uid: int | None = None,
    ) -> None:
        self.cwd = cwd
        self._uid = uid
        self._config = {**_CONFIG, **config}
        self._variables = dict(variables)

    def with_(self, config: Mapping[str, str] = {}, cwd: Path | None = None, **variables: str) -> "Git":
        return Git(cwd or self.cwd, {**self._config, **config}, self._variables | variables, self._uid)

    def __call__(self, *arguments: str | Path, stdin: bytes = b"") -> str:
        return decode(self.raw(*arguments, stdin=stdin)).removesuffix("\n")

    def paths(self, *arguments: str | Path, stdin: bytes = b"") -> list[str]:
        return decode(self.raw(*arguments, stdin=stdin)).split("\0")[:-1]

    def ask(self, *arguments: str | Path, stdin: bytes = b"") -> str | None:
        """For commands that answer "no" with status 1: that gives None. Any other failure is raised."""
        try:
            return self(*arguments, stdin=stdin)
        except GitFailure as failure:
            if failure.status == 1:
                return None
            raise

    def raw(self, *arguments: str | Path, stdin: bytes = b"") -> bytes:
        # A proxy's address may hold a password, and that uid can read its processes' environments.
        inherited = environment(*_INHERITED) if self._uid is None else environment()
        env = inherited | {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0"} | self._variables
        env["GIT_CONFIG_COUNT"] = str(len(self._config))
        for number, (key, value) in enumerate(self._config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        with start(["git", *arguments], cwd=self.cwd, env=env, **as_user(self._uid)) as process:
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
            raise GitFailure(f"git {arguments[0]} failed: {reason}", log, process.returncode)
        return output


def decode(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
