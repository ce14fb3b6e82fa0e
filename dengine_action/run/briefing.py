"""What one call sees of the repo, within the tokens that are left."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from dengine_action.context.choosing import MOST_PICKS
from dengine_action.context.neighbours import deserves_a_test
from dengine_action.context.picks import Pick, given_picks, merged, unshowable_mentions
from dengine_action.context.query import Query
from dengine_action.context.slicing import is_wide
from dengine_action.context.view import View, build_view
from dengine_action.model.budget import estimate_tokens
from dengine_action.model.prompts import Prompt
from dengine_action.model.session import Session
from dengine_action.result import CallKind
from dengine_action.run.asking import edit_prompt
from dengine_action.run.job import Job
from dengine_action.run.selecting import select
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.typescript.refactoring.recipes import recipe_for
from dengine_action.typescript.refactoring.requests import Recipe
from dengine_action.workspace.snapshot import Snapshot

# Of the tokens left. The rest is for the reply. What the cautious estimate overstates goes to a repair.
_SHARE_FOR_CODE = 0.6
_SHARE_FOR_MUCH_CODE = 0.75
_CHARS_IN_A_TOKEN = 2.5


class Briefing:
    def __init__(self, job: Job, layout: Layout, settings: Settings, session: Session) -> None:
        self._job = job
        self._layout = layout
        self._settings = settings
        self._session = session

    @cached_property
    def _query(self) -> Query:
        return Query(self._job.request.words)

    def _wants_a_test(self, snapshot: Snapshot) -> bool:
        """Until the model has made its edits."""
        job = self._job
        is_unedited = not job.is_settled and snapshot is (job.start or self._layout).snapshot
        return is_unedited and job.may_change_behaviour and deserves_a_test(job.request.command)

    def recipe(self) -> Recipe | None:
        """The compiler's edit, if the request is exactly one."""
        snapshot = self._layout.snapshot
        return recipe_for(
            self._job.request.command,
            [pick.path for pick in given_picks(self._job.files, snapshot)],
            snapshot,
        )

    def select(self, *, may_ask: bool = True) -> list[Pick]:
        return select(self._job, self._query, self._layout, self._session if may_ask else None)

    def view(self, picks: list[Pick], snapshot: Snapshot, reserved_tokens: int = 0) -> View:
        left = self._session.budget.left - reserved_tokens - estimate_tokens(self._job.request.text)
        needs_much = is_wide(merged(picks)) or any(pick.kept for pick in picks)
        tokens = max(left, 0) * (_SHARE_FOR_MUCH_CODE if needs_much else _SHARE_FOR_CODE)
        room = tokens * _CHARS_IN_A_TOKEN
        while True:
            view = build_view(
                picks,
                self._query,
                snapshot,
                self._layout,
                self._settings.conventions,
                int(room),
                wants_a_test=self._wants_a_test(snapshot),
            )
            needed = sum(map(estimate_tokens, (view.rules, *(it.text for it in view.excerpts))))
            if needed <= tokens or room <= tokens / _CHARS_IN_A_TOKEN:
                return replace(
                    view, notes=(*unshowable_mentions(self._job.request.words, snapshot), *view.notes)
                )
            # Data and non-Latin text take more tokens for each character than code does.
            room *= 0.97 * tokens / needed

    def prompt(
        self, kind: CallKind, view: View, *, repairs_left: int, errors: str = "", **setback: object
    ) -> Prompt:
        return edit_prompt(kind, self._job, view, self._settings, repairs_left, errors=errors, **setback)


def picks_needed(needs: Sequence[str], snapshot: Snapshot) -> list[Pick]:
    picks = [Pick.parse(need, "asked for", snapshot) for need in needs[:MOST_PICKS]]
    return [replace(pick, whole=not (pick.symbols or pick.lines)) for pick in picks if pick.path in snapshot]


def picks_changed(base: Snapshot, draft: Snapshot) -> list[Pick]:
    from rapidfuzz.distance import Indel

    picks = []
    for path, text in draft.texts(base.differing(draft)):
        steps = Indel.opcodes(base.text(path).split("\n") if path in base else [], text.split("\n"))
        lines = [range(step.dest_start, step.dest_end + 1) for step in steps if step.tag != "equal"]
        picks.append(Pick(path, "changed", lines=lines, only_these_parts=True))
    return picks
