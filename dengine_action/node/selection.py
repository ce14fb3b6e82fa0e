"""Which members of a workspace to install.

Only pnpm keeps members apart. The others put every member's packages in one folder, so leaving a member out
would change what the rest can import.
"""

import re
from collections.abc import Iterable

from dengine_action.node.requirements import typed_by
from dengine_action.source.layout import Layout
from dengine_action.source.packages import PNPM_WORKSPACE, Package
from dengine_action.workspace.paths import join

_SHARES_PACKAGES = re.compile(r"(?i)shamefully|public-?hoist|node-?linker|inject|shared-?workspace")


class Selection:
    """It only grows."""

    def __init__(self, base: Layout) -> None:
        self._packages = base.packages
        self._wanted: set[Package] = set()
        homes = base.packages.at(base.snapshot.repo.folder)
        self._root = _isolating_root(homes[0], base) if homes else None
        """None if all is to be installed."""

    def want(self, folders: Iterable[str]) -> None:
        if self._root:
            self._wanted.update(package for folder in folders for package in self._packages.at(folder))

    def want_all(self) -> None:
        self._root = None

    def members_of(self, folder: str) -> list[str] | None:
        """Their folders. None for all."""
        if not self._root or self._root.folder != folder:
            return None
        everyone = self._packages.members_of(self._root)
        chosen = self._packages.with_those_used([self._root, *filter(self._wanted.__contains__, everyone)])
        chosen = self._packages.with_those_used(
            [*chosen, *(it for it in everyone if _lends_types(it, chosen))]
        )
        return (
            None if set(chosen).issuperset(everyone) else sorted(it.folder for it in everyone if it in chosen)
        )


def _isolating_root(home: Package, base: Layout) -> Package | None:
    """Before lock files of version 9, pnpm put all @types in the root, or ignored a filter."""
    snapshot = base.snapshot
    if not any(join(it.folder, PNPM_WORKSPACE) in snapshot for it in base.packages.around(home.folder)):
        return None
    root = base.packages.workspace_of(home)
    lock, *settings = (
        (snapshot.read(join(root.folder, name)) or b"").decode(errors="replace")
        for name in ("pnpm-lock.yaml", PNPM_WORKSPACE, ".npmrc")
    )
    is_recent = re.search(r"lockfileVersion: '?(?:9|\d\d)", lock[:100])
    return root if is_recent and not any(map(_SHARES_PACKAGES.search, settings)) else None


def _lends_types(member: Package, chosen: list[Package]) -> bool:
    """A library that forgot to declare an @types package gets whichever one any member has."""
    needs = [it.dependencies for it in chosen]
    return any(
        any(typed_by(name) in it for it in needs) and not any(it.get(name) == wanted for it in needs)
        for name, wanted in member.dependencies.items()
        if name.startswith("@types/")
    )
