"""A change as it stands, with the story of how its edits were placed."""

from dataclasses import dataclass

from dengine_action.result import Finding, Match
from dengine_action.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Draft:
    snapshot: Snapshot
    matches: tuple[Match, ...] = ()
    notes: tuple[str, ...] = ()
    title: str = ""
    summary: tuple[str, ...] = ()
    """The model's own account of it."""
    trouble: tuple[Finding, ...] = ()
    """What it does to the formatter or the package manager."""


@dataclass(frozen=True)
class Kept:
    """A reply that was refused only for lack of these allowances, with its edits made."""

    draft: Draft
    lacks: list[str]
    wishes: list[str]
