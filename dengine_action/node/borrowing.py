"""Lends the checkout's node_modules to the worktree, so that no import or write leads back there."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from dengine_action.result import Failure
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.workspace.paths import join
from dengine_action.workspace.process import environment, start
from dengine_action.workspace.spare_work import to_its_end
from dengine_action.workspace.worktree import Worktree

CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest")
_COPY_SOURCES = 'mkdir "$2" && tar -C "$1" --exclude=node_modules --exclude=.git -cf - . | tar -C "$2" -xf -'


def remove_modules(worktree: Worktree, folders: Iterable[str]) -> None:
    for folder in folders:
        worktree.remove(join(folder, "node_modules"))


def borrow(worktree: Worktree, layout: Layout, folders: list[str], *, as_copy: bool) -> None:
    checkout = worktree.repo.checkout.resolve()
    options = ("outDir", "declarationDir", "tsBuildInfoFile")
    outputs = [worktree.root / place for it in layout.configs.values() for place in it.places(*options)]
    remove_modules(worktree, folders)
    for folder in folders:
        theirs, ours = checkout / folder / "node_modules", worktree.file(folder) / "node_modules"
        if theirs.is_dir():
            twins = {theirs.resolve(): ours, checkout: worktree.root}
            _Mirror(twins, outputs, as_copy).fill(ours, theirs.resolve(), aside := worktree.place_aside())
            worktree.sandbox.files.hand_over(aside)
            worktree.move_in(aside, join(folder, "node_modules"))


def link_local_packages(worktree: Worktree, layout: Layout, packages: list[Package]) -> None:
    """Yarn and pnpm copy `file:` and injected packages, and a copy would not see the change."""
    for package in packages:
        for name, local in layout.packages.local_dependencies(package):
            path = join(package.folder, f"node_modules/{name}")
            link, target = worktree.root / path, worktree.root / local.folder
            if (
                ".." not in name.split("/")
                and link.resolve() != target
                and not _injected(worktree, link, local)
            ):
                worktree.link(path, target)


def refresh_injected_copies(worktree: Worktree, layout: Layout) -> None:
    """pnpm copies an injected package for each set of peers, so a link would give it the wrong ones."""
    copies = {
        copy: used
        for package in layout.packages.by_folder.values()
        for used in layout.packages.used_by(package)
        if (copy := _injected(worktree, worktree.root / package.folder / "node_modules" / used.name, used))
    }
    for copy, used in copies.items():
        with to_its_end():
            worktree.sandbox.files.remove(copy)
            command: list[str | Path] = ["sh", "-c", _COPY_SOURCES, "sh", worktree.file(used.folder), copy]
            finished = worktree.sandbox.run(command, worktree.root)
        if not finished.ok:
            raise Failure(f"Could not copy {used.folder} into node_modules.", finished.tail)


def _injected(worktree: Worktree, link: Path, package: Package) -> Path | None:
    if not package.declared("peerDependencies"):
        return None
    real = link.resolve()
    is_a_copy = ".pnpm" in real.parts and any("file+" in part for part in real.parts)
    return real if is_a_copy and real.is_relative_to(worktree.root) and real.is_dir() else None


@dataclass(frozen=True)
class _Mirror:
    """Works entry by entry, so that a workspace package means the worktree's copy and not the checkout's."""

    twins: dict[Path, Path]
    """The worktree's folder for each of the checkout's."""
    outputs: list[Path]
    """Where the compiler writes."""
    as_copy: bool

    def fill(self, ours: Path, theirs: Path, aside: Path) -> None:
        """What is to become `ours` is made at `aside`."""
        aside.mkdir()
        to_copy = []
        for entry in theirs.iterdir():
            place, made = ours / entry.name, aside / entry.name
            if entry.name in CACHES or any(output.is_relative_to(place) for output in self.outputs):
                continue
            if entry.name.startswith(("@", ".bin")) and entry.is_dir():
                self.fill(place, entry.resolve(), made)
            elif entry.is_symlink():
                made.symlink_to(self._target_of(entry))
            elif self.as_copy:
                to_copy.append(entry)
            else:
                made.symlink_to(entry)
        if to_copy:
            _copy(to_copy, aside)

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
