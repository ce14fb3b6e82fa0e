"""Gives the worktree its node_modules: borrowed from the checkout where they fit, else installed."""

from collections.abc import Iterable
from contextlib import suppress

from dengine_action.node.borrowing import borrow, link_local_packages, remove_modules
from dengine_action.node.fitting import checkout_fits
from dengine_action.node.installing import Installer, variables_for
from dengine_action.node.installs import fingerprint, install_root, installed_with
from dengine_action.node.managers import InstallFailure, Manager, managers_of
from dengine_action.node.selection import Selection
from dengine_action.node.shelf import Shelf
from dengine_action.plumbing.tracing import timed
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.workspace.spare_work import to_its_end
from dengine_action.workspace.worktree import Worktree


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
            is_outdated = self._provided.get(root.folder) != (wanted := fingerprint(root, layout))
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
            if fingerprint(root, layout) in (fingerprint(root, self._base), *self._locked):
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
            self._locked.append(fingerprint(root, layout, layout.snapshot.changed(locks)))
        return locks

    def _provide(self, root: Package, layout: Layout) -> None:
        packages, managers = installed_with(root, layout), managers_of(root, layout.snapshot)
        manager, is_as_committed = managers[0], fingerprint(root, layout) == fingerprint(root, self._base)
        older = filter(None, (self._base.packages.by_folder.get(it.folder) for it in packages))
        needs_none = not any(it.dependencies for it in (*packages, *older))
        if needs_none or (is_as_committed and checkout_fits(root, packages, layout)):
            self._borrow(layout, root.folder, [package.folder for package in packages])
            if self._copies and not manager.is_on_path:
                # A command may never call it. If one does, the shell says what is missing.
                with suppress(InstallFailure):
                    manager.provide(self._worktree)
        else:
            manager = self._install(root, layout, managers, is_as_committed=is_as_committed)
        self.variables |= variables_for(manager, root)
        link_local_packages(self._worktree, layout, packages)

    def _install(
        self, root: Package, layout: Layout, managers: list[Manager], *, is_as_committed: bool
    ) -> Manager:
        if not is_as_committed:
            # Only a whole install is shelved, and the run will come back to the base's.
            self.stop_selecting()
        manager = managers[0]
        members = self.selection.members_of(root.folder) if manager.name == "pnpm" else None
        is_growing = self._members.pop(root.folder, None) is not None and is_as_committed
        if not is_growing:
            self._remove(root, layout)
        if is_growing or not self._shelf.bring_back(root.folder, fingerprint(root, layout)):
            with timed(f"The install in {root.folder or 'the repo'}"):
                installer = Installer(self._worktree, root, layout.snapshot, members)
                manager, was_outdated = installer.install(managers, must_fit=not is_as_committed)
            self._managers[root.folder] = manager
            self.outdated_locks.update([manager.lock] if was_outdated and manager.lock else [])
            self._members |= {root.folder: members} if members else {}
        if root.folder not in self._members:
            self._shelf.note(
                root.folder, fingerprint(root, layout), [it.folder for it in installed_with(root, layout)]
            )
        return manager

    def _borrow(self, layout: Layout, root: str, folders: list[str]) -> None:
        borrow(self._worktree, layout, folders, as_copy=self._copies)
        self._borrowed.add(root)

    def _remove(self, root: Package, layout: Layout) -> None:
        remove_modules(self._worktree, [package.folder for package in installed_with(root, layout)])
        self._borrowed.discard(root.folder)
        self._members.pop(root.folder, None)
