"""A TypeScript 5 or 6 that is already loaded when the edit arrives."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from dengine_action.typescript.compiler import OFFLINE, Compiler
from dengine_action.workspace.process import Finished, kill_group
from dengine_action.workspace.worktree import Worktree

_SCRIPTS = ("bytecode.cjs", "resident.cjs")
_FEWER_COLLECTIONS = ("--min-semi-space-size=64", "--max-semi-space-size=64")


class Resident:
    def __init__(self, worktree: Worktree, compiler: Compiler, config: str) -> None:
        self.compiler = compiler
        self._sandbox = worktree.sandbox
        # Passed as text, because the sandbox's uid may not be able to read this package.
        script = "".join(Path(__file__).with_name(name).read_text() for name in _SCRIPTS)
        arguments = [str(compiler.library), str(worktree.root / config), self._cache_folder()]
        command = ["node", *_FEWER_COLLECTIONS, "-e", script, *arguments]
        self._process = self._sandbox.start(command, worktree.root, OFFLINE, stderr=subprocess.DEVNULL)

    def _cache_folder(self) -> str:
        """None in the container, which no later run will see."""
        if self._sandbox.uid is not None:
            return ""
        return str(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dengine").absolute())

    def check(self) -> Finished | None:
        """None if the process has died; tsc itself then gives the verdict."""
        assert self._process.stdin and self._process.stdout
        late: list[str] = []

        def give_up() -> None:
            late.append(self._sandbox.time_limit_passed)
            kill_group(self._process)

        timer = self._sandbox.deadline(give_up)
        try:
            with suppress(OSError, ValueError):
                os.write(self._process.stdin.fileno(), b"\n")
                return Finished(**json.loads(self._process.stdout.readline()))
            return Finished(1, "", late[0]) if late else None
        finally:
            timer.cancel()

    def stop(self) -> None:
        # It writes nothing in the worktree, and the kernel takes up to 0.1 s to free its heap.
        self._sandbox.stop(self._process, wait=False)
