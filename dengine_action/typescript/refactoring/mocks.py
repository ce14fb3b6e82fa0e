"""A test's mock names a module's exports by keys and strings, which the service does not rename."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from dengine_action.result import Refusal
from dengine_action.source.layout import Layout
from dengine_action.source.specifiers import QUOTED
from dengine_action.source.syntax import find, is_parsable, text_of
from dengine_action.typescript.refactoring.import_syntax import spliced
from dengine_action.typescript.refactoring.leftovers import whole_imports

_MOCKS = """(call_expression
  function: (member_expression) @name (#match? @name "(?:[mM]ock|[mM]ockModule|^mock\\\\.module)$")
  arguments: (arguments (_) (_)) @found)"""
_KEYS = """[(object [(pair key: (_) @found) (method_definition name: (_) @found)
                    (shorthand_property_identifier) @found])]"""
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
_TRANSPARENT = ("parenthesized_expression", "as_expression", "satisfies_expression")


def with_mocks_renamed(
    path: str, text: str, exporters: Collection[str], old: str, new: str, layout: Layout
) -> str:
    """`exporters` are the modules whose export is renamed."""

    def is_renamed(source: str) -> bool:
        return any(module in exporters for module in layout.resolve(path, source))

    for name in (name for name, source in whole_imports(text) if is_renamed(source)):
        spy = rf"""(\b(?:spyOn|spy|stub|method|replaceProperty)\(\s*{re.escape(name)}\s*,\s*["'`])"""
        text = re.sub(rf"""{spy}{re.escape(old)}(?=["'`])""", lambda it: it[1] + new, text)
    factories = [made for source, made in _mocks_in(path, text) if is_renamed(source)]
    keys = [it for it in find(path, text, _KEYS) if text_of(it).strip("\"'") == old] if factories else []
    exports = [key for key in keys if _giver_of(key) in factories]
    if keys and not exports:
        raise Refusal(f"{path} mocks `{old}` in a way that cannot safely be renamed.", path)
    return spliced(text, ((it.start_byte, it.end_byte, _respelt(it, old, new)) for it in exports))


def _mocks_in(path: str, text: str) -> Iterator[tuple[str, Node]]:
    """Each mocked module, and what stands in for it."""
    for arguments in find(path, text, _MOCKS) if "mock" in text.lower() and is_parsable(path, text) else ():
        module, made, *_ = (it for it in arguments.named_children if it.type != "comment")
        if found := re.match(rf"(?:import\s*\()?{QUOTED}", text_of(module)):
            yield found["source"], made


def _giver_of(key: Node) -> Node | None:
    """The function that returns the key's object, or the options that hold it as node:test's exports."""
    node = key.parent if key.type.startswith("shorthand") else key.parent and key.parent.parent
    while node and (node := node.parent) and node.type in _TRANSPARENT:
        pass
    if node and node.type == "pair":
        return node.parent if text_of(node.children[0]) in ("namedExports", "exports") else None
    if node and node.type == "return_statement":
        while node and node.type not in _FUNCTIONS:
            node = node.parent
    return node


def _respelt(key: Node, old: str, new: str) -> str:
    return f"{new}: {old}" if key.type.startswith("shorthand") else text_of(key).replace(old, new)
