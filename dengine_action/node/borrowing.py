"""Lends the checkout's node_modules to the worktree, so that no import or write leads back there."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from shutil import copytree, ignore_patterns, rmtree

from dengine_action.result import Failure
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.workspace.paths import join
from dengine_action.workspace.process import environment, start
from dengine_action.workspace.worktree import Worktree

CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest")


def remove_modules(worktree: Worktree, folders: Iterable[str]) -> None:
    for folder in folders:
        _remove(worktree.file(folder) / "node_modules")


def borrow(worktree: Worktree, layout: Layout, folders: list[str], *, as_copy: bool) -> None:
    checkout = worktree.repo.checkout.resolve()
    options = ("outDir", "declarationDir", "tsBuildInfoFile")
    outputs = [worktree.root / place for it in layout.configs.values() for place in it.places(*options)]
    remove_modules(worktree, folders)
    for folder in folders:
        theirs, ours = checkout / folder / "node_modules", worktree.file(folder) / "node_modules"
        if theirs.is_dir():
            twins = {theirs.resolve(): ours, checkout: worktree.root}
            _Mirror(twins, outputs, as_copy).fill(ours, theirs.resolve())
            worktree.sandbox.hand_over(ours)


def link_local_packages(worktree: Worktree, layout: Layout, packages: list[Package]) -> None:
    """Yarn and pnpm copy `file:` and injected packages, and a copy would not see the change."""
    for package in packages:
        for name, local in layout.packages.local_dependencies(package):
            parent, _, last = join(package.folder, f"node_modules/{name}").rpartition("/")
            link, target = worktree.file(parent) / last, worktree.root / local.folder
            if (
                ".." not in name.split("/")
                and link.resolve() != target
                and not _injected(worktree, link, local)
            ):
                _remove(link)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)


def refresh_injected_copies(worktree: Worktree, layout: Layout) -> None:
    """pnpm copies an injected package for each set of peers, so a link would give it the wrong ones."""
    copies = {
        copy: used
        for package in layout.packages.by_folder.values()
        for used in layout.packages.used_by(package)
        if (copy := _injected(worktree, worktree.root / package.folder / "node_modules" / used.name, used))
    }
    for copy, used in copies.items():
        rmtree(copy)
        copytree(
            worktree.file(used.folder), copy, symlinks=True, ignore=ignore_patterns("node_modules", ".git")
        )
        worktree.sandbox.hand_over(copy)


def _injected(worktree: Worktree, link: Path, package: Package) -> Path | None:
    if not package.declared("peerDependencies"):
        return None
    real = link.resolve()
    is_a_copy = ".pnpm" in real.parts and any("file+" in part for part in real.parts)
    return real if is_a_copy and real.is_relative_to(worktree.root) and real.is_dir() else None


def _remove(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    rmtree(path, ignore_errors=True)


@dataclass(frozen=True)
class _Mirror:
    """Works entry by entry, so that a workspace package means the worktree's copy and not the checkout's."""

    twins: dict[Path, Path]
    """The worktree's folder for each of the checkout's."""
    outputs: list[Path]
    """Where the compiler writes."""
    as_copy: bool

    def fill(self, ours: Path, theirs: Path) -> None:
        ours.mkdir(parents=True)
        to_copy = []
        for entry in theirs.iterdir():
            place = ours / entry.name
            if entry.name in CACHES or any(output.is_relative_to(place) for output in self.outputs):
                continue
            if entry.name.startswith(("@", ".bin")) and entry.is_dir():
                self.fill(place, entry.resolve())
            elif entry.is_symlink():
                place.symlink_to(self._target_of(entry))
            elif self.as_copy:
                to_copy.append(entry)
            else:
                place.symlink_to(entry)
        if to_copy:
            _copy(to_copy, ours)

    def _target_of(self, link: Path) -> Path:
        real = link.resolve()
        is_installed = "node_modules" in real.parts or real.is_relative_to(next(iter(self.twins)))
        if is_installed and not self.as_copy:
            return real
        moved = (ours / real.relative_to(it) for it, ours in self.twins.items() if real.is_relative_to(it))
        return next(moved, real)


def _copy(entries: list[Path], folder: Path) -> None:
    """Several times faster than shutil on the many small files of node_modules."""
    with start(["cp", "-RPp", *entries, folder], env=environment()) as copying:
        complaint = copying.communicate()[1].decode(errors="replace")
    if copying.returncode:
        raise Failure(f"Could not copy {entries[0].parent} for the gate. Is the disk full?", complaint)
