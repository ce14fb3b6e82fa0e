"""Gives the worktree its node_modules: borrowed from the checkout where they fit, else installed."""

from collections.abc import Iterable
from pathlib import Path
from shutil import rmtree

from dengine_action.result import Failure
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.source.tsconfig import strings
from dengine_action.typescript.compiler import NO_COMPILER, installed_package
from dengine_action.typescript.installing import install, lock_file_of, provide_manager
from dengine_action.workspace.process import environment, start
from dengine_action.workspace.snapshot import join
from dengine_action.workspace.worktree import Worktree

_CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest")


def check_compiler_is_declared(layout: Layout, folders: Iterable[str]) -> None:
    """What files alone can show, before any token is spent."""
    snapshot = layout.snapshot
    checkout = snapshot.repo.checkout
    if any(installed_package("typescript", checkout / folder, checkout) for folder in folders):
        return
    for package in layout.packages.by_folder.values():
        lock = lock_file_of(package, snapshot)
        if "typescript" in package.dependencies or (
            lock and _locks_typescript(layout, join(package.folder, lock))
        ):
            return
    raise Failure(NO_COMPILER)


def _locks_typescript(layout: Layout, lock: str) -> bool:
    content = layout.snapshot.read(lock)
    return content is None or any(
        mark in content
        for mark in (b'modules/typescript"', b" typescript@", b'\n"typescript@', b"\ntypescript@")
    )


class Dependencies:
    def __init__(self, worktree: Worktree, base: Layout, *, runs_commands: bool) -> None:
        self._worktree = worktree
        self._base = base
        self._runs_commands = runs_commands
        # A command could write through a link into the user's node_modules, so it gets a copy.
        self._copies = runs_commands
        self._provided: dict[str, object] = {}

    def provide(self, layout: Layout, paths: Iterable[str]) -> bool:
        """For the packages that hold these paths. True if an install ran, which may touch tracked files."""
        members: dict[Package, list[Package]] = {}
        for package in layout.packages.by_folder.values():
            members.setdefault(_install_root(package, layout), []).append(package)
        needed = {_install_root(package, layout) for path in paths for package in layout.packages.above(path)}
        if "" not in layout.packages.by_folder and "" not in self._provided:
            self._borrow([""])
            self._provided[""] = None
        installed = False
        for root, packages in members.items():
            wanted = _fingerprint(root, packages, layout)
            if self._provided.get(root.folder) == wanted:
                continue
            is_as_committed = wanted == _fingerprint(root, packages, self._base)
            if is_as_committed and self._checkout_fits(root, packages, layout):
                if self._copies and root not in needed:
                    continue
                self._borrow(package.folder for package in packages)
                if self._runs_commands:
                    provide_manager(self._worktree, root, layout.snapshot)
            elif root in needed and any(package.dependencies for package in packages):
                self._remove(package.folder for package in packages)
                install(self._worktree, root, layout.snapshot, frozen=is_as_committed)
                installed = True
            elif root in needed:
                self._borrow(package.folder for package in packages)
            else:
                continue
            self._provided[root.folder] = wanted
        return installed

    def stop_linking(self) -> bool:
        """Copies from now on. False if it already does."""
        was_linking, self._copies = not self._copies, True
        if was_linking:
            self._provided.clear()
        return was_linking

    def _checkout_fits(self, root: Package, packages: list[Package], layout: Layout) -> bool:
        repo, snapshot = self._worktree.repo, layout.snapshot
        if not installed_package("typescript", repo.checkout / root.folder, repo.checkout) and not any(
            (repo.checkout / package.folder / "node_modules").is_dir()
            and "typescript" not in root.dependencies
            for package in packages
        ):
            return False
        lock = lock_file_of(root, snapshot)
        proofs = [join(root.folder, lock)] if lock else [join(it.folder, "package.json") for it in packages]
        if not all((repo.checkout / path).is_file() for path in proofs):
            return False
        git = repo.git.with_({"core.autocrlf": "input", "core.safecrlf": "false"})
        files = [repo.checkout / path for path in proofs]
        as_saved, as_normalised = (
            git("hash-object", *flag, "--", *files).split() for flag in (["--no-filters"], [])
        )
        return all(
            snapshot.oid(path) in pair for path, *pair in zip(proofs, as_saved, as_normalised, strict=True)
        )

    def _remove(self, folders: Iterable[str]) -> None:
        for folder in folders:
            rmtree(self._worktree.file(folder) / "node_modules", ignore_errors=True)

    def _borrow(self, folders: Iterable[str]) -> None:
        worktree = self._worktree
        for folder in folders:
            theirs = worktree.repo.checkout / folder / "node_modules"
            ours = worktree.file(folder) / "node_modules"
            if not theirs.is_dir() or ours.is_symlink():
                continue
            self._remove([folder])
            ours.mkdir(parents=True)
            self._mirror(theirs.resolve(), ours)
            worktree.sandbox.hand_over(ours)

    def _mirror(self, theirs: Path, ours: Path) -> None:
        """Entry by entry, so that a workspace package means the worktree's copy and not the checkout's."""
        checkout = self._worktree.repo.checkout.resolve()
        to_copy = []
        for entry in (entry for entry in theirs.iterdir() if entry.name not in _CACHES):
            real = entry.resolve() if entry.is_symlink() else entry
            is_ours = real.is_relative_to(checkout) and (self._copies or "node_modules" not in real.parts)
            if entry.is_symlink() and is_ours:
                (ours / entry.name).symlink_to(self._worktree.root / real.relative_to(checkout))
            elif entry.name.startswith(("@", ".bin")) and entry.is_dir():
                (ours / entry.name).mkdir()
                self._mirror(real, ours / entry.name)
            elif self._copies and not entry.is_symlink():
                to_copy.append(entry)
            else:
                (ours / entry.name).symlink_to(real)
        if to_copy:
            # Several times faster than shutil on the many small files of node_modules.
            with start(["cp", "-RPp", *to_copy, ours], env=environment()) as copying:
                complaint = copying.communicate()[1].decode(errors="replace")
            if copying.returncode:
                raise Failure(f"Could not copy {theirs} for the gate. Is the disk full?", complaint)


def _install_root(package: Package, layout: Layout) -> Package:
    """The package in whose folder the package manager runs."""
    if lock_file_of(package, layout.snapshot) or not package.folder:
        return package
    for outer in layout.packages.above(package.folder):
        inner = package.folder.removeprefix(outer.folder).lstrip("/")
        if not package.dependencies or _is_member(inner, outer, layout):
            return _install_root(outer, layout)
    return package


def _is_member(folder: str, root: Package, layout: Layout) -> bool:
    if join(root.folder, "pnpm-workspace.yaml") in layout.snapshot:
        return True
    from dengine_action.globs import matcher

    listed = root.manifest.get("workspaces")
    return matcher(strings(listed.get("packages") if isinstance(listed, dict) else listed), anchored=True)(
        folder
    )


def _fingerprint(root: Package, packages: list[Package], layout: Layout) -> object:
    """Changes whenever an install would give something else."""
    lock = lock_file_of(root, layout.snapshot)
    manifests = (layout.packages.by_folder.get(package.folder) for package in packages)
    wanted = [manifest and manifest.dependencies for manifest in manifests]
    return lock and layout.snapshot.oid(join(root.folder, lock)), wanted
