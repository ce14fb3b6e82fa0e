"""Everything of the repo that one call sees."""

from collections.abc import Sequence
from dataclasses import dataclass

from dengine_action.context.conventions import rules_for
from dengine_action.context.excerpts import Excerpt, Source
from dengine_action.context.picks import Pick, can_show, merged
from dengine_action.context.query import Query
from dengine_action.context.related import callers, used_declarations
from dengine_action.context.slicing import choose_lines
from dengine_action.settings import Convention
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot

_REFERENCE_CHARS = 700


@dataclass(frozen=True)
class View:
    picks: list[Pick]
    excerpts: list[Excerpt]
    rules: str
    test_to_follow: str = ""
    """A shown test that the change's own test can join or imitate."""
    notes: tuple[str, ...] = ()
    """For the user: what should have been shown, and could not be."""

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
    conventions: Sequence[Convention],
    room: int,
) -> View:
    """`room` is the most characters of code. `snapshot` may be a draft that has moved on from `layout`."""
    snapshot.preload(pick.path for pick in picks)
    picks = [pick for pick in merged(picks) if can_show(pick.path, snapshot)]
    sources = {pick.path: Source(pick.path, snapshot.text(pick.path)) for pick in picks}
    main = [sources[pick.path] for pick in picks if not pick.only_these_parts]
    if snapshot is layout.snapshot:
        picks = merged([*picks, *callers(main, picks, query, layout)])
    picked = [(pick, sources.get(pick.path) or Source(pick.path, snapshot.text(pick.path))) for pick in picks]
    choose_lines(picked, query, room)
    references = used_declarations(main, snapshot, layout, min(_REFERENCE_CHARS, room // 8))
    excerpts = [source.excerpt() for pick, source in picked if source.seen or not pick.only_these_parts]
    shown = [excerpt.path for excerpt in excerpts]
    excerpts += [source.reference() for source in references if source.path not in shown]
    rules = rules_for(shown, conventions, snapshot, query)
    return View([pick for pick in picks if pick.path in shown], excerpts, rules)
