"""Rebuilds the declarations of packages whose types point at build output. Stale ones are a false green."""

import posixpath
import re
from collections.abc import Iterator

from dengine_action.node.siblings import Build, builds_of
from dengine_action.source.kinds import CODE, DECLARATIONS, TYPESCRIPT, is_test, without_extension
from dengine_action.source.layout import Layout, relative_specifier
from dengine_action.source.packages import Package
from dengine_action.source.specifiers import respelt, specifiers_in
from dengine_action.typescript.compiler import derived_config, find_compiler
from dengine_action.typescript.compilers import Compilers
from dengine_action.workspace.paths import is_within, join
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import Worktree

_DEFAULT_EXPORT = re.compile(r"\bexport default\b|\bas default\b|\bexport\s*\{\s*default\s*[,}]")


class Declarations:
    def __init__(self, worktree: Worktree, compilers: Compilers, base: Layout) -> None:
        self._worktree = worktree
        self._compilers = compilers
        self._base = base
        self._built: dict[Build, tuple[object, dict[str, str]]] = {}

    def forget(self) -> None:
        self._built.clear()

    def provide(
        self, packages: list[Package], layout: Layout, snapshot: Snapshot, made_by: object, *, as_links: bool
    ) -> dict[str, str]:
        """Gives the files written. `made_by` stands for the generators and builds that have run.

        `as_links` re-exports each source, for a language service to follow.
        """
        written = {}
        for package in packages:
            inputs = made_by, self._changes_reaching(package, snapshot)
            builds = [
                build
                for build in builds_of(package, layout)
                if not self._was_built_by_the_repo(build, snapshot)
            ]
            for build in builds:
                kind = (build.source_folder, build.flavour)
                first = next(it for it in builds if (it.source_folder, it.flavour) == kind)
                output = _Output(first, snapshot, {} if as_links else self._emitted(first, snapshot, inputs))
                for path, text in output.files(build):
                    self._worktree.write(path, text)
                    written[path] = text
        return written

    def _changes_reaching(self, package: Package, snapshot: Snapshot) -> object:
        """Inferred types flow in from outside the package: from imports, configs and installs."""
        touched = self._base.snapshot.differing(snapshot)
        is_reached = not all(path.endswith(CODE) for path in touched) or any(
            is_within(path, package.folder) for path in self._base.reach_of(touched)
        )
        return [(path, snapshot.oid(path)) for path in touched if is_reached]

    def _was_built_by_the_repo(self, build: Build, snapshot: Snapshot) -> bool:
        found = self._worktree.file(build.output_folder).rglob(f"*.d.{build.flavour}ts")
        return any(str(file.relative_to(self._worktree.root)) not in snapshot for file in found)

    def _emitted(self, build: Build, snapshot: Snapshot, inputs: object) -> dict[str, str]:
        key = Build(build.project, build.source_folder, "", "")
        if key not in self._built or self._built[key][0] != inputs:
            self._built[key] = inputs, self._emit(build, snapshot)
        return self._built[key][1]

    def _emit(self, build: Build, snapshot: Snapshot) -> dict[str, str]:
        """By the source's path, less its extension. Errors are left for the package's own project."""
        worktree, project = self._worktree, build.project
        output = worktree.file(folder := join(project.folder, ".dengine-types"))
        options = {
            **dict.fromkeys(("declaration", "emitDeclarationOnly", "skipLibCheck"), True),
            **dict.fromkeys(("noEmit", "noEmitOnError"), False),
            **dict.fromkeys(("outDir", "declarationDir"), str(output)),
            "rootDir": str(worktree.root),
        }
        ambient = [path for path in snapshot if path.endswith(DECLARATIONS) and project.owns(path)]
        compiler = find_compiler(worktree, project.folder)
        unchecked = ["--noCheck"] if compiler.is_at_least(5, 6) else []
        with derived_config(worktree, project, [*_sources(build, snapshot), *ambient], options) as config:
            self._compilers.run(compiler, ["-p", config, *unchecked])
        emitted = {
            without_extension(str(file.relative_to(output))): worktree.read(str(file))
            for file in output.rglob("*.d.*ts")
        }
        worktree.remove(folder)
        return emitted


def _sources(build: Build, snapshot: Snapshot) -> list[str]:
    return [
        path
        for path in snapshot
        if path.endswith((*TYPESCRIPT, ".vue")) and snapshot.is_readable(path)
        if is_within(path, build.source_folder) and not is_within(path, build.output_folder)
        if not is_test(path.removeprefix(build.source_folder))
        if not path.endswith(".vue") or build.project.owns(path)
    ]


class _Output:
    """One build's declarations, where its importers look for them."""

    def __init__(self, build: Build, snapshot: Snapshot, emitted: dict[str, str]) -> None:
        self._build = build
        self._snapshot = snapshot
        self._emitted = emitted
        self._sources = {without_extension(path): path for path in _sources(build, snapshot)}
        snapshot.preload(self._sources.values())

    def files(self, build: Build) -> Iterator[tuple[str, str]]:
        """Any other place only forwards to the build's own, since two copies of a class are two types."""
        flavour = self._build.flavour
        for name, source in self._sources.items():
            own = self._output_for(name)
            if not (text := self._declaration(name, source)):
                continue
            names = [self._inner(it) for it in self._names_of(name)]
            names += [build.bundle] if build.bundle and names[0] == "index" else []
            for place in (join(build.output_folder, it) for it in names):
                forwarding = self._forwarding(source, f"{own}.{flavour}js", place)
                yield f"{place}.d.{flavour}ts", text if place == own else forwarding

    def _declaration(self, name: str, source: str) -> str:
        text = self._snapshot.text(source) if source.endswith(DECLARATIONS) else self._emitted.get(name)
        if text is not None:
            return self._relinked(text, name)
        # Where emit failed, the source stands in: under skipLibCheck a missing file turns into `any`.
        target = re.sub(r"ts(x?)$", r"js\1", source)
        return "" if source.endswith(".vue") else self._forwarding(source, target, self._output_for(name))

    def _names_of(self, name: str) -> list[str]:
        """A bundler makes dist/button.js of src/button/index.ts."""
        folder, _, last = name.rpartition("/")
        is_flattened = last == "index" and folder != self._build.source_folder and folder not in self._sources
        return [name, folder] if is_flattened else [name]

    def _inner(self, name: str) -> str:
        return posixpath.relpath(name, self._build.source_folder or ".")

    def _output_for(self, name: str) -> str:
        return join(self._build.output_folder, self._inner(name))

    def _forwarding(self, source: str, target: str, importer: str) -> str:
        names = ("*", "{ default }") if _DEFAULT_EXPORT.search(self._snapshot.text(source)) else ("*",)
        return "".join(f'export {it} from "{relative_specifier(target, importer)}";\n' for it in names)

    def _relinked(self, text: str, name: str) -> str:
        """A bundler resolves aliases and bare relative paths, which would mean nothing to an importer."""
        return respelt(text, {it: self._specifier(it.written, name) for it in specifiers_in(text)})

    def _specifier(self, written: str, importer: str) -> str:
        is_relative = written.startswith(".")
        beside = join(posixpath.dirname(importer), written)
        for place in [beside] if is_relative else self._build.project.alias_targets(written):
            for name in (without_extension(place), join(place, "index")):
                if name in self._sources:
                    target = f"{self._output_for(name)}.{self._build.flavour}js"
                elif name in self._emitted or any(name + it in self._snapshot for it in DECLARATIONS):
                    target = f"{name}.js"
                else:
                    continue
                return relative_specifier(target, self._output_for(importer))
        return relative_specifier(beside, self._output_for(importer)) if is_relative else written
