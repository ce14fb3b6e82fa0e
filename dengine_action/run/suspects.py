"""The code that may lie behind a failed test."""

from collections.abc import Collection, Sequence

from dengine_action.context.picks import Pick, mentioned_picks, merged
from dengine_action.result import Finding
from dengine_action.source.kinds import is_test
from dengine_action.source.layout import Layout

_MOST_FILES = 4
_MOST_FILES_READ = 300


def picks_behind(findings: Sequence[Finding], changed: Collection[str], layout: Layout) -> list[Pick]:
    """Its stack, and what it imports, nearest first. Where a PR has `changed` some of that, only those."""
    snapshot, failed = layout.snapshot, [it for it in findings if it.kind == "tests"]
    in_stacks = mentioned_picks("\n".join(it.message for it in failed), snapshot)[:_MOST_FILES]
    reached = [*dict.fromkeys([*(it.file for it in failed if it.file), *(it.path for it in in_stacks)])]
    for path in reached:
        if snapshot.is_readable(path) and len(reached) < _MOST_FILES_READ:
            reached += [it for it in layout.imports_of(path, snapshot.text(path)) if it not in reached]
    sources = [path for path in reached if path in snapshot and not is_test(path)]
    suspects = [path for path in sources if path in changed] or sources
    return merged([*in_stacks, *(Pick(path, "a failed test uses it") for path in suspects[:_MOST_FILES])])
