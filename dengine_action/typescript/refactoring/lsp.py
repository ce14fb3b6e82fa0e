"""The language service of TypeScript 7, which speaks LSP."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from dengine_action.result import Refusal
from dengine_action.typescript.compiler import Compiler
from dengine_action.typescript.refactoring.language_server import LanguageServer
from dengine_action.typescript.refactoring.requests import ImportAction
from dengine_action.typescript.refactoring.text_edits import Position, TextEdit
from dengine_action.workspace.worktree import Worktree

_ACTIONS = {
    "remove_unused": "source.removeUnusedImports",
    "organise": "source.sortImports",
    "add_missing": "source.fixAll",
}


def _position(place: Any) -> Position:
    return place["line"], place["character"]


class Lsp(LanguageServer):
    def __init__(self, worktree: Worktree, compiler: Compiler) -> None:
        super().__init__(worktree, [*compiler.command, "--lsp", "--stdio"])
        self._versions: dict[str, int] = {}
        preferences = {"userPreferences": {"disableAutomaticTypeAcquisition": True}}
        self._ask(
            "initialize",
            processId=None,
            rootUri=self._root.as_uri(),
            capabilities={"textDocument": {"hover": {"contentFormat": ["markdown"]}}},
            initializationOptions=preferences,
        )
        self._send(method="initialized", params={})

    def _open(self, texts: Mapping[str, str]) -> None:
        for path, text in texts.items():
            self._open_file(path, text)

    def _open_file(self, path: str, text: str) -> None:
        version = self._versions[path] = self._versions.get(path, 0) + 1
        document = {"uri": self._uri(path), "version": version}
        if version > 1:
            self._send(
                method="textDocument/didChange",
                params={"textDocument": document, "contentChanges": [{"text": text}]},
            )
            return
        language = ("typescript" if "ts" in Path(path).suffix else "javascript") + (
            "react" if path.endswith("x") else ""
        )
        self._send(
            method="textDocument/didOpen",
            params={"textDocument": {**document, "languageId": language, "text": text}},
        )

    def rename(self, path: str, position: Position, new_name: str) -> list[TextEdit]:
        place = {"line": position[0], "character": position[1]}
        return self._edits(
            self._ask(
                "textDocument/rename", textDocument={"uri": self._uri(path)}, position=place, newName=new_name
            )
        )

    def move(self, old: str, new: str) -> list[TextEdit]:
        return self._edits(
            self._ask(
                "workspace/willRenameFiles", files=[{"oldUri": self._uri(old), "newUri": self._uri(new)}]
            )
        )

    def fix_imports(self, path: str, action: ImportAction) -> list[TextEdit]:
        top = {"line": 0, "character": 0}
        actions = self._ask(
            "textDocument/codeAction",
            textDocument={"uri": self._uri(path)},
            range={"start": top, "end": top},
            context={"only": [_ACTIONS[action]], "diagnostics": []},
        )
        return self._edits(actions[0].get("edit")) if actions else []

    def suggestions(self, path: str) -> list[tuple[int, Position, str]]:
        found = self._ask("textDocument/diagnostic", textDocument={"uri": self._uri(path)})["items"]
        return [(it["code"], _position(it["range"]["start"]), it["message"]) for it in found]

    def deprecation_at(self, path: str, position: Position) -> str:
        place = {"line": position[0], "character": position[1]}
        said = self._ask("textDocument/hover", textDocument={"uri": self._uri(path)}, position=place)
        return str(said["contents"]["value"] if said else "").partition("@deprecated")[2].lstrip("* —")

    def _uri(self, path: str) -> str:
        return (self._root / path).as_uri()

    def _edits(self, change: Any) -> list[TextEdit]:
        edits = []
        for uri, items in ((change or {}).get("changes") or {}).items():
            for item in items:
                start, end = (_position(item["range"][side]) for side in ("start", "end"))
                edits.append(
                    TextEdit(self._relative(unquote(urlsplit(uri).path)), start, end, item["newText"])
                )
        return edits

    def _send(self, **message: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._channel.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def _ask(self, method: str, **params: Any) -> Any:
        self._requests += 1
        self._send(id=self._requests, method=method, params=params)
        while "method" in (message := self._channel.read()):
            if "id" in message:
                # The server waits for an answer to its own requests.
                self._send(id=message["id"], result=None)
        if "error" in message:
            raise Refusal(f"The compiler cannot do that: {message['error'].get('message', '')[:200]}")
        return message.get("result")
