"""Compiles projects in the prepared worktree, and sees to it that each touched TypeScript file is checked."""

import os
import re
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from dengine_action.node.stage import Stage
from dengine_action.result import Failure
from dengine_action.source.kinds import DECLARATIONS, TYPESCRIPT
from dengine_action.source.layout import Layout
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.compiler import (
    Compiler,
    Report,
    derived_config,
    find_compiler,
    read_report,
)
from dengine_action.typescript.projects import catch_alls, home_project, main_projects, with_references

_PARALLEL_COMPILES = min(os.cpu_count() or 1, 4)
_NO_EMIT = ("--noEmit", "--emitDeclarationOnly", "false")
_AUGMENTS = re.compile(r"\bdeclare (?:global|module)\b")


class Compiles:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._worktree = stage.worktree

    def warm_up(self, layout: Layout, projects: list[TsConfig]) -> None:
        first_built = [project for project in projects if project.references][:1]
        for project in (*first_built, *_unlinked(projects, layout)):
            if project not in catch_alls(layout):
                self._stage.residents.warm_up(project.path, self._compiler(project))

    def run(self, layout: Layout, projects: list[TsConfig], touched: Collection[str]) -> Report:
        """`touched` holds the changed files that exist."""
        self.warm_up(layout, projects)
        report = self._build([project for project in projects if project.references])
        pool = ThreadPoolExecutor(_PARALLEL_COMPILES)
        try:
            for part in pool.map(lambda it: self._check(layout, it, touched), _unlinked(projects, layout)):
                report.add(part)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if not report.diagnostics or report.listed:
            rest = self._check_the_rest(layout, touched, report.listed)
            report.beyond_projects = set(rest.diagnostics).difference(report.diagnostics)
            report.add(rest)
        return report

    def _compiler(self, project: TsConfig) -> Compiler:
        return find_compiler(self._worktree, project.folder)

    def _check(self, layout: Layout, project: TsConfig, touched: Collection[str]) -> Report:
        if project in catch_alls(layout):
            return self._check_files(project, self._left_to(project, layout, touched), {})
        resident = self._stage.residents.of(project.path, self._compiler(project))
        if resident and (finished := resident.check()):
            return read_report(finished, self._worktree)
        return self._tsc(self._compiler(project), project.path)

    def _left_to(self, catch_all: TsConfig, layout: Layout, touched: Collection[str]) -> list[str]:
        """Other projects' files would be red under options that were never meant for them."""
        others = [project for project in main_projects(layout) if project not in catch_alls(layout)]
        files = filter(catch_all.owns, (*layout.code_files, *touched, *self._stage.generated))
        return [
            path
            for path in files
            if "/." not in f"/{path}" and not any(project.owns(path) for project in others)
        ]

    def _build(self, projects: list[TsConfig]) -> Report:
        """References resolve through built declarations, so they are built, and never taken as up to date."""
        report = Report()
        for compiler in dict.fromkeys(map(self._compiler, projects)):
            paths = [project.path for project in projects if self._compiler(project) == compiler]
            finished = self._stage.residents.tsc(
                compiler, ["-b", *paths, "--force", *compiler.reporting_flags]
            )
            report.add(read_report(finished, self._worktree))
        return report

    def _tsc(self, compiler: Compiler, config: str) -> Report:
        words = ["-p", config, *_NO_EMIT, *compiler.reporting_flags]
        return read_report(compiler.run(self._worktree, words), self._worktree)

    def _check_the_rest(self, layout: Layout, touched: Collection[str], listed: set[str]) -> Report:
        """Files that no project includes, and declaration files, which skipLibCheck lists but passes over."""
        by_project: dict[TsConfig, list[str]] = {}
        for path in touched:
            if path.endswith(DECLARATIONS) or (path.endswith(TYPESCRIPT) and path not in listed):
                by_project.setdefault(home_project(layout, path), []).append(path)
        report = Report()
        for project, paths in by_project.items():
            report.add(self._check_beside(layout, project, paths, listed))
        return report

    def _check_beside(self, layout: Layout, project: TsConfig, paths: list[str], listed: set[str]) -> Report:
        """With the project's options and globals."""
        owned = list(filter(project.owns, listed))
        if not owned:
            # The project itself was not compiled.
            self._build([project] if project.references else [])
            owned = list(filter(project.owns, (*layout.code_files, *self._stage.generated)))
        files = [*paths, *filter(self._may_declare_globals, owned)]
        report = self._check_files(project, files, {"skipLibCheck": True})
        if any(path.endswith(DECLARATIONS) for path in paths):
            # Only this second pass may drop errors: one that stops type checking shows in the first.
            errors = self._check_files(project, files, {"skipLibCheck": False}).diagnostics
            report.add(Report([error for error in errors if error.file in paths]))
        if not report.diagnostics and (missed := set(paths) - report.listed):
            raise Failure(f"The compiler did not check {min(missed)}. Add it to a tsconfig's `include`.")
        return report

    def _may_declare_globals(self, path: str) -> bool:
        if not path.endswith(TYPESCRIPT) or not self._worktree.file(path).is_file():
            return False
        text = self._worktree.read(path)
        is_module = re.search(r"(?m)^\s*(?:import|export)\b", text)
        return path.endswith(DECLARATIONS) or not is_module or bool(_AUGMENTS.search(text))

    def _check_files(self, project: TsConfig, files: list[str], options: dict[str, Any]) -> Report:
        root = self._worktree.root
        if not (files := [path for path in files if (root / path).is_file()]):
            return Report()
        # Some options are allowed only with `declaration`, which `composite` implied.
        implied = {"declaration": True} if project.options.get("composite") else {}
        with derived_config(
            self._worktree, project, files, {"rootDir": str(root), **implied, **options}
        ) as it:
            return self._tsc(self._compiler(project), it)


def _unlinked(projects: list[TsConfig], layout: Layout) -> list[TsConfig]:
    """Those that no `tsc -b` covers."""
    built = with_references((project for project in projects if project.references), layout)
    return [project for project in projects if project not in built]
