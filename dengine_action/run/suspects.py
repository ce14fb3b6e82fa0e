"""The code that may lie behind a failed test."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from posixpath import commonpath

from dengine_action.context.excerpts import Source
from dengine_action.context.picks import Pick, can_show, mentioned_picks, merged
from dengine_action.context.query import compound_names
from dengine_action.result import Finding
from dengine_action.source.kinds import CODE, is_test, is_vendored
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot

_MOST_FILES = 4
_MOST_FILES_READ = 300
_MOST_NAMES = 12
_MOST_CLUES = 6
_MOST_HOLDERS = 6
_MOST_ROWS = 3
_STACK_FRAME = re.compile(r"(?m)^\s*(?:at|\u276f) .*")


def clues_in(failed: Sequence[Finding], snapshot: Snapshot) -> list[Pick]:
    """The lines in their stacks, and those that write a rare name which a test got without asking for it."""
    in_stacks = (replace(it, only_these_parts=True) for it in _in_stacks(failed, snapshot))
    return [*in_stacks, *merged(_holders_of_names(failed, snapshot))[:_MOST_CLUES]]


def _in_stacks(failed: Sequence[Finding], snapshot: Snapshot) -> list[Pick]:
    picks = mentioned_picks("\n".join(it.message for it in failed), snapshot)[:_MOST_FILES]
    return [replace(it, why="in a failed test's stack") for it in picks]


def _holders_of_names(failed: Sequence[Finding], snapshot: Snapshot) -> Iterator[Pick]:
    """The rarest name first, each in the source file that lies nearest to its test."""
    test_of = {
        name: it.file
        for it in failed
        if it.file and snapshot.is_readable(it.file)
        for name in compound_names(_STACK_FRAME.sub("", it.message))
        if name not in snapshot.text(it.file)
    }
    holders = {name: _sources_with(name, snapshot) for name in [*test_of][-_MOST_NAMES:]}
    for name in sorted(holders, key=lambda it: len(holders[it])):
        if 0 < len(holders[name]) <= _MOST_HOLDERS:
            path = max(holders[name], key=lambda it: len(commonpath([it, test_of[name]])))
            rows = Source(path, snapshot.text(path)).rows_with(name)[:_MOST_ROWS]
            lines = [range(row, row + 1) for row in rows]
            yield Pick(path, f"holds {name}, which a failed test met", lines=lines, only_these_parts=True)


def _sources_with(name: str, snapshot: Snapshot) -> list[str]:
    paths = (it for it in snapshot.mentioning(name) if it.endswith(CODE))
    return [it for it in paths if not (is_test(it) or is_vendored(it)) and can_show(it, snapshot)]


def picks_behind(findings: Sequence[Finding], changed: Collection[str], layout: Layout) -> list[Pick]:
    """Its stack, and what it imports, nearest first. Where a PR has `changed` some of that, only those."""
    snapshot, failed = layout.snapshot, [it for it in findings if it.kind == "tests"]
    in_stacks = _in_stacks(failed, snapshot)
    reached = [*dict.fromkeys([*(it.file for it in failed if it.file), *(it.path for it in in_stacks)])]
    for path in reached:
        if snapshot.is_readable(path) and len(reached) < _MOST_FILES_READ:
            reached += [it for it in layout.imports_of(path, snapshot.text(path)) if it not in reached]
    sources = [path for path in reached if path in snapshot and not is_test(path)]
    suspects = [path for path in sources if path in changed] or sources
    return merged([*in_stacks, *(Pick(path, "a failed test uses it") for path in suspects[:_MOST_FILES])])
