"""What must move with an upgraded package: its @types, its peers, and packages that are released with it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from dengine_action.node.locked import Use, oldest
from dengine_action.node.releases import NoSuchRelease, Release, Releases
from dengine_action.node.requirements import types_of
from dengine_action.node.versions import fits, is_newer, line_of, newest, order


class Companions:
    def __init__(self, uses: Sequence[Use], releases: Releases) -> None:
        self._releases = releases
        self._oldest = oldest(uses)

    def of(self, chosen: Sequence[Release]) -> list[Release]:
        """With the chosen ones first. Each goes no further than it must."""
        moves = {it.name: it for it in chosen}
        waiting = list(chosen)
        while waiting:
            release = waiting.pop(0)
            for name in [it for it in sorted(self._oldest) if it not in moves]:
                with suppress(NoSuchRelease):
                    if companion := next(self._moves_of(self._oldest[name], release), None):
                        moves[name] = companion
                        waiting.append(companion)
        return list(moves.values())

    def left_behind(self, moves: Sequence[Release]) -> list[str]:
        """A remark on each package that has no release for the new version of its peer."""
        others = [it for it in self._oldest.values() if it.name not in {move.name for move in moves}]
        return [
            f"No release of {use.name} accepts {move.name} {move.version} as its peer."
            for move in moves
            for use in others
            if self._objects_to(use, move)
        ]

    def _moves_of(self, use: Use, release: Release) -> Iterator[Release]:
        releases, old = self._releases, self._oldest.get(release.name)
        if use.name == types_of(release.name):
            versions = releases.best(use.name).versions
            version = newest(versions, line_of(release.version)) or newest(versions, f"<={release.version}")
            if version and is_newer(version, use.version):
                yield releases.exactly(use.name, version)
        if old and old.version == use.version and release.repository and not use.name.startswith("@types/"):
            latest = releases.best(use.name)
            if latest.repository == release.repository and release.version in latest.versions:
                yield releases.exactly(use.name, release.version)
        if (wanted := release.peers.get(use.name)) and not fits(use.version, wanted):
            later = [it for it in releases.best(use.name).versions if fits(it, wanted)]
            if later := sorted((it for it in later if is_newer(it, use.version)), key=order):
                nearest = [it for it in later if line_of(it) == line_of(later[0])]
                yield releases.exactly(use.name, nearest[-1])
        if self._objects_to(use, release):
            candidates = (releases.exactly(use.name, it) for it in releases.after(use.name, use.version))
            yield from (it for it in candidates if fits(release.version, it.peers.get(release.name, "*")))

    def _objects_to(self, use: Use, release: Release) -> bool:
        """A peer that did not fit before is the repo's own choice."""
        if use.name.startswith("@types/") and not release.name.startswith("@types/"):
            return False
        old, wanted = self._oldest.get(release.name), self._peers_of(use).get(release.name)
        return bool(old and wanted and fits(old.version, wanted) and not fits(release.version, wanted))

    def _peers_of(self, use: Use) -> dict[str, str]:
        if use.locked and use.locked.peers is not None:
            return use.locked.peers
        try:
            return self._releases.exactly(use.name, use.version).peers
        except NoSuchRelease:
            return {}
