"""Reads and rewrites import statements, leaving every other byte as it is."""

import codecs
import re
from collections.abc import Collection, Iterable, Iterator

from tree_sitter import Node

from dengine_action.source.syntax import parse, text_of
from dengine_action.typescript.refactoring.text_edits import line_end_of
from dengine_action.workspace.git import decode, encode

_ABOUT_THE_NEXT_LINE = re.compile(
    r"\W+(?:ts-ignore|ts-expect-error|\w+-disable-next-line|(?:biome|prettier|deno-lint)-ignore\s)"
)


def statements(path: str, text: str) -> list[Node]:
    """Imports, and exports of a list of names."""
    return [node for node in parse(path, text).named_children if is_import(node)]


def is_import(node: Node) -> bool:
    is_list = node.type == "export_statement" and (source_of(node) or _child(node, "export_clause"))
    return node.type == "import_statement" or bool(is_list)


def source_of(statement: Node) -> str:
    return text_of(statement.child_by_field_name("source"))[1:-1]


def bindings(path: str, text: str) -> dict[str, str]:
    """The module that each imported name comes from."""
    return {name: source_of(it) for it in statements(path, text) for name, _ in _bound_by(it)}


def only_loads(statement: Node) -> bool:
    """A side-effect import or a re-export: it binds no name, and its place sets the order of loading."""
    return bool(source_of(statement)) and not any(_bound_by(statement))


def kept_a_module(path: str, before: str, after: str) -> str:
    """A file with no import and no export is a script, whose names are global."""
    kinds = {node.type for node in parse(path, after).named_children}
    if after == before or kinds & {"import_statement", "export_statement"}:
        return after
    end, code = line_end_of(before), after.rstrip("\r\n")
    semicolon = ";" * text_of(statements(path, before)[0]).endswith(";")
    return code + 2 * end * bool(code.lstrip("\ufeff")) + f"export {{}}{semicolon}{end}"


def without_directives(path: str, text: str) -> tuple[str, dict[str, str]]:
    """Takes out the comments that speak of the next line, each keyed by a name that its import binds."""
    content, cuts, directives = encode(text), [], {}
    for statement in statements(path, text):
        start = _start_with_directives(statement)
        if start < statement.start_byte and (bound := next(_bound_by(statement), None)):
            directives[bound[0]] = decode(content[start : statement.start_byte])
            cuts.append((start, statement.start_byte, ""))
    return spliced(text, cuts), directives


def with_directives(path: str, text: str, directives: dict[str, str]) -> str:
    starts = {name: it.start_byte for it in statements(path, text) for name, _ in _bound_by(it)}
    return spliced(text, ((starts[name], starts[name], lines) for name, lines in directives.items()))


def _start_with_directives(node: Node) -> int:
    while (
        (note := node.prev_sibling) and note.type == "comment" and _ABOUT_THE_NEXT_LINE.match(text_of(note))
    ):
        node = note
    return node.start_byte


def _bound_by(statement: Node) -> Iterator[tuple[str, Node]]:
    clause = _child(statement, "import_clause")
    for part in _items(clause) if clause else []:
        for item in _items(part) if part.type == "named_imports" else [part]:
            yield text_of((_items(item) or [item])[-1]), item


def _child(node: Node, kind: str) -> Node | None:
    return next((child for child in node.children if child.type == kind), None)


def _items(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def spliced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """Each change is a range of bytes, and what replaces it."""
    content = encode(text)
    for start, end, new in sorted(changes, reverse=True):
        content = content[:start] + encode(new) + content[end:]
    return decode(content)


def without_bindings(path: str, text: str, names: Collection[str]) -> str:
    for unused in names:
        item = next(node for it in statements(path, text) for name, node in _bound_by(it) if name == unused)
        while item.type != "import_statement" and item.parent and _is_last_one(item):
            item = item.parent
        ranges = [_lines_of(item, encode(text))] if item.type == "import_statement" else _with_comma(item)
        text = spliced(text, ((start, end, "") for start, end in ranges))
    return text


def _is_last_one(item: Node) -> bool:
    return item.type == "import_clause" or (item.parent is not None and len(_items(item.parent)) == 1)


def _lines_of(statement: Node, content: bytes) -> tuple[int, int]:
    """With the comments that belong to it, and with the blank line after it where another is before it."""
    above = content[: _start_with_directives(statement)].rstrip(b" \t")
    start, above = len(above), above.removeprefix(codecs.BOM_UTF8)
    if above and not above.endswith(b"\n"):
        return start, statement.end_byte
    blank = rb"(?:\r?\n)?" if not above or above.endswith((b"\n\n", b"\n\r\n")) else b""
    rest = re.compile(rb"[ \t]*(?:(?://[^\n]*)?(?:\r?\n|\Z)%b)?" % blank).match(content, statement.end_byte)
    return start, rest.end() if rest else statement.end_byte


def _with_comma(item: Node) -> list[tuple[int, int]]:
    assert item.parent
    last, previous = item, item.prev_sibling
    if item.next_sibling and item.next_sibling.type == ",":
        last = item.next_sibling
    if (note := last.next_sibling) and note.type == "comment" and _is_line_comment_of(note, last):
        last = note
    if item != _items(item.parent)[-1] and last.next_sibling:
        return [(item.start_byte, last.next_sibling.start_byte)]
    assert previous
    has_comma = item.next_sibling is not None and item.next_sibling.type == ","
    return [
        (previous.start_byte if previous.type == "," and not has_comma else previous.end_byte, last.end_byte)
    ]


def _is_line_comment_of(comment: Node, node: Node) -> bool:
    return comment.start_point[0] == node.end_point[0] and text_of(comment).startswith("//")


def restyled(path: str, before: str, after: str) -> str:
    """The service reprints imports in its own style. This puts the file's back."""
    originals = statements(path, before)
    return spliced(
        after, ((it.start_byte, it.end_byte, _in_style(it, originals)) for it in statements(path, after))
    )


def _in_style(statement: Node, originals: list[Node]) -> str:
    text = text_of(statement)
    if statement.type == "export_statement":
        return text
    kin = [it for it in originals if it.type == statement.type and source_of(it) == source_of(statement)]
    if same := next((it for it in kin if _essence(it) == _essence(statement)), None):
        return text_of(same)
    models = [it for it in kin if _braces(it)]
    if models and (new := _braces(statement)) and (old := _braces(models[0])) and not _child(new, "comment"):
        text = text.replace(text_of(new), _laid_out([text_of(it) for it in _items(new)], like=old))
    if examples := kin or originals:
        text = text.removesuffix(";") + (";" if text_of(examples[0]).endswith(";") else "")
    return text


def _braces(statement: Node) -> Node | None:
    clause = _child(statement, "import_clause")
    return _child(clause, "named_imports") if clause else None


def _laid_out(names: list[str], like: Node) -> str:
    text = text_of(like)
    opening = text[: len(text) - len(text[1:].lstrip())]
    closing = text[len(text[:-1].rstrip().removesuffix(",")) :]
    return opening + ("," + (opening[1:] if "\n" in opening else " ")).join(names) + closing


def _essence(statement: Node) -> str:
    return re.sub(r"[\s;,]", "", text_of(statement)).replace("'", '"')
