"""After a fuzzy match: makes the model's change to the file's real text, not to its memory of it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from rapidfuzz.distance import OSA

_TOKEN = re.compile(r"\d[\w.]*|[\w$]+|[ \t]+|[<>=!&|?+*-]+|.", re.DOTALL)
# Tokens that carry meaning, unlike quotes, commas and brackets.
_WORD = re.compile(r"\d[\w.]*|[\w$]+|[<>=!&|?+*-]+")
_DECLARED = re.compile(
    r"\b(?:function\*?|class|interface|enum|type) ([\w$]+)|\A[\w\s]{0,40}?\b(?:const|let) ([\w$]+)"
    r"|^[\w\t ]{0,40}?(?<![\w$])(?!if|for|while|switch|catch)([\w$]+)\(.*\{$",
    re.MULTILINE,
)
_NAME = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*")
_SHORTEST_ANCHOR = 6
_SHORTEST_SLIP = 8


class Conflict(Exception):
    """The model changed the very text that it misremembered."""


class _Change(NamedTuple):
    start: int
    stop: int
    items: tuple[str, ...]
    is_real: bool


def merge(search: Sequence[str], real: Sequence[str], replace: Sequence[str]) -> list[str]:
    if _is_a_look_alike(search, real):
        raise Conflict
    merged = _three_way(search, real, replace, _merge_words)
    # A misremembered line or value that the model moved or copied looks like new text to the merge.
    wrong_lines = {line.strip() for line in search} - {line.strip() for line in real}
    wrong_words, added_words = _words(search) - _words(real), _words(merged) - _words(real)
    if wrong_words & added_words or any(line.strip() in wrong_lines for line in merged if _words([line])):
        raise Conflict
    return merged


def _is_a_look_alike(search: Sequence[str], real: Sequence[str]) -> bool:
    """Code of the same shape under another name is other code."""
    exact = {line.strip() for line in search} & {line.strip() for line in real}
    if max(map(len, exact), default=0) < _SHORTEST_ANCHOR:
        return _names(search) != _names(real)
    declared = {"".join(groups) for groups in _DECLARED.findall("\n".join(search))}
    names = set(_names(real))
    return any(not any(_is_a_slip(name, other) for other in names) for name in declared - names)


def _is_a_slip(written: str, real: str) -> bool:
    """One letter off inside a long name. At the end it tells siblings apart: user and users, v1 and v2."""
    return (
        len(real) >= _SHORTEST_SLIP
        and written[-1] == real[-1]
        and written[0] == real[0]
        and OSA.distance(written, real) == 1
    )


def _names(lines: Sequence[str]) -> list[str]:
    return _NAME.findall("\n".join(lines))


def _words(lines: Sequence[str]) -> Counter[str]:
    return Counter(_WORD.findall("\n".join(lines)))


def _merge_words(search: Sequence[str], real: Sequence[str], replace: Sequence[str]) -> list[str]:
    if not search or len(search) != len(real) or (not replace and _words(search) != _words(real)):
        raise Conflict
    if not replace:
        return []
    tokens = [_TOKEN.findall("\n".join(lines)) for lines in (search, real, replace)]
    return "".join(_three_way(tokens[0], tokens[1], tokens[2], _overwrite_typo)).split("\n")


def _overwrite_typo(search: Sequence[str], real: Sequence[str], replace: Sequence[str]) -> list[str]:
    """Text that the model drops anyway may be misspelt. A wrong number may have shaped the new one."""
    remembered, actual = (_WORD.findall("".join(tokens)) for tokens in (search, real))
    if not search or len(remembered) != len(actual) or any(w[0].isdigit() for w in {*remembered} ^ {*actual}):
        raise Conflict
    return list(replace)


def _three_way(
    base: Sequence[str],
    real: Sequence[str],
    wanted: Sequence[str],
    settle: Callable[[Sequence[str], Sequence[str], Sequence[str]], list[str]],
) -> list[str]:
    merged: list[str] = []
    position = 0
    for group in _overlapping(sorted([*_changes(base, real, True), *_changes(base, wanted, False)])):
        span = range(group[0].start, max(change.stop for change in group))
        old = list(base[span.start : span.stop])
        ours, theirs = (
            _applied(base, span, [c for c in group if c.is_real == side]) for side in (True, False)
        )
        merged += base[position : span.start]
        merged += theirs if ours in (old, theirs) else ours if theirs == old else settle(old, ours, theirs)
        position = span.stop
    return merged + list(base[position:])


def _changes(base: Sequence[str], other: Sequence[str], is_real: bool) -> Iterator[_Change]:
    for kind, start, stop, first, last in SequenceMatcher(None, base, other, autojunk=False).get_opcodes():
        if kind != "equal":
            yield _Change(start, stop, tuple(other[first:last]), is_real)


def _overlapping(changes: list[_Change]) -> list[list[_Change]]:
    groups: list[list[_Change]] = []
    for change in changes:
        if groups and any(change.start < old.stop or change[:2] == old[:2] for old in groups[-1]):
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def _applied(base: Sequence[str], span: range, changes: list[_Change]) -> list[str]:
    items: list[str] = []
    position = span.start
    for change in changes:
        items += [*base[position : change.start], *change.items]
        position = change.stop
    return items + list(base[position : span.stop])
