"""Finds the /dengine command in a comment. Only what a reader can see counts."""

import re
from dataclasses import dataclass, field
from typing import Literal

MARKER_START = "<!-- dengine:"

_COMMAND = re.compile(r" {0,3}/dengine(?:[:,]?\s+|$)(.*)", re.IGNORECASE)
_HIDDEN = re.compile(
    r"(`[^`\n]+`)|<!--.*?(?:-->|\Z)|^ {0,3}\[[^\]\n]+\]: *(?:#|<>)[^\n]*", re.DOTALL | re.MULTILINE
)
_INVISIBLE = re.compile("[\u200b\u2060\ufeff\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]")
_QUOTING_HTML = re.compile(r"<(blockquote|pre|code)\b.*?(?:</\1>|\Z)|`[^`\n]+`", re.DOTALL | re.IGNORECASE)
# Phones turn -- into a dash.
_FLAG = r"""(?:--|[\u2013\u2014])(file|mode|allow)(?:=|\s+)("[^"\n]+"|'[^'\n]+'|`[^`\n]+`|“[^”\n]+”|\S+)"""
_LEADING_FLAG = re.compile(rf"\s*{_FLAG}")
_TRAILING_FLAG = re.compile(rf"\s{_FLAG}\s*$")
_MODES = ("fast", "verify", "shadow")


@dataclass(frozen=True)
class Command:
    verb: Literal["run", "fix", "plan", "apply", "help"] = "run"
    request: str = ""
    flags: dict[str, list[str]] = field(default_factory=dict)
    mistake: str = ""


def _visible_lines(markdown: str) -> list[tuple[str, bool]]:
    """Each line, and whether it is code. An HTML comment inside code is in plain sight."""
    from markdown_it import MarkdownIt

    text = _INVISIBLE.sub("", markdown.replace("\r\n", "\n").replace("\r", "\n").replace("\u00a0", " "))
    lines = text.split("\n")
    blocks = [
        token.map for token in MarkdownIt().parse(text) if token.type in ("fence", "code_block") and token.map
    ]
    visible: list[tuple[str, bool]] = []
    position = 0
    for start, stop in [*blocks, [len(lines), len(lines)]]:
        if prose := lines[position:start]:
            visible += [
                (line, False) for line in _HIDDEN.sub(lambda it: it[1] or "", "\n".join(prose)).split("\n")
            ]
        visible += [(line, True) for line in lines[start:stop]]
        position = stop
    return visible


def visible_text(markdown: str) -> str:
    return "\n".join(line for line, _ in _visible_lines(markdown)).strip()


def find_command(comment: str) -> Command | None:
    if "/dengine" not in comment.lower() or comment.lstrip().startswith(MARKER_START):
        return None
    lines = _visible_lines(comment)
    prose = "\n".join("" if is_code else line for line, is_code in lines)
    unquoted = _QUOTING_HTML.sub(lambda it: "~" + "\n" * it[0].count("\n"), prose).split("\n")
    for number, (line, _) in enumerate(lines):
        if _COMMAND.match(unquoted[number]) and (found := _COMMAND.match(line)):
            return _parse(found[1].strip(), "\n".join(line for line, _ in lines[number + 1 :]))
    return None


def _parse(line: str, below: str) -> Command:
    flags: dict[str, list[str]] = {}
    line = _take_flags(line, flags)
    first, _, rest = line.partition(" ")
    if line.lower() in ("fix", "apply", "help"):
        return Command(line.lower(), below.strip(), flags)  # type: ignore[arg-type]
    is_plan = first.lower() == "plan"
    line = _take_flags(rest, flags) if is_plan else line
    mistake = f"{line.split()[0]} is not an option, or lacks its value." if re.match(r"--\w", line) else ""
    return Command("plan" if is_plan else "run", f"{line}\n{below}".strip(), flags, mistake)


def _take_flags(line: str, flags: dict[str, list[str]]) -> str:
    """From either end of the line. "Add a --mode flag" is a request, since `flag` is no mode."""
    while found := _LEADING_FLAG.match(line):
        flags.setdefault(found[1], []).append(found[2].strip("\"'`“”"))
        line = line[found.end() :]
    while found := _TRAILING_FLAG.search(line):
        value = found[2].strip("\"'`“”")
        if not (
            value in _MODES
            if found[1] == "mode"
            else value == "suppressions" or re.search(r"[./]\w|\*", value)
        ):
            break
        flags.setdefault(found[1], []).append(value)
        line = line[: found.start()]
    return line.strip()
