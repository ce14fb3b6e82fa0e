"""Gives the worktree its node_modules: borrowed from the checkout where they fit, else installed."""

from collections.abc import Iterable
from contextlib import suppress
from stat import S_IXOTH

from dengine_action.node.borrowing import borrow, link_local_packages, remove_modules
from dengine_action.node.installing import install
from dengine_action.node.managers import lock_files_of, manager_of
from dengine_action.result import Failure
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.typescript.compiler import NO_COMPILER, installed_package
from dengine_action.workspace.paths import join
from dengine_action.workspace.worktree import Worktree


def check_compiler_is_declared(layout: Layout, folders: Iterable[str]) -> None:
    """What files alone can show, before any token is spent."""
    snapshot = layout.snapshot
    checkout = snapshot.repo.checkout
    if any(installed_package("typescript", checkout / folder, checkout) for folder in folders):
        return
    for package in layout.packages.by_folder.values():
        locks = lock_files_of(package, snapshot)
        if "typescript" in package.dependencies or any(_locks_typescript(layout, lock) for lock in locks):
            return
    raise Failure(NO_COMPILER)


def _locks_typescript(layout: Layout, lock: str) -> bool:
    content = layout.snapshot.read(lock)
    return content is None or any(
        mark in content
        for mark in (b'modules/typescript"', b" typescript@", b'"typescript@', b"\ntypescript@")
    )


class Dependencies:
    def __init__(self, worktree: Worktree, base: Layout, *, runs_commands: bool) -> None:
        self.variables: dict[str, str] = {}
        """What the package manager needs when the repo's commands call it."""
        self._worktree = worktree
        self._base = base
        self._runs_commands = runs_commands
        # A command could write through a link into the user's node_modules, so it gets a copy.
        # The sandbox's uid cannot follow a link into a checkout that is closed to others.
        is_closed = worktree.sandbox.uid is not None and not worktree.repo.checkout.stat().st_mode & S_IXOTH
        self._copies = runs_commands or is_closed
        self._provided: dict[str, object] = {}

    def provide(self, layout: Layout, paths: Iterable[str]) -> bool:
        """For the packages that hold these paths. True if an install ran, which may touch tracked files."""
        if "" not in layout.packages.by_folder and "" not in self._provided:
            borrow(self._worktree, layout, [""], as_copy=self._copies)
            self._provided[""] = None
        roots = {package: _install_root(package, layout) for package in layout.packages.by_folder.values()}
        needed = {roots[package] for path in paths for package in layout.packages.above(path)}
        installed = False
        for root in sorted(needed, key=lambda it: it.folder):
            packages = [package for package, its_root in roots.items() if its_root is root]
            wanted = _fingerprint(root, packages, layout)
            if self._provided.get(root.folder) != wanted:
                installed |= self._provide(root, packages, layout)
                link_local_packages(self._worktree, layout, packages)
                self._provided[root.folder] = wanted
        return installed

    def stop_linking(self) -> bool:
        """Copies from now on. False if it already does."""
        was_linking, self._copies = not self._copies, True
        if was_linking:
            self._provided.clear()
        return was_linking

    def _provide(self, root: Package, packages: list[Package], layout: Layout) -> bool:
        folders = [package.folder for package in packages]
        manager = manager_of(root, layout.snapshot)
        self.variables |= manager.variables
        is_as_committed = _fingerprint(root, packages, layout) == _fingerprint(root, packages, self._base)
        if any(it.dependencies for it in packages) and not (
            is_as_committed and _is_installed(packages, layout) and _has_same_lock(root, packages, layout)
        ):
            remove_modules(self._worktree, folders)
            install(self._worktree, manager, root, layout.snapshot, frozen=is_as_committed)
            return True
        borrow(self._worktree, layout, folders, as_copy=self._copies)
        if self._runs_commands and not manager.is_on_path:
            # The command may never call it. If it does, the shell says what is missing.
            with suppress(Failure):
                manager.provide(self._worktree)
        return False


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


def _install_root(package: Package, layout: Layout) -> Package:
    """The package in whose folder the package manager runs."""
    workspace = layout.packages.workspace_of(package)
    # A lock file left in a member is ignored, unless the workspace has none.
    stands_alone = lock_files_of(package, layout.snapshot) and not lock_files_of(workspace, layout.snapshot)
    return package if stands_alone else workspace


def _fingerprint(root: Package, packages: list[Package], layout: Layout) -> object:
    """Changes whenever an install would give something else."""
    locks = [layout.snapshot.oid(lock) for lock in lock_files_of(root, layout.snapshot)]
    manifests = (layout.packages.by_folder.get(package.folder) for package in packages)
    return locks, [it.dependencies for it in manifests if it and it.dependencies]
