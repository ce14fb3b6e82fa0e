"""The repo's own language service: tsserver up to TypeScript 6, and LSP from 7. One interface for both."""

import json
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from dengine_action.result import Failure, Refusal
from dengine_action.typescript.compiler import Compiler
from dengine_action.workspace.process import kill_group
from dengine_action.workspace.worktree import Worktree

ImportAction = Literal["remove_unused", "organise", "add_missing"]
Position = tuple[int, int]
"""A line and a UTF-16 column, both from 0."""


class TextEdit(NamedTuple):
    path: str
    start: Position
    end: Position
    text: str


class LanguageServer(ABC):
    def __init__(self, worktree: Worktree, command: list[str]) -> None:
        self._root = worktree.root
        self._sandbox = worktree.sandbox
        self.process = worktree.sandbox.start(command, worktree.root, stderr=subprocess.DEVNULL)
        self._requests = 0

    @abstractmethod
    def open(self, path: str, text: str) -> None:
        """Also replaces the text of a file that is open."""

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


class _TsServer(LanguageServer):
    def __init__(self, worktree: Worktree, compiler: Compiler) -> None:
        flags = [
            "--disableAutomaticTypingAcquisition",
            "--suppressDiagnosticEvents",
            "--useSingleInferredProject",
        ]
        super().__init__(worktree, ["node", str(compiler.library / "lib/tsserver.js"), *flags])
        preferences = {"providePrefixAndSuffixTextForRename": True, "includePackageJsonAutoImports": "off"}
        self._ask("configure", preferences=preferences)

    def open(self, path: str, text: str) -> None:
        self._ask("updateOpen", openFiles=[{"file": str(self._root / path), "fileContent": text}])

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
        return self._edits(
            self._ask("organizeImports", scope=scope, mode="All" if action == "organise" else "RemoveUnused")
        )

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
        self._write(json.dumps(request).encode() + b"\n")
        while (message := self._read()).get("request_seq") != self._requests:
            pass
        if not message["success"]:
            raise Refusal(f"The compiler cannot do that: {message.get('message', '').splitlines()[0]}")
        return message.get("body")


class _Lsp(LanguageServer):
    _KINDS = {  # noqa: RUF012
        "remove_unused": "source.removeUnusedImports",
        "organise": "source.organizeImports",
        "add_missing": "source.fixAll",
    }

    def __init__(self, worktree: Worktree, compiler: Compiler) -> None:
        super().__init__(worktree, [*compiler.command, "--lsp", "--stdio"])
        self._versions: dict[str, int] = {}
        preferences = {"userPreferences": {"disableAutomaticTypeAcquisition": True}}
        self._ask(
            "initialize",
            processId=None,
            rootUri=self._root.as_uri(),
            capabilities={},
            initializationOptions=preferences,
        )
        self._send(method="initialized", params={})

    def open(self, path: str, text: str) -> None:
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
            context={"only": [self._KINDS[action]], "diagnostics": []},
        )
        return self._edits(actions[0].get("edit")) if actions else []

    def _uri(self, path: str) -> str:
        return (self._root / path).as_uri()

    def _edits(self, change: Any) -> list[TextEdit]:
        edits = []
        for uri, items in ((change or {}).get("changes") or {}).items():
            for item in items:
                start, end = (
                    (item["range"][side]["line"], item["range"][side]["character"])
                    for side in ("start", "end")
                )
                edits.append(
                    TextEdit(self._relative(unquote(urlsplit(uri).path)), start, end, item["newText"])
                )
        return edits

    def _send(self, **message: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def _ask(self, method: str, **params: Any) -> Any:
        self._requests += 1
        self._send(id=self._requests, method=method, params=params)
        while "method" in (message := self._read()):
            if "id" in message:
                # The server waits for an answer to its own requests.
                self._send(id=message["id"], result=None)
        if "error" in message:
            raise Refusal(f"The compiler cannot do that: {message['error'].get('message', '')[:200]}")
        return message.get("result")


@contextmanager
def language_server(worktree: Worktree, compiler: Compiler) -> Iterator[LanguageServer]:
    server = (_Lsp if compiler.is_at_least(7) else _TsServer)(worktree, compiler)
    try:
        yield server
    finally:
        worktree.sandbox.stop(server.process)
