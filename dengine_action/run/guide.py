"""What a kind of run, such as an upgrade, adds to the usual stages."""

from typing import Protocol

from dengine_action.context.picks import Pick
from dengine_action.context.view import View
from dengine_action.model.prompts import Prompt
from dengine_action.model.session import Session
from dengine_action.result import CallKind, Result
from dengine_action.run.attempt import Attempt
from dengine_action.run.draft import Draft
from dengine_action.settings import Settings
from dengine_action.workspace.snapshot import Snapshot


class Brief(Protocol):
    """For one call: the code that is shown, and then the prompt."""

    def view(self, picks: list[Pick], snapshot: Snapshot, reserved_tokens: int = 0) -> View: ...

    def prompt(
        self, kind: CallKind, view: View, *, repairs_left: int, errors: str = "", **setback: object
    ) -> Prompt: ...


class Guide:
    """Adds nothing."""

    def before_a_call(self, attempt: Attempt) -> Attempt:
        """It may end the attempt."""
        return attempt

    def brief(self, attempt: Attempt, calls_left: int, session: Session) -> Brief | None:
        """In place of the usual one."""
        return None

    def allowing(self, settings: Settings) -> Settings:
        """With the protected files that it has opened so far."""
        return settings

    def check(self, draft: Draft) -> None:
        """Raises Refusal for a reply's edits."""

    def told(self, result: Result, draft: Draft) -> Result:
        return result
