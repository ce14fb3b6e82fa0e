"""One command of a script or a workflow."""

import posixpath
import re
import shlex
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from dengine_action.workspace.paths import join


class Script(NamedTuple):
    folder: str
    name: str

    def __str__(self) -> str:
        return f"the script `{self.name}` in {join(self.folder, 'package.json')}"


class Variable(NamedTuple):
    name: str
    statement: str
    is_for_all: bool = False
    """Otherwise it is set only for a step that names it, since working it out may run anything."""


@dataclass(frozen=True)
class Step:
    folder: str
    tokens: tuple[str, ...] = ()
    """As written, with their quotes."""
    prefix: tuple[str, ...] = ()
    """What sets its environment, such as `env A=1`."""
    variables: tuple[Variable, ...] = field(default=(), compare=False)
    within: "tuple[Step, ...]" = field(default=(), compare=False)
    """The commands inside a pipeline, a loop or a test."""
    may_fail: bool = field(default=False, compare=False)
    """Its script goes on, and passes, if it fails."""
    is_conditional: bool = field(default=False, compare=False)
    """CI runs it only for some branches or events."""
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
        text = " ".join((*self.prefix, *self.tokens))
        for variable in reversed(self.variables):
            if variable.is_for_all or re.search(rf"\$\{{?{re.escape(variable.name)}\b", text):
                text = f"{variable.statement}; {text}"
        return text

    @property
    def needs_a_shell(self) -> bool:
        return self.shell != self.text or bool(re.search(r"[$`*?{~]", self.text))

    def starts_with(self, *words: str) -> bool:
        return [self.program, *self.words[1 : len(words)]] == list(words)

    def has(self, *flags: str) -> bool:
        return any(word.partition("=")[0] in flags for word in self.words)

    def values_of(self, *options: str) -> list[str]:
        pairs = zip(self.words, [*self.words[1:], ""], strict=True)
        return [word.partition("=")[2] or after for word, after in pairs if word.partition("=")[0] in options]

    def becoming(self, *words: str) -> "Step":
        return replace(self, tokens=tuple(map(shlex.quote, words)), within=())

    def followed_by(self, *words: str) -> "Step":
        return replace(self, tokens=(*self.tokens, *map(shlex.quote, words)))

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
