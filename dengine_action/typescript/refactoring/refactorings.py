"""Edits that the compiler makes exactly, at no cost in tokens."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager

from dengine_action.node.stage import Stage
from dengine_action.result import Refusal
from dengine_action.source.kinds import DECLARATIONS, SCRIPTS
from dengine_action.source.layout import Layout
from dengine_action.typescript.compiler import find_compiler
from dengine_action.typescript.projects import affected_projects, home_project
from dengine_action.typescript.refactoring import moving, renaming
from dengine_action.typescript.refactoring.imports import ImportFixer
from dengine_action.typescript.refactoring.language_server import ImportAction, LanguageServer
from dengine_action.typescript.refactoring.lsp import Lsp
from dengine_action.typescript.refactoring.tsserver import TsServer
from dengine_action.workspace.snapshot import Snapshot


class Refactorings:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def rename(self, snapshot: Snapshot, path: str, old: str, new: str) -> Snapshot:
        renaming.check_request(snapshot, path, old, new)
        with self._server(snapshot, [path]) as server:
            return snapshot.changed(renaming.rename(server, self._layout(snapshot), path, old, new))

    def move(self, snapshot: Snapshot, old: str, new: str) -> Snapshot:
        if not snapshot.is_readable(old):
            raise Refusal(f"{old} cannot be moved: there is no such file.")
        with self._server(snapshot, [old]) as server:
            return moving.move(server, self._layout(snapshot), old, new)

    def fix_imports(self, snapshot: Snapshot, paths: Collection[str], action: ImportAction) -> Snapshot:
        scripts = (path for path in paths if path.endswith(SCRIPTS) and not path.endswith(DECLARATIONS))
        texts = {
            path: text
            for path, text in snapshot.texts(scripts)
            if action == "add_missing" or "import" in text
        }
        if not texts:
            return snapshot
        with self._server(snapshot, texts) as server:
            fixed = ImportFixer(server, self._layout(snapshot)).fixed(texts, action)
        return snapshot.changed({path: text for path, text in fixed.items() if text != texts[path]})

    def _layout(self, snapshot: Snapshot) -> Layout:
        """Earlier edits may have changed who imports what."""
        return self._stage.base if snapshot is self._stage.base.snapshot else Layout(snapshot)

    @contextmanager
    def _server(self, snapshot: Snapshot, paths: Collection[str]) -> Iterator[LanguageServer]:
        layout, worktree = self._stage.layout_of(snapshot), self._stage.worktree
        home = home_project(layout, next(iter(paths)))
        projects = self._stage.unskipped(affected_projects(layout, paths), paths)
        self._stage.prepare(snapshot, [home, *projects], for_editing=True)
        compiler = find_compiler(worktree, home.folder, for_vue=False)
        server: LanguageServer = (
            Lsp(worktree, compiler)
            if compiler.is_at_least(7)
            else TsServer(worktree, compiler, self._stage.residents.of(home.path, compiler))
        )
        with closing(server):
            yield server
