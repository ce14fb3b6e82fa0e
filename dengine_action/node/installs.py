"""Which installs a commit calls for, and which of its files shape each."""

import posixpath
from collections.abc import Iterable
from functools import lru_cache

from dengine_action.node.managers import lock_files_of
from dengine_action.result import Failure
from dengine_action.source.kinds import INSTALL_SETTINGS, LOCK_FILES
from dengine_action.source.layout import Layout
from dengine_action.source.packages import DEPENDENCY_FIELDS, Package
from dengine_action.typescript.compiler import NO_COMPILER, USUAL_PACKAGES, installed_package
from dengine_action.workspace.paths import is_within, join
from dengine_action.workspace.snapshot import Snapshot

INSTALL_FIELDS = (
    *DEPENDENCY_FIELDS,
    *("name", "version", "workspaces", "packageManager", "overrides", "resolutions", "pnpm", "catalog"),
    *("catalogs", "patchedDependencies", "peerDependenciesMeta", "dependenciesMeta", "bundleDependencies"),
)


def install_root(package: Package, layout: Layout) -> Package:
    """The package in whose folder the package manager runs."""
    workspace = layout.packages.workspace_of(package)
    if workspace is package and package.dependencies and not lock_files_of(package, layout.snapshot):
        # A manifest that is only there to be published, as an Angular library's, lives off the outer install.
        for outer in layout.packages.around(package.folder)[1:]:
            if package.dependencies.keys() <= outer.dependencies.keys():
                return install_root(outer, layout)
    # A lock file left in a member is ignored, unless the workspace has none.
    stands_alone = lock_files_of(package, layout.snapshot) and not lock_files_of(workspace, layout.snapshot)
    return package if stands_alone else workspace


def installed_with(root: Package, layout: Layout) -> list[Package]:
    return [it for it in layout.packages.by_folder.values() if install_root(it, layout) is root]


def shapes_an_install(path: str) -> bool:
    name = posixpath.basename(path)
    return name in ("package.json", *LOCK_FILES, *INSTALL_SETTINGS) or name.endswith(".patch")


@lru_cache(maxsize=256)
def fingerprint(root: Package, layout: Layout, with_new_locks: Snapshot | None = None) -> object:
    """Changes whenever an install would give something else. `root` may be of another layout."""
    snapshot = with_new_locks or layout.snapshot
    if (twin := layout.packages.by_folder.get(root.folder)) is None:
        return None
    files = [join(root.folder, name) for name in (*LOCK_FILES, *INSTALL_SETTINGS)]
    files += [path for path in snapshot if path.endswith(".patch") and is_within(path, root.folder)]
    manifests = {
        package.folder: [package.manifest.get(name) for name in INSTALL_FIELDS]
        for package in installed_with(twin, layout)
    }
    return [snapshot.oid(path) for path in files], manifests


def check_compiler_is_declared(layout: Layout, folders: Iterable[str]) -> None:
    """What files alone can show, before any token is spent."""
    snapshot, names = layout.snapshot, set(USUAL_PACKAGES.values())
    checkout = snapshot.repo.checkout
    if any(installed_package(name, checkout / folder, checkout) for folder in folders for name in names):
        return
    for package in layout.packages.by_folder.values():
        is_declared = any(it in names or it.startswith("@typescript/") for it in package.dependencies)
        if is_declared or any(_locks_typescript(layout, lock) for lock in lock_files_of(package, snapshot)):
            return
    raise Failure(NO_COMPILER)


def _locks_typescript(layout: Layout, lock: str) -> bool:
    content = layout.snapshot.read(lock)
    marks = (b'modules/typescript"', b" typescript@", b'"typescript@', b"\ntypescript@", b"/typescript@")
    return content is None or any(mark in content for mark in marks)
