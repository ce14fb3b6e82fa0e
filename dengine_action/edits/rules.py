"""The model may not buy its green: what new text may not do."""

import re
from collections import Counter
from itertools import pairwise

from rapidfuzz.distance import Indel

from dengine_action.result import Refusal
from dengine_action.source.kinds import CODE, SCRIPTS, may_hold_jsx
from dengine_action.source.syntax import find

_SUPPRESSION = re.compile(
    r"(?:^|//|/\*|<!--)[\s/*]{0,80}"
    r"(@ts-(?:ignore|nocheck|expect-error)|(?:es|ox)lint-disable|biome-ignore"
    r"|eslint(?= +[\"']?[@\w/-]+[\"']? *:))",
    re.IGNORECASE,
)
_FOR_ONE_LINE = re.compile(r"@ts-(?:ignore|expect-error)|disable-(?:next-)?line|biome-ignore ")
_MAY_SUPPRESS = re.compile(r"(?i)@ts-|lint|biome-")
_COMMENT = re.compile(r"(?:^\s*(?:#|<!--|\{?/\*+)|(?:^|\s)//|\s/\*+)(.*?)(?:\*/.{0,3}|-->)?$")
_THINGS = (
    r"(?:code|file|function|method|class|component|implementation|logic|body|import|export"
    r"|content|line|test|case|field|prop|propertie|member|module|handler|route|step|item|entrie)s?"
)
_AS_IT_WAS = (
    r"(?:(?:remains?|stays?|is|are|goes|go) )?(?:unchanged|the same|same|as before|as is|here|omitted)"
)
_PLACEHOLDER = re.compile(
    rf"(?:keep )?(?:the )?(?:rest|remainder)"
    rf"(?: of (?:the |your )?(?:\w+ )?(?:{_THINGS}|\w+(?= {_AS_IT_WAS})))?"
    rf"(?: {_AS_IT_WAS})*"
    rf"|(?:keep )?(?:your |the |all )?(?:existing|previous|original|remaining|other) (?:\w+ )?{_THINGS}"
    rf"(?: {_AS_IT_WAS})+"
    rf"|(?:keep )?(?:existing|previous|original|remaining) (?:code|implementation|logic)"
    rf"|(?:{_THINGS} |everything else )?(?:unchanged|same as before|as before|omitted for brevity)"
)
_ELIDED = re.compile(r"$|.*\b(?:rest|existing|previous|remaining|other|unchanged|same|omitted|more|etc)\b")
_ESCAPES = (
    '((predefined_type) @found (#eq? @found "any"))'
    '(as_expression (predefined_type) @found (#eq? @found "never"))'
    "(as_expression [(as_expression) (parenthesized_expression (as_expression))] @found)"
    "(ambient_declaration (module !body) @found)"
)


def _added_lines(before: str, after: str) -> list[tuple[list[str], list[str]]]:
    """For each changed stretch, the lines that went and the lines that came."""
    old, new = ([line.strip() for line in text.split("\n")] for text in (before, after))
    stretches: list[tuple[list[str], list[str]]] = [([], [])]
    for step in Indel.opcodes(old, new):
        if step.tag == "equal":
            stretches.append(([], []))
        else:
            stretches[-1][0].extend(old[step.src_start : step.src_end])
            stretches[-1][1].extend(new[step.dest_start : step.dest_end])
    return stretches


def check_no_placeholder(path: str, before: str, after: str) -> None:
    for gone, came in _added_lines(before, after):
        for line in came:
            if line not in gone and _is_placeholder(
                line[:300], replaces_code=any(gone), in_code=path.endswith(CODE)
            ):
                raise Refusal(f"In {path}, `{line}` stands in for code. Write the lines out in full.")


def _is_placeholder(line: str, *, replaces_code: bool, in_code: bool) -> bool:
    if line in ("...", "…") or line.startswith("⋮"):
        return line.startswith("⋮") or (replaces_code and in_code)
    comment = _COMMENT.search(line)
    if comment is None or not (in_code or replaces_code):
        return False
    remark = comment[1].strip().lower()
    words = " ".join(re.findall(r"\w+", remark))
    is_elided = remark.lstrip("([").startswith(("...", "…")) or (
        replaces_code and remark.endswith(("...", "…"))
    )
    if is_elided and (words or replaces_code) and _ELIDED.match(words):
        return True
    return (replaces_code or " " in words) and bool(_PLACEHOLDER.fullmatch(words))


def added_suppression(path: str, before: str, after: str) -> str | None:
    """A comment that moved counts as new, unless the line that it silences moved with it."""
    if not path.endswith(CODE) or not _MAY_SUPPRESS.search(after):
        return None
    before, after = _without_strings(path, before), _without_strings(path, after)
    if not _silenced(after) - _silenced(before):
        return None
    for gone, came in _added_lines(before, after):
        old, new = (Counter(_SUPPRESSION.findall(" \n//".join(["", *lines]))) for lines in (gone, came))
        if extra := new - old:
            return str(next(iter(extra)))
    return None


def _silenced(text: str) -> Counter[tuple[str, str]]:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    # One that opens a range silences more than the next line, so its place matters too.
    return Counter(
        (line, after if _FOR_ONE_LINE.search(line) else f"{at} {after}")
        for at, (line, after) in enumerate(pairwise([*lines, ""]))
        if _SUPPRESSION.search(f"//{line}")
    )


def _without_strings(path: str, text: str) -> str:
    content = bytearray(text.encode(errors="surrogateescape"))
    for node in find(path, text, "(string_fragment) @found") if path.endswith(SCRIPTS) else []:
        place = slice(node.start_byte, node.end_byte)
        content[place] = content[place].translate(bytes.maketrans(b"@-:", b"   "))
    return content.decode(errors="replace")


def check_no_type_escape(path: str, before: str, after: str) -> None:
    if path.endswith(CODE) and _escapes(path, after) - _escapes(path, before):
        raise Refusal(f"A repair may not add `any` or a double cast, as this does in {path}. Use real types.")


def non_null_assertions(path: str, text: str) -> int:
    if not re.search("!(?!=)", text):
        return 0
    return len(find(path, text, "(non_null_expression) @found"))


def _escapes(path: str, text: str) -> Counter[str]:
    """Counted by the kind of place, so that dropping one `any` does not pay for a new cast."""
    if not path.endswith(SCRIPTS):
        text = "\n".join(re.findall(r"<script[^>]*>(.*?)</script>", text, re.DOTALL))
        path += ".ts"
    escapes = _ESCAPES + ("" if may_hold_jsx(path) else "(type_assertion (type_assertion) @found)")
    return Counter(f"{node.type} in {node.parent and node.parent.type}" for node in find(path, text, escapes))
