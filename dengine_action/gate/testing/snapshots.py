"""Snapshots that a change outdates. The runner rewrites them, and they join the diff."""

import re
from collections.abc import Sequence

from dengine_action.gate.install_inputs import check_install_is_kept
from dengine_action.gate.testing.suites import suites_for
from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding
from dengine_action.workspace.snapshot import Snapshot

_MISMATCH = re.compile(r"Snapshot `.*` mismatched|^.*to(?:Match|ThrowErrorMatching)(?:Inline)?Snapshot\(")


def outdated(findings: Sequence[Finding]) -> list[str]:
    """The test files, if snapshots are all that fails."""
    is_all = all(it.kind == "tests" and _MISMATCH.search(it.message) for it in findings)
    return sorted({it.file for it in findings if it.file}) if is_all else []


def updated(bench: Workbench, tests: list[str]) -> Snapshot:
    """Of the snapshot that is laid out."""
    worktree = bench.worktree
    for suite in suites_for(tests, bench.layout):
        if own := [path for path in tests if path in suite.paths]:
            suite.runner.run(bench, own, updating=True)
    written = worktree.rewritten() | {path: worktree.read(path) for path in worktree.created()}
    after = bench.snapshot.changed(
        {path: text for path, text in written.items() if path in tests or path.endswith(".snap")}
    )
    check_install_is_kept(bench.snapshot, after, "A test")
    return after
