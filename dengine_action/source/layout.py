"""A commit's packages and configs, and the import graph that they define."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from dengine_action.source.kinds import CODE, is_test, is_vendored, without_extension
from dengine_action.source.packages import Packages
from dengine_action.source.tsconfig import TsConfig, read_configs, strings
from dengine_action.workspace.snapshot import Snapshot, folders_above, join

# Separate patterns, because a literal prefix makes each several times faster than one alternation.
_SPECIFIERS = [
    re.compile(keyword + r"""\s*["'`]([^"'`\n]+)["'`]""")
    for keyword in ("from", r"import\s*\(?", r"require\s*\(", r"<reference\s+\w+\s*=", "declare module")
]


def _specifiers_in(text: str) -> list[str]:
    """Errs towards too many: a match in a comment only adds an edge."""
    return list(dict.fromkeys(found for pattern in _SPECIFIERS for found in pattern.findall(text)))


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
        if specifier.startswith("."):
            return self.files_at(beside) or self._package_holding(join(beside, "_"))
        configs = self.configs_above(importer) or self.configs.values()
        places = dict.fromkeys(place for config in configs for place in config.alias_targets(specifier))
        if files := [file for place in places for file in self.files_at(place)]:
            return files
        if specifier.startswith("#"):
            return self._package_holding(importer)
        folders = [package.folder for package, _ in self.packages.named_by(specifier)]
        folders += [place for place in places if place in self.packages.by_folder]
        # A triple-slash path needs no leading dot.
        return [package_node(folder) for folder in folders] + ([beside] if beside in self.snapshot else [])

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
            dict.fromkeys(target for name in _specifiers_in(text) for target in self.resolve(path, name))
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
            if not node.endswith("/") and not self._is_private(node):
                found.update(self._package_holding(node))
            pending += found - reached
            reached |= found
        return {node for node in reached if not node.endswith("/")}

    def _is_private(self, path: str) -> bool:
        """No importer of the package can see it."""
        return path.endswith(".md") or is_test(posixpath.basename(path))


def _module_names(path: str) -> list[str]:
    name = without_extension(path)
    return [name, posixpath.dirname(name)] if posixpath.basename(name) == "index" else [name]
