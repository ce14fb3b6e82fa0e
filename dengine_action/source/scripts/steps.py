"""One command of a script, and the reading of shell text into such commands."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from dengine_action.source.syntax import text_of
from dengine_action.workspace.git import encode
from dengine_action.workspace.paths import join

_SEQUENCES = ("program", "list", "compound_statement")
_HARMLESS_REDIRECT = re.compile(r"[\d&]?>>?\s*(?:&\d|/dev/null)")
_SHRUGS = re.compile(r"(?:true|:|exit 0|echo\b[^;&]*)")
_GIVES_UP = re.compile(r"\bexit(?! 0)\b")


class Script(NamedTuple):
    folder: str
    name: str

    def __str__(self) -> str:
        return f"the script `{self.name}` in {join(self.folder, 'package.json')}"


@dataclass(frozen=True)
class Step:
    folder: str
    tokens: tuple[str, ...] = ()
    """As written, with their quotes."""
    prefix: tuple[str, ...] = ()
    """What sets its environment, such as `env A=1`."""
    may_fail: bool = field(default=False, compare=False)
    trail: tuple[Script, ...] = field(default=(), compare=False)
    """The scripts that lead to it, outermost first."""
    origin: str = field(default="", compare=False)
    """The workflow or the setting at the start of the trail, if any."""

    @cached_property
    def words(self) -> list[str]:
        return [_unquoted(token) for token in self.tokens]

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0]) if self.tokens else ""

    @property
    def text(self) -> str:
        return " ".join(self.tokens)

    @property
    def shell(self) -> str:
        return " ".join((*self.prefix, *self.tokens))

    @property
    def needs_a_shell(self) -> bool:
        return bool(self.prefix or re.search(r"[$`*?{~]", self.text))

    def starts_with(self, *words: str) -> bool:
        return [self.program, *self.words[1 : len(words)]] == list(words)

    def has(self, *flags: str) -> bool:
        return any(word.partition("=")[0] in flags for word in self.words)

    def values_of(self, *options: str) -> list[str]:
        pairs = zip(self.words, [*self.words[1:], ""], strict=True)
        return [word.partition("=")[2] or after for word, after in pairs if word.partition("=")[0] in options]

    def becoming(self, *words: str) -> "Step":
        return replace(self, tokens=tuple(map(shlex.quote, words)))

    def without(self, *flags: str) -> "Step":
        return replace(self, tokens=tuple(token for token in self.tokens if token not in flags))

    def with_variables(self, *assignments: str) -> "Step":
        return replace(self, prefix=(*self.prefix, "env", *assignments)) if assignments else self

    @property
    def source(self) -> str:
        """Where it comes from, for people."""
        if not self.trail:
            return self.origin
        return str(self.trail[0]) + (f", which {self.origin} runs" if self.origin else "")

    def __str__(self) -> str:
        place = f" in {self.folder}" if self.folder else ""
        return f"`{self.text}`{place}" + (f" (from {self.source})" if self.source else "")


def _unquoted(token: str) -> str:
    try:
        return " ".join(shlex.split(token))
    except ValueError:
        return token


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def steps_in(text: str, context: Step) -> list[Step]:
    """Its commands in order. A pipeline, a loop or a test stays whole, as one `sh -c`."""
    root = Parser(_bash()).parse(encode(text)).root_node
    return [context.becoming("sh", "-c", text)] if root.has_error else list(_Reader(context).steps(root))


class _Reader:
    """Follows `cd` and `export` from one command to the next."""

    def __init__(self, context: Step) -> None:
        self._context = context

    def steps(self, node: Node) -> Iterator[Step]:
        parts = [child for child in node.named_children if child.type != "comment"]
        if node.type == "list" and any(child.type == "||" for child in node.children):
            yield from self._either(node, parts[0], text_of(parts[-1]))
        elif node.type in _SEQUENCES:
            for part in parts:
                yield from self.steps(part)
        elif node.type == "subshell":
            inner = _Reader(self._context)
            yield from (step for part in parts for step in inner.steps(part))
        elif node.type == "redirected_statement":
            yield from self._redirected(node, parts[0], parts[1:])
        elif node.type in ("declaration_command", "variable_assignment"):
            assignments = [it for it in (node, *parts) if it.type == "variable_assignment"]
            self._context = self._context.with_variables(*map(text_of, assignments))
        elif node.type == "command":
            yield from self._command(parts)
        else:
            yield self._whole(text_of(node))

    def _whole(self, text: str) -> Step:
        return self._context.becoming("sh", "-c", text)

    def _either(self, node: Node, first: Node, otherwise: str) -> Iterator[Step]:
        if _SHRUGS.fullmatch(otherwise):
            yield from (replace(step, may_fail=True) for step in self.steps(first))
        elif _GIVES_UP.search(otherwise):
            yield from self.steps(first)
        else:
            yield self._whole(text_of(node))

    def _redirected(self, node: Node, body: Node, redirects: list[Node]) -> Iterator[Step]:
        if all(_HARMLESS_REDIRECT.fullmatch(text_of(it)) for it in redirects):
            yield from self.steps(body)
        elif body.type == "list" and any(child.type == "&&" for child in body.children):
            # The grammar hangs the last command's redirect on the whole list.
            yield from self.steps(body.children[0])
            yield self._whole(" ".join(map(text_of, (body.children[-1], *redirects))))
        else:
            yield self._whole(text_of(node))

    def _command(self, parts: list[Node]) -> Iterator[Step]:
        assignments = [text_of(part) for part in parts if part.type == "variable_assignment"]
        tokens = tuple(map(text_of, parts[len(assignments) :]))
        step = replace(self._context.with_variables(*assignments), tokens=tokens)
        if step.program == "cd":
            self._context = replace(self._context, folder=join(step.folder, step.words[-1]))
        elif step.program not in ("set", "wait", "exit"):
            yield step
