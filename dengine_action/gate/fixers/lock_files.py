"""Brings the lock file into a commit that changes what is installed, and grants wishes for packages."""

from collections.abc import Sequence

from dengine_action.gate.fixers.fixer import Fixer, Mended
from dengine_action.node.installs import shapes_an_install
from dengine_action.node.managers import InstallFailure
from dengine_action.node.requirements import Wish
from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding, Match
from dengine_action.workspace.snapshot import Snapshot


def with_lock_files(bench: Workbench, snapshot: Snapshot, findings: Sequence[Finding]) -> Mended:
    if not (causes := list(filter(shapes_an_install, bench.base.snapshot.differing(snapshot)))):
        return Mended(snapshot)
    bench.lay_out(snapshot, [])
    try:
        locked = snapshot.changed(bench.dependencies.updated_locks(bench.layout))
    except InstallFailure as failure:
        return Mended(snapshot, trouble=(Finding(causes[0], 1, 1, "install", str(failure), "the install"),))
    return Mended(locked, written_between(snapshot, locked))


def with_wishes(folder: str, wishes: Sequence[Wish]) -> Fixer:
    """For the package that holds `folder`. The notes name each package with its version. Raises Refusal."""

    def fixer(bench: Workbench, snapshot: Snapshot, findings: Sequence[Finding]) -> Mended:
        from dengine_action.node.granting import grant

        granted = grant(bench, snapshot, folder, wishes)
        notes = (*(it.sentence for it in granted.bumps), *granted.remarks)
        return Mended(granted.snapshot, written_between(snapshot, granted.snapshot), notes)

    return fixer


def written_between(before: Snapshot, after: Snapshot) -> tuple[Match, ...]:
    return tuple(Match(path, "written by the package manager") for path in before.differing(after))
