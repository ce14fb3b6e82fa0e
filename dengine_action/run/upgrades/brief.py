"""One call of an upgrade: what it is told of the packages, within its share of the tokens."""

from dataclasses import replace

from dengine_action.context.breakage import listing
from dengine_action.context.picks import Pick, given_picks
from dengine_action.context.request import Part
from dengine_action.context.upgrades import Breakage
from dengine_action.context.view import View
from dengine_action.model.budget import estimate_tokens
from dengine_action.model.prompts import Prompt
from dengine_action.model.session import Session
from dengine_action.node.installs import shapes_an_install
from dengine_action.result import CallKind
from dengine_action.run.attempt import Attempt
from dengine_action.run.briefing import Briefing
from dengine_action.run.fixing import open_findings
from dengine_action.run.job import Job
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot

# Of one call's tokens. The code and the reply share the rest.
_SHARES = {"errors": 0.13, "declarations": 0.15, "notes": 0.08, "quotes": 0.07}
_CHARS_OF_CODE_FOR_A_TOKEN = 1.3


class UpgradeBrief:
    """`breakage` is what the attempt's findings have to do with the packages."""

    def __init__(
        self,
        job: Job,
        layout: Layout,
        settings: Settings,
        session: Session,
        attempt: Attempt,
        calls_left: int,
        breakage: Breakage,
        pull: Part | None,
    ) -> None:
        self._budget = session.budget
        self._findings = open_findings(attempt)
        self._breakage = breakage
        self._first_picks = [*given_picks(job.files, attempt.draft.snapshot), *attempt.picks]
        # An earlier call has more to mend than a later one.
        self._tokens = session.budget.left * 2 // (max(calls_left, 1) + 1)
        self._room = {name: int(self._tokens * share) for name, share in _SHARES.items()}
        parts = (
            *job.request.parts,
            *breakage.notes(pull, _chars(self._room["notes"])),
            *breakage.declarations(_chars(self._room["declarations"])),
        )
        self._request = replace(job.request, parts=parts)
        self._usual = Briefing(replace(job, request=self._request), layout, settings, session)

    def view(self, picks: list[Pick], snapshot: Snapshot, reserved_tokens: int = 0) -> View:
        besides = self._room["errors"] + (2 * self._room["quotes"] if self._budget.calls else 0)
        free = self._tokens - besides - estimate_tokens(self._request.text)
        own = self._breakage.picks(int(free * _CHARS_OF_CODE_FOR_A_TOKEN))
        covered = {it.file for it in self._findings}
        others = [it for it in picks if it.path not in covered and not shapes_an_install(it.path)]
        reserved = self._budget.left - self._tokens + besides
        return self._usual.view([*self._first_picks, *own, *others], snapshot, reserved)

    def prompt(
        self, kind: CallKind, view: View, *, repairs_left: int, errors: str = "", **setback: object
    ) -> Prompt:
        room = self._room
        listed = listing(self._findings, _chars(room["errors"]))
        errors = _cut(listed or errors, room["errors"], from_the_end=not listed)
        if not self._budget.calls:
            return self._usual.prompt("propose", view, repairs_left=repairs_left, errors=errors)
        quotes = {
            it: _cut(str(setback[it]), room["quotes"]) for it in ("diff", "refused_reply") if it in setback
        }
        return self._usual.prompt(kind, view, repairs_left=repairs_left, errors=errors, **setback | quotes)


def _chars(tokens: int) -> int:
    """Of declarations and errors, which are denser than most code."""
    return tokens * 2


def _cut(text: str, tokens: int, *, from_the_end: bool = False) -> str:
    length = len(text) * tokens // max(estimate_tokens(text), tokens, 1)
    return text[len(text) - length :] if from_the_end else text[:length]
