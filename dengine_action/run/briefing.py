"""Select, and the prompts that follow from the selection."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from dengine_action.context.choosing import (
    MOST_PICKS,
    declaring_picks,
    obvious_picks,
    ranked_picks,
    selected_picks,
)
from dengine_action.context.neighbours import may_change_behaviour
from dengine_action.context.picks import (
    Pick,
    can_show,
    given_picks,
    mentioned_picks,
    merged,
    unshowable_mentions,
)
from dengine_action.context.query import Query
from dengine_action.context.ranking import Ranking, rank
from dengine_action.context.shortlist import lines_of, shortlist
from dengine_action.context.slicing import is_wide
from dengine_action.context.view import View, build_view
from dengine_action.edits.answers import parse_selection
from dengine_action.edits.reply import without_thoughts
from dengine_action.model.budget import OverBudget, estimate_tokens
from dengine_action.model.prompts import Prompt, build_prompt
from dengine_action.model.session import Session
from dengine_action.result import CallKind
from dengine_action.run.asking import edit_prompt
from dengine_action.run.job import Job
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.typescript.refactoring.recipes import recipe_for
from dengine_action.typescript.refactoring.requests import Recipe
from dengine_action.workspace.snapshot import Snapshot

_READ_LINE = re.compile(r"^\W*READ\b[^\w\n]*?(?:$|\s)", re.MULTILINE)
_LARGE_FILE_BYTES = 12_000
_MOST_NEARBY_FILES = 30
# Of the tokens left. The rest is for the reply and a repair.
_SHARE_FOR_CODE = 0.6
_SHARE_FOR_MUCH_CODE = 0.7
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

    @property
    def _start(self) -> Snapshot:
        return (self._job.start or self._layout).snapshot

    @property
    def _wants_a_test(self) -> bool:
        job = self._job
        is_sweep = job.unattended and bool(job.files)
        return not (job.is_fix or job.is_settled or is_sweep) and may_change_behaviour(job.request.command)

    def recipe(self) -> Recipe | None:
        """The compiler's edit, if the request is exactly one."""
        snapshot = self._layout.snapshot
        return recipe_for(
            self._job.request.command,
            [pick.path for pick in given_picks(self._job.files, snapshot)],
            snapshot,
        )

    def select(self, *, may_ask: bool = True) -> list[Pick]:
        snapshot, query = self._layout.snapshot, self._query
        mentioned = mentioned_picks(self._job.request.words, snapshot)
        if self._job.files:
            given = given_picks(self._job.files, snapshot)
            return merged([*given, *(pick for pick in mentioned if pick.path in {it.path for it in given})])
        ranking = rank(query, self._layout)
        obvious = obvious_picks(ranking, query, mentioned, snapshot)
        if obvious is not None and not self._job.nearby:
            return obvious
        certain = [*mentioned, *declaring_picks(ranking, query)]
        if may_ask and (chosen := self._ask_selector(ranking, certain)):
            return merged([*chosen, *certain])
        return merged([*mentioned, *ranked_picks(ranking, snapshot), *certain])

    def _ask_selector(self, ranking: Ranking, certain: list[Pick]) -> list[Pick]:
        """Nothing, if there is no budget for the call or its reply is of no use."""
        snapshot = self._layout.snapshot
        nearby = self._job.nearby[:_MOST_NEARBY_FILES]
        snapshot.preload(nearby)
        first = [*(pick.path for pick in certain), *(path for path in nearby if can_show(path, snapshot))]
        candidates = shortlist(ranking, first, self._query, snapshot, self._session.budget.left // 2)
        if not candidates:
            return []
        has_large_files = any(
            it.symbols and snapshot.entries[it.path].size > _LARGE_FILE_BYTES for it in candidates
        )
        lines, tree = lines_of(candidates)
        prompt = build_prompt(
            "select", request=self._job.request.text, lines=lines, tree=tree, has_large_files=has_large_files
        )
        try:
            reply = self._session.ask(prompt)
        except OverBudget:
            return []
        listed = [it.path for it in candidates]
        first_part, *rest = _READ_LINE.split(without_thoughts(reply.text) if reply.is_whole else "")
        to_change, to_read = (parse_selection(it, snapshot, listed) for it in (first_part, "\n".join(rest)))
        return selected_picks(to_change, to_read, snapshot)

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
                wants_a_test=self._wants_a_test and snapshot is self._start,
            )
            needed = sum(estimate_tokens(excerpt.text) for excerpt in view.excerpts)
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
