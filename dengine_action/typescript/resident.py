"""Runs compilers, in a process that is already loaded and warm where the version allows."""

import json
import shlex
import threading
from contextlib import suppress
from pathlib import Path

from dengine_action.plumbing.tracing import trace
from dengine_action.typescript.compiler import OFFLINE, Compiler
from dengine_action.workspace.sandbox import Finished, kill_group
from dengine_action.workspace.worktree import Worktree

_FEWER_COLLECTIONS = ("--min-semi-space-size=64", "--max-semi-space-size=64")


class Resident:
    """It serves one thread at a time."""

    def __init__(self, worktree: Worktree, compiler: Compiler) -> None:
        self.compiler = compiler
        self._root = worktree.root
        self._sandbox = worktree.sandbox
        self._requests = 0
        # Passed as text, because the sandbox's uid may not be able to read this package.
        script = Path(__file__).with_suffix(".cjs").read_text()
        command = ["node", *_FEWER_COLLECTIONS, "-e", script, str(compiler.library)]
        self._process = self._sandbox.serve(command, worktree.root, OFFLINE)

    def rehearse(self, config: str) -> None:
        self._send(config=str(self._root / config))

    def run(self, words: list[str], folder: str) -> Finished | None:
        """None if the process has died."""
        assert self._process.stdout
        trace.debug("$ tsc %s  (resident, in %s)", shlex.join(words), self._root / folder)
        ran_over = threading.Event()

        def give_up() -> None:
            ran_over.set()
            kill_group(self._process)

        timer = self._sandbox.deadline(give_up)
        try:
            self._send(words=words, folder=str(self._root / folder))
            mark = b"dengine-answer-%d " % self._requests
            answers = (line.removeprefix(mark) for line in self._process.stdout if line.startswith(mark))
            return Finished(**json.loads(next(answers, b"")))
        except (OSError, ValueError):
            return Finished(1, "", self._sandbox.time_limit_passed) if ran_over.is_set() else None
        finally:
            timer.cancel()

    def _send(self, **request: object) -> None:
        assert self._process.stdin
        self._requests += 1
        with suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()

    def stop(self) -> None:
        # The kernel takes up to 0.1 s to free its heap.
        self._sandbox.stop(self._process, wait=False)


class Compilers:
    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._resident: Resident | None = None
        self._busy = threading.Lock()

    def warm_up(self, compiler: Compiler, config: str) -> None:
        if compiler.can_stay_resident and self._resident is None:
            self._resident = Resident(self._worktree, compiler)
            self._resident.rehearse(config)

    def run(self, compiler: Compiler, words: list[str], folder: str = "") -> Finished:
        resident = self._resident
        if resident and resident.compiler == compiler and self._busy.acquire(blocking=False):
            try:
                if finished := resident.run(words, folder):
                    return finished
            finally:
                self._busy.release()
        return self._worktree.sandbox.run([*compiler.command, *words], self._worktree.root / folder, OFFLINE)

    def forget(self) -> None:
        """After an install, which may have replaced the compiler."""
        if resident := self._resident:
            self._resident = None
            resident.stop()
