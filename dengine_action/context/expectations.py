"""Tests and snapshots that expect a text which the request is about, and so are likely to break."""

import re
from collections.abc import Iterator
from itertools import islice

from dengine_action.context.excerpts import Source
from dengine_action.context.picks import can_show
from dengine_action.source.kinds import SCRIPTS, is_test
from dengine_action.workspace.snapshot import Snapshot

_QUOTED = re.compile(r"""(?<!\w)(["'`])((?:(?!\1).){6,200})\1|\u201c(.{6,200}?)\u201d""")
_TWO_WORDS = re.compile(r"\w[^{}()=;]* [^{}()=;]*\w")
_MOST_PHRASES = 3
_MOST_FILES = 5
_MOST_PLACES_IN_A_FILE = 5


def expectations(code: list[Source], request: str, snapshot: Snapshot) -> Iterator[tuple[str, list[int]]]:
    """Each path, with the rows that hold such a text."""
    shown = "\n".join(source.text_of(sorted(source.seen)) for source in code)
    phrases = {it for it in _phrases(request) if it in shown} | {
        it for it in _phrases(shown) if it in request
    }
    longest = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))[:_MOST_PHRASES]
    paths = dict.fromkeys(path for phrase in longest for path in snapshot.mentioning(phrase))
    tests = (it for it in paths if it.endswith(".snap") or (is_test(it) and it.endswith(SCRIPTS)))
    for path in islice((it for it in tests if can_show(it, snapshot)), _MOST_FILES):
        lines = Source(path, snapshot.text(path)).lines
        rows = [row for row, line in enumerate(lines) if any(phrase in line for phrase in longest)]
        yield path, rows[:_MOST_PLACES_IN_A_FILE]


def _phrases(text: str) -> list[str]:
    """Of its quoted texts. One word alone is in too many tests to mean anything."""
    quoted = (re.sub(r"\$\{.*?\}", ";", plain or curly) for _, plain, curly in _QUOTED.findall(text))
    return [phrase for it in quoted for phrase in _TWO_WORDS.findall(it)]
