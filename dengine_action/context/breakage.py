"""What an upgrade broke: its findings by kind, the names that they are about, and the lines to mend."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from tree_sitter import Node

from dengine_action.context.picks import can_show
from dengine_action.plumbing.turns import in_turns
from dengine_action.result import Finding
from dengine_action.source.kinds import is_vendored, split_lines
from dengine_action.source.syntax import is_parsable, parse, rows_of, text_of
from dengine_action.workspace.snapshot import Snapshot

NAME = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*")

_QUOTED = re.compile(r"'[^'\n]*'|\"[^\"\n]*\"|`[^`\n]*`|[\w$.]+\)?(?= is not a )")
_EXAMPLE_CHARS = 900
_LINE_CHARS = 240
_MOST_PLACES_LISTED = 40
_LONGEST_STATEMENT = 24
_MARGIN = 2
_CALLEE = {
    "call_expression": "function",
    "new_expression": "constructor",
    "jsx_opening_element": "name",
    "jsx_self_closing_element": "name",
    "generic_type": "name",
}
_STEPS_TO_A_CALL = 7
_OF_THE_PARSER = re.compile(r"TS1(?:0\d\d|1[0-8]\d|43[45])")
# The repo's own import or call fails for its module system or its `lib`.
_OF_AN_OPTION = re.compile(r"TS(?:1259|1479|2307|2550|2583|2792|2802)")


def in_packages(findings: Iterable[Finding]) -> list[Finding]:
    """No edit of the repo's code reaches these."""
    return [it for it in findings if it.kind == "types" and is_vendored(it.file or "")]


def is_of_syntax(finding: Finding) -> bool:
    return bool(_OF_THE_PARSER.fullmatch(finding.code))


def may_need_options(findings: Sequence[Finding]) -> bool:
    return bool(in_packages(findings)) or any(_OF_AN_OPTION.fullmatch(it.code) for it in findings)


def kinds_of(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Those that say the same. Each wording comes once before any comes again with other names in it."""
    wordings: dict[str, dict[str, list[Finding]]] = {}
    for finding in findings:
        said = finding.message.partition("\n")[0]
        wordings.setdefault(_wording(finding), {}).setdefault(said, []).append(finding)
    return in_turns(it.values() for it in wordings.values())


def _wording(finding: Finding) -> str:
    return re.sub(r"\d+", "", _QUOTED.sub("", finding.message.partition("\n")[0]))


def listing(findings: Sequence[Finding], room: int) -> str:
    """An example of each kind, and then as many other places as fit."""
    kinds, explained = kinds_of(findings), set()
    examples: list[str] = []
    length = max(_LINE_CHARS, min(_EXAMPLE_CHARS, room // len({*map(_wording, findings), ""})))
    for first, *_ in kinds:
        is_new = _wording(first) not in explained
        example = _shortened(str(first), length if is_new else _LINE_CHARS)
        if examples and len(example) > room:
            break
        explained.add(_wording(first))
        room -= len(example)
        examples.append(example)
    left_out = len(findings) - len(examples)
    for at, (_, *others) in enumerate(kinds[: len(examples)]):
        also = f"\n  The same at {_places(others[:_MOST_PLACES_LISTED])}"
        if others and len(also) <= room:
            room -= len(also)
            examples[at] += also
            left_out -= len(others[:_MOST_PLACES_LISTED])
    return "\n".join([*examples, *([f"and {left_out} more"] if left_out else [])])


def _shortened(text: str, length: int) -> str:
    """The compiler names the cause last."""
    return text if len(text) <= length else f"{text[: length * 3 // 5]} … {text[-length * 2 // 5 :]}"


def _places(findings: Sequence[Finding]) -> str:
    by_file = groupby(findings, lambda it: it.file)
    return "; ".join(
        f"{file}:{','.join(dict.fromkeys(str(it.line) for it in each))}" for file, each in by_file
    )


def names_at(finding: Finding, snapshot: Snapshot) -> list[str]:
    """The name under the finding, and what is called around it."""
    names, node = [], _node_at(finding, snapshot)
    if node and node.type.endswith("identifier"):
        names.append(text_of(node))
    for _ in range(_STEPS_TO_A_CALL):
        if node is None or node.type == "statement_block":
            break
        if node.type in _CALLEE and (callee := node.child_by_field_name(_CALLEE[node.type])):
            names += NAME.findall(text_of(callee))[-1:]
        node = node.parent
    return list(dict.fromkeys(names))


def names_in(finding: Finding) -> list[str]:
    """What a message quotes. A type that is written out gives only its first name."""
    quoted = _QUOTED.findall(finding.message[: 2 * _EXAMPLE_CHARS])
    plain = (re.sub(r'import\(".*?"\)|\{.*\}', "", it) for it in quoted if not re.search(r"^.[\"@.]|/", it))
    return list(dict.fromkeys(name for it in plain for name in NAME.findall(it)[:4]))


def rows_at(finding: Finding, snapshot: Snapshot) -> range:
    """The statement that holds it, or as much of that as is short."""
    row = (finding.line or 1) - 1
    rows, node = range(row, row + 1), _node_at(finding, snapshot)
    while node and node.parent and len(rows_of(node)) <= _LONGEST_STATEMENT:
        rows = rows_of(node)
        node = None if node.parent.type in ("statement_block", "program") else node.parent
    return range(max(rows.start - _MARGIN, 0), rows.stop + _MARGIN)


def placed(findings: Iterable[Finding], snapshot: Snapshot) -> Iterator[tuple[str, Finding]]:
    return ((it.file, it) for it in findings if it.file and can_show(it.file, snapshot))


def _node_at(finding: Finding, snapshot: Snapshot) -> Node | None:
    for path, _ in placed([finding], snapshot):
        text, row = snapshot.text(path), (finding.line or 0) - 1
        if is_parsable(path, text) and 0 <= row < len(lines := split_lines(text)):
            column = len(lines[row][: (finding.column or 1) - 1].encode(errors="replace"))
            return parse(path, text).named_descendant_for_point_range((row, column), (row, column + 1))
    return None
