"""Reads the old and the new version of each upgraded package from their installs."""

from collections.abc import Sequence
from contextlib import suppress

from dengine_action.context.upgrades import Upgraded, importers_of
from dengine_action.gate.gate import Gate
from dengine_action.node.installed import Installed, read_installed
from dengine_action.node.managers import InstallFailure
from dengine_action.node.requirements import Bump, typed_by
from dengine_action.workspace.snapshot import Snapshot

_MOST_PACKAGES = 6

_Importers = dict[str, list[str]]


def both_versions(bumps: Sequence[Bump], before: Snapshot, after: Snapshot, gate: Gate) -> list[Upgraded]:
    """Of a few, those that the repo imports first."""
    names = {it.name for it in bumps}
    # An @types package is read as part of the package that it describes.
    own = [it for it in bumps if typed_by(it.name) == it.name or typed_by(it.name) not in names]
    importers = {it: importers_of(typed_by(it.name), after) for it in own}
    uses = {it: importers[it] for it in sorted(own, key=lambda it: not importers[it])[:_MOST_PACKAGES]}
    old, new = (_installed(uses, it, gate) for it in (before, after))
    return [Upgraded(it, old.get(it, Installed()), new.get(it, Installed())) for it in uses]


def _installed(uses: dict[Bump, _Importers], snapshot: Snapshot, gate: Gate) -> dict[Bump, Installed]:
    found = {}
    with suppress(InstallFailure), gate.held() as bench:
        packages, root = bench.layout_of(snapshot).packages, bench.worktree.root
        for bump, importers in uses.items():
            near = [*(it for path in importers for it in packages.above(path)), *packages.by_folder.values()]
            for folder in [it.folder for it in near if bump.name in it.dependencies][:1]:
                bench.lay_out(snapshot, [folder])
                specifiers = sorted({it for written in importers.values() for it in written})
                found[bump] = read_installed(bump.name, specifiers, root / folder, root)
    return found
