"""The one way to start a child process."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from dengine_action.result import Failure

MAX_OUTPUT_BYTES = 16_000_000
LOG_TAIL_CHARS = 6_000

_HARMLESS_VARIABLES = (
    *("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "NODE_OPTIONS", "NO_PROXY", "no_proxy"),
    *("VOLTA_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR", "COREPACK_HOME"),
)
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")

# Standard input is a pipe that only we hold. If we die, even by SIGKILL, it closes and the group is killed.
_LIFELINE = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


def environment(*also: str) -> dict[str, str]:
    """An allow-listed environment. A proxy URL is left out when it holds a password, unless asked for."""
    proxies = [name for name in PROXY_VARIABLES if "@" not in os.environ.get(name, "")]
    return {name: os.environ[name] for name in (*_HARMLESS_VARIABLES, *proxies, *also) if name in os.environ}


def start(command: Sequence[str | Path], **options: Any) -> "subprocess.Popen[bytes]":
    """Starts a process in a group of its own, out of reach of the terminal's Ctrl-C."""
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    try:
        return subprocess.Popen(command, start_new_session=True, **(pipes | options))
    except FileNotFoundError as error:
        raise Failure(f"{error.filename} was not found. Install it, or put it on PATH.") from None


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
    """Runs the repo's code: no secrets, bounded time and output, and another uid where we can have one."""

    def __init__(self, home: Path, timeout: float) -> None:
        self.timeout = timeout
        self.time_limit_passed = f"ran over its time limit of {timeout:g} s (command_timeout)"
        self.tool_folders: list[Path] = []
        wanted = os.environ.get("DENGINE_SANDBOX_UID")
        self.uid = int(wanted) if wanted and os.geteuid() == 0 else None
        self._home = home
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._closed = False

    def start(
        self, command: Sequence[str | Path], cwd: Path, variables: Mapping[str, str] = {}, **options: Any
    ) -> "subprocess.Popen[bytes]":
        env = environment() | {"CI": "true", "NO_COLOR": "1"}
        env["PATH"] = os.pathsep.join([*map(str, self.tool_folders), env.get("PATH", os.defpath)])
        if self.uid is not None:
            env = {name: value for name, value in env.items() if not name.startswith("XDG_")}
            env["HOME"] = env["TMPDIR"] = str(self._home)
            options |= {"user": self.uid, "group": self.uid, "extra_groups": []}
        with self._lock:
            if self._closed:
                raise Failure("The run was stopped.")
            process = start(command, cwd=cwd, env={**env, **variables}, **options)
            self._running.add(process)
        return process

    def run(self, command: Sequence[str | Path], cwd: Path, variables: Mapping[str, str] = {}) -> Finished:
        process = self.start(
            ["sh", "-c", _LIFELINE, "sh", *command], cwd, variables, stderr=subprocess.STDOUT
        )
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
            status = process.wait()
        finally:
            timer.cancel()
            self.stop(process)
        # A daemon that left the group may hold the pipe open for ever.
        reader.join(timeout=1)
        return Finished(status, output.decode(errors="replace"), next(iter(reasons), ""))

    def deadline(self, action: Callable[[], None]) -> threading.Timer:
        timer = threading.Timer(self.timeout, action)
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
            cast(IO[bytes], process.stdin).close()

    def hand_over(self, folder: Path, skip: str = "") -> None:
        """Makes a tree writable for the sandbox's uid, without following links."""
        if self.uid is None:
            return
        os.lchown(folder, self.uid, self.uid)
        for _, folders, files, parent in os.fwalk(folder):
            for name in folders + files:
                # Even a chown to the same owner makes git read the file again.
                if os.lstat(name, dir_fd=parent).st_uid != self.uid:
                    os.chown(name, self.uid, self.uid, dir_fd=parent, follow_symlinks=False)
            folders[:] = [name for name in folders if name != skip]

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for process in list(self._running):
            self.stop(process)
