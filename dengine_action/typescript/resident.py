"""A TypeScript 5 or 6 that is already loaded when the edit arrives."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from dengine_action.typescript.compiler import Compiler
from dengine_action.workspace.process import Finished, kill_group
from dengine_action.workspace.worktree import Worktree


class Resident:
    def __init__(self, worktree: Worktree, compiler: Compiler, config: str) -> None:
        self.compiler = compiler
        self._sandbox = worktree.sandbox
        # Passed as text, because the sandbox's uid may not be able to read this package.
        script = Path(__file__).with_name("resident.cjs").read_text()
        command = ["node", "-e", script, str(compiler.library), str(worktree.root / config)]
        self._process = self._sandbox.start(command, worktree.root, stderr=subprocess.DEVNULL, bufsize=-1)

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
        self._sandbox.stop(self._process)
