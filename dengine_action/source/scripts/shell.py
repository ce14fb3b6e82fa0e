"""Reads shell text into steps."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from dengine_action.source.scripts.steps import Step, Variable
from dengine_action.source.syntax import text_of
from dengine_action.workspace.git import encode
from dengine_action.workspace.paths import join

_HARMLESS_REDIRECT = re.compile(r"[\d&]?>>?\s*(?:&\d|/dev/null)")
_SHRUGS = re.compile(r"(?:true|:|exit 0|echo\b[^;&]*)")
_GIVES_UP = re.compile(r"\bexit(?! 0)\b")
_STOPS_AT_ERRORS = re.compile(r"\bset -\w*e")


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def steps_in(text: str, context: Step) -> list[Step]:
    """Its commands in order. A pipeline, a loop or a test stays whole, as one `sh -c`."""
    root = Parser(_bash()).parse(encode(text)).root_node
    reader = _Reader(context)
    return [reader.whole(root)] if root.has_error else list(reader.steps(root))


def _commands_under(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        yield from [child] if child.type == "command" else []
        yield from _commands_under(child)


class _Reader:
    """Follows `cd` and variables from one command to the next."""

    def __init__(self, context: Step) -> None:
        self._context = context
        self._last_folder = context.folder

    def steps(self, node: Node) -> Iterator[Step]:
        parts = [child for child in node.named_children if child.type != "comment"]
        if node.type == "list" and any(child.type == "||" for child in node.children):
            yield from self._either(node, parts[0], text_of(parts[-1]))
        elif node.type in ("program", "list", "compound_statement"):
            # A package manager's shell goes on after a failure, where a workflow's stops.
            goes_on = (
                node.type != "list" and self._context.trail and not _STOPS_AT_ERRORS.search(text_of(node))
            )
            for part in parts:
                yield from self._optional(part) if goes_on and part != parts[-1] else self.steps(part)
        elif node.type == "subshell":
            inner = _Reader(self._context)
            yield from (step for part in parts for step in inner.steps(part))
        elif node.type == "redirected_statement":
            yield from self._redirected(node, parts[0], parts[1:])
        elif node.type in ("declaration_command", "variable_assignment"):
            self._assign([it for it in (node, *parts) if it.type == "variable_assignment"], text_of(node))
        elif node.type == "command":
            yield from self._command(parts)
        else:
            yield self.whole(node)

    def whole(self, node: Node, text: str = "") -> Step:
        commands = [node] if node.type == "command" else _commands_under(node)
        inner = _Reader(replace(self._context, may_fail=True))
        within = tuple(step for command in commands for step in inner.steps(command))
        return replace(self._context.becoming("sh", "-c", text or text_of(node)), within=within)

    def _optional(self, node: Node) -> Iterator[Step]:
        return (replace(step, may_fail=True) for step in self.steps(node))

    def _assign(self, assignments: list[Node], statement: str) -> None:
        for node in assignments:
            text, name = text_of(node), text_of(node.child_by_field_name("name"))
            is_plain_export = statement.startswith("export") and not re.search(r"[$`]", text)
            variable = Variable(
                name, f"export {text}" if statement.startswith("export") else text, is_plain_export
            )
            self._context = replace(self._context, variables=(*self._context.variables, variable))

    def _either(self, node: Node, first: Node, otherwise: str) -> Iterator[Step]:
        if _SHRUGS.fullmatch(otherwise):
            yield from self._optional(first)
        elif _GIVES_UP.search(otherwise):
            yield from self.steps(first)
        else:
            yield self.whole(node)

    def _redirected(self, node: Node, body: Node, redirects: list[Node]) -> Iterator[Step]:
        if all(_HARMLESS_REDIRECT.fullmatch(text_of(it)) for it in redirects):
            yield from self.steps(body)
        elif body.type == "list" and any(child.type == "&&" for child in body.children):
            # The grammar hangs the last command's redirect on the whole list.
            yield from self.steps(body.children[0])
            yield self.whole(body.children[-1], " ".join(map(text_of, (body.children[-1], *redirects))))
        else:
            yield self.whole(node)

    def _command(self, parts: list[Node]) -> Iterator[Step]:
        assignments = [text_of(part) for part in parts if part.type == "variable_assignment"]
        tokens = tuple(map(text_of, parts[len(assignments) :]))
        step = replace(self._context.with_variables(*assignments), tokens=tokens)
        if step.program in ("cd", "pushd", "popd"):
            goes_back = step.words[-1] in ("-", "popd")
            folder = self._last_folder if goes_back else join(step.folder, step.words[-1])
            self._context, self._last_folder = replace(self._context, folder=folder), step.folder
        elif step.program not in ("set", "wait", "exit"):
            yield step
