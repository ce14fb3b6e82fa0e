"""The repo's own language service. tsserver.py and lsp.py speak its two protocols."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from dengine_action.result import Refusal
from dengine_action.typescript.refactoring.text_edits import Position, TextEdit, as_served

ImportAction = Literal["remove_unused", "organise", "add_missing"]
STOPPED = "TypeScript's language service stopped or ran over command_timeout."


class LanguageServer(ABC):
    def __init__(self, root: Path) -> None:
        self._root = root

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
    def close(self) -> None: ...

    def _relative(self, file: str) -> str:
        if not Path(file).is_relative_to(self._root):
            raise Refusal("The compiler would have to edit a file outside the repo.")
        return str(Path(file).relative_to(self._root))
