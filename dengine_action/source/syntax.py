"""Syntax trees, and the declarations in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from dengine_action.result import Refusal
from dengine_action.source.kinds import SCRIPTS, may_hold_jsx
from dengine_action.workspace.git import decode, encode

_MOST_UNPARSED_TOKENS = 10_000
_NAMED = {
    *("function_declaration", "generator_function_declaration", "function_signature"),
    *("class_declaration", "abstract_class_declaration", "interface_declaration", "enum_declaration"),
    *("type_alias_declaration", "internal_module", "variable_declarator"),
    *("method_definition", "method_signature", "abstract_method_signature", "public_field_definition"),
}
_WRAPPERS = {
    *("export_statement", "ambient_declaration", "expression_statement"),
    *("lexical_declaration", "variable_declaration"),
}
_CONTAINERS = {"class_declaration", "abstract_class_declaration", "interface_declaration", "internal_module"}
_DECLARED = re.compile(
    r"\n(?=[acdefilt])(?:export )?(?:default |declare |abstract |async ){0,3}"
    r"(?:function\*?|const enum|const|let|class|interface|type|enum) ([\w$]+)"
)
_LONGEST_MINIFIED_FILE = 200_000
_MINIFIED_LINE = 1_000


@dataclass(frozen=True)
class Symbol:
    """Lines count from 0, and `lines` takes in the comment above."""

    name: str
    lines: range
    signature: range
    is_member: bool
    name_byte: int


@cache
def _language(with_jsx: bool) -> Language:
    grammar = tree_sitter_typescript.language_tsx if with_jsx else tree_sitter_typescript.language_typescript
    return Language(grammar())


def _language_of(path: str) -> Language:
    return _language(may_hold_jsx(path))


@lru_cache(maxsize=16)
def parse(path: str, text: str) -> Node:
    return Parser(_language_of(path)).parse(encode(text)).root_node


@cache
def _query(language: Language, pattern: str) -> Query:
    return Query(language, pattern)


def find(path: str, text: str, pattern: str) -> list[Node]:
    """The nodes that a query captures as @found."""
    if _is_wreckage(parse(path, text)):
        raise Refusal(f"{path} would be too far from valid TypeScript to check.")
    return QueryCursor(_query(_language_of(path), pattern)).captures(parse(path, text)).get("found", [])


def _is_wreckage(root: Node) -> bool:
    """A query takes quadratic time over a long run of tokens that did not parse."""
    broken = [root]
    for node in broken:
        if node.is_error and node.child_count > _MOST_UNPARSED_TOKENS:
            return True
        broken += [child for child in node.children if child.has_error] if node.has_error else []
    return False


def text_of(node: Node | None) -> str:
    return decode(node.text or b"") if node else ""


def whole_name(name: str) -> str:
    """A pattern. Unlike \\b, it knows that $ is part of a name."""
    return rf"(?<![\w$]){re.escape(name)}(?![\w$])"


def rows_of(node: Node) -> range:
    return range(node.start_point[0], node.end_point[0] + 1)


def declarations_in(statement: Node) -> Iterator[Node]:
    if statement.type in _NAMED:
        name = statement.child_by_field_name("name")
        if name and name.type.endswith("identifier"):
            yield statement
    elif statement.type in _WRAPPERS:
        for child in statement.named_children:
            yield from declarations_in(child)


def is_parsable(path: str, text: str) -> bool:
    """A large minified file takes seconds to parse, and has no lines to tell its symbols apart."""
    is_minified = len(text) > max(_LONGEST_MINIFIED_FILE, _MINIFIED_LINE * text.count("\n"))
    return path.endswith(SCRIPTS) and not is_minified


def declared_names(text: str) -> list[str]:
    """The top-level names of formatted code, at a small part of the cost of parsing it."""
    return _DECLARED.findall("\n" + text.removeprefix("\ufeff"))


@lru_cache(maxsize=128)
def symbols(path: str, text: str) -> list[Symbol]:
    """Top-level declarations, and the members of classes, interfaces and namespaces."""
    return list(_symbols_under(parse(path, text), is_member=False)) if is_parsable(path, text) else []


def _symbols_under(parent: Node, *, is_member: bool) -> Iterator[Symbol]:
    comment: range | None = None
    for statement in parent.named_children:
        rows = rows_of(statement)
        first = comment.start if comment and comment.stop >= rows.start else rows.start
        if statement.type in ("comment", "decorator"):
            comment = range(first, rows.stop)
            continue
        comment = None
        for node in declarations_in(statement):
            name = node.child_by_field_name("name")
            assert name is not None
            body = (node.child_by_field_name("value") or node).child_by_field_name("body")
            is_type = node.type in ("interface_declaration", "type_alias_declaration", "enum_declaration")
            signature = range(rows.start, body.start_point[0] + 1) if body and not is_type else rows
            yield Symbol(text_of(name), range(first, rows.stop), signature, is_member, name.start_byte)
            if body and node.type in _CONTAINERS and not is_member:
                yield from _symbols_under(body, is_member=True)
