"""A commit's packages and configs, and the import graph that they define."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from dengine_action.source.kinds import CODE, is_vendored, without_extension
from dengine_action.source.packages import Package, Packages, strings
from dengine_action.source.specifiers import package_of, specifiers_in
from dengine_action.source.tsconfig import TsConfig, read_configs
from dengine_action.workspace.paths import folders_above, inside, is_within, join, relative
from dengine_action.workspace.snapshot import Snapshot

UNKNOWN = "?"

# Node's modules, a bundler's virtual ones, assets, and what a framework generates for the importer alone.
_NEVER_THE_REPOS = re.compile(
    r"^\w+:|\.(?:s?css|less|svg|png|jpe?g|gif|webp|avif|ico|woff2?|wasm|html|txt)$|\$\{"
    r"|^\./(?:\$types|\+types/)|^\$(?:app|env)/"
    r"|^(?:assert|async_hooks|buffer|child_process|cluster|console|crypto|dns|events|fs|http2?|https|module|net"
    r"|os|path|perf_hooks|process|querystring|readline|stream|string_decoder|timers|tls|tty|url|util|v8|vm"
    r"|worker_threads|zlib)(?:/|$)"
)
_VERSION_RANGE = re.compile(r"[\d^~<>=]|latest$|npm:")


def relative_specifier(target: str, importer: str) -> str:
    path = relative(target, posixpath.dirname(importer))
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
    def folders(self) -> set[str]:
        return {
            folder
            for it in {posixpath.dirname(path) for path in self.snapshot}
            for folder in folders_above(inside(it))
        }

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
            self._resolved[key] = self._resolve(importer, specifier)
        return self._resolved[key]

    def _resolve(self, importer: str, specifier: str) -> list[str]:
        beside = join(posixpath.dirname(importer), specifier)
        places = self._places_for(importer, specifier)
        if specifier.startswith("."):
            files = [file for place in places for file in self.files_at(place)]
            return self.files_at(beside) or files or self._built_at(beside, importer)
        named = [package_node(package.folder) for package in self._packages_meant(importer, specifier)]
        if files := [file for place in places for file in self.files_at(place)]:
            if not named or self._is_aliased_nearby(importer, specifier):
                return files
            return named if self._means_the_published(importer, specifier) else files + named
        if specifier.startswith("#"):
            return self._package_holding(importer)
        built = [node for place in places for node in self._built_at(place, importer)]
        # A triple-slash path needs no leading dot.
        return [*named, *built, *([beside] if beside in self.snapshot else [])]

    def _packages_meant(self, importer: str, specifier: str) -> list[Package]:
        """By their own name, or by the one that a manifest gives them."""
        renamed = (it for user in self.packages.above(importer) for it in self._local_dependencies[user])
        found = [package for name, package in renamed if is_within(specifier, name)]
        return list(dict.fromkeys([*found, *(package for package, _ in self.packages.named_by(specifier))]))

    @cached_property
    def _local_dependencies(self) -> dict[Package, list[tuple[str, Package]]]:
        return {it: list(self.packages.local_dependencies(it)) for it in self.packages.by_folder.values()}

    def _is_aliased_nearby(self, importer: str, specifier: str) -> bool:
        """A root config may lead a package's name to its sources while the importer's own config does not."""
        configs = self.configs_above(importer)
        nearest = [config for config in configs if config.folder == configs[0].folder]
        return any(self.files_at(place) for config in nearest for place in config.alias_targets(specifier))

    def _means_the_published(self, importer: str, specifier: str) -> bool:
        """An example with an install and a config of its own is out of reach of the root's aliases."""
        aliasing = (config for config in self.configs_above(importer) if config.alias_targets(specifier))
        meant = self._packages_meant(importer, specifier)
        return all(self.takes_from_registry(importer, it) for it in meant) and not any(
            it.owns(importer) for it in aliasing
        )

    def _places_for(self, importer: str, specifier: str) -> list[str]:
        if specifier.startswith("."):
            beside = join(posixpath.dirname(importer), specifier)
            merged = (
                join(other, relative(beside, root))
                for config in self.configs_above(importer)
                for root in config.root_folders
                if is_within(beside, root)
                for other in config.root_folders
            )
            return list(dict.fromkeys([beside, *merged]))
        configs = self.configs_above(importer) or self.configs.values()
        return list(dict.fromkeys(place for config in configs for place in config.alias_targets(specifier)))

    @cached_property
    def untracked_imports(self) -> set[str]:
        """The places that imports lead to where git has no file, and the folders above them."""
        return {
            it
            for path, text in self.snapshot.texts(self.code_files)
            for specifier in specifiers_in(text)
            for place in self._places_for(path, specifier.written)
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
        """Under UNKNOWN are the files with an import that cannot be read or resolved."""
        importers = defaultdict(set)
        importers[UNKNOWN] = {path for path in self.code_files if not self.snapshot.is_readable(path)}
        for path, text in self.snapshot.texts(self.code_files):
            for specifier in specifiers_in(text):
                targets = self.resolve(path, specifier.written)
                if not targets and self._may_lead_anywhere(path, specifier.written):
                    targets = [UNKNOWN] if specifier.is_code_in(text) else []
                for target in targets:
                    importers[target].add(path)
        for config in self.configs.values():
            for name in strings(config.options.get("types")) + strings(config.options.get("jsxImportSource")):
                for target in self.resolve(config.path, name):
                    importers[target].add(config.path)
        return dict(importers)

    def _may_lead_anywhere(self, importer: str, specifier: str) -> bool:
        """Of an import that leads to no file of the repo."""
        if _NEVER_THE_REPOS.search(specifier):
            return False
        if specifier.startswith("."):
            return True
        name = package_of(specifier)
        users = self.packages.above(importer)
        if any(it in self._declared[user] for user in users for it in (name, f"@types/{name}")):
            return False
        # What a package with an install of its own does not declare comes from that install's own tools.
        is_apart = len(users) > 1 and self.packages.workspace_of(users[0]) is users[0]
        return not is_apart or any(it.extends_generated_file for it in self.configs_above(importer)[:1])

    @cached_property
    def _declared(self) -> dict[Package, Collection[str]]:
        return {package: package.dependencies for package in self.packages.by_folder.values()}

    def imports_of(self, path: str, text: str) -> list[str]:
        targets = (target for it in specifiers_in(text) for target in self.resolve(path, it.written))
        return list(dict.fromkeys(targets))

    def reach_of(self, touched: Collection[str]) -> set[str]:
        """Every file whose check a change to these may turn, by a known import or an unknown one."""
        is_importable = any(path.endswith((*CODE, ".json")) for path in touched)
        return self.dependents([*touched, *(self.importers[UNKNOWN] if is_importable else ())])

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
            elif not node.endswith(".md"):
                found.update(self._package_holding(node))
            pending += found - reached
            reached |= found
        return {node for node in reached if not node.endswith("/")}

    def needed_by(self, packages: Iterable[Package]) -> list[Package]:
        """They, and the repo's packages that they declare or import, directly or not."""
        found = dict.fromkeys(packages)
        pending = list(found)
        while pending and len(self.packages.by_folder) > 1:
            new = [it for it in self._needs[pending.pop()] if it not in found]
            found |= dict.fromkeys(new)
            pending += new
        return list(found)

    @cached_property
    def _needs(self) -> dict[Package, set[Package]]:
        needs = {
            package: {*self.packages.used_by(package), *(it for _, it in local)}
            for package, local in self._local_dependencies.items()
        }
        for target, paths in self.importers.items():
            used = self.packages.above(inside(target))[:1] if target != UNKNOWN else []
            for user in (
                it for folder in set(map(posixpath.dirname, paths)) for it in self.packages.at(folder)
            ):
                needs[user].update(used)
        return needs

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


def _module_names(path: str) -> list[str]:
    name = without_extension(path)
    return [name, posixpath.dirname(name)] if posixpath.basename(name) == "index" else [name]
