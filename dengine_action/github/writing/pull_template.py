"""Finds the repo's PR template, and puts D-Engine's text under the headings that fit."""

import re
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise

from dengine_action.github.forge import Forge, ForgeFailure
from dengine_action.plumbing.safety import inert
from dengine_action.workspace.snapshot import Snapshot

_FOLDERS = (".github/", "", "docs/", ".gitea/")
_TEMPLATE = re.compile(r"(.*/|)pull_request_template(?:/([^/]+?))?(?:\.md|\.markdown|\.txt)?", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A---\n(?:\w+:.*\n(?:[ -].*\n)*)+---\n")
_TICK = re.compile(r"(?m)^([ \t]*(?:[-*+]|\d+\.) +)\[[xX]\]")
_BOLD_LINE = re.compile(r"\*\*[^*\n]+\*\*:?")
_FOR_A_LIST = re.compile(r"(?i)check ?list|\btypes? of\b|\bkind of\b|breaking|current|changelog|release note")
_FOR_THE_CHECKS = re.compile(r"(?i)\btest|verif|validat|\bQA\b")
# The best fit first.
_FOR_THE_ACCOUNT = (
    re.compile(r"(?i)descri|summary|overview|\babout\b"),
    re.compile(r"(?i)\bwhat\b|\bchanges?\b|solution|new behavio"),
    re.compile(r"(?i)\bwhy\b|motivation|purpose|context|problem|\bgoal"),
)


def template_of(snapshot: Snapshot, forge: Forge) -> str:
    """The repo's own, or else the default in its owner's `.github` repo."""
    if path := _chosen(filter(snapshot.is_readable, snapshot)):
        return snapshot.text(path)
    with suppress(ForgeFailure):
        tree = [] if forge.is_gitea else forge.get_beside(".github", "/git/trees/HEAD?recursive=1")["tree"]
        blobs = {it["path"]: it["sha"] for it in tree if it["type"] == "blob"}
        if path := _chosen(blobs):
            blob = forge.get_beside(".github", f"/git/blobs/{blobs[path]}")
            return b64decode(blob["content"]).decode(errors="replace")
    return ""


def _chosen(paths: Iterable[str]) -> str | None:
    """Of a folder of templates, people pick one by name. So it counts only if it leaves no choice."""
    named = (_TEMPLATE.fullmatch(path) for path in paths if "pull_request_template" in path.lower())
    found = sorted((it for it in named if it and it[1] in _FOLDERS), key=lambda it: _FOLDERS.index(it[1]))
    single = [it for it in found if not it[2]] or [it for it in found if it[2].lower() == "default"]
    return single[0][0] if single else found[0][0] if len(found) == 1 else None


def filled(template: str, account: str, checks: str) -> str:
    """Nothing is ticked: a box speaks for a person. A sample `@name` or `#123` in it stays inert."""
    text = _FRONT_MATTER.sub("", inert(template).removeprefix("\ufeff"))
    lines = _TICK.sub(r"\1[ ]", text).strip().split("\n")
    headings = [(row, title) for row, title in _headings(lines) if not _FOR_A_LIST.search(title)]
    tests = next((row for row, title in headings if _FOR_THE_CHECKS.search(title)), len(lines))
    others = [(row, title) for row, title in headings if not _FOR_THE_CHECKS.search(title)]
    about = next((row for fit in _FOR_THE_ACCOUNT for row, title in others if fit.search(title)), 0)
    (first, upper), (second, lower) = sorted([(about, account), (tests, checks)], key=lambda it: it[0])
    pieces = (lines[:first], [upper], lines[first:second], [lower], lines[second:])
    return "\n\n".join(filter(None, ("\n".join(piece).strip("\n") for piece in pieces)))


def _headings(lines: list[str]) -> list[tuple[int, str]]:
    """Each with the row below it."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().parse("\n".join(lines))
    found = []
    for opening, inline in pairwise(tokens):
        title = inline.content.partition("\n")[0]
        if opening.map and opening.type == "heading_open":
            found.append((opening.map[1], title))
        elif opening.map and opening.type == "paragraph_open" and _BOLD_LINE.fullmatch(title):
            found.append((opening.map[0] + 1, title))
    return found
