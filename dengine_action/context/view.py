"""Everything of the repo that one call sees."""

from collections.abc import Sequence
from dataclasses import dataclass

from dengine_action.context.cases import show_cases
from dengine_action.context.conventions import rules_for
from dengine_action.context.excerpts import Excerpt, Source
from dengine_action.context.expectations import expectations
from dengine_action.context.neighbours import is_runnable_test, nearest_tests
from dengine_action.context.picks import Pick, can_show, merged, not_shown
from dengine_action.context.query import Query
from dengine_action.context.related import callers, used_declarations
from dengine_action.context.slicing import Picked, choose_lines
from dengine_action.settings import Convention
from dengine_action.source.kinds import CODE, DECLARATIONS, is_test
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot

_REFERENCE_CHARS = 700
_TEST_CHARS = 3_000
_EXPECTATION_CHARS = 2_000
_LINES_AROUND_AN_EXPECTATION = 2
# Bodies grow with the code that calls them, so that a small prompt stays small.
_BODY_CHARS = 1_200
_BODIES_FOR_A_SHOWN_CHAR = 0.1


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
    *,
    wants_a_test: bool = False,
) -> View:
    """`room` is the most characters of code. `snapshot` may be a draft that has moved on from `layout`."""
    snapshot.preload(pick.path for pick in picks)
    picks = [pick for pick in merged(picks) if can_show(pick.path, snapshot)]
    sources = {pick.path: Source(pick.path, snapshot.text(pick.path)) for pick in picks}
    main = [sources[pick.path] for pick in picks if not pick.only_these_parts]
    chosen_tests = [path for path, source in sources.items() if is_runnable_test(path, source.text)]
    to_change = [sources[pick.path] for pick in picks if pick.is_to_change]
    if snapshot is layout.snapshot:
        picks = merged([*picks, *callers(to_change, picks, query, layout)])
    picked = [(pick, sources.get(pick.path) or Source(pick.path, snapshot.text(pick.path))) for pick in picks]
    # What follows may pass the room a little, and the caller then tries again with less.
    choose_lines(picked, query, room)
    bodies = min(_BODY_CHARS, int(_BODIES_FOR_A_SHOWN_CHAR * sum(it.cost(it.seen) for it in main)))
    code, test = _code_in(picked), ""
    if wants_a_test and (code or not picked):
        test = _add_test(picked, code, chosen_tests, query, snapshot, layout, min(_TEST_CHARS, room // 4))
    if wants_a_test:
        _add_expectations(picked, code, query, snapshot, min(_EXPECTATION_CHARS, room // 8))
    references = used_declarations(
        to_change, main, query, snapshot, layout, min(_REFERENCE_CHARS, room // 8), bodies
    )
    excerpts = [source.excerpt() for pick, source in picked if source.seen or not pick.only_these_parts]
    shown = [excerpt.path for excerpt in excerpts]
    excerpts += [source.reference() for source in references if source.path not in shown]
    rules, notes = rules_for(shown, conventions, snapshot, query)
    no_room = "has no line that fits in what is left of max_tokens"
    notes += [not_shown(source.path, no_room) for source in main if source.lines and not source.seen]
    return View([pick for pick, _ in picked if pick.path in shown], excerpts, rules, test, tuple(notes))


def _code_in(picked: Picked) -> list[Source]:
    """The source files that the change is about."""
    code = [
        (pick, source)
        for pick, source in picked
        if pick.path.endswith(CODE) and not (is_test(pick.path) or pick.path.endswith(DECLARATIONS))
    ]
    return [source for pick, source in code if pick.is_to_change] or [source for _, source in code]


def _add_test(
    picked: Picked,
    code: list[Source],
    chosen: list[str],
    query: Query,
    snapshot: Snapshot,
    layout: Layout,
    room: int,
) -> str:
    """Adds the test to follow, and returns its path. One that was `chosen` comes before any other."""
    nearest = nearest_tests(code, query, layout)
    options = [*(it for it in nearest if it in chosen), *chosen, *nearest]
    path = next((it for it in options if can_show(it, snapshot)), "")
    if not path:
        return ""
    test = _joined(picked, path, "the nearest test", snapshot)
    show_cases(test, {name for source in code for name in source.names_in_view}, query, room)
    return path if test.seen else ""


def _add_expectations(
    picked: Picked, code: list[Source], query: Query, snapshot: Snapshot, room: int
) -> None:
    for path, rows in expectations(code, query.request, snapshot):
        source = _joined(picked, path, "expects a text that the request names", snapshot)
        for row in rows:
            around = range(row - _LINES_AROUND_AN_EXPECTATION, row + _LINES_AROUND_AN_EXPECTATION + 1)
            room -= source.show(around, room)


def _joined(picked: Picked, path: str, why: str, snapshot: Snapshot) -> Source:
    """The file's source in `picked`, which it joins if it is new."""
    if all(pick.path != path for pick, _ in picked):
        picked.append((Pick(path, why, only_these_parts=True), Source(path, snapshot.text(path))))
    return next(source for pick, source in picked if pick.path == path)
