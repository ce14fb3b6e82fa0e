"""A fixer: a snapshot and its findings in, a snapshot out, for no tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding, Match
from dengine_action.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Mended:
    snapshot: Snapshot
    matches: tuple[Match, ...] = ()
    notes: tuple[str, ...] = ()
    trouble: tuple[Finding, ...] = ()
    """What the change does to the fixer's own tool. The gate is red while there is any."""


Fixer = Callable[[Workbench, Snapshot, Sequence[Finding]], Mended]
