"""Reads a reply as models really write it: blocks and directives among fences, prose and reasoning."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from dengine_action.result import Refusal
from dengine_action.safety import valid_unicode

MAX_REPLY_CHARS = 500_000
MAX_BLOCKS = 500
_LONGEST_HEADING = 1_000

_OPEN = re.compile(r"([ \t]*)<{3,}\s*(?i:SEARCH)\b[>:]*(.*)")
_DIVIDER = re.compile(r"([ \t]*)={3,}\s*")
_CLOSE = re.compile(r"([ \t]*)>{3,}\s*(?i:REPLACE)[\s<>`]*")
_FENCE = re.compile(r"\s*(?:`{3,}|~{3,})(.*)")
_THOUGHT_TAGS = "think|thinking|thought|reasoning"
_THOUGHT_START = re.compile(rf"\s*<(?:{_THOUGHT_TAGS})>", re.IGNORECASE)
_THOUGHT_END = re.compile(rf"</(?:{_THOUGHT_TAGS})>", re.IGNORECASE)
_DIRECTIVE = re.compile(
    r"[\s>*`#-]*(TITLE|DELETE|RENAME|MOVE|NEED|NO[_ ]CHANGES?|UNCLEAR)\b"
    r"[*`]*(?:[:.,]|\s[-\u2013\u2014]\s)?[*]*(.*)"
)
_LABEL = re.compile(r"(?:(?:new |edit |create |update )?file(?:name| ?path)?|path)\**\s*[:=]", re.IGNORECASE)
_FILE_NAME = re.compile(r"(?:[^\s`*:\"<>|]*/[^`*:\"<>|]*|[^\s`*:\"<>|]*)\.[A-Za-z][\w-]*|[\w./-]*/[\w.-]*\w")
_BARE_FILE_NAME = re.compile(r"[A-Z][a-z]+file|LICEN[CS]E|CODEOWNERS|README")
_MENTION = re.compile(r"(?<![\w./@()\[\]-])[\w./@()\[\]-]{1,300}\.[A-Za-z]\w{0,9}\b")


@dataclass(frozen=True)
class Block:
    """`dividers` lists each line that may be the divider, since files can hold such lines too."""

    path: str
    lines: tuple[str, ...]
    dividers: tuple[int, ...]

    def split_at(self, divider: int) -> tuple[list[str], list[str]]:
        return list(self.lines[:divider]), list(self.lines[divider + 1 :])


@dataclass(frozen=True)
class Rename:
    path: str
    old: str
    new: str

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,)


@dataclass(frozen=True)
class Move:
    old: str
    new: str

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.old, self.new)


@dataclass
class Reply:
    blocks: list[Block] = field(default_factory=list)
    deletions: list[str] = field(default_factory=list)
    refactorings: list[Rename | Move] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    title: str = ""
    no_change: str | None = None
    unclear: str | None = None

    @property
    def has_edits(self) -> bool:
        return bool(self.blocks or self.deletions or self.refactorings)


def parse_reply(text: str, known_paths: Container[str]) -> Reply:
    if len(text) > MAX_REPLY_CHARS:
        raise Refusal(f"The reply is over the limit of {MAX_REPLY_CHARS:,} characters.")
    reply = Reply()
    path: str | None = None
    lines = iter(_answer_lines(text))
    for line in lines:
        if opening := _OPEN.match(line):
            path = _as_path(opening[2], known_paths) or path
            if path is None:
                raise Refusal("A block has no path. Put the file's path alone on the line above each block.")
            reply.blocks.append(_read_block(path, len(opening[1]), lines))
        elif _CLOSE.fullmatch(line):
            raise Refusal("A `>>>>>>> REPLACE` line has no `<<<<<<< SEARCH` line before it.")
        elif line.lstrip().startswith("<<<"):
            raise Refusal("A block does not open with `<<<<<<< SEARCH`. Was the reply cut off?")
        elif _THOUGHT_START.match(line):
            _skip_thought(line, lines)
        elif (directive := _DIRECTIVE.match(line)) and not _is_prose(directive[1], directive[2]):
            _add_directive(reply, directive[1], directive[2].strip(), known_paths, lines)
        else:
            path = _path_after(line, path, known_paths)
    return _checked(reply)


def without_thoughts(text: str) -> str:
    """For replies that hold no code."""
    answer = _THOUGHT_END.split(text)[-1]
    return "" if _THOUGHT_START.match(answer) else answer.strip()


def _answer_lines(text: str) -> list[str]:
    """Drops leading reasoning. Some servers send only its closing tag."""
    text = valid_unicode(text).removeprefix("\ufeff").replace("\r\n", "\n")
    if _THOUGHT_START.match(text):
        end = _THOUGHT_END.search(text)
        if end is None:
            raise Refusal("The reply ends inside its reasoning.")
        return text[end.end() :].split("\n")
    lines = text.split("\n")
    in_block = False
    for number, line in enumerate(lines):
        if _OPEN.match(line) or _CLOSE.fullmatch(line):
            in_block = bool(_OPEN.match(line))
        elif not in_block and _THOUGHT_START.match(line):
            break
        elif not in_block and (end := _THOUGHT_END.search(line)) and "`" not in line[end.end() :][:1]:
            return [line[end.end() :], *lines[number + 1 :]]
    return lines


def _skip_thought(first: str, lines: Iterator[str]) -> None:
    if not _THOUGHT_END.search(first) and not any(_THOUGHT_END.search(line) for line in lines):
        raise Refusal("The reply ends inside its reasoning.")


def _read_block(path: str, indent: int, lines: Iterator[str]) -> Block:
    def is_marker(found: re.Match[str] | None) -> bool:
        return found is not None and len(found[1]) <= indent + 1

    body: list[str] = []
    dividers: list[int] = []
    depth = 0
    for line in lines:
        if is_marker(_CLOSE.fullmatch(line)):
            if depth == 0:
                break
            depth -= 1
        elif is_marker(_OPEN.match(line)):
            depth += 1
        elif depth == 0 and is_marker(_DIVIDER.fullmatch(line)):
            dividers.append(len(body))
        body.append(line)
    else:
        raise Refusal(f"A block for {path} is never closed with `>>>>>>> REPLACE`. Was the reply cut off?")
    if not dividers:
        raise Refusal(f"A block for {path} has no `=======` line.")
    if all(not line[:indent].strip() for line in body):
        body = [line[indent:] for line in body]
    regular = [number for number in dividers if body[number].strip() == "======="]
    return Block(path, tuple(body), tuple(regular or dividers))


def _path_after(line: str, current: str | None, known: Container[str]) -> str | None:
    """The path in force after a line outside blocks. Prose about another file leaves it unknown."""
    if fence := _FENCE.match(line):
        info = re.sub(r"^\w+(?::|\s+(?:title=)?)", "", fence[1].strip())
        return _as_path(info, known) or current
    if path := _as_path(line, known):
        return path
    words = (word.removeprefix("./") for word in _MENTION.findall(line[:_LONGEST_HEADING]))
    mentioned = {word for word in words if word in known or re.search(r"/|\.[cm]?[jt]sx?$", word)}
    if not mentioned or mentioned == {current}:
        return current
    named = mentioned.pop()
    introduces_it = line.rstrip(" *`").endswith(":") and line.rstrip(" *`:").endswith(named)
    return named if introduces_it and not mentioned and named in known else None


def _as_path(line: str, known: Container[str]) -> str | None:
    if len(line) > _LONGEST_HEADING:
        return None
    if line.strip() in known:
        return line.strip()
    name = re.sub(r"^(?:#+ |[-*] |\d+\. |// ?)", "", line.strip()).strip("*` ")
    name = re.sub(r" \((?:new|new file|create|created|modified|updated)\)$", "", name.rstrip(":"))
    if label := _LABEL.match(name):
        name = name[label.end() :]
    name = unquoted(name)
    is_file_name = _FILE_NAME.fullmatch(name) or _BARE_FILE_NAME.fullmatch(name)
    return name if name in known or is_file_name else None


def unquoted(path: str) -> str:
    return path.strip().rstrip(":").strip("*`\"' ").removeprefix("./")


def _is_prose(word: str, rest: str) -> bool:
    """A sentence may open with the word too: "DELETE requests now need a token"."""
    first, *others = rest.split() or [""]
    names_a_file = bool(re.search(r"[^/]/|\w\.\w", first)) and not first.startswith("/")
    return word in ("DELETE", "RENAME", "MOVE", "NEED") and len(others) > 1 and not names_a_file


def _add_directive(reply: Reply, word: str, rest: str, known: Container[str], lines: Iterator[str]) -> None:
    if word == "TITLE":
        reply.title = rest.strip("*\"' ")
    elif word == "DELETE":
        reply.deletions.append(_as_path(rest, known) or unquoted(rest.partition(" ")[0].rstrip(".")))
    elif word == "NEED":
        reply.needs += [unquoted(item) for item in rest.split(", ") if unquoted(item)]
    elif word == "RENAME":
        found = re.fullmatch(
            r"([^#]+)#([\w$.]+) (?:to |-> |→ )?(\S+)", " ".join(rest.replace("`", "").split())
        )
        if not found:
            raise Refusal("RENAME takes `path#old new`.")
        reply.refactorings.append(Rename(unquoted(found[1]), found[2], found[3]))
    elif word == "MOVE":
        reply.refactorings.append(_move(rest.replace("`", "")[:_LONGEST_HEADING], known))
    else:
        # The reason may stand on the next line.
        said = rest or next((line.strip() for line in lines if line.strip(" `\t")), "")
        if word == "UNCLEAR":
            reply.unclear = said or "The request is unclear."
        else:
            reply.no_change = said or "It is already so."


def _move(arguments: str, known: Container[str]) -> Move:
    for gap in re.finditer(r"\s+(?:to\s+|->\s+|→\s+)?", arguments):
        if (old := unquoted(arguments[: gap.start()])) in known:
            return Move(old, unquoted(arguments[gap.end() :]))
    raise Refusal(f"MOVE takes an existing file and its new path, not `{arguments}`.")


def _checked(reply: Reply) -> Reply:
    reply.blocks = list(dict.fromkeys(reply.blocks))
    if len(reply.blocks) + len(reply.deletions) + len(reply.refactorings) > MAX_BLOCKS:
        raise Refusal(f"The reply is over the limit of {MAX_BLOCKS} edits.")
    if reply.no_change is not None and reply.has_edits:
        raise Refusal("The reply holds both edits and NO_CHANGE. Give one or the other.")
    if not (reply.has_edits or reply.needs or reply.no_change or reply.unclear):
        raise Refusal("The reply holds no SEARCH/REPLACE block and no directive, so nothing was changed.")
    return reply
