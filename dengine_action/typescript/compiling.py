"""Compiles projects in the prepared worktree, and makes sure that every touched TypeScript file is checked."""

import json
import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from dengine_action.result import Failure
from dengine_action.source.kinds import DECLARATIONS, TYPESCRIPT
from dengine_action.source.layout import Layout
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.compiler import Report, Resident, find_compiler, read_report
from dengine_action.typescript.projects import main_projects, nearest_project
from dengine_action.workspace.snapshot import join
from dengine_action.workspace.worktree import Worktree

_PARALLEL_COMPILES = min(os.cpu_count() or 1, 4)
_MOST_RESIDENTS = 2


class Compiles:
    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._residents: dict[str, Resident] = {}

    def warm_up(self, projects: list[TsConfig]) -> None:
        for project in projects:
            compiler = find_compiler(self._worktree, project.folder)
            has_room = len(self._residents) < _MOST_RESIDENTS and project.path not in self._residents
            if has_room and compiler.can_stay_resident and not project.references:
                self._residents[project.path] = Resident(self._worktree, compiler, project.path)

    def cool_down(self) -> None:
        while self._residents:
            self._residents.popitem()[1].stop()

    def run(self, layout: Layout, projects: list[TsConfig], touched: Collection[str]) -> Report:
        """`touched` holds the changed files that exist."""
        report = Report()
        linked = [project for project in projects if project.references]
        built = _with_references(linked, layout)
        alone = [project for project in projects if project.path not in built]
        self.warm_up(alone)
        if linked:
            report.add(self._build(linked))
        pool = ThreadPoolExecutor(_PARALLEL_COMPILES)
        try:
            for part in pool.map(self._check, alone):
                report.add(part)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if not report.diagnostics or report.listed:
            report.add(self._check_the_rest(layout, touched, report.listed))
        return report

    def _check(self, project: TsConfig) -> Report:
        resident = self._residents.get(project.path)
        is_current = resident and resident.compiler == find_compiler(self._worktree, project.folder)
        if resident and is_current and (finished := resident.check()):
            return read_report(finished, self._worktree)
        return self._tsc(project, "-p", project.path, "--noEmit", "--emitDeclarationOnly", "false")

    def _build(self, projects: list[TsConfig]) -> Report:
        """References resolve through built declarations, so they are built, and never trusted as up to date."""
        return self._tsc(projects[0], "-b", *(project.path for project in projects), "--force")

    def _tsc(self, project: TsConfig, *arguments: str) -> Report:
        compiler = find_compiler(self._worktree, project.folder)
        command = [*compiler.command, *arguments, *compiler.reporting_flags]
        return read_report(self._worktree.sandbox.run(command, self._worktree.root), self._worktree)

    def _check_the_rest(self, layout: Layout, touched: Collection[str], listed: set[str]) -> Report:
        """Files that no project includes, and declaration files, which skipLibCheck lists but passes over."""
        by_project: dict[TsConfig, list[str]] = {}
        for path in touched:
            if path.endswith(DECLARATIONS) or (path.endswith(TYPESCRIPT) and path not in listed):
                by_project.setdefault(nearest_project(layout, path) or main_projects(layout)[0], []).append(
                    path
                )
        report = Report()
        for project, paths in by_project.items():
            part = self._check_files(layout, project, paths, listed)
            part.diagnostics = [
                error
                for error in part.diagnostics
                if error.file in paths or not (error.file or "").endswith(DECLARATIONS)
            ]
            if not part.diagnostics and (missed := set(paths) - part.listed):
                raise Failure(f"The compiler did not check {min(missed)}. Add it to a tsconfig's `include`.")
            report.add(part)
        return report

    def _check_files(self, layout: Layout, project: TsConfig, paths: list[str], listed: set[str]) -> Report:
        root = self._worktree.root
        has_declarations = any(path.endswith(DECLARATIONS) for path in paths)
        # Globals may be declared anywhere in the project; a declaration file may lean on any of them.
        known = (*listed, *layout.code_files)
        ambient = [
            path for path in known if (has_declarations or path.endswith(DECLARATIONS)) and project.owns(path)
        ]
        options: dict[str, Any] = {
            "composite": False,
            "incremental": False,
            "tsBuildInfoFile": None,
            "rootDir": str(root),
        }
        options["skipLibCheck"] = not has_declarations
        config = {
            "extends": str(root / project.path),
            "compilerOptions": options,
            "include": [],
            "files": [str(root / path) for path in sorted({*paths, *ambient}) if (root / path).is_file()],
            "references": [{"path": str(root / path)} for path in project.references],
        }
        path = join(project.folder, "tsconfig.dengine-check.json")
        self._worktree.write(path, json.dumps(config))
        try:
            return self._tsc(project, "-p", path, "--noEmit", "--emitDeclarationOnly", "false")
        finally:
            self._worktree.file(path).unlink()


def _with_references(projects: list[TsConfig], layout: Layout) -> list[str]:
    paths = [project.path for project in projects]
    for path in paths:
        if config := layout.configs.get(path):
            paths += [reference for reference in config.references if reference not in paths]
    return paths
