"""What a front door asks of the pipeline, and how it follows along."""

import re
from dataclasses import dataclass

from dengine_action.context.request import Request
from dengine_action.gate.inspector import Errand
from dengine_action.run.draft import Draft
from dengine_action.source.kinds import is_changeset
from dengine_action.workspace.snapshot import Snapshot

_FIX = re.compile(
    r"(?:/dengine )?fix(?: (?:all )?(?:the )?(?:compiler?|type|typescript|tsc|lint) errors"
    r"| (?:the )?(?:ci|checks|lint|(?:failing )?tests))?\.?",
    re.I,
)
_ABOUT_ERRORS = re.compile(
    r"\bTS\d{4,5}\b|\b(?:compil\w+|type|typescript|tsc|build) errors?\b|\bcompile\b", re.I
)


@dataclass(frozen=True)
class Job:
    request: Request
    files: tuple[str, ...] = ()
    """Each `path`, `path#Symbol` or `path#10-20`. They take the selector's place."""
    nearby: tuple[str, ...] = ()
    """The files of the PR that the request is about."""
    target: Snapshot | None = None
    """For a fix: what this PR would merge into."""
    start: Draft | None = None
    """Edits that are already made, for no tokens. The model sees the files with them."""
    is_settled: bool = False
    """`start` is the whole change, so the model is asked only if the gate is red."""
    is_resumed: bool = False
    """`start` is a model's work, from an earlier run."""
    unattended: bool = False
    """Makes sure of the install before paying for a call, since a schedule would pay every night."""
    errand: Errand | None = None
    """For a fix whose findings are known already."""

    @property
    def may_change_behaviour(self) -> bool:
        """As against upkeep, which should leave all that the tests see as it was."""
        return not (
            self.is_fix or (self.is_settled and not self.is_resumed) or (self.unattended and self.files)
        )

    @property
    def wants_a_changeset(self) -> bool:
        return self.may_change_behaviour and not any(map(is_changeset, self.nearby))

    @property
    def is_fix(self) -> bool:
        return self.errand is not None or bool(_FIX.fullmatch(self.request.command.strip()))

    @property
    def is_about_errors(self) -> bool:
        return self.is_fix or bool(_ABOUT_ERRORS.search(self.request.command))


class Observer:
    """Says nothing and agrees to everything."""

    def step(self, doing: str) -> None:
        pass

    def approve(self, selection: dict[str, str]) -> bool:
        """`selection` holds the reason for each path."""
        return True
