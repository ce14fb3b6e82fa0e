"""The language service of TypeScript 6 and older."""

import json
from collections.abc import Mapping
from typing import Any

from dengine_action.result import Refusal
from dengine_action.typescript.compiler import Compiler
from dengine_action.typescript.refactoring.language_server import LanguageServer
from dengine_action.typescript.refactoring.requests import ImportAction
from dengine_action.typescript.refactoring.text_edits import Position, TextEdit
from dengine_action.workspace.worktree import Worktree


class TsServer(LanguageServer):
    def __init__(self, worktree: Worktree, compiler: Compiler) -> None:
        flags = (
            "--disableAutomaticTypingAcquisition",
            "--suppressDiagnosticEvents",
            "--useSingleInferredProject",
        )
        super().__init__(worktree, ["node", str(compiler.library / "lib/tsserver.js"), *flags])
        preferences = {"providePrefixAndSuffixTextForRename": True, "includePackageJsonAutoImports": "off"}
        self._ask("configure", preferences=preferences)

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
        if action == "add_missing":
            return self.code_fix(path, "fixMissingImport")
        mode = "SortAndCombine" if action == "organise" else "RemoveUnused"
        return self._edits(self._ask("organizeImports", scope=self._scope(path), mode=mode))

    def code_fix(self, path: str, name: str) -> list[TextEdit]:
        return self._edits(self._ask("getCombinedCodeFix", scope=self._scope(path), fixId=name)["changes"])

    def suggestions(self, path: str) -> list[tuple[int, Position, str]]:
        found = self._ask("suggestionDiagnosticsSync", file=str(self._root / path))
        return [
            (it["code"], (it["start"]["line"] - 1, it["start"]["offset"] - 1), it["text"]) for it in found
        ]

    def deprecation_at(self, path: str, position: Position) -> str:
        said = self._ask(
            "quickinfo", file=str(self._root / path), line=position[0] + 1, offset=position[1] + 1
        )
        return " ".join(tag.get("text", "") for tag in said["tags"] if tag["name"] == "deprecated")

    def _scope(self, path: str) -> dict[str, Any]:
        return {"type": "file", "args": {"file": str(self._root / path)}}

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
        self._requests += 1
        request = {"seq": self._requests, "type": "request", "command": command, "arguments": arguments}
        self._channel.write(json.dumps(request).encode() + b"\n")
        while (message := self._channel.read()).get("request_seq") != self._requests:
            continue
        if not message["success"]:
            reason = message.get("message", "").partition("\n")[0]
            raise Refusal(f"The compiler cannot do that: {reason}")
        return message.get("body")
