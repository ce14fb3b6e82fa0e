"""Slices a test file down to what is needed to add a case to it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from dengine_action.context.excerpts import Source
from dengine_action.context.query import IDENTIFIER, Query
from dengine_action.context.scoring import bm25, rarities
from dengine_action.source.syntax import declarations_in, is_parsable, parse, rows_of, text_of

_SMALL_TEST_CHARS = 1_500
_MOST_CASES = 2
_WORTH_OF_THE_TITLE = 2
_WORTH_OF_A_NAME = 0.5
_USUAL_CASE_CHARS = 600
_LAST_LINES = 6
_DEEPEST = 8
_GROUPS = ("describe", "suite", "context")
_CASES = ("it", "test")


@dataclass(frozen=True)
class _Case:
    rows: range
    groups: tuple[Node, ...]
    """The file, and then the body of each `describe` around it."""


def show_cases(source: Source, names: Collection[str], query: Query, room: int) -> None:
    """Its imports, its end, and the cases nearest to the request and to `names`, with their set-up."""
    if not is_parsable(source.path, source.text) or (
        source.cost(source.rows) <= min(_SMALL_TEST_CHARS, room)
    ):
        source.show(source.head(source.rows, room), room)
        return
    root = parse(source.path, source.text)
    imports = [row for it in root.named_children if it.type == "import_statement" for row in rows_of(it)]
    room -= source.show(imports, room // 2) or source.show(source.head(source.rows, room // 4), room)
    room -= source.show(source.rows[-_LAST_LINES:], room // 4)
    for place, case in enumerate(_nearest_cases(source, root, names, query)[:_MOST_CASES]):
        edges = [row for body in case.groups[1:] for row in (rows_of(body)[0], rows_of(body)[-1])]
        rows = case.rows if place else source.head(case.rows, room * 2 // 3)
        room -= source.show([*edges, *rows], room)
        if case.rows.start in source.seen:
            for set_up in _set_up(case, source):
                room -= source.show(set_up, room // 2) or source.show(set_up[:1], room // 4)
    for gap in source.gaps():
        if not source.text_of(gap).strip():
            source.show(gap, source.cost(gap))


def _nearest_cases(source: Source, root: Node, names: Collection[str], query: Query) -> list[_Case]:
    """Of equals, the last comes first: it is the newest, and lies by the end."""
    cases = list(_cases_in((root,)))[::-1]
    texts = [source.text_of(case.rows) for case in cases]
    titles = [
        query.counts(source.text_of([*(it.start_point[0] for it in case.groups[1:]), case.rows.start]))
        for case in cases
    ]
    counts = [query.counts(text) for text in texts]
    used = [{name: 1 for name in IDENTIFIER.findall(text) if name in names} for text in texts]
    in_titles, in_texts, of_names = rarities(titles), rarities(counts), rarities(used)
    scores = [
        _WORTH_OF_THE_TITLE * bm25(title, in_titles)
        + bm25(found, in_texts, len(text) / _USUAL_CASE_CHARS)
        + _WORTH_OF_A_NAME * bm25(uses, of_names, len(text) / _USUAL_CASE_CHARS)
        for text, title, found, uses in zip(texts, titles, counts, used, strict=True)
    ]
    return [cases[number] for number in sorted(range(len(cases)), key=lambda number: -scores[number])]


def _cases_in(groups: tuple[Node, ...]) -> Iterator[_Case]:
    for statement in groups[-1].named_children:
        called, body = _call_in(statement)
        if called in _GROUPS and body and len(groups) < _DEEPEST:
            yield from _cases_in((*groups, body))
        elif called in _CASES or statement.type in ("for_statement", "for_in_statement"):
            yield _Case(rows_of(statement), groups)


def _call_in(statement: Node) -> tuple[str, Node | None]:
    """The first name in a call such as `describe.each(rows)(title, () => {})`, and its callback's body."""
    if statement.type != "expression_statement":
        return "", None
    call = statement.named_children[0]
    call = call.named_children[0] if call.type == "await_expression" else call
    arguments = call.child_by_field_name("arguments")
    bodies = (it.child_by_field_name("body") for it in (arguments.named_children if arguments else ()))
    name = IDENTIFIER.match(text_of(call.child_by_field_name("function"))[:100])
    return name[0] if name else "", next(filter(None, bodies), None)


def _set_up(case: _Case, source: Source) -> Iterator[range]:
    """The hooks and mocks around a case, and the declarations that it or they use. The nearest come first."""
    statements = [it for body in reversed(case.groups) for it in body.named_children]
    hooks = [rows_of(it) for it in statements if _call_in(it)[0] not in ("", *_GROUPS, *_CASES)]
    used = {name for rows in (case.rows, *hooks) for name in IDENTIFIER.findall(source.text_of(rows))}
    for statement in statements:
        if any(text_of(it.child_by_field_name("name")) in used for it in declarations_in(statement)):
            yield rows_of(statement)
    yield from hooks
