"""The packages that have a newer release, in the groups that must move together. Nothing is installed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from dengine_action.node.companions import Companions
from dengine_action.node.installs import install_root
from dengine_action.node.locked import Use, oldest, uses_in
from dengine_action.node.releases import NoSuchRelease, Release, Releases
from dengine_action.node.requirements import Bump, Wish, typed_by
from dengine_action.node.versions import fits, is_newer, line_of
from dengine_action.plumbing.globs import matcher
from dengine_action.result import Failure
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import open_worktree


@dataclass(frozen=True)
class Outdated:
    """One PR's worth."""

    bumps: tuple[Bump, ...]

    @property
    def name(self) -> str:
        return self.bumps[0].name

    @property
    def wishes(self) -> list[Wish]:
        return [Wish("upgrade", it.name, it.new) for it in self.bumps]

    @property
    def is_major(self) -> bool:
        return any(line_of(it.old) != line_of(it.new) for it in self.bumps)


def outdated(patterns: Sequence[str], base: Snapshot, timeout: float) -> list[Outdated]:
    """In the working folder's workspace, majors first. A package that `!` leaves out holds back its group."""
    layout = Layout(base)
    if not (packages := layout.packages.at(base.repo.folder)) or packages[0].fault:
        raise Failure(packages[0].fault if packages else "There is no package.json to upgrade.")
    root = install_root(packages[0], layout)
    uses = oldest(uses_in(root, layout))
    is_wanted = matcher(patterns, anchored=True)
    is_named = matcher((it.removeprefix("!") for it in patterns), anchored=True)
    # The @types of a declared package follow it.
    names = [it for it in sorted(uses) if is_wanted(it) and (typed_by(it) == it or typed_by(it) not in uses)]
    with open_worktree(base, timeout) as worktree:
        worktree.check_out(base)
        releases = Releases(worktree, root, base)
        companions = Companions([*uses.values()], releases)
        latest = {name: it for name in names if (it := _newer(uses[name], releases))}
        groups = [companions.of([it]) for it in latest.values()]
        groups = [it for it in groups if all(is_wanted(each.name) or not is_named(each.name) for each in it)]
        groups = [companions.of([latest[name] for name in leads]) for leads in _joined(groups)]
    found = [
        Outdated(tuple(Bump(it.name, uses[it.name].version, it.version) for it in group)) for group in groups
    ]
    return sorted(found, key=lambda it: (not it.is_major, it.name))


def _newer(use: Use, releases: Releases) -> Release | None:
    with suppress(NoSuchRelease):
        latest = releases.best(use.name)
        # With no lock file, every install takes the newest release that fits.
        is_had = not is_newer(latest.version, use.version) or (
            not use.locked and fits(latest.version, use.wanted)
        )
        if not (is_had or latest.is_deprecated) and fits(latest.version, "*"):
            return latest
    return None


def _joined(groups: list[list[Release]]) -> list[list[str]]:
    """The first packages of those groups that share any package, with that of the largest first."""
    joined: list[list[list[Release]]] = []
    for group in groups:
        names = {it.name for it in group}
        sharing = [it for it in joined if any(each.name in names for other in it for each in other)]
        joined = [it for it in joined if it not in sharing]
        joined.append([*(other for it in sharing for other in it), group])
    return [
        [group[0].name for group in sorted(it, key=lambda group: (-len(group), len(group[0].name)))]
        for it in joined
    ]
