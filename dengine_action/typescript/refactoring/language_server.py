"""The repo's own language service. tsserver.py and lsp.py speak its two protocols."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from dengine_action.result import Refusal
from dengine_action.typescript.refactoring.channel import Channel
from dengine_action.typescript.refactoring.requests import ImportAction
from dengine_action.typescript.refactoring.text_edits import Position, TextEdit, as_served
from dengine_action.workspace.worktree import Worktree


class LanguageServer(ABC):
    def __init__(self, worktree: Worktree, command: Sequence[str]) -> None:
        self._root = worktree.root
        self._channel = Channel(worktree, command)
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

    @abstractmethod
    def suggestions(self, path: str) -> list[tuple[int, Position, str]]:
        """Each with its code, its place and its message."""

    @abstractmethod
    def deprecation_at(self, path: str, position: Position) -> str:
        """The text of the @deprecated tag."""

    def code_fix(self, path: str, name: str) -> list[TextEdit]:
        """For the whole file. TypeScript 7 has next to none."""
        return []

    def close(self) -> None:
        self._channel.close()

    def _relative(self, file: str) -> str:
        if not Path(file).is_relative_to(self._root):
            raise Refusal("The compiler would have to edit a file outside the repo.")
        return str(Path(file).relative_to(self._root))
