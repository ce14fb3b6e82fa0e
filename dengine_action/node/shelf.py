"""Keeps an install that another replaces, since a run goes back and forth between a change and its base."""

from dataclasses import dataclass
from pathlib import Path

from dengine_action.workspace.paths import join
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
        self._kept: list[tuple[_Install, dict[str, Path]]] = []

    def note(self, root: str, fingerprint: object, folders: list[str]) -> None:
        """That these folders hold a whole install."""
        self._in_place[root] = _Install(root, fingerprint, folders)

    def put_away(self, root: str) -> None:
        install = self._in_place.pop(root, None)
        if install is None:
            return
        paths = (join(folder, "node_modules") for folder in install.folders)
        self._kept.append((install, {it: place for it in paths if (place := self._worktree.move_out(it))}))

    def bring_back(self, root: str, fingerprint: object) -> bool:
        """False if there is no such install."""
        for install, places in self._kept:
            if (install.root, install.fingerprint) == (root, fingerprint):
                self._kept.remove((install, places))
                for path, place in places.items():
                    self._worktree.move_in(place, path)
                return True
        return False
