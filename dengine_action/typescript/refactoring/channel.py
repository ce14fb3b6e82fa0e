"""Messages to and from a language service. Both of its protocols frame their answers alike."""

import json
from collections.abc import Sequence
from typing import Any

from dengine_action.result import Failure
from dengine_action.typescript.compiler import OFFLINE
from dengine_action.workspace.sandbox import kill_group
from dengine_action.workspace.worktree import Worktree

_STOPPED = "TypeScript's language service stopped or ran over command_timeout."


class Channel:
    def __init__(self, worktree: Worktree, command: Sequence[str]) -> None:
        self._sandbox = worktree.sandbox
        self._process = self._sandbox.serve(command, worktree.root, OFFLINE)

    def write(self, message: bytes) -> None:
        assert self._process.stdin
        try:
            self._process.stdin.write(message)
            self._process.stdin.flush()
        except OSError:
            raise Failure(_STOPPED) from None

    def read(self) -> Any:
        assert self._process.stdout
        timer = self._sandbox.deadline(lambda: kill_group(self._process))
        try:
            length = 0
            while (line := self._process.stdout.readline()) and (line.strip() or not length):
                if b"content-length:" in line.lower():
                    length = int(line.rpartition(b":")[2])
            return json.loads(self._process.stdout.read(length))
        except ValueError:
            raise Failure(_STOPPED) from None
        finally:
            timer.cancel()

    def close(self) -> None:
        self._sandbox.stop(self._process, wait=False)
