"""The two replies that hold no edits: a selection and an audit's verdict."""

import re
from collections.abc import Container
from dataclasses import dataclass

from dengine_action.edits.headings import unquoted
from dengine_action.edits.reply import without_thoughts

_VERDICT = re.compile(
    r"[\s*_`#>\"'\[]*(?:(?i:verdict)[\s*_`:]*)?((?i:OK\\?[_ ]WITH\\?[_ ]OBSERVATIONS|OK|FAIL))"
    r"(?![^\W_]|_[^\W_]|[?/|])[\s*_`:.,\"'\]\u2013\u2014-]*(.*)",
    re.DOTALL,
)
# "OK, let me look..." opens a train of thought, and the real verdict comes later.
_SECOND_VERDICT = re.compile(
    r"\A\W*(?i:ok),.*\bFAIL\b|\A\W*OK or FAIL|(?i:verdict(?: is)?)[*_`: ]+FAIL"
    r"|^[*_`# ]*FAIL[*_`]*(?:[:.]|$| -)(?!\W*(?i:none))",
    re.MULTILINE,
)
_MAX_SELECTION_LINES = 200
_LONGEST_SELECTION_LINE = 7_000


@dataclass(frozen=True)
class Audit:
    passed: bool
    remarks: str


def parse_audit(text: str) -> Audit:
    answer = without_thoughts(text)
    found = _VERDICT.match(answer)
    if found is None or (found[1].upper() == "OK" and _SECOND_VERDICT.search(answer)):
        return Audit(False, f"Its verdict could not be read: {answer[:300]}")
    return Audit(found[1].upper() != "FAIL", found[2].strip())


def parse_selection(text: str, known_paths: Container[str]) -> list[str]:
    """Each `path` or `path#Symbol` whose path exists."""
    picks = []
    for line in without_thoughts(text).splitlines()[:_MAX_SELECTION_LINES]:
        entry = re.sub(r"^\s*(?:[-*]|\d+[.)])\s+", "", line[:_LONGEST_SELECTION_LINE]).replace("`", "")
        for spelling in _unfolded(re.split(r": | - | \(", entry)[0], known_paths):
            path, _, symbols = spelling.partition("#")
            if (path := unquoted(path)) in known_paths:
                picks += [f"{path}#{name}" for name in re.findall(r"[\w$.]+", symbols)] or [path]
    return list(dict.fromkeys(picks))


def _unfolded(entry: str, known_paths: Container[str]) -> list[str]:
    """The short list writes `src/{a.ts,b.ts}`, so a reply may too."""
    folded = re.fullmatch(r"([^{]*/)\{(.*)\}", entry.strip())
    if folded is None or entry.strip() in known_paths:
        return [entry]
    return [folded[1] + name.strip() for name in folded[2].split(",")]
