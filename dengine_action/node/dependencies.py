"""Gives the worktree its node_modules: borrowed from the checkout where they fit, else installed."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from dengine_action.node.borrowing import borrow, link_local_packages, remove_modules
from dengine_action.node.installing import Installer, variables_for
from dengine_action.node.managers import InstallFailure, Manager, lock_files_of, managers_of
from dengine_action.node.selection import Selection
from dengine_action.node.shelf import Shelf
from dengine_action.plumbing.tracing import timed
from dengine_action.result import Failure
from dengine_action.source.kinds import INSTALL_SETTINGS, LOCK_FILES
from dengine_action.source.layout import Layout
from dengine_action.source.packages import DEPENDENCY_FIELDS, Package
from dengine_action.typescript.compiler import NO_COMPILER, USUAL_PACKAGES, installed_package
from dengine_action.workspace.paths import is_within, join
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.spare_work import to_its_end
from dengine_action.workspace.worktree import Worktree

INSTALL_FIELDS = (
    *DEPENDENCY_FIELDS,
    *("name", "version", "workspaces", "packageManager", "overrides", "resolutions", "pnpm", "catalog"),
    *("catalogs", "patchedDependencies", "peerDependenciesMeta", "dependenciesMeta", "bundleDependencies"),
)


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


class Dependencies:
    def __init__(self, worktree: Worktree, base: Layout) -> None:
        self.variables: dict[str, str] = {}
        """What the package manager needs when the repo's commands call it."""
        self.failures: dict[str, InstallFailure] = {}
        """Side projects that could not be installed, by folder."""
        self.outdated_locks: set[str] = set()
        self.selection = Selection(base)
        self._worktree = worktree
        self._base = base
        # The sandbox's uid cannot follow a link into the checkout.
        self._copies = worktree.sandbox.uid is not None
        self._provided: dict[str, object] = {}
        self._members: dict[str, list[str]] = {}
        """Of each install that is not whole."""
        self._borrowed: set[str] = set()
        self._managers: dict[str, Manager] = {}
        self._shelf = Shelf(worktree)
        self._locked: list[object] = []
        """The fingerprints whose lock files the package manager wrote in this run."""

    def provide(self, layout: Layout, folders: Iterable[str]) -> bool:
        """For the packages that hold these folders. True if any node_modules was replaced."""
        is_new = "" not in layout.packages.by_folder and "" not in self._provided
        if is_new:
            self._borrow(layout, "", [""])
            self._provided[""] = None
        self.selection.want(folders := list(folders))
        needed = {install_root(it, layout) for folder in folders for it in layout.packages.around(folder)}
        home = {install_root(it, layout) for it in layout.packages.at(layout.snapshot.repo.folder)}
        for root in sorted(needed, key=lambda it: it.folder):
            is_outdated = self._provided.get(root.folder) != (wanted := _fingerprint(root, layout))
            if is_outdated or (root.folder in self._members and self.is_short):
                is_new = True
                self._provided.pop(root.folder, None)
                self.failures.pop(root.folder, None)
                self._shelf.put_away(root.folder)
                try:
                    with to_its_end():
                        self._provide(root, layout)
                except InstallFailure as failure:
                    if root in home:
                        raise
                    self.failures[root.folder] = failure
                self._provided[root.folder] = wanted
        return is_new

    @property
    def is_short(self) -> bool:
        """More members are wanted than are installed."""
        return any(it != self.selection.members_of(root) for root, it in self._members.items())

    def stop_selecting(self) -> bool:
        """Installs every member from now on. False if none was left out."""
        self.selection.want_all()
        return self.is_short

    def failure_at(self, folder: str, layout: Layout) -> InstallFailure | None:
        return next(
            (self.failures.get(install_root(it, layout).folder) for it in layout.packages.at(folder)), None
        )

    def stop_linking(self) -> bool:
        """Copies from now on, since a command could write through a link. False if nothing was linked."""
        linked = set() if self._copies else self._borrowed
        self._copies = True
        for folder in linked:
            self._provided.pop(folder, None)
        return bool(linked)

    def updated_locks(self, layout: Layout) -> dict[str, str]:
        """For each install that the change alters. The worktree holds the change."""
        locks = {}
        for root in dict.fromkeys(install_root(it, layout) for it in layout.packages.by_folder.values()):
            if _fingerprint(root, layout) in (_fingerprint(root, self._base), *self._locked):
                continue
            managers = [it for it in managers_of(root, layout.snapshot) if it.lock]
            in_use = [it for it in managers if it == self._managers.get(root.folder)]
            for manager in in_use or managers:
                # The package manager would write through the links to a borrowed install.
                self._shelf.put_away(root.folder)
                self._remove(root, layout)
                self._provided.pop(root.folder, None)
                installer = Installer(self._worktree, root, layout.snapshot)
                locks[manager.lock] = installer.updated_lock(manager, self._base.snapshot)
            self._locked.append(_fingerprint(root, layout, layout.snapshot.changed(locks)))
        return locks

    def _provide(self, root: Package, layout: Layout) -> None:
        packages, managers = _installed_with(root, layout), managers_of(root, layout.snapshot)
        manager, is_as_committed = managers[0], _fingerprint(root, layout) == _fingerprint(root, self._base)
        older = filter(None, (self._base.packages.by_folder.get(it.folder) for it in packages))
        is_growing = self._members.pop(root.folder, None) is not None and is_as_committed
        needs_none = not any(it.dependencies for it in (*packages, *older))
        if needs_none or (
            is_as_committed and _is_installed(packages, layout) and _has_same_lock(root, packages, layout)
        ):
            self._borrow(layout, root.folder, [package.folder for package in packages])
            if self._copies and not manager.is_on_path:
                # A command may never call it. If one does, the shell says what is missing.
                with suppress(InstallFailure):
                    manager.provide(self._worktree)
        else:
            if not is_as_committed:
                # Only a whole install is shelved, and the run will come back to the base's.
                self.stop_selecting()
            members = self.selection.members_of(root.folder) if manager.name == "pnpm" else None
            if not is_growing:
                self._remove(root, layout)
            if is_growing or not self._shelf.bring_back(root.folder, _fingerprint(root, layout)):
                with timed(f"The install in {root.folder or 'the repo'}"):
                    installer = Installer(self._worktree, root, layout.snapshot, members)
                    manager, was_outdated = installer.install(managers, must_fit=not is_as_committed)
                self._managers[root.folder] = manager
                self.outdated_locks.update([manager.lock] if was_outdated and manager.lock else [])
                self._members |= {root.folder: members} if members else {}
            if root.folder not in self._members:
                self._shelf.note(root.folder, _fingerprint(root, layout), [it.folder for it in packages])
        self.variables |= variables_for(manager, root)
        link_local_packages(self._worktree, layout, packages)

    def _borrow(self, layout: Layout, root: str, folders: list[str]) -> None:
        borrow(self._worktree, layout, folders, as_copy=self._copies)
        self._borrowed.add(root)

    def _remove(self, root: Package, layout: Layout) -> None:
        remove_modules(self._worktree, [package.folder for package in _installed_with(root, layout)])
        self._borrowed.discard(root.folder)
        self._members.pop(root.folder, None)


def _is_installed(packages: list[Package], layout: Layout) -> bool:
    """A production or filtered install, or one from before a pull, lacks some of what is declared."""
    checkout = layout.snapshot.repo.checkout
    return all(
        installed_package(name, checkout / package.folder, checkout)
        for package in packages
        for name in _required(package) - dict(layout.packages.local_dependencies(package)).keys()
    )


def _required(package: Package) -> set[str]:
    names = package.declared("dependencies", "devDependencies").keys() | {"typescript"}
    return names & package.dependencies.keys() - package.declared("optionalDependencies").keys()


def _has_same_lock(root: Package, packages: list[Package], layout: Layout) -> bool:
    """Where there is no lock file, the manifests stand in for it."""
    snapshot, repo = layout.snapshot, layout.snapshot.repo
    manifests = [join(it.folder, "package.json") for it in packages if it.dependencies]
    proofs = lock_files_of(root, snapshot) or manifests
    files = [repo.checkout / path for path in proofs]
    if not all(file.is_file() for file in files):
        return False
    git = repo.git.with_({"core.autocrlf": "input", "core.safecrlf": "false"})
    saved, normalised = (git("hash-object", *flag, "--", *files).split() for flag in (["--no-filters"], []))
    return all(snapshot.oid(path) in pair for path, *pair in zip(proofs, saved, normalised, strict=True))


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


def _installed_with(root: Package, layout: Layout) -> list[Package]:
    return [it for it in layout.packages.by_folder.values() if install_root(it, layout) is root]


def shapes_an_install(path: str) -> bool:
    name = posixpath.basename(path)
    return name in ("package.json", *LOCK_FILES, *INSTALL_SETTINGS) or name.endswith(".patch")


@lru_cache(maxsize=256)
def _fingerprint(root: Package, layout: Layout, with_new_locks: Snapshot | None = None) -> object:
    """Changes whenever an install would give something else. `root` may be of another layout."""
    snapshot = with_new_locks or layout.snapshot
    if (twin := layout.packages.by_folder.get(root.folder)) is None:
        return None
    files = [join(root.folder, name) for name in (*LOCK_FILES, *INSTALL_SETTINGS)]
    files += [path for path in snapshot if path.endswith(".patch") and is_within(path, root.folder)]
    manifests = {
        package.folder: [package.manifest.get(name) for name in INSTALL_FIELDS]
        for package in _installed_with(twin, layout)
    }
    return [snapshot.oid(path) for path in files], manifests
