"""A commit's packages and configs, and the import graph that they define."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from dengine_action.source.kinds import CODE, is_test, is_vendored, without_extension
from dengine_action.source.packages import Package, Packages, strings
from dengine_action.source.tsconfig import TsConfig, read_configs
from dengine_action.workspace.paths import folders_above, inside, is_within, join
from dengine_action.workspace.snapshot import Snapshot

# Separate patterns, because a literal prefix makes each several times faster than one alternation.
_SPECIFIERS = [
    re.compile(keyword + r"""\s*["'`]([^"'`\n]+)["'`]""")
    for keyword in ("from", r"import\s*\(?", r"require\s*\(", r"<reference\s+\w+\s*=", "declare module")
]
_VERSION_RANGE = re.compile(r"[\d^~<>=]|latest$|npm:")


def specifiers_in(text: str) -> list[str]:
    """Errs towards too many: a match in a comment only adds an edge."""
    return list(dict.fromkeys(found for pattern in _SPECIFIERS for found in pattern.findall(text)))


def relative_specifier(target: str, importer: str) -> str:
    path = posixpath.relpath(target or ".", posixpath.dirname(importer) or ".")
    return path if path.split("/")[0] in (".", "..") else f"./{path}"


def package_node(folder: str) -> str:
    """Stands for any file of a package in the import graph."""
    return f"{folder}/"


class Layout:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.packages = Packages(snapshot)
        self.configs = read_configs(snapshot, self.packages)
        self._configs_in: dict[str, list[TsConfig]] = defaultdict(list)
        for config in self.configs.values():
            self._configs_in[config.folder].append(config)
        self._resolved: dict[tuple[str, str], list[str]] = {}

    def configs_above(self, path: str) -> list[TsConfig]:
        """Nearest first."""
        return [config for folder in folders_above(path) for config in self._configs_in.get(folder, ())]

    @cached_property
    def code_files(self) -> list[str]:
        return [path for path in self.snapshot if path.endswith(CODE) and not is_vendored(path)]

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        modules = defaultdict(list)
        for path in self.snapshot:
            for name in _module_names(path):
                modules[name].append(path)
        return modules

    def files_at(self, place: str) -> list[str]:
        return self._modules.get(without_extension(place), [])

    def resolve(self, importer: str, specifier: str) -> list[str]:
        """The files, or package nodes, that an import may mean."""
        key = (posixpath.dirname(importer), specifier)
        if key not in self._resolved:
            self._resolved[key] = self._resolve(importer, specifier.split("?")[0])
        return self._resolved[key]

    def _resolve(self, importer: str, specifier: str) -> list[str]:
        beside = join(posixpath.dirname(importer), specifier)
        places = self._places_for(importer, specifier)
        if specifier.startswith("."):
            return self.files_at(beside) or self._built_at(beside, importer)
        named = [package_node(package.folder) for package, _ in self.packages.named_by(specifier)]
        if files := [file for place in places for file in self.files_at(place)]:
            return files if not named or self._is_aliased_nearby(importer, specifier) else files + named
        if specifier.startswith("#"):
            return self._package_holding(importer)
        built = [node for place in places for node in self._built_at(place, importer)]
        # A triple-slash path needs no leading dot.
        return [*named, *built, *([beside] if beside in self.snapshot else [])]

    def _is_aliased_nearby(self, importer: str, specifier: str) -> bool:
        """A root config may lead a package's name to its sources while the importer's own config does not."""
        configs = self.configs_above(importer)
        nearest = [config for config in configs if config.folder == configs[0].folder]
        return any(self.files_at(place) for config in nearest for place in config.alias_targets(specifier))

    def _places_for(self, importer: str, specifier: str) -> list[str]:
        if specifier.startswith("."):
            return [join(posixpath.dirname(importer), specifier)]
        configs = self.configs_above(importer) or self.configs.values()
        return list(dict.fromkeys(place for config in configs for place in config.alias_targets(specifier)))

    @cached_property
    def untracked_imports(self) -> set[str]:
        """The places that imports lead to where git has no file, and the folders above them."""
        return {
            it
            for path, text in self.snapshot.texts(self.code_files)
            for specifier in specifiers_in(text)
            for place in self._places_for(path, specifier)
            if not self.files_at(place)
            for it in (place, *folders_above(place))
        }

    def _built_at(self, place: str, importer: str) -> list[str]:
        """A place that git does not track may be build output, which any file of its package can change."""
        holder = self._package_holding(inside(place))
        is_output = any(is_within(place, folder) for folder in self._output_folders)
        is_around = any(is_within(importer, node.rstrip("/")) for node in holder)
        return holder if is_output or not is_around else []

    @cached_property
    def _output_folders(self) -> set[str]:
        return {folder for config in self.configs.values() for folder in config.output_folders}

    def _package_holding(self, path: str) -> list[str]:
        return [package_node(package.folder) for package in self.packages.above(path)[:1]]

    @cached_property
    def importers(self) -> dict[str, set[str]]:
        importers = defaultdict(set)
        for path, text in self.snapshot.texts(self.code_files):
            for target in self.imports_of(path, text):
                importers[target].add(path)
        for config in self.configs.values():
            for name in strings(config.options.get("types")) + strings(config.options.get("jsxImportSource")):
                for target in self.resolve(config.path, name):
                    importers[target].add(config.path)
        return dict(importers)

    def imports_of(self, path: str, text: str) -> list[str]:
        return list(
            dict.fromkeys(target for name in specifiers_in(text) for target in self.resolve(path, name))
        )

    def dependents(self, paths: Iterable[str]) -> set[str]:
        """The paths, and everything that imports them, directly or not."""
        reached = set(paths)
        # A new a.ts can take the place of an existing a/index.ts.
        reached |= {rival for path in reached if path not in self.snapshot for rival in self.files_at(path)}
        pending = list(reached)
        while pending:
            node = pending.pop()
            found = set(self.importers.get(node, ()))
            if node.endswith("/"):
                package = self.packages.by_folder[node.rstrip("/")]
                found = {path for path in found if not self.takes_from_registry(path, package)}
            elif not self._is_private(node):
                found.update(self._package_holding(node))
            pending += found - reached
            reached |= found
        return {node for node in reached if not node.endswith("/")}

    def takes_from_registry(self, importer: str, package: Package) -> bool:
        """A template or example outside the workspace gets the published package, not the repo's."""
        for user in self.packages.above(importer)[:1]:
            home = self.packages.workspace_of(package)
            is_published = _VERSION_RANGE.match(str(user.dependencies.get(package.name)))
            if is_published and self.packages.workspace_of(user) is not home:
                # Lerna and `npm link` make links that no manifest shows.
                checkout = self.snapshot.repo.checkout
                holders = [user.folder] if home is not package else folders_above(importer)
                return not any((checkout / it / "node_modules" / package.name).is_symlink() for it in holders)
        return False

    def _is_private(self, path: str) -> bool:
        """No importer of the package can see it."""
        return path.endswith(".md") or is_test(posixpath.basename(path))


def _module_names(path: str) -> list[str]:
    name = without_extension(path)
    return [name, posixpath.dirname(name)] if posixpath.basename(name) == "index" else [name]
