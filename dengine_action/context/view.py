"""Everything of the repo that one call sees."""

import re
from dataclasses import dataclass

from dengine_action.context.conventions import rules_for
from dengine_action.context.picks import Pick, can_show, merged
from dengine_action.context.query import Query
from dengine_action.context.related import callers, used_declarations
from dengine_action.context.slicing import Excerpt, Source, choose_lines
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot

V = dict(code=15_000, ref=1_000)
_CHARS_FOR_A_TOKEN_OF_BUDGET = 1.5
_WHOLE_FILE_REQUEST = re.compile(r"\b(?:every|each|all the|all of|throughout|whole file)\b", re.IGNORECASE)


@dataclass(frozen=True)
class View:
    picks: list[Pick]
    excerpts: list[Excerpt]
    rules: str

    @property
    def seen(self) -> dict[str, frozenset[int]]:
        return {excerpt.path: excerpt.seen for excerpt in self.excerpts if excerpt.editable}

    @property
    def is_partial(self) -> bool:
        return any(excerpt.is_partial for excerpt in self.excerpts)


def build_view(
    picks: list[Pick],
    query: Query,
    snapshot: Snapshot,
    layout: Layout,
    settings: Settings,
    tokens_left: int,
    rarity: dict[str, float],
) -> View:
    """The view never takes more than about half of the tokens left, so that the reply has room."""
    snapshot.preload(pick.path for pick in picks)
    picks = [pick for pick in merged(picks) if can_show(pick.path, snapshot)]
    sources = {pick.path: Source(pick.path, snapshot.text(pick.path)) for pick in picks}
    if snapshot is layout.snapshot:
        picks = merged([*picks, *callers(list(sources.values()), picks, query, layout)])
    picked = [(pick, sources.get(pick.path) or Source(pick.path, snapshot.text(pick.path))) for pick in picks]
    room = int(tokens_left * _CHARS_FOR_A_TOKEN_OF_BUDGET)
    if not (any(pick.whole for pick in picks) or _WHOLE_FILE_REQUEST.search(query.request)):
        room = min(room, V["code"] + 400 * min(sum(len(pick.lines) for pick in picks), 20))
    choose_lines(picked, query, room, rarity)
    main = [source for pick, source in picked if not pick.only_these_parts]
    references = used_declarations(main, layout, query, min(V["ref"], room // 8))
    excerpts = [source.excerpt() for _, source in picked if source.seen or not source.lines]
    shown = [excerpt.path for excerpt in excerpts]
    excerpts += [source.excerpt(editable=False) for source in references if source.path not in shown]
    return View(picks, excerpts, rules_for(shown, settings.conventions, snapshot, query))
