"""Edits that the compiler makes exactly, at no cost in tokens."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from dengine_action.result import Refusal
from dengine_action.source.kinds import DECLARATIONS, SCRIPTS
from dengine_action.source.layout import Layout
from dengine_action.typescript.refactoring import moving, renaming
from dengine_action.typescript.refactoring.imports import ImportFixer
from dengine_action.typescript.refactoring.language_server import LanguageServer
from dengine_action.typescript.refactoring.narrowing import narrowed_to
from dengine_action.typescript.refactoring.requests import ImportAction, Move, Recipe, Rename
from dengine_action.typescript.refactoring.starting import server_for
from dengine_action.typescript.refactoring.text_edits import with_edits
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import Worktree


class Bench(Protocol):
    @property
    def worktree(self) -> Worktree: ...

    @property
    def base(self) -> Layout: ...

    def layout_of(self, snapshot: Snapshot) -> Layout: ...

    def prepare_for_editing(self, snapshot: Snapshot, paths: Collection[str]) -> None: ...


class Refactorings:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    def carry_out(self, recipe: Recipe, snapshot: Snapshot) -> tuple[Snapshot, str]:
        """The new snapshot, and a word for what was done."""
        if isinstance(recipe, Rename):
            return self._rename(snapshot, recipe.path, recipe.old, recipe.new), "rename"
        if isinstance(recipe, Move):
            return self._move(snapshot, recipe.old, recipe.new), "move"
        return self._fix_imports(snapshot, recipe.paths, recipe.action), "imports"

    def _rename(self, snapshot: Snapshot, path: str, old: str, new: str) -> Snapshot:
        for home in renaming.homes_of(self._layout(snapshot), path, old, new):
            layout, worktree = self._layout(snapshot), self._bench.worktree
            users = {*snapshot.mentioning(old), *snapshot.mentioning(new)}
            self._bench.prepare_for_editing(snapshot, [home])
            with narrowed_to(users, layout, worktree), server_for(home, layout, worktree) as server:
                snapshot = snapshot.changed(renaming.rename(server, layout, home, old, new))
        return snapshot

    def _move(self, snapshot: Snapshot, old: str, new: str) -> Snapshot:
        if not snapshot.is_readable(old):
            raise Refusal(f"{old} cannot be moved: there is no such file.")
        with self._server(snapshot, [old]) as server:
            return moving.move(server, self._layout(snapshot), old, new)

    def _fix_imports(self, snapshot: Snapshot, paths: Collection[str], action: ImportAction) -> Snapshot:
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

    def code_fixed(self, snapshot: Snapshot, fixes: Mapping[str, Collection[str]]) -> dict[str, str]:
        """The new text of each file, after the compiler's fixes of these names."""
        texts = dict(snapshot.texts(fixes))
        with self._server(snapshot, texts) as server:
            for path, name in [(it, fix) for it in texts for fix in sorted(fixes[it])]:
                server.open({path: texts[path]})
                edits = [edit for edit in server.code_fix(path, name) if edit.path == path]
                texts[path] = with_edits(texts[path], edits)
        return texts

    def _layout(self, snapshot: Snapshot) -> Layout:
        """Earlier edits may have changed who imports what."""
        return self._bench.base if snapshot is self._bench.base.snapshot else Layout(snapshot)

    def _server(self, snapshot: Snapshot, paths: Collection[str]) -> AbstractContextManager[LanguageServer]:
        self._bench.prepare_for_editing(snapshot, paths)
        return server_for(next(iter(paths)), self._bench.layout_of(snapshot), self._bench.worktree)
