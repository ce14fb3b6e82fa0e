"""The two replies that hold no edits: a selection and an audit's verdict."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from posixpath import basename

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
_MAX_SELECTION_LINES = 1_000
_LONGEST_SELECTION_LINE = 9_000
_FOLDER_LINE = re.compile(r"( *)(\S+/)((?: \S+)*)")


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


def parse_selection(text: str, known_paths: Container[str], listed: Sequence[str] = ()) -> list[str]:
    """Each `path` or `path#Symbol` whose path exists, or is a `listed` one with folders left out."""
    picks = []
    for spelling in _spellings(without_thoughts(text).splitlines()[:_MAX_SELECTION_LINES], known_paths):
        written, _, symbols = spelling.partition("#")
        if path := _meant(unquoted(written), known_paths, listed):
            picks += [f"{path}#{name}" for name in re.findall(r"[\w$.]+", symbols)] or [path]
    return list(dict.fromkeys(picks))


def _spellings(lines: list[str], known_paths: Container[str]) -> Iterator[str]:
    """The short list ends in a tree of lines such as ` parts/ a b.tsx`, so a reply may too."""
    folders: dict[int, str] = {}
    for line in lines:
        line = re.sub(r"^\s*(?:[-*]|\d+[.)])\s+", "", line[:_LONGEST_SELECTION_LINE]).replace("`", "")
        found = _FOLDER_LINE.fullmatch(line.rstrip())
        if found and line not in known_paths:
            depth = len(found[1])
            folders = {above: name for above, name in folders.items() if above < depth} | {depth: found[2]}
            yield from ("".join([*folders.values(), name]) for name in found[3].split())
        else:
            yield re.split(r": | - | \(", line)[0]


def _meant(written: str, known_paths: Container[str], listed: Sequence[str]) -> str:
    if written in known_paths:
        return written
    path = written if "." in basename(written) else f"{written}.ts"
    if path in known_paths:
        return path
    fits = [it for it in listed if "/" in path and it.endswith(f"/{basename(path)}") and _skips(path, it)]
    return fits[0] if len(fits) == 1 else ""


def _skips(short: str, whole: str) -> bool:
    """Whether leaving folders out of one path gives the other."""
    names = iter(whole.split("/"))
    return all(name in names for name in short.split("/"))
