"""A rename that cannot change behaviour: no captured name, and no changed object key."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from dengine_action.result import Refusal
from dengine_action.source.kinds import CODE, SCRIPTS, may_hold_jsx
from dengine_action.source.layout import Layout
from dengine_action.source.syntax import find, is_parsable, parse, symbols, text_of
from dengine_action.typescript.refactoring.conventions import companions
from dengine_action.typescript.refactoring.import_syntax import spliced
from dengine_action.typescript.refactoring.imports import scripts_mentioning
from dengine_action.typescript.refactoring.language_server import LanguageServer
from dengine_action.typescript.refactoring.leftovers import (
    exporters_of,
    missed_user,
    outside_reader,
    shadowing_barrel,
)
from dengine_action.typescript.refactoring.mentions import without_examples
from dengine_action.typescript.refactoring.mocks import with_mocks_renamed
from dengine_action.typescript.refactoring.text_edits import Position, TextEdit, edited_files, position_of
from dengine_action.workspace.git import decode, encode
from dengine_action.workspace.snapshot import Snapshot

_MARK = "DengineRenameMark"
_RESERVED = re.compile(
    "arguments|await|break|case|catch|class|const|continue|debugger|default|delete|do|else|enum|eval|export|"
    "extends|false|finally|for|function|if|implements|import|in|instanceof|interface|let|new|null|package|"
    "private|protected|public|return|static|super|switch|this|throw|true|try|typeof|undefined|var|void|"
    "while|with|yield"
)
_BINDING_FIELDS = {
    "variable_declarator": "name",
    "pair_pattern": "value",
    "assignment_pattern": "left",
    "object_assignment_pattern": "left",
}
_AROUND_BINDINGS = {
    *("export_statement", "lexical_declaration", "variable_declaration"),
    *("object_pattern", "array_pattern", "rest_pattern"),
}
_JSX_TAGS = "[(jsx_opening_element (identifier) @found) (jsx_self_closing_element (identifier) @found)]"


def declarations_of(name: str, path: str, text: str) -> list[Position]:
    """A value and a type may share a name. Members are left out: renaming one would change a key."""
    found = symbols(path, text) if path.endswith(SCRIPTS) else []
    starts = [symbol.name_byte for symbol in found if symbol.name == name and not symbol.is_member]
    if is_parsable(path, text):
        starts += [it.start_byte for it in _destructured(parse(path, text)) if text_of(it) == name]
    return [position_of(text, len(decode(encode(text)[:start]))) for start in starts]


def _destructured(node: Node) -> Iterator[Node]:
    """The names that top-level patterns bind."""
    field = _BINDING_FIELDS.get(node.type)
    for child in node.children_by_field_name(field) if field else node.named_children:
        if child.type in _BINDING_FIELDS or child.type in _AROUND_BINDINGS:
            yield from _destructured(child)
        elif node.type.endswith("pattern") and child.type.endswith(("identifier", "identifier_pattern")):
            yield child


def homes_of(layout: Layout, path: str, old: str, new: str) -> list[str]:
    """The file, and those that stand in for it on another platform or in tests."""
    twins = dict(layout.snapshot.texts(companions(path, path, layout)))
    homes = [path, *(twin for twin, text in twins.items() if declarations_of(old, twin, text))]
    for home in homes:
        _check_request(layout.snapshot, home, old, new)
    return homes


def _check_request(snapshot: Snapshot, path: str, old: str, new: str) -> None:
    if not new.replace("$", "_").isidentifier() or _RESERVED.fullmatch(new):
        raise Refusal(f"`{new}` is not a valid name.")
    if not snapshot.is_readable(path) or not declarations_of(old, path, snapshot.text(path)):
        raise Refusal(
            f"{path} declares no top-level `{old}`. Other names are changed with SEARCH/REPLACE blocks."
        )
    if new != old and declarations_of(new, path, snapshot.text(path)):
        raise _collision(new, path)


def rename(server: LanguageServer, layout: Layout, path: str, old: str, new: str) -> dict[str, str]:
    snapshot = layout.snapshot
    # The service silently skips projects that have no open file.
    texts = scripts_mentioning(old, snapshot)
    texts[path] = _with_key_spelt_out(path, texts[path], old) if new != old else texts[path]
    marked = _mark_uses(server, texts, path, old)
    code = snapshot.texts(file for file in snapshot.mentioning(old) if file.endswith((*CODE, ".mdx")))
    users = {file: without_examples(file, text) for file, text in code}
    if new != old and (reader := outside_reader(layout, marked, path, old, _MARK)):
        raise Refusal(f"{reader} finds `{old}` in {path} by its name, so the rename would change behaviour.")
    if missed := missed_user(layout, users | marked, path, old, _MARK):
        raise Refusal(f"{missed} uses `{old}` in a way that the compiler cannot rename.", missed)
    if new != old and (barrel := shadowing_barrel(layout, marked, path, new, _MARK)):
        raise _collision(new, barrel)
    renamed = {file: text.replace(_MARK, new) for file, text in marked.items()}
    # If the new name captures or is captured, its uses are no longer the old name's uses.
    remarked = _mark_uses(server, scripts_mentioning(new, snapshot) | texts | renamed, path, new)
    for file in sorted(marked.keys() | remarked.keys()):
        if _uses(file, marked) != _uses(file, remarked) or _becomes_html(file, marked.get(file, ""), new):
            raise _collision(new, file)
    exporters = exporters_of(layout, marked, path, old, _MARK)
    after = {
        it: with_mocks_renamed(it, text, exporters, old, new, layout)
        for it, text in (texts | renamed).items()
    }
    return {file: text for file, text in after.items() if text != snapshot.text(file)}


def _with_key_spelt_out(path: str, text: str, name: str) -> str:
    """In `const { name } = …`, the service would take the name for the key."""
    found = (it for it in _destructured(parse(path, text)) if it.type.startswith("shorthand"))
    return spliced(text, ((it.end_byte, it.end_byte, f": {name}") for it in found if text_of(it) == name))


def _collision(name: str, path: str) -> Refusal:
    return Refusal(f"`{name}` already means something else in {path}, so the rename would change behaviour.")


def _uses(path: str, marked: dict[str, str]) -> list[int]:
    """The lines of the marks: `{ a }` and `{ a: a }` are the same use."""
    lines = marked.get(path, "").split("\n")
    return [number for number, line in enumerate(lines) for _ in range(line.count(_MARK))]


def _becomes_html(path: str, text: str, new: str) -> bool:
    """A JSX tag in lower case is an element, not a component."""
    if not new[0].islower() or not may_hold_jsx(path):
        return False
    return any(node.text == _MARK.encode() for node in find(path, text, _JSX_TAGS))


def _mark_uses(server: LanguageServer, texts: dict[str, str], path: str, name: str) -> dict[str, str]:
    server.open(texts)
    pending = [(path, start) for start in declarations_of(name, path, texts[path])]
    edits: dict[tuple[str, Position], TextEdit] = {}
    for file, position in pending:
        for edit in server.rename(file, position, _MARK):
            place = (edit.path, edit.start)
            if edit.path not in texts:
                continue
            if edit.text == f"{_MARK} as {name}" and place not in pending:
                # The service stops at `export { name }` to keep the outward name; a rename goes through.
                pending.append(place)
            edits[place] = edit._replace(text=_MARK) if place in pending else edits.get(place, edit)
    if not edits:
        raise Refusal(f"The compiler cannot rename `{name}` in {path}.")
    return edited_files(texts, edits.values())
