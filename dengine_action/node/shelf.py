"""Keeps an install that another replaces, since a run goes back and forth between a change and its base."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from dengine_action.workspace.worktree import Worktree


@dataclass(frozen=True)
class _Install:
    root: str
    fingerprint: object
    folders: list[str]


class Shelf:
    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._in_place: dict[str, _Install] = {}
        self._kept: list[tuple[_Install, Path]] = []

    def note(self, root: str, fingerprint: object, folders: list[str]) -> None:
        """That these folders hold a whole install."""
        self._in_place[root] = _Install(root, fingerprint, folders)

    def put_away(self, root: str) -> None:
        install = self._in_place.pop(root, None)
        if install is None:
            return
        place = Path(mkdtemp(prefix="shelf-", dir=self._worktree.scratch))
        for number, folder in enumerate(install.folders):
            if (modules := self._worktree.file(folder) / "node_modules").exists():
                modules.rename(place / str(number))
        self._kept.append((install, place))

    def bring_back(self, root: str, fingerprint: object) -> bool:
        """False if there is no such install."""
        for install, place in self._kept:
            if (install.root, install.fingerprint) == (root, fingerprint):
                self._kept.remove((install, place))
                for kept in place.iterdir():
                    kept.rename(self._worktree.file(install.folders[int(kept.name)]) / "node_modules")
                return True
        return False
