"""Prompts, rendered from the text files in prompts/."""

import re
from dataclasses import dataclass
from typing import Any

from dengine_action.plumbing.safety import redact
from dengine_action.plumbing.templating import render
from dengine_action.result import CallKind

TITLE_LENGTH = 72
_SEPARATOR = "\n--- user ---\n"
_MAY_NEED_A_PACKAGE = re.compile(
    r"(?i)instal|package|dependenc|librar|\bnpm\b|migrat|switch|instead of|replace|drop|cannot find module"
    r"|\b(?:us(?:e|ing)|with|add) `?(?!(?:an?|the|its?|this|that|no)\b)[@a-z][a-z\d./-]+`?(?: to | for |\.?$)"
)
_EVERYWHERE = re.compile(
    r"(?i)everywhere|throughout|across|(?:repo|project|codebase)-wide|\b(?:every|all) (?:\S+ ){0,3}"
    r"(?:calls?|callers?|call sites?|uses?|usages?|occurrences?|files?)\b"
)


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


def usable_directives(request: str, background: str, *, can_ask_for_more: bool, repeats: bool) -> set[str]:
    """The optional directives that are worth their tokens in this call. All are understood if used."""
    usable = {
        "NEED": can_ask_for_more,
        "RENAME": re.search(r"nam(?:e|ing)|nombr|call(?:ed)? it", request, re.IGNORECASE),
        "MOVE": re.search(r"\bmov|\bmuev|relocat|renam|folder|director", request, re.IGNORECASE),
        "INSTALL": _MAY_NEED_A_PACKAGE.search(f"{request} {background}"),
        "REWRITE": repeats or _EVERYWHERE.search(request),
        "TITLE": len(request) > 2 * TITLE_LENGTH or len(background) > 2 * TITLE_LENGTH,
    }
    return {name for name, helps in usable.items() if helps}
