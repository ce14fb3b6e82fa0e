"""Which of the repo's packages a project imports, and which sources their built types come from."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from dengine_action.source.kinds import DECLARATIONS, TYPESCRIPT, is_test, without_extension
from dengine_action.source.layout import UNKNOWN, Layout, package_node
from dengine_action.source.packages import Package, strings
from dengine_action.source.specifiers import specifiers_in
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.projects import nearest_project
from dengine_action.workspace.paths import folders_above, inside, is_within, join

_BUILT = re.compile(r"(?:\.d)?\.([cm]?)[jt]s$")
_SOURCE_FOLDERS = ("src", "source", "lib", "")


@dataclass(frozen=True)
class Build:
    """Sources under `source_folder` give the declarations that importers look for under `output_folder`."""

    project: TsConfig
    source_folder: str
    output_folder: str
    flavour: str
    """The `c` of .d.cts or the `m` of .d.mts, if any."""
    bundle: str = ""
    """The name that a bundler gives to `index`, if it gives another."""


def untracked_entries(package: Package, layout: Layout) -> list[str]:
    entries = (join(package.folder, target) for _, target in package.entry_points() if _BUILT.search(target))
    return [entry for entry in dict.fromkeys(entries) if not _tracked_like(entry, layout)]


def _tracked_like(entry: str, layout: Layout) -> list[str]:
    if "*" not in entry:
        return layout.files_at(entry)
    pattern = re.compile(re.escape(without_extension(entry)).replace(r"\*", ".+"))
    nearby = (path for path in layout.code_files if path.startswith(entry.partition("*")[0]))
    return [path for path in nearby if pattern.fullmatch(without_extension(path))]


def builds_of(package: Package, layout: Layout) -> list[Build]:
    builds = (
        next(chain(_builds_for(entry, package, layout), _bundles_for(entry, package, layout)), None)
        for entry in _built_entries(package, layout)
    )
    return list(dict.fromkeys(filter(None, builds)))


def _bundles_for(entry: str, package: Package, layout: Layout) -> Iterator[Build]:
    """A main entry that matches no source, such as dist/acme.js, is made from src/index.ts."""
    routes = [route for route, target in package.entry_points() if join(package.folder, target) == entry]
    is_main = any(all(it == "." or not it.startswith(".") for it in route) for route in routes)
    output, source = posixpath.dirname(entry), join(package.folder, "src")
    if is_main and "*" not in entry and output not in _source_folders(layout):
        for file in filter(_is_source, layout.files_at(join(source, "index"))):
            if project := nearest_project(layout, file):
                yield Build(
                    project, source, output, _flavour_of(entry), posixpath.basename(without_extension(entry))
                )


def _flavour_of(entry: str) -> str:
    return found[1] if (found := _BUILT.search(entry)) else ""


def _built_entries(package: Package, layout: Layout) -> list[str]:
    """Also those that are committed, if the package's own compiler writes them."""
    outputs = [it for config in layout.configs_above(inside(package.folder)) for it in config.output_folders]
    entries = (join(package.folder, target) for _, target in package.entry_points() if _BUILT.search(target))
    committed = [entry for entry in entries if any(is_within(entry, folder) for folder in outputs)]
    return list(dict.fromkeys([*untracked_entries(package, layout), *committed]))


def _builds_for(entry: str, package: Package, layout: Layout) -> Iterator[Build]:
    """The likeliest first."""
    parts = entry.removeprefix(package.folder).lstrip("/").split("/")
    configs = layout.configs_above(inside(package.folder))
    roots = [
        root for config in configs if config.folder == package.folder for root in config.places("rootDir")
    ]
    for depth in range(1, len(parts)):
        output = join(package.folder, "/".join(parts[:depth]))
        if output in _source_folders(layout):
            continue
        for source in (*roots, *(join(package.folder, name) for name in _SOURCE_FOLDERS)):
            for file in filter(_is_source, _tracked_like(join(source, "/".join(parts[depth:])), layout)):
                if project := nearest_project(layout, file):
                    yield Build(project, source, output, _flavour_of(entry))


@lru_cache(maxsize=2)
def _source_folders(layout: Layout) -> set[str]:
    return {folder for path in layout.code_files if _is_source(path) for folder in folders_above(path)}


def _is_source(path: str) -> bool:
    return path.endswith(TYPESCRIPT) and not path.endswith(DECLARATIONS)


def _imports_itself(package: Package, texts: Iterable[str]) -> bool:
    """A library names itself in doc comments all over, which must not cost a build."""
    return any(
        is_within(specifier.written, package.name) and specifier.is_code_in(text)
        for text in texts
        for specifier in specifiers_in(text)
    )


class Imports:
    """What some projects take from the repo's packages. `changed` holds the new text of edited files."""

    def __init__(self, layout: Layout, projects: list[TsConfig], changed: dict[str, str]) -> None:
        self._layout = layout
        self._projects = projects
        self._edges: dict[Package, dict[Package, bool]] = defaultdict(dict)
        self.packages: list[Package] = []
        """Each after those that it imports."""
        if len(layout.packages.by_folder) > 1 or layout.packages.has_exports:
            self._follow(changed)

    @property
    def by_name(self) -> list[Package]:
        """The packages that are reached through their entry points, which may be build output."""
        named = {it for user in self.packages for it, is_named in self._edges[user].items() if is_named}
        return [
            package for package in self.packages if package in named and not self._is_read_as_source(package)
        ]

    def _follow(self, changed: dict[str, str]) -> None:
        layout = self._layout
        edges = [(path, target) for target, paths in layout.importers.items() for path in paths]
        edges += [
            (path, target) for path, text in changed.items() for target in layout.imports_of(path, text)
        ]
        own = {path for path in {path for path, _ in edges} if any(it.owns(path) for it in self._projects)}
        for path, target in sorted(edges):
            if target != UNKNOWN and (path in own or not is_test(path)):
                self._add_edge(path, target)
        for package in [it for it, used in self._edges.items() if used.get(it)]:
            files = own & layout.importers.get(package_node(package.folder), set())
            texts = (
                text for _, text in layout.snapshot.texts(it for it in files if is_within(it, package.folder))
            )
            self._edges[package][package] = _imports_itself(package, chain(changed.values(), texts))
        seen: set[Package] = set()
        for path in (*(project.path for project in self._projects), *sorted(own)):
            for package in layout.packages.above(path)[:1]:
                self._visit(package, seen)

    def _add_edge(self, path: str, target: str) -> None:
        is_named = target.endswith("/")
        for user in self._layout.packages.above(path)[:1]:
            for used in self._layout.packages.above(inside(target))[:1]:
                if not (is_named and self._layout.takes_from_registry(path, used)):
                    self._edges[user][used] = is_named or self._edges[user].get(used, False)

    def _visit(self, package: Package, seen: set[Package]) -> None:
        if package not in seen:
            seen.add(package)
            for used in self._edges[package]:
                self._visit(used, seen)
            self.packages.append(package)

    def _is_read_as_source(self, package: Package) -> bool:
        routes = {it for route, path in package.entry_points() if _is_source(path) for it in route}
        return all(routes.intersection(strings(it.options.get("customConditions"))) for it in self._projects)
