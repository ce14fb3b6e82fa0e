"""Finds the path of a file in the lines around a block. It never guesses one."""

import re
from collections.abc import Container

LONGEST_HEADING = 1_000
FENCE = re.compile(r"\s*(?:`{3,}|~{3,})(.*)")
_LABEL = re.compile(r"(?:(?:new |edit |create |update )?file(?:name| ?path)?|path)\**\s*[:=]", re.IGNORECASE)
_FILE_NAME = re.compile(r"(?:[^\s`*:\"<>|]*/[^`*:\"<>|]*|[^\s`*:\"<>|]*)\.[A-Za-z][\w-]*|[\w./-]*/[\w.-]*\w")
_BARE_FILE_NAME = re.compile(r"[A-Z][a-z]+file|LICEN[CS]E|CODEOWNERS|README")
_MENTION = re.compile(r"(?<![\w./@()\[\]-])[\w./@()\[\]-]{1,300}\.[A-Za-z]\w{0,9}\b")


def without_fence(line: str) -> str:
    """A fence may carry the path after its language."""
    fence = FENCE.match(line)
    return re.sub(r"^\w+(?::|\s+(?:title=)?)", "", fence[1].strip()) if fence else line


def path_after_prose(line: str, current: str | None, known: Container[str]) -> str | None:
    """Prose that introduces one file names it. Any other talk of files leaves the path unknown."""
    mentioned = mentioned_paths(line, known)
    if mentioned <= {current}:
        return current
    named = mentioned.pop()
    return named if not mentioned and named in known and line.rstrip(" *`").endswith(":") else None


def mentioned_paths(prose: str, known: Container[str]) -> set[str]:
    words = (word.removeprefix("./") for word in _MENTION.findall(prose[:LONGEST_HEADING]))
    return {word for word in words if word in known or re.search(r"/|\.[cm]?tsx?$", word)}


def as_path(line: str, known: Container[str]) -> str | None:
    if len(line) > LONGEST_HEADING:
        return None
    if line.strip() in known:
        return line.strip()
    name = re.sub(r"^(?:#+ |[-*] |\d+\. |// ?)", "", line.strip()).strip("*` ")
    name = re.sub(r" \((?:new|new file|create|created|modified|updated)\)$", "", name.rstrip(":"))
    if label := _LABEL.match(name):
        name = name[label.end() :]
    name = unquoted(name)
    if (without_place := re.sub(r"(?:#[\w$.-]+|:\d+(?:-\d+)?)$", "", name)) in known:
        return without_place
    is_file_name = _FILE_NAME.fullmatch(name) or _BARE_FILE_NAME.fullmatch(name)
    return name if name in known or is_file_name else None


def unquoted(path: str) -> str:
    return path.strip().rstrip(":").strip("*`\"' ").removeprefix("./")
