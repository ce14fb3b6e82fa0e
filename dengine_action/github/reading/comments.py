"""Finds the /dengine command in a comment. Only what a reader can see counts."""

import re
from dataclasses import dataclass, field
from typing import Literal

from dengine_action.github.markers import is_marked
from dengine_action.github.reading import near_misses
from dengine_action.github.reading.mail import without_mail
from dengine_action.github.reading.visible import visible_lines

_COMMAND = re.compile(r" {0,3}/dengine(?:[:,]?\s+|$)(.*)", re.IGNORECASE)
_QUOTING_HTML = re.compile(r"<(blockquote|pre|code)(?=[\s>]).*?</\1>|`[^`\n]+`", re.DOTALL | re.IGNORECASE)
# Phones turn -- into a dash.
_FLAG = r"""(?:--|[\u2013\u2014])(file|mode|allow)(?:=|\s+)("[^"\n]+"|'[^'\n]+'|`[^`\n]+`|“[^”\n]+”|\S+)"""
_LEADING_FLAG = re.compile(rf"\s*{_FLAG}")
_TRAILING_FLAG = re.compile(rf"\s{_FLAG}(?:[\s,]+(?i:please|pls|thanks|thank you)\W*)?\s*$")
_PLAUSIBLE = {
    "mode": "^(?:fast|verify|shadow)$",
    "file": r"[./]\w",
    "allow": r"^(?:suppressions|dependencies)$|[./]\w|\*",
}

_COURTESY = r"(?:please|pls|plz|thanks|thank you|thx|now)"
_ONLY_COURTESY = re.compile(rf"(?i)(?:\W*\b{_COURTESY}\b)*\W*")
_PLEASE = re.compile("(?i)please|pl[sz]|now")
_PLAN = re.compile(rf"(?i)(?:{_COURTESY}\W+)?plan(?:[:,.]+(?:\s+|$)|:|\s+[-\u2013\u2014]\s+|\s+|$)")
_TASK = re.compile(rf"(?i)task:? +`?([^\s`]+?)`?(?:\W+{_COURTESY})?[.!]?")

Verb = Literal["run", "fix", "rebase", "plan", "apply", "task", "help"]
_VERBS: dict[Verb, str] = {
    "fix": "fix",
    "rebase": "rebase(?: it| this| this pr)?(?: on(?:to)? (?:main|master|the base))?"
    "|(?:fix|resolve)(?: the)?(?: merge)? conflicts?",
    "apply": "apply(?: it| this| that|(?: the| this| that| your)?(?: held| last)? (?:plan|change|patch))?",
    "help": "help|help me|h|usage|commands",
}


@dataclass(frozen=True)
class Command:
    verb: Verb = "run"
    request: str = ""
    flags: dict[str, list[str]] = field(default_factory=dict)
    mistake: str = ""


def find_command(comment: str) -> Command | None:
    if "/dengine" not in comment.lower() or is_marked(comment):
        return None
    lines = visible_lines(without_mail(comment))
    prose = "\n".join("" if is_code else line for line, is_code in lines)
    unquoted = _QUOTING_HTML.sub(lambda it: "~" + "\n" * it[0].count("\n"), prose).split("\n")
    for number, (line, _) in enumerate(lines):
        if _COMMAND.match(unquoted[number]) and (found := _COMMAND.match(line)):
            return _parse(found[1].strip(), "\n".join(line for line, _ in lines[number + 1 :]))
    return None


def _parse(line: str, below: str) -> Command:
    flags: dict[str, list[str]] = {}
    line = _take_flags(line, flags)
    rows = below.strip().split("\n")
    # Options may also stand alone on the next line or the last.
    for edge in (0, -1):
        if rows and _LEADING_FLAG.match(rows[edge]) and not _take_flags(rows[edge], {}):
            _take_flags(rows.pop(edge), flags)
    below = "\n".join(rows)
    words = " ".join(re.findall(r"\w+", re.sub(rf"(?i)\b{_COURTESY}\b", "", line))).lower()
    verb = next((verb for verb, said in _VERBS.items() if re.fullmatch(said, words)), None)
    if verb == "help" or set(line) == {"?"}:
        return Command("help", below.strip(), flags)
    if task := _TASK.fullmatch(line):
        has_more = bool(flags) or not _ONLY_COURTESY.fullmatch(below)
        return Command("task", task[1], mistake="`task` takes a name, and nothing else." * has_more)
    if plan := _PLAN.match(line):
        line = _take_flags(line[plan.end() :], flags)
    if line and not verb and _ONLY_COURTESY.fullmatch(f"{line}\n{below}") and not _PLEASE.search(line):
        return Command(mistake="Nothing was run, since that is no request.")
    line = "" if verb or _ONLY_COURTESY.fullmatch(line) else line
    request = "" if _ONLY_COURTESY.fullmatch(f"{line}\n{below}") else f"{line}\n{below}".strip()
    holds_back = bool(plan) or flags.get("mode", [""])[-1] == "shadow"
    mistake = "" if holds_back else near_misses.of_holding_back(request)
    mistake = mistake or near_misses.of_a_command(line, [*_VERBS, "plan"])
    if verb == "apply" and holds_back:
        mistake = "`apply` always delivers, so it takes no `--mode shadow`."
    return Command(verb or ("plan" if plan else "run"), request, flags, mistake)


def _take_flags(line: str, flags: dict[str, list[str]]) -> str:
    """From either end of the line. "Add a --mode flag" is a request, since `flag` is no mode."""
    while found := _LEADING_FLAG.match(line):
        flags.setdefault(found[1], []).append(_value(found))
        line = line[found.end() :]
    while found := _TRAILING_FLAG.search(line):
        if not re.search(_PLAUSIBLE[found[1]], _value(found)):
            break
        flags.setdefault(found[1], []).append(_value(found))
        line = line[: found.start()]
    return line.strip()


def _value(flag: re.Match[str]) -> str:
    value = flag[2].rstrip(".,!").strip("\"'`“”")
    return value.lower() if flag[1] == "mode" else value
