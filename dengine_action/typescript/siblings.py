"""Workspace packages whose types point at build output. Stale output would be a false green, so it is rebuilt."""

import json
import posixpath
import re
from dataclasses import dataclass
from shutil import rmtree

from dengine_action.source.kinds import DECLARATIONS, TYPESCRIPT, is_test, without_extension
from dengine_action.source.layout import Layout, package_node
from dengine_action.source.packages import Package
from dengine_action.source.tsconfig import TsConfig, strings
from dengine_action.typescript.compiler import find_compiler
from dengine_action.typescript.projects import nearest_project
from dengine_action.workspace.snapshot import Snapshot, is_within, join
from dengine_action.workspace.worktree import Worktree

_BUILT = re.compile(r"(?:\.d)?\.([cm]?)[jt]s$")


@dataclass(frozen=True)
class Build:
    """Sources under `source_folder` give the declarations that importers look for under `output_folder`."""

    config: str
    source_folder: str
    output_folder: str
    flavour: str


def untracked_entries(package: Package, layout: Layout) -> list[str]:
    entries = (join(package.folder, target) for _, target in package.entry_points() if _BUILT.search(target))
    return [entry for entry in dict.fromkeys(entries) if not _tracked_like(entry, layout)]


def _tracked_like(entry: str, layout: Layout) -> list[str]:
    if "*" not in entry:
        return layout.files_at(entry)
    pattern = re.compile(re.escape(without_extension(entry)).replace(r"\*", ".+"))
    return [path for path in layout.code_files if pattern.fullmatch(without_extension(path))]


def builds_of(package: Package, layout: Layout) -> list[Build]:
    builds = []
    for entry in untracked_entries(package, layout):
        parts = entry.removeprefix(package.folder).lstrip("/").split("/")
        guesses = (
            (
                join(package.folder, source),
                join(package.folder, "/".join(parts[:depth])),
                "/".join(parts[depth:]),
            )
            for depth in range(1, len(parts))
            for source in ("src", "source", "lib", "")
        )
        for source, output, inner in guesses:
            files = [path for path in _tracked_like(join(source, inner), layout) if path.endswith(TYPESCRIPT)]
            is_disposable = not any(is_within(path, output) for path in layout.snapshot)
            if files and is_disposable and (config := nearest_project(layout, files[0])):
                flavour = _BUILT.search(entry)
                builds.append(Build(config.path, source, output, flavour[1] if flavour else ""))
                break
    return list(dict.fromkeys(builds))


def imported_packages(layout: Layout, projects: list[TsConfig], changed: dict[str, str]) -> list[Package]:
    """The packages that these projects reach by name and not as sources, each after those it imports."""
    if len(layout.packages.by_folder) < 2:
        return []
    conditions = [set(strings(project.options.get("customConditions"))) for project in projects]
    new_imports = {path: layout.imports_of(path, text) for path, text in changed.items()}
    importers = {
        package: layout.importers.get(package_node(package.folder), set())
        | {path for path, targets in new_imports.items() if package_node(package.folder) in targets}
        for package in layout.packages.by_folder.values()
        if not all(_has_source_condition(package, wanted) for wanted in conditions)
    }
    ordered: list[Package] = []
    visited: set[Package] = set()

    def visit(folder: str) -> None:
        for package, files in importers.items():
            outside = (path for path in files if not package.folder or not is_within(path, package.folder))
            if package not in visited and any(is_within(path, folder) for path in outside):
                visited.add(package)
                visit(package.folder)
                ordered.append(package)

    for project in projects:
        visit(project.folder)
    return [package for package in ordered if package.folder]


def _has_source_condition(package: Package, conditions: set[str]) -> bool:
    return any(
        conditions & set(route) and path.endswith(TYPESCRIPT) for route, path in package.entry_points()
    )


class SiblingBuilder:
    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._built_from: dict[str, int] = {}

    @property
    def outputs(self) -> list[str]:
        return list(self._built_from)

    def build(self, packages: list[Package], layout: Layout, snapshot: Snapshot) -> None:
        inputs = 0
        for package in packages:
            # Inferred types flow downstream, so a package is rebuilt when any before it has changed.
            files = tuple(item for item in snapshot.entries.items() if is_within(item[0], package.folder))
            inputs = hash((inputs, files))
            builds = builds_of(package, layout)
            for output in sorted({build.output_folder for build in builds}):
                made_by_setup = output not in self._built_from and self._worktree.file(output).exists()
                if self._built_from.get(output) != inputs and not made_by_setup:
                    self._emit([build for build in builds if build.output_folder == output], snapshot)
                    self._built_from[output] = inputs

    def _emit(self, builds: list[Build], snapshot: Snapshot) -> None:
        """Errors are ignored here: the package's own project reports them."""
        worktree, build = self._worktree, builds[0]
        output, source = worktree.file(build.output_folder), worktree.root / build.source_folder
        rmtree(output, ignore_errors=True)
        folder = posixpath.dirname(build.config)
        compiler = find_compiler(worktree, folder)
        options = {
            **dict.fromkeys(("declaration", "emitDeclarationOnly", "skipLibCheck"), True),
            **dict.fromkeys(("noEmit", "noEmitOnError", "composite", "incremental", "declarationMap"), False),
            **{
                "outDir": str(output),
                "declarationDir": str(output),
                "rootDir": str(source),
                "tsBuildInfoFile": None,
            },
        }
        files = [
            str(worktree.root / path)
            for path in snapshot
            if path.endswith(TYPESCRIPT)
            and is_within(path, folder if path.endswith(DECLARATIONS) else build.source_folder)
            and not is_test(path.removeprefix(folder))
        ]
        config = join(folder, "tsconfig.dengine-build.json")
        content = {
            "extends": str(worktree.root / build.config),
            "compilerOptions": options,
            "files": files,
            "include": [],
        }
        worktree.write(config, json.dumps(content))
        unchecked = ["--noCheck"] if compiler.is_at_least(5, 6) else []
        worktree.sandbox.run([*compiler.command, "-p", config, *unchecked], worktree.root)
        for emitted in list(output.rglob("*.d.ts")):
            path = str(emitted.relative_to(worktree.root))
            for flavour in {build.flavour for build in builds} - {""}:
                worktree.write(path.removesuffix("ts") + f"{flavour}ts", worktree.read(path))
        # A bundler would have folded hand-written declarations into its output.
        for path in (
            path for path in snapshot if path.endswith(DECLARATIONS) and is_within(path, build.source_folder)
        ):
            worktree.write(
                join(build.output_folder, posixpath.relpath(path, build.source_folder or ".")),
                snapshot.text(path),
            )
