"""Markdown in which text from users, repos and models stays text."""

import re

from dengine_action.plumbing.safety import inert, printable, redact
from dengine_action.plumbing.templating import fenced

_CODE_SPAN = re.compile(r"((?<![`\\])`[^`\n]+`(?!`))")
_ACTIVE = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=^\d)[.)]")
_LONGEST_LINE = 1_500
_LONGEST_BLOCK = 6_000


def prose(text: str) -> str:
    """One line, in which only `code` keeps its meaning."""
    pieces = _CODE_SPAN.split(" ".join(inert(text).split())[:_LONGEST_LINE])
    return "".join(piece if number % 2 else _escaped(piece) for number, piece in enumerate(pieces))


def _escaped(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))


def code(text: str) -> str:
    line = " ".join(printable(text).splitlines())[:_LONGEST_LINE]
    ticks = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", line))])
    return f"{ticks}{line}{ticks}" if len(ticks) == 1 else f"{ticks} {line} {ticks}"


def paragraphs(text: str) -> str:
    """The first line as prose. What follows is usually quoted code."""
    first, _, rest = text.strip().partition("\n")
    return prose(first) + (f"\n\n{block(rest)}" if rest.strip() else "")


def quotation(text: str) -> str:
    return block(text) if "\n" in text.strip() or len(text) > _LONGEST_LINE else f"> {prose(text)}"


def block(text: str) -> str:
    return fenced(cut(inert(text), _LONGEST_BLOCK), "text")


def patch(diff: str, room: int) -> str:
    """Kept to the byte, so that it still applies."""
    text = cut(redact(diff), room)
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return fenced(cut(text, room - 2 * longest_run), "diff")


def cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[: max(limit - 60, 0)].rpartition("\n")[0] + "\n... cut here: the rest is too long to post"
