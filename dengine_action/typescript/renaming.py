"""A rename that cannot change behaviour: no captured name, and no changed object key."""

import re

from dengine_action.result import Refusal
from dengine_action.source.kinds import SCRIPTS
from dengine_action.source.syntax import find, symbols
from dengine_action.typescript.language_server import LanguageServer, Position, TextEdit
from dengine_action.typescript.text_edits import as_served, edited_files, position_of
from dengine_action.workspace.git import decode, encode
from dengine_action.workspace.snapshot import Snapshot

_MARK = "dengineRenameMark"
_RESERVED = frozenset(
    """await break case catch class const continue debugger default delete do else enum eval export extends false
    finally for function if implements import in instanceof interface let new null package private protected
    public return static super switch this throw true try typeof undefined var void while with yield""".split()  # noqa: SIM905
)


def declaration_of(name: str, path: str, text: str) -> Position | None:
    """Only top-level names: renaming a member would change an object's key."""
    for symbol in symbols(path, text) if path.endswith(SCRIPTS) else []:
        if symbol.name == name and not symbol.is_member:
            return position_of(text, len(decode(encode(text)[: symbol.name_byte])))
    return None


def rename(server: LanguageServer, snapshot: Snapshot, path: str, old: str, new: str) -> dict[str, str]:
    if not new.replace("$", "_").isidentifier() or new in _RESERVED:
        raise Refusal(f"`{new}` is not a valid name.")
    if not snapshot.is_readable(path) or declaration_of(old, path, snapshot.text(path)) is None:
        raise Refusal(
            f"{path} declares no top-level `{old}`. Other names are changed with SEARCH/REPLACE blocks."
        )
    # The service silently skips projects that have no open file.
    texts = dict(snapshot.texts(file for file in snapshot.mentioning(old) if file.endswith(SCRIPTS)))
    marked = _mark_uses(server, texts, path, old)
    renamed = {file: text.replace(_MARK, new) for file, text in marked.items()}
    # If the new name captures or is captured, its uses are no longer the old name's uses.
    texts = (
        dict(snapshot.texts(file for file in snapshot.mentioning(new) if file.endswith(SCRIPTS)))
        | texts
        | renamed
    )
    remarked = _mark_uses(server, texts, path, new)
    for file in sorted(marked.keys() | remarked.keys()):
        becomes_a_tag = (
            new[0].islower() and file.endswith("x") and re.search(rf"</?{_MARK}[\s/>]", marked.get(file, ""))
        )
        if _uses(file, marked) != _uses(file, remarked) or (
            becomes_a_tag and _is_jsx_tag(file, marked[file])
        ):
            raise Refusal(
                f"`{new}` already means something else in {file}, so the rename would change behaviour."
            )
    return renamed


def _uses(path: str, marked: dict[str, str]) -> list[int]:
    """The lines of the marks: `{ a }` and `{ a: a }` are the same use."""
    lines = marked.get(path, "").split("\n")
    return [number for number, line in enumerate(lines) for _ in range(line.count(_MARK))]


def _is_jsx_tag(path: str, text: str) -> bool:
    tags = "[(jsx_opening_element (identifier) @found) (jsx_self_closing_element (identifier) @found)]"
    return any(node.text == _MARK.encode() for node in find(path, text, tags))


def _mark_uses(server: LanguageServer, texts: dict[str, str], path: str, name: str) -> dict[str, str]:
    for file, text in texts.items():
        server.open(file, as_served(text))
    start = declaration_of(name, path, texts[path])
    assert start is not None
    pending = [(path, start)]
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
