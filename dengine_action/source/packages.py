"""The package.json files of a commit."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dengine_action.source.kinds import is_vendored
from dengine_action.source.specifiers import package_of
from dengine_action.workspace.paths import folders_above, inside, is_within, join
from dengine_action.workspace.snapshot import Snapshot

DEPENDENCY_FIELDS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
PNPM_WORKSPACE = "pnpm-workspace.yaml"

_ALIAS = re.compile(r"(.+)@.*")


@dataclass(frozen=True, eq=False)
class Package:
    folder: str
    manifest: dict[str, Any]
    fault: str = ""
    """Why its package.json could not be read."""

    @property
    def name(self) -> str:
        return str(self.manifest.get("name"))

    @property
    def dependencies(self) -> dict[str, Any]:
        return self.declared(*DEPENDENCY_FIELDS)

    @cached_property
    def scripts(self) -> dict[str, str]:
        return {name: it for name, it in mapping(self.manifest.get("scripts")).items() if isinstance(it, str)}

    def declared(self, *fields: str) -> dict[str, Any]:
        return {name: wanted for part in fields for name, wanted in mapping(self.manifest.get(part)).items()}

    def entry_points(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """Each file that importers may reach, with the export conditions that lead to it."""
        for field in ("exports", "types", "typings", "main", "module"):
            yield from _targets(self.manifest.get(field), ())


def _targets(value: Any, conditions: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, str):
        yield conditions, posixpath.normpath(value)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _targets(inner, (*conditions, key))
    elif isinstance(value, list):
        for inner in value:
            yield from _targets(inner, conditions)


class Packages:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.by_folder: dict[str, Package] = {}
        self._by_name: dict[str, list[Package]] = {}
        self._workspaces: dict[Package, Package] = {}
        paths = (path for path in snapshot if posixpath.basename(path) == "package.json")
        for path, text in snapshot.texts(path for path in paths if not is_vendored(path)):
            try:
                package = Package(posixpath.dirname(path), mapping(json.loads(text.removeprefix("\ufeff"))))
            except ValueError as error:
                # Fixtures hold broken manifests, so only that of the repo itself stops a run.
                package = Package(posixpath.dirname(path), {}, f"{path} is not valid JSON: {error}.")
            self.by_folder[package.folder] = package
            self._by_name.setdefault(package.name, []).append(package)
        if PNPM_WORKSPACE in snapshot:
            self.by_folder.setdefault("", Package("", {}))

    @property
    def has_exports(self) -> bool:
        """Only with `exports` can a package import itself by name."""
        return any("exports" in package.manifest for package in self.by_folder.values())

    def above(self, path: str) -> list[Package]:
        """Nearest first."""
        return [self.by_folder[folder] for folder in folders_above(path) if folder in self.by_folder]

    def at(self, folder: str) -> list[Package]:
        """The package that holds the folder, if there is one."""
        return self.around(folder)[:1]

    def around(self, folder: str) -> list[Package]:
        """Nearest first."""
        return self.above(inside(folder))

    def declares(self, folder: str, name: str) -> bool:
        return any(name in package.dependencies for package in self.around(folder))

    def members_of(self, root: Package) -> list[Package]:
        """With the root itself."""
        return [package for package in self.by_folder.values() if self.workspace_of(package) is root]

    def used_by(self, package: Package) -> list[Package]:
        """The members of its workspace that it declares."""
        named = (it for name in package.dependencies for it in self._by_name.get(name, []))
        return [it for it in named if self.workspace_of(it) is self.workspace_of(package)]

    def with_those_used(self, packages: Iterable[Package]) -> list[Package]:
        """Directly or not."""
        found = list(dict.fromkeys(packages))
        for package in found:
            used = [*self.used_by(package), *(it for _, it in self.local_dependencies(package))]
            found += [it for it in dict.fromkeys(used) if it not in found]
        return found

    def folders_within(self, folder: str) -> list[str]:
        """Of the packages below it, and the folder itself."""
        return [folder, *(it for it in self.by_folder if is_within(it, folder))]

    def named_by(self, specifier: str) -> list[tuple[Package, str]]:
        """The repo's own packages that an import names, each with the path inside it."""
        name = package_of(specifier)
        return [(package, specifier[len(name) + 1 :]) for package in self._by_name.get(name, [])]

    def local_dependencies(self, package: Package) -> Iterator[tuple[str, Package]]:
        """The repo's own packages that it asks for by path or by `workspace:`, each with its import name."""
        for name, wanted in package.dependencies.items():
            protocol, _, place = str(wanted).partition(":")
            if protocol in ("file", "link", "portal") or (protocol == "workspace" and place.startswith(".")):
                found = [self.by_folder.get(join(package.folder, place))]
            else:
                alias = _ALIAS.fullmatch(place)
                named = self._by_name.get(alias[1] if alias else name, []) if protocol == "workspace" else []
                found = [it for it in named if self.workspace_of(it) is self.workspace_of(package)]
            yield from ((name, local) for local in found[:1] if local)

    def workspace_of(self, package: Package) -> Package:
        """The root of the outermost workspace that it is in, or else itself."""
        if package not in self._workspaces:
            self._workspaces[package] = self._find_workspace(package)
        return self._workspaces[package]

    def _find_workspace(self, package: Package) -> Package:
        for root in self.above(package.folder):
            manifest = posixpath.relpath(join(package.folder, "package.json"), root.folder or ".")
            if root in self._members and self._members[root](manifest):
                return self.workspace_of(root)
        return package

    @cached_property
    def _members(self) -> dict[Package, Callable[[str], bool]]:
        from dengine_action.plumbing.globs import matcher

        return {
            root: matcher((f"{pattern.rstrip('/')}/package.json" for pattern in patterns), anchored=True)
            for root in self.by_folder.values()
            if (patterns := self._member_patterns(root))
        }

    def _member_patterns(self, root: Package) -> list[str]:
        listed = root.manifest.get("workspaces")
        if content := self._snapshot.read(join(root.folder, PNPM_WORKSPACE)):
            import yaml

            try:
                listed = yaml.safe_load(content)
            except yaml.YAMLError:
                return ["**"]
        return strings(listed.get("packages") if isinstance(listed, dict) else listed)


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def strings(value: Any) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
