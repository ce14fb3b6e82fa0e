"""The language service of TypeScript 6 and older."""

from collections.abc import Mapping
from typing import Any

from dengine_action.result import Failure, Refusal
from dengine_action.typescript.compiler import Compiler
from dengine_action.typescript.refactoring.language_server import STOPPED, ImportAction, LanguageServer
from dengine_action.typescript.refactoring.text_edits import Position, TextEdit
from dengine_action.typescript.resident import Resident
from dengine_action.workspace.worktree import Worktree


class TsServer(LanguageServer):
    def __init__(self, worktree: Worktree, compiler: Compiler, checker: Resident | None) -> None:
        """`checker` will check the edit. It hosts the service if it can, and keeps what that has parsed."""
        super().__init__(worktree.root)
        self._is_guest = bool(checker and checker.ask("startService"))
        self._host = checker if checker and self._is_guest else Resident(worktree, compiler)
        if not self._is_guest:
            self._ask("startService")
        preferences = {"providePrefixAndSuffixTextForRename": True, "includePackageJsonAutoImports": "off"}
        self._ask("configure", preferences=preferences)

    def close(self) -> None:
        if not self._is_guest:
            self._host.stop()

    def _open(self, texts: Mapping[str, str]) -> None:
        files = [{"file": str(self._root / path), "fileContent": text} for path, text in texts.items()]
        self._ask("updateOpen", openFiles=files)

    def rename(self, path: str, position: Position, new_name: str) -> list[TextEdit]:
        found = self._ask("rename", file=str(self._root / path), line=position[0] + 1, offset=position[1] + 1)
        return [
            self._edit(
                group["file"], span, span.get("prefixText", "") + new_name + span.get("suffixText", "")
            )
            for group in found["locs"]
            for span in group["locs"]
        ]

    def move(self, old: str, new: str) -> list[TextEdit]:
        paths = {"oldFilePath": str(self._root / old), "newFilePath": str(self._root / new)}
        return self._edits(self._ask("getEditsForFileRename", **paths))

    def fix_imports(self, path: str, action: ImportAction) -> list[TextEdit]:
        scope = {"type": "file", "args": {"file": str(self._root / path)}}
        if action == "add_missing":
            return self._edits(
                self._ask("getCombinedCodeFix", scope=scope, fixId="fixMissingImport")["changes"]
            )
        mode = "SortAndCombine" if action == "organise" else "RemoveUnused"
        return self._edits(self._ask("organizeImports", scope=scope, mode=mode))

    def _edits(self, files: list[Any]) -> list[TextEdit]:
        return [
            self._edit(file["fileName"], span, span["newText"])
            for file in files
            for span in file["textChanges"]
        ]

    def _edit(self, file: str, span: Any, text: str) -> TextEdit:
        start, end = ((span[side]["line"] - 1, span[side]["offset"] - 1) for side in ("start", "end"))
        return TextEdit(self._relative(file), start, end, text)

    def _ask(self, command: str, **arguments: Any) -> Any:
        if not (message := self._host.ask(command, **arguments)):
            raise Failure(STOPPED)
        if not message["success"]:
            reason = message.get("message", "").partition("\n")[0]
            raise Refusal(f"The compiler cannot do that: {reason}")
        return message.get("body")
