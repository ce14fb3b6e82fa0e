"""Edits that the compiler makes exactly, at no cost in tokens."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from dengine_action.result import Refusal
from dengine_action.source.kinds import CODE, DECLARATIONS, SCRIPTS
from dengine_action.source.layout import Layout
from dengine_action.source.syntax import parse, symbols, text_of
from dengine_action.typescript import renaming
from dengine_action.typescript.compiler import find_compiler
from dengine_action.typescript.language_server import ImportAction, LanguageServer, language_server
from dengine_action.typescript.projects import affected_projects, main_projects, nearest_project
from dengine_action.typescript.stage import Stage
from dengine_action.typescript.text_edits import as_served, edited_files, with_edits
from dengine_action.workspace.snapshot import Snapshot


class Refactorings:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def rename(self, snapshot: Snapshot, path: str, old: str, new: str) -> Snapshot:
        if users := [
            file for file in snapshot.mentioning(old) if file.endswith(CODE) and not file.endswith(SCRIPTS)
        ]:
            _check_service_reads(sorted(Layout(snapshot).dependents([path]).intersection(users)), old)
        with self._server(snapshot, [path]) as server:
            return snapshot.changed(renaming.rename(server, snapshot, path, old, new))

    def move(self, snapshot: Snapshot, old: str, new: str) -> Snapshot:
        layout = Layout(snapshot)
        importers = [path for path in sorted(layout.importers.get(old, ())) if path.endswith(CODE)]
        _check_service_reads(importers, old)
        with self._server(snapshot, [old]) as server:
            for path, text in snapshot.texts([old, *importers] if old.endswith(SCRIPTS) else importers):
                server.open(path, as_served(text))
            edits = [edit for edit in server.move(old, new) if snapshot.is_readable(edit.path)]
        changed = edited_files(dict(snapshot.texts({edit.path for edit in edits})), edits)
        moved = changed.pop(old, snapshot.text(old))
        return snapshot.changed({**changed, old: None, new: moved}, origins={new: old})

    def fix_imports(self, snapshot: Snapshot, paths: Collection[str], action: ImportAction) -> Snapshot:
        texts = dict(
            snapshot.texts(
                path for path in paths if path.endswith(SCRIPTS) and not path.endswith(DECLARATIONS)
            )
        )
        texts = {path: text for path, text in texts.items() if action == "add_missing" or "import" in text}
        if not texts:
            return snapshot
        changes = {}
        with self._server(snapshot, texts) as server:
            for path, text in texts.items():
                server.open(path, as_served(text))
            for path, text in texts.items():
                edits = [edit for edit in server.fix_imports(path, action) if edit.path == path]
                new = with_edits(text, edits)
                # The service also reprints imports that it does not change.
                if _essence(new) != _essence(text) and _only_imports_differ(path, text, new):
                    changes[path] = new
        return snapshot.changed(changes)

    @contextmanager
    def _server(self, snapshot: Snapshot, paths: Collection[str]) -> Iterator[LanguageServer]:
        layout = self._stage.layout_of(snapshot)
        home = nearest_project(layout, next(iter(paths))) or main_projects(layout)[0]
        self._stage.prepare(snapshot, list(dict.fromkeys([home, *affected_projects(layout, paths)])))
        compiler = find_compiler(self._stage.worktree, home.folder, for_vue=False)
        with language_server(self._stage.worktree, compiler) as server:
            yield server


def has_one_exporter(name: str, snapshot: Snapshot) -> bool:
    """Else the compiler would have to guess where a missing import comes from."""
    texts = snapshot.texts(path for path in snapshot.mentioning(name) if path.endswith(SCRIPTS))
    return (
        sum(any(it.name == name and not it.is_member for it in symbols(path, text)) for path, text in texts)
        == 1
    )


def _check_service_reads(users: list[str], subject: str) -> None:
    """It skips Vue, Svelte and Astro files, and the gate may not check them either."""
    if unread := next((path for path in users if not path.endswith(SCRIPTS)), None):
        raise Refusal(f"{unread} uses {subject}, and the compiler cannot edit that kind of file.", unread)


def _essence(text: str) -> str:
    return re.sub(r"[\s;,]", "", text).replace("'", '"')


def _only_imports_differ(path: str, before: str, after: str) -> bool:
    def code(text: str) -> list[str]:
        statements = parse(path, text).named_children
        return [
            text_of(node)
            for node in statements
            if node.type not in ("import_statement", "export_statement", "comment")
        ]

    return code(before) == code(after)
