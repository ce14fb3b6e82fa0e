"""The package.json files of a commit."""

import json
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dengine_action.source.kinds import is_vendored
from dengine_action.workspace.snapshot import Snapshot, folders_above

DEPENDENCY_FIELDS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


@dataclass(frozen=True, eq=False)
class Package:
    folder: str
    manifest: dict[str, Any]

    @property
    def dependencies(self) -> dict[str, Any]:
        sections = (self.manifest.get(field) for field in DEPENDENCY_FIELDS)
        return {name: wanted for part in sections if isinstance(part, dict) for name, wanted in part.items()}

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
        self.by_folder: dict[str, Package] = {}
        self._by_name: dict[str, list[Package]] = {}
        paths = (path for path in snapshot if posixpath.basename(path) == "package.json")
        for path, text in snapshot.texts(path for path in paths if not is_vendored(path)):
            try:
                manifest = json.loads(text.removeprefix("\ufeff"))
            except ValueError:
                # Fixtures hold broken manifests. For a real one, the package manager names the fault.
                manifest = {}
            package = Package(posixpath.dirname(path), manifest if isinstance(manifest, dict) else {})
            self.by_folder[package.folder] = package
            self._by_name.setdefault(str(package.manifest.get("name")), []).append(package)

    def above(self, path: str) -> list[Package]:
        """Nearest first."""
        return [self.by_folder[folder] for folder in folders_above(path) if folder in self.by_folder]

    def named_by(self, specifier: str) -> list[tuple[Package, str]]:
        """The repo's own packages that an import names, each with the path inside it."""
        parts = specifier.split("/")
        length = 2 if specifier.startswith("@") else 1
        inner = "/".join(parts[length:])
        return [(package, inner) for package in self._by_name.get("/".join(parts[:length]), [])]
