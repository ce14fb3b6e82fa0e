"""Reads a reply as models really write it: blocks and directives among fences, prose and reasoning."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from textwrap import dedent

from dengine_action.edits.headings import (
    FENCE,
    LONGEST_HEADING,
    as_path,
    mentioned_paths,
    path_after_prose,
    unquoted,
    without_fence,
)
from dengine_action.node.requirements import Action, Wish
from dengine_action.plumbing.safety import valid_unicode
from dengine_action.result import Refusal
from dengine_action.typescript.refactoring.requests import Move, Rename

MAX_REPLY_CHARS = 500_000
MAX_BLOCKS = 500

_OPEN = re.compile(r"([ \t]*)<{3,}\s*(?i:SEARCH)\b[>:]*(.*)")
_DIVIDER = re.compile(r"([ \t]*)={3,}\s*")
_CLOSE = re.compile(r"([ \t]*)>{3,}\s*(?i:REPLACE)[\s<>`]*")
_THOUGHT_TAGS = "think|thinking|thought|reasoning"
_THOUGHT_START = re.compile(rf"\s*<(?:{_THOUGHT_TAGS})>", re.IGNORECASE)
_THOUGHT_END = re.compile(rf"</(?:{_THOUGHT_TAGS})>", re.IGNORECASE)
_DIRECTIVE = re.compile(
    r"[\s>*`#-]*(TITLE|NOTE|DELETE|RENAME|MOVE|REWRITE|INSTALL|UNINSTALL|NEED|NO[_ ]CHANGES?|UNCLEAR)\b"
    r"[*`]*(?:[:.,]|\s[-\u2013\u2014]\s)?[*]*(.*)"
)


@dataclass(frozen=True)
class Block:
    """`dividers` lists each line that may be the divider, since files can hold such lines too."""

    path: str
    lines: tuple[str, ...]
    dividers: tuple[int, ...]
    follows_prose: bool = field(default=False, compare=False)
    """Prose stands between the path and the block, and may have moved on to another file."""

    def split_at(self, divider: int) -> tuple[list[str], list[str]]:
        return list(self.lines[:divider]), list(self.lines[divider + 1 :])


@dataclass(frozen=True)
class Rewrite:
    glob: str
    pattern: str
    replacement: str

    def __str__(self) -> str:
        return f"`{self.pattern}` → `{self.replacement or ' '}`"


@dataclass
class Reply:
    rewrites: list[Rewrite] = field(default_factory=list)
    wishes: list[Wish] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    deletions: list[str] = field(default_factory=list)
    refactorings: list[Rename | Move] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    title: str = ""
    summary: list[str] = field(default_factory=list)
    no_change: str | None = None
    unclear: str | None = None

    @property
    def has_edits(self) -> bool:
        return bool(self.blocks or self.deletions or self.refactorings or self.rewrites or self.wishes)


def parse_reply(text: str, known_paths: Container[str]) -> Reply:
    if len(text) > MAX_REPLY_CHARS:
        raise Refusal(f"The reply is over the limit of {MAX_REPLY_CHARS:,} characters.")
    reply = Reply()
    path: str | None = None
    glob, follows_prose = "", False
    lines = iter(_answer_lines(text))
    for line in lines:
        if opening := _OPEN.match(line):
            if named := as_path(opening[2], known_paths):
                path, glob, follows_prose = named, "", False
            if glob:
                reply.rewrites.append(_rewrite(_read_block(glob, len(opening[1]), lines)))
                continue
            if path is None:
                raise Refusal("A block has no path. Put the file's path alone on the line above each block.")
            reply.blocks.append(
                replace(_read_block(path, len(opening[1]), lines), follows_prose=follows_prose)
            )
        elif _CLOSE.fullmatch(line):
            raise Refusal("A `>>>>>>> REPLACE` line has no `<<<<<<< SEARCH` line before it.")
        elif line.lstrip().startswith("<<<"):
            raise Refusal("A block does not open with `<<<<<<< SEARCH`. Was the reply cut off?")
        elif _THOUGHT_START.match(line):
            _skip_thought(line, lines)
        elif (directive := _DIRECTIVE.match(line)) and directive[1] == "REWRITE":
            path, glob = None, directive[2].strip().strip("`\"' ").replace(", ", " ")
        elif directive:
            _add_directive(reply, directive[1], directive[2].strip(), known_paths, lines)
        elif named := as_path(without_fence(line), known_paths):
            path, glob, follows_prose = named, "", False
        elif line.strip() and not FENCE.match(line):
            path, follows_prose = path_after_prose(line, path, known_paths), True
            glob = "" if path else glob
    return _checked(reply, known_paths)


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


def _rewrite(block: Block) -> Rewrite:
    pattern, replacement = (dedent("\n".join(lines)).strip() for lines in block.split_at(block.dividers[0]))
    return Rewrite(block.path, pattern, replacement)


def _add_directive(reply: Reply, word: str, rest: str, known: Container[str], lines: Iterator[str]) -> None:
    if word == "TITLE":
        reply.title = rest.strip("*\"' ")
    elif word == "NOTE":
        reply.summary += [rest[:LONGEST_HEADING]] if rest else []
    elif word.endswith("INSTALL"):
        reply.wishes += _wishes("install" if word == "INSTALL" else "uninstall", rest)
    elif word == "UNCLEAR":
        # A question may go on in a list of choices.
        question = "\n".join(line for line in (rest, *lines) if not FENCE.match(line))
        reply.unclear = question.strip()[: 2 * LONGEST_HEADING] or "The request is unclear."
    elif word.startswith("NO"):
        reason = rest or next((line.strip() for line in lines if line.strip(" `\t")), "")
        reply.no_change = reason or "It is already so."
    elif _names_a_file(rest, known):
        _add_file_directive(reply, word, " ".join(rest[:LONGEST_HEADING].replace("`", "").split()), known)


def _wishes(action: Action, rest: str) -> list[Wish]:
    text = re.sub(r"[`\"']", "", rest[:LONGEST_HEADING])
    return [Wish.parse(action, re.sub(r"[(\[]dev[)\]]", "dev", it)) for it in text.split(",") if it.strip()]


def _names_a_file(rest: str, known: Container[str]) -> bool:
    """A sentence may open with the word too: "DELETE requests now need a token"."""
    first = rest.partition(" ")[0].partition("#")[0].rstrip(".,")
    return bool(as_path(first, known) or as_path(rest.partition("#")[0], known))


def _add_file_directive(reply: Reply, word: str, rest: str, known: Container[str]) -> None:
    if word == "DELETE":
        path = as_path(re.sub(r" \([^/]*\)$|\.$", "", rest), known)
        if path is None:
            raise Refusal(f"DELETE takes one path and nothing else, not `{rest}`.")
        reply.deletions.append(path)
    elif word == "NEED":
        items = [rest] if unquoted(re.sub(r"#\S*$", "", rest)) in known else re.split(r"[, ]+", rest)
        reply.needs += [unquoted(item) for item in items if _names_a_file(item, known)]
    elif word == "MOVE":
        reply.refactorings.append(_move(rest, known))
    elif found := re.fullmatch(r"([^#]+)#([\w$.]+) (?:to |-> |→ )?(\S+)", rest):
        reply.refactorings.append(Rename(unquoted(found[1]), found[2], found[3]))
    else:
        raise Refusal("RENAME takes `path#old new`.")


def _move(arguments: str, known: Container[str]) -> Move:
    for gap in re.finditer(r"\s+(?:to\s+|->\s+|→\s+)?", arguments):
        if (old := unquoted(arguments[: gap.start()])) in known:
            return Move(old, unquoted(arguments[gap.end() :]))
    raise Refusal(f"MOVE takes an existing file and its new path, not `{arguments}`.")


def _checked(reply: Reply, known: Container[str]) -> Reply:
    reply.blocks = list(dict.fromkeys(reply.blocks))
    if len(reply.blocks) + len(reply.deletions) + len(reply.refactorings) + len(reply.rewrites) > MAX_BLOCKS:
        raise Refusal(f"The reply is over the limit of {MAX_BLOCKS} edits.")
    if reply.no_change is not None and reply.has_edits:
        left_alone = mentioned_paths(reply.no_change, known)
        if not left_alone or left_alone & {block.path for block in reply.blocks}:
            raise Refusal("The reply holds both edits and NO_CHANGE. Give one or the other.")
        reply.no_change = None
    if not (reply.has_edits or reply.needs or reply.no_change or reply.unclear):
        raise Refusal("The reply holds no SEARCH/REPLACE block and no directive, so nothing was changed.")
    return reply
