"""Starts the repo's own language service on the worktree as it stands."""

from contextlib import AbstractContextManager, closing

from dengine_action.source.layout import Layout
from dengine_action.typescript.compiler import find_compiler
from dengine_action.typescript.projects import home_project
from dengine_action.typescript.refactoring.language_server import LanguageServer
from dengine_action.typescript.refactoring.lsp import Lsp
from dengine_action.typescript.refactoring.tsserver import TsServer
from dengine_action.workspace.worktree import Worktree


def server_for(path: str, layout: Layout, worktree: Worktree) -> AbstractContextManager[LanguageServer]:
    compiler = find_compiler(worktree, home_project(layout, path).folder, for_vue=False)
    return closing((Lsp if compiler.is_at_least(7) else TsServer)(worktree, compiler))
