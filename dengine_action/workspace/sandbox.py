"""Runs the repo's code: no secrets, bounded time and output, and another uid where we can have one."""

import json
import os
import shlex
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from dengine_action.plumbing.uids import install_uid, sandbox_uid
from dengine_action.result import Failure
from dengine_action.workspace.owned import OwnedFiles
from dengine_action.workspace.process import as_user, environment, start
from dengine_action.workspace.spare_work import droppable

MAX_OUTPUT_BYTES = 16_000_000
LOG_TAIL_CHARS = 6_000
_LONGEST_SHOWN_WORD = 300

# Descriptor 2 starts as a pipe from us. If we die, even by SIGKILL, it closes and the group is killed.
_LIFELINE = 'exec 3<&2 2>{errors}; (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-'


def kill_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


@dataclass(frozen=True)
class Finished:
    status: int
    output: str
    stopped_because: str = ""

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.stopped_because

    @property
    def ending(self) -> str:
        return self.stopped_because or f"exited with status {self.status}"

    @property
    def tail(self) -> str:
        return self.output[-LOG_TAIL_CHARS:].strip()


class Sandbox:
    """Commands may run side by side. Each has a process group of its own, and ends alone."""

    def __init__(self, home: Path, timeout: float, uid: int | None = None) -> None:
        self.home = home
        self.timeout = timeout
        self.time_limit_passed = f"ran over its time limit of {timeout:g} s (command_timeout)"
        self.tool_folders: list[Path] = []
        self.uid = uid or sandbox_uid()
        self.files = OwnedFiles(self.uid)
        self.installer: Sandbox | None = None
        """Under a uid that runs none of the repo's code, for what holds a secret."""
        if self.uid and not uid and (second := install_uid()):
            self.installer = Sandbox(home.with_name("installer"), timeout, second)
            self.installer.tool_folders = self.tool_folders
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._closed = False
        self._lifeline = os.pipe()

    @property
    def path(self) -> str:
        return os.pathsep.join([*map(str, self.tool_folders), os.environ.get("PATH", os.defpath)])

    def make_home(self) -> None:
        if self.home.exists():
            return
        self.home.mkdir(mode=0o700)
        if self.installer:
            self.installer.make_home()
        if self.uid is None:
            theirs = environment("GIT_CONFIG_GLOBAL").get("GIT_CONFIG_GLOBAL")
            paths = [theirs] if theirs else ["~/.config/git/config", "~/.gitconfig"]
            includes = "".join(f"[include]\npath = {json.dumps(it, ensure_ascii=False)}\n" for it in paths)
            (self.home / ".gitconfig").write_text(f"{includes}[core]\nhooksPath = .git/hooks\n")
        self.files.hand_over(self.home)

    def serve(
        self, command: Sequence[str | Path], cwd: Path, variables: Mapping[str, str] = {}
    ) -> "subprocess.Popen[bytes]":
        """For a program that answers requests on its standard input, until `stop`."""
        return self._start(command, cwd, variables, errors="/dev/null")

    def _start(
        self,
        command: Sequence[str | Path],
        cwd: Path,
        variables: Mapping[str, str],
        errors: str,
        **options: Any,
    ) -> "subprocess.Popen[bytes]":
        env = environment() | {"CI": "true", "NO_COLOR": "1"}
        env["PATH"] = self.path
        if self.uid is not None:
            env = {name: value for name, value in env.items() if not name.startswith("XDG_")}
            env["HOME"] = env["TMPDIR"] = str(self.home)
            options |= as_user(self.uid)
        # Hook installers and `git config --global` then change a file of the run's, not the user's.
        env["GIT_CONFIG_GLOBAL"] = str(self.home / ".gitconfig")
        shown = f"{shlex.join(str(word)[:_LONGEST_SHOWN_WORD] for word in command)}  (in {cwd})"
        with self._lock:
            if self._closed:
                raise Failure("The run was stopped.")
            watched = ["sh", "-c", _LIFELINE.format(errors=errors), "sh", *command]
            process = start(
                watched, shown, cwd=cwd, env={**env, **variables}, stderr=self._lifeline[0], **options
            )
            self._running.add(process)
        return process

    def run(
        self,
        command: Sequence[str | Path],
        cwd: Path,
        variables: Mapping[str, str] = {},
        stdin: IO[bytes] | None = None,
    ) -> Finished:
        process = self._start(command, cwd, variables, errors="&1", stdin=stdin or subprocess.DEVNULL)
        output = bytearray()
        reasons: list[str] = []

        def stop(reason: str) -> None:
            reasons.append(reason)
            kill_group(process)

        def collect() -> None:
            with cast(IO[bytes], process.stdout) as pipe:
                while chunk := os.read(pipe.fileno(), 1 << 16):
                    output.extend(chunk)
                    if len(output) > MAX_OUTPUT_BYTES:
                        return stop(f"printed over {MAX_OUTPUT_BYTES // 10**6} MB")
            return None

        reader = threading.Thread(target=collect, daemon=True)
        reader.start()
        timer = self.deadline(lambda: stop(self.time_limit_passed))
        try:
            with droppable(lambda: kill_group(process)):
                status = process.wait()
        finally:
            timer.cancel()
            self.stop(process)
        # A daemon that left the group may hold the pipe open for ever.
        reader.join(timeout=1)
        return Finished(status, output.decode(errors="replace"), next(iter(reasons), ""))

    def deadline(self, action: Callable[[], None]) -> threading.Timer:
        timer = threading.Timer(min(self.timeout, threading.TIMEOUT_MAX), action)
        timer.daemon = True
        timer.start()
        return timer

    def stop(self, process: "subprocess.Popen[bytes]", *, wait: bool = True) -> None:
        with self._lock:
            if process not in self._running:
                return
            self._running.remove(process)
        kill_group(process)
        if wait:
            process.wait()
        with suppress(OSError):
            if process.stdin:
                process.stdin.close()

    def close(self) -> None:
        with self._lock:
            was_open, self._closed = not self._closed, True
        for process in list(self._running):
            self.stop(process)
        for end in self._lifeline if was_open else ():
            os.close(end)
        if self.installer:
            self.installer.close()
