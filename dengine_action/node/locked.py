"""The versions that a commit's lock files hold, with no install."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from dengine_action.node.installs import install_root, installed_with
from dengine_action.node.managers import managers_of
from dengine_action.node.manifests import entry_of
from dengine_action.node.requirements import Bump, is_registry_name, is_registry_range
from dengine_action.node.versions import floor_of, order, version_in
from dengine_action.source.layout import Layout
from dengine_action.source.packages import DEPENDENCY_FIELDS, Package, mapping
from dengine_action.workspace.paths import folders_above, inside, join, relative
from dengine_action.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Locked:
    version: str
    peers: dict[str, str] | None = None
    """None where the lock file does not record them."""


@dataclass(frozen=True)
class Use:
    """One package's dependency on a registry package."""

    package: Package
    name: str
    wanted: str
    locked: Locked | None

    @property
    def version(self) -> str:
        return self.locked.version if self.locked else floor_of(self.wanted)


_Lookup = Callable[[Package, str, str, str], Locked | None]
"""From a member, its folder in the workspace, a name and its range."""


def uses_in(root: Package, layout: Layout) -> list[Use]:
    """Of the packages that are installed together. Siblings, aliases and other sources are left out."""
    snapshot, uses = layout.snapshot, []
    lookup = _lookup(snapshot, managers_of(root, snapshot)[0].lock)
    for package in installed_with(root, layout):
        siblings = {it.name for it in layout.packages.used_by(package) if it is not package}
        for name in filter(is_registry_name, package.dependencies):
            field = min((it for it in DEPENDENCY_FIELDS if name in package.declared(it)), key=_is_peers)
            wanted = entry_of(package, field, name, root, snapshot).wanted
            if is_registry_range(wanted) and name not in siblings:
                locked = lookup(package, join("", relative(package.folder, root.folder)), name, wanted)
                uses.append(Use(package, name, wanted, locked if locked and locked.version else None))
    return uses


def oldest(uses: Iterable[Use]) -> dict[str, Use]:
    """By name, of those whose version is known."""
    known = sorted((it for it in uses if it.version), key=lambda it: order(it.version), reverse=True)
    return {it.name: it for it in known}


def _is_peers(field: str) -> bool:
    return field == "peerDependencies"


def bumps_between(before: Layout, after: Layout) -> list[Bump]:
    """Of the declared packages. Without a lock file, a range stands for its lowest version."""
    old, new = _versions(before), _versions(after)
    moved = [key for key in {**new, **old} if old.get(key) != new.get(key)]

    def ends(versions: dict[tuple[str, str], str], name: str) -> list[str]:
        return sorted(filter(None, (versions.get(key) for key in moved if key[1] == name)), key=order) or [""]

    bumps = (Bump(it, ends(old, it)[0], ends(new, it)[-1]) for it in dict.fromkeys(it for _, it in moved))
    return [it for it in bumps if it.old != it.new]


def _versions(layout: Layout) -> dict[tuple[str, str], str]:
    roots = dict.fromkeys(install_root(it, layout) for it in layout.packages.by_folder.values())
    return {(it.package.folder, it.name): it.version for root in roots for it in uses_in(root, layout)}


@lru_cache(maxsize=8)
def _lookup(snapshot: Snapshot, lock: str) -> _Lookup:
    import yaml

    readers = {"pnpm-lock.yaml": _pnpm, "yarn.lock": _yarn, "bun.lock": _bun}
    if not lock or lock.endswith(".lockb"):
        return lambda *_: None
    # A lock file may be larger than any that a snapshot would read.
    is_small = snapshot.is_readable(lock)
    text = (
        snapshot.text(lock)
        if is_small
        else snapshot.repo.git("cat-file", "blob", f"{snapshot.revision}:{lock}")
    )
    try:
        return readers.get(posixpath.basename(lock), _npm)(text)
    except (ValueError, yaml.YAMLError):
        return lambda *_: None


def _locked(version: object, entry: Any) -> Locked:
    return Locked(version_in(version), mapping(mapping(entry).get("peerDependencies")) if entry else None)


def _documents(text: str) -> list[dict[str, Any]]:
    import yaml

    return [mapping(it) for it in yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))] or [{}]


def _npm(text: str) -> _Lookup:
    lock = mapping(json.loads(text))
    packages, first_format = mapping(lock.get("packages")), mapping(lock.get("dependencies"))

    def lookup(package: Package, folder: str, name: str, wanted: str) -> Locked | None:
        for path in (join(it, f"node_modules/{name}") for it in folders_above(inside(folder))):
            if entry := mapping(packages.get(path)):
                return _locked(entry.get("version"), entry)
        return _locked(mapping(first_format.get(name)).get("version"), None)

    return lookup


def _pnpm(text: str) -> _Lookup:
    lock = _documents(text)[-1]
    packages = {key.lstrip("/").partition("(")[0]: it for key, it in mapping(lock.get("packages")).items()}

    def lookup(package: Package, folder: str, name: str, wanted: str) -> Locked | None:
        importer = mapping(mapping(lock.get("importers")).get(folder or ".", lock))
        entry = Package(folder, importer).dependencies.get(name)
        version = version_in(re.split("[(_]", str(mapping(entry).get("version", entry)))[0])
        return _locked(version, packages.get(f"{name}@{version}"))

    return lookup


def _yarn(text: str) -> _Lookup:
    entries: dict[str, Locked] = {}
    if "\n__metadata:" in text:
        found = [(keys, _locked(mapping(it).get("version"), it)) for keys, it in _documents(text)[0].items()]
    else:
        blocks = re.findall(r'(?m)^(\S.*):\r?\n(?:  name .*\n)?  version "(.*)"', text)
        found = [(keys, _locked(version, None)) for keys, version in blocks]
    for keys, locked in found:
        entries |= {key.strip('"').replace("@npm:", "@"): locked for key in keys.split(", ")}
    return lambda package, folder, name, wanted: entries.get(f"{name}@{wanted}")


def _bun(text: str) -> _Lookup:
    import pyjson5

    try:
        packages = mapping(mapping(pyjson5.decode(text)).get("packages"))
    except pyjson5.Json5Exception:
        packages = {}

    def lookup(package: Package, folder: str, name: str, wanted: str) -> Locked | None:
        match (folder and packages.get(f"{package.name}/{name}")) or packages.get(name):
            case [str(resolved), _, dict(entry), *_]:
                return _locked(resolved.rpartition("@")[2], entry | {"name": name})
        return None

    return lookup
