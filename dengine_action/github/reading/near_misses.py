"""Tells a mistyped command from a request. A doubt costs one more comment; a wrong guess, a PR or a bill."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from dengine_action.github.reading.visible import FENCED_CODE

_CODE = re.compile(rf"{FENCED_CODE.pattern}|`[^`\n]+`")
_OPTION = re.compile(r"(?<![\w-])(?:--?|[\u2013\u2014])([a-z][\w-]*)(?=(?:[\s=:]+[\"'“`]?([\w-]+))?)")
_AFTER_AN_ARTICLE = re.compile(r"\b(?:an?|the|new) $")
_NAMES_AN_OPTION = ("flag", "flags", "option", "options", "switch", "argument", "parameter")
_HOLDING_OPTIONS = ("dry", "plan", "plan-only", "preview", "no-pr", "no-push", "hold", "simulate")
_OFTEN_MISSPELT = ("dry-run", "shadow", "shadow-mode", "mode-shadow")
_MODES = ("shadow", "verify", "fast", "dry", "dry-run", "plan", "preview")
_HOLDING = r"dry[ _-]?run|shadow mode|mode[\s:=]+shadow|plan only"
_IN_WORDS = re.compile(
    rf"\A\W*(?:(?:dry[ _-]?run|shadow mode|mode[\s:=]+shadow)\b|(?:shadow|preview|just plan)\s*[:,])"
    rf"|(?:^|[,;.(\[-] ?|\b(?:as an?|in) )(?:{_HOLDING})(?: only| first| please)*\W*$|\bmode[:=] ?shadow\W*$"
    r"|\b(?:don['\u2019]?t|do not|without) (?:open|creat|mak)\w* (?:a |the |any )?(?:pr|pull request)\b",
    re.MULTILINE,
)
_HOW_TO_HOLD = (
    "To deliver nothing yet, use `/dengine plan REQUEST` or `/dengine --mode shadow REQUEST`. "
    "If it is part of the request, put it in backticks."
)


def of_holding_back(request: str) -> str:
    """What is wrong, if the request seems to say "do not deliver" in a way that is not an option."""
    prose = _CODE.sub("code", request).lower()
    for option in _OPTION.finditer(prose):
        name, value = option[1], option[2] or ""
        if value in _NAMES_AN_OPTION or _AFTER_AN_ARTICLE.search(
            prose[max(option.start() - 5, 0) : option.start()]
        ):
            continue
        lacks_a_value = name == "mode" and not prose[option.end() :].strip()
        if lacks_a_value or (_is_near(name, ["mode"]) and _is_near(value, _MODES)):
            return f"Nothing was run: `--{name} {value}` is not understood there. {_HOW_TO_HOLD}"
        if name in _HOLDING_OPTIONS or get_close_matches(name, _OFTEN_MISSPELT, cutoff=0.8):
            return f"Nothing was run: `--{name}` is not an option. {_HOW_TO_HOLD}"
    if found := _IN_WORDS.search(prose):
        return f"Nothing was run: `{found[0].strip(' ,;.:()[]-')}` is not an option. {_HOW_TO_HOLD}"
    return ""


def of_a_command(line: str, verbs: Sequence[str]) -> str:
    """What is wrong, if the line opens with an unknown option or a misspelt verb."""
    first, *rest = line.lower().split() or [""]
    if re.match(r"(?:--?|[\u2013\u2014])[a-z]", first):
        return f"{line.split()[0]} is not an option, or lacks its value."
    word = first.strip(":,.!?")
    if word != "plan" and (word == "pln" or set(word) == set("plan")):
        return f"Nothing was run: did you mean `/dengine plan`, and not `{word}`?"
    if not rest and word not in verbs and (meant := get_close_matches(word, verbs, cutoff=0.75)):
        return f"Nothing was run: did you mean `/dengine {meant[0]}`, and not `{word}`?"
    return ""


def _is_near(word: str, known: Sequence[str]) -> bool:
    return bool(get_close_matches(word, known, cutoff=0.7))
