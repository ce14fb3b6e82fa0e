"""Installs, removes and upgrades packages: the ranges are edited, and the package manager writes the lock."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dengine_action.node.companions import Companions
from dengine_action.node.installs import install_root
from dengine_action.node.locked import Use, uses_in
from dengine_action.node.managers import UnsolvableInstall, managers_of
from dengine_action.node.manifests import Entry, catalog_entry, entry_of, with_field, with_range
from dengine_action.node.releases import Release, Releases
from dengine_action.node.requirements import Bump, Wish
from dengine_action.node.versions import fits, in_the_style_of, is_newer, newest, order, version_in
from dengine_action.node.workbench import Workbench
from dengine_action.result import Refusal
from dengine_action.source.packages import DEPENDENCY_FIELDS, Package, mapping
from dengine_action.workspace.paths import join
from dengine_action.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Granted:
    snapshot: Snapshot
    bumps: tuple[Bump, ...] = ()
    """Those that were wished for come first."""
    remarks: tuple[str, ...] = ()


def grant(bench: Workbench, snapshot: Snapshot, folder: str, wishes: Sequence[Wish]) -> Granted:
    """In the package that holds `folder`; an upgrade, in all of its workspace. Raises Refusal."""
    bench.lay_out(snapshot, [])
    if not (packages := bench.layout.packages.at(folder)) or packages[0].fault:
        raise Refusal(packages[0].fault if packages else f"{folder or 'The repo'} has no package.json.")
    granting = _Granting(bench, snapshot, packages[0])
    granting.upgrade([it for it in wishes if it.action == "upgrade"])
    for wish in {it.name: it for it in wishes if it.action != "upgrade"}.values():
        (granting.install if wish.action == "install" else granting.uninstall)(wish)
    try:
        return granting.locked()
    except UnsolvableInstall as failure:
        raise Refusal("\n".join([*granting.remarks, str(failure)])) from None


class _Granting:
    def __init__(self, bench: Workbench, snapshot: Snapshot, package: Package) -> None:
        self._bench = bench
        self._package = package
        self._manifest = join(package.folder, "package.json")
        self._root = install_root(package, bench.layout)
        self._manager = managers_of(self._root, snapshot)[0]
        self._uses = uses_in(self._root, bench.layout)
        self._releases = Releases(bench.worktree, self._root, snapshot)
        self._before = self._edited = snapshot
        self._pins: dict[Entry, str] = {}
        """Ranges under which the package manager would not choose the version that is wanted."""
        self._bumps: list[Bump] = []
        self._moved: list[tuple[Use, str]] = []
        self.remarks: list[str] = []

    def upgrade(self, wishes: Sequence[Wish]) -> None:
        chosen = [it for wish in wishes if (it := self._target_of(wish))]
        companions = Companions(self._uses, self._releases)
        moves = companions.of(chosen)
        for release in moves:
            self._move(self._behind(release), release)
        self.remarks += companions.left_behind(moves)

    def _target_of(self, wish: Wish) -> Release | None:
        if not (uses := [it for it in self._uses if it.name == wish.name]):
            raise Refusal(
                f"{wish.name} is not among the registry packages that "
                f"{join(self._root.folder, 'package.json')} or its workspace declares."
            )
        release = self._releases.best(wish.name, wish.wanted)
        if self._behind(release):
            return release
        self.remarks.append(f"{wish.name} is already at {uses[0].version}.")
        return None

    def _behind(self, release: Release) -> list[Use]:
        uses = (it for it in self._uses if it.name == release.name)
        return [it for it in uses if not it.version or is_newer(release.version, it.version)]

    def install(self, wish: Wish) -> None:
        layout, name = self._bench.layout, wish.name
        others = [it for it in self._uses if it.name == name]
        if own := [it for it in others if it.package is self._package]:
            if wish.wanted and not fits(own[0].version, wish.wanted):
                self._move(own, self._releases.best(name, wish.wanted))
            return
        if name in self._package.dependencies:
            return
        if any(it.name == name for it in layout.packages.members_of(self._root)):
            raise Refusal(f"{name} is one of the repo's own packages, so it cannot come from the registry.")
        shared = next((it for it in others if fits(it.version, wish.wanted or "*")), None)
        if shared:
            # One version serves the whole workspace, by way of its catalog if it has one.
            version, wanted = shared.version, str(shared.package.dependencies[name])
        elif not wish.wanted and (entry := catalog_entry("default", name, self._root, self._before)):
            version, wanted = self._releases.best(name, entry.wanted).version, "catalog:"
        else:
            release = self._releases.best(name, wish.wanted)
            version, wanted = release.version, self._range_for(release, wish.wanted)
        field = "devDependencies" if wish.is_dev else "dependencies"
        self._set_field(field, self._field(field) | {name: wanted})
        self._bumps.append(Bump(name, "", version))

    def _range_for(self, release: Release, wanted: str) -> str:
        if wanted[:1] in ("^", "~"):
            return wanted[0] + release.version
        ranges = [it.wanted for it in self._uses]
        is_exact = sum(it == version_in(it) for it in ranges) * 2 > len(ranges)
        floats = newest(release.versions, f"^{release.version}") != release.version
        return release.version if is_exact or floats or wanted == release.version else f"^{release.version}"

    def uninstall(self, wish: Wish) -> None:
        if wish.name not in self._package.dependencies:
            raise Refusal(f"{self._manifest} does not declare {wish.name}, so it cannot be uninstalled.")
        for field in (it for it in DEPENDENCY_FIELDS if wish.name in self._field(it)):
            self._set_field(field, {name: it for name, it in self._field(field).items() if name != wish.name})
        old = next(
            (it.version for it in self._uses if (it.package, it.name) == (self._package, wish.name)), ""
        )
        self._bumps.append(Bump(wish.name, old or str(self._package.dependencies[wish.name]), ""))

    def _field(self, field: str) -> dict[str, str]:
        return mapping(json.loads(self._edited.text(self._manifest).removeprefix("\ufeff")).get(field))

    def _set_field(self, field: str, ranges: dict[str, str]) -> None:
        text = with_field(self._edited.text(self._manifest), field, ranges)
        self._edited = self._edited.changed({self._manifest: text})

    def _move(self, uses: Sequence[Use], release: Release) -> None:
        name, version = release.name, release.version
        for use in uses:
            for field in (it for it in DEPENDENCY_FIELDS if name in use.package.declared(it)):
                entry = entry_of(use.package, field, name, self._root, self._before)
                self._set_range(entry, use, release)
            self._moved.append((use, version))
        old = min((it.version for it in uses if it.version), key=order, default="")
        self._bumps.append(Bump(name, old or uses[0].wanted, version))

    def _set_range(self, entry: Entry, use: Use, release: Release) -> None:
        version = release.version
        if entry.is_peer:
            wanted = entry.wanted if fits(version, entry.wanted) else f"{entry.wanted} || ^{version}"
            if wanted != entry.wanted:
                self.remarks.append(
                    f"{entry.path} now accepts {use.name} {wanted} as a peer. Only {version} was checked."
                )
        else:
            wanted = in_the_style_of(entry.wanted, version)
        is_settled = newest(release.versions, wanted) == version and not fits(use.version, wanted)
        if entry.wanted == use.wanted and not is_settled:
            # Yarn chooses anew for each new range, and the others keep a locked version that fits.
            if self._manager.lock and self._manager.name != "yarn":
                self._pins[replace(entry, wanted=wanted)] = version
            elif not entry.is_peer and (
                wanted == entry.wanted or newest(release.versions, wanted) != version
            ):
                wanted = version
        self._edited = _with_ranges(self._edited, {entry: wanted})

    def locked(self) -> Granted:
        snapshot = self._edited
        if self._pins:
            snapshot = snapshot.changed(self._locks_for(_with_ranges(snapshot, self._pins)))
        if snapshot is not self._before:
            snapshot = snapshot.changed(self._locks_for(snapshot))
            self._check_moves(snapshot)
        return Granted(snapshot, tuple(self._bumps), tuple(dict.fromkeys(self.remarks)))

    def _locks_for(self, snapshot: Snapshot) -> dict[str, str]:
        self._bench.lay_out(snapshot, [])
        return self._bench.dependencies.updated_locks(self._bench.layout)

    def _check_moves(self, snapshot: Snapshot) -> None:
        layout = self._bench.layout_of(snapshot)
        uses = uses_in(layout.packages.by_folder[self._root.folder], layout)
        now = {(it.package.folder, it.name): it.locked.version for it in uses if it.locked}
        for use, version in self._moved:
            if now.get((use.package.folder, use.name)) == use.version != version:
                raise Refusal(
                    f"{self._manager.name} keeps {use.name} at {use.version}. "
                    "Change the override or resolution that holds it there."
                )


def _with_ranges(snapshot: Snapshot, ranges: dict[Entry, str]) -> Snapshot:
    for entry, wanted in ranges.items():
        snapshot = snapshot.changed({entry.path: with_range(snapshot.text(entry.path), entry, wanted)})
    return snapshot
