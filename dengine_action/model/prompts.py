"""Prompts, rendered from the text files in prompts/."""

import re
from dataclasses import dataclass
from typing import Any

from dengine_action.plumbing.safety import redact
from dengine_action.plumbing.templating import render
from dengine_action.result import CallKind

TITLE_LENGTH = 72
_SEPARATOR = "\n--- user ---\n"


@dataclass(frozen=True)
class Prompt:
    """`system` is the stable part. It goes first, so that providers' caches hit."""

    kind: CallKind
    system: str
    user: str

    @property
    def text(self) -> str:
        return f"{self.system}\n\n{self.user}"


def build_prompt(kind: CallKind, **values: Any) -> Prompt:
    system, _, user = redact(render(f"model/prompts/{kind}.txt", **values)).partition(_SEPARATOR)
    return Prompt(kind, system.strip(), user.strip())


def usable_directives(request: str, *, can_ask_for_more: bool) -> set[str]:
    """The optional directives that are worth their tokens in this call. All are understood if used."""
    usable = {
        "NEED": can_ask_for_more,
        "RENAME": re.search(r"nam(?:e|ing)|nombr|call(?:ed)? it", request, re.IGNORECASE),
        "MOVE": re.search(r"\bmov|\bmuev|relocat|renam|folder|director", request, re.IGNORECASE),
        "TITLE": len(request) > 2 * TITLE_LENGTH,
    }
    return {name for name, helps in usable.items() if helps}
