"""One request on its way through the stages. Each stage takes one of these and gives another."""

from dataclasses import dataclass, field

from dengine_action.context.picks import Pick
from dengine_action.context.view import View
from dengine_action.gate.inspector import Errand
from dengine_action.gate.policy import Verdict
from dengine_action.result import Result
from dengine_action.run.draft import Draft, Kept
from dengine_action.typescript.refactoring.requests import Recipe
from dengine_action.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Answer:
    """A whole reply of the model's, and the code that it was shown."""

    text: str
    view: View


@dataclass(frozen=True)
class Snag:
    """Why a reply was not applied."""

    refusal: str = ""
    reply: str = ""
    needs: tuple[str, ...] = ()
    kept: Kept | None = None


@dataclass(frozen=True)
class Attempt:
    draft: Draft
    repairs_left: int
    picks: tuple[Pick, ...] = ()
    shown: frozenset[str] = frozenset()
    errand: Errand = field(default_factory=Errand)
    proposal: Answer | Recipe | None = None
    """What is still to be applied."""
    snag: Snag | None = None
    verdict: Verdict | None = None
    """The gate's latest."""
    judged: Snapshot | None = None
    """The tree that this verdict is about."""
    is_a_part: bool = False
    """Of a batch, which is gated again as a whole. So a quicker verdict will do."""
    open_findings: int = 0
    """How many the last prompt was about."""
    ending: Result | None = None
    """Set once there is nothing more to gate or to mend."""

    @property
    def is_judged(self) -> bool:
        return self.judged is self.draft.snapshot

    @property
    def red(self) -> Verdict | None:
        return self.verdict if self.verdict and self.verdict.problem else None

    @property
    def needs_repair(self) -> bool:
        return self.ending is None and bool(self.snag or self.red)
