"""The repo's own language service. tsserver.py and lsp.py speak its two protocols."""

import json
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from dengine_action.result import Failure, Refusal
from dengine_action.typescript.compiler import OFFLINE
from dengine_action.typescript.text_edits import Position, TextEdit, as_served
from dengine_action.workspace.process import kill_group
from dengine_action.workspace.worktree import Worktree

ImportAction = Literal["remove_unused", "organise", "add_missing"]


class LanguageServer(ABC):
    def __init__(self, worktree: Worktree, command: list[str]) -> None:
        self._root = worktree.root
        self._sandbox = worktree.sandbox
        self.process = worktree.sandbox.start(command, worktree.root, OFFLINE, stderr=subprocess.DEVNULL)
        self._requests = 0

    def open(self, texts: Mapping[str, str]) -> None:
        """Also replaces the text of files that are open."""
        self._open({path: as_served(text) for path, text in texts.items()})

    @abstractmethod
    def _open(self, texts: Mapping[str, str]) -> None: ...

    @abstractmethod
    def rename(self, path: str, position: Position, new_name: str) -> list[TextEdit]: ...

    @abstractmethod
    def move(self, old: str, new: str) -> list[TextEdit]: ...

    @abstractmethod
    def fix_imports(self, path: str, action: ImportAction) -> list[TextEdit]: ...

    def _write(self, message: bytes) -> None:
        assert self.process.stdin
        try:
            self.process.stdin.write(message)
            self.process.stdin.flush()
        except OSError:
            raise self._stopped() from None

    def _read(self) -> Any:
        assert self.process.stdout
        timer = self._sandbox.deadline(lambda: kill_group(self.process))
        try:
            length = 0
            while (header := self.process.stdout.readline()) and (header.strip() or not length):
                if header.lower().startswith(b"content-length:"):
                    length = int(header.partition(b":")[2])
            return json.loads(self.process.stdout.read(length))
        except ValueError:
            raise self._stopped() from None
        finally:
            timer.cancel()

    def _stopped(self) -> Failure:
        return Failure("TypeScript's language service stopped or ran over command_timeout.")

    def _relative(self, file: str) -> str:
        if not Path(file).is_relative_to(self._root):
            raise Refusal("The compiler would have to edit a file outside the repo.")
        return str(Path(file).relative_to(self._root))
