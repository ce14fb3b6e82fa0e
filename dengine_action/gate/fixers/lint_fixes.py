"""The linters' own safe fixes, for the files where they have found something."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from dengine_action.gate.checks.lint import Lint, lint_checks
from dengine_action.gate.fixers.fixer import Mended
from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding, Match
from dengine_action.workspace.snapshot import Snapshot


def with_lint_fixes(
    bench: Workbench,
    snapshot: Snapshot,
    findings: Sequence[Finding],
    *,
    rule: str = "",
    old_too: bool = False,
) -> Mended:
    """A file that the linter would have rewritten before the edit is left alone, unless that is the job."""
    base, matches = bench.base.snapshot, []
    faulted = {(it.tool, it.file) for it in findings if it.kind == "lint" and it.file}
    paths = sorted({str(path) for _, path in faulted})
    for check in lint_checks(paths, bench.layout_of(snapshot), bench.settings.lint_command) if paths else ():
        if not isinstance(check, Lint):
            continue
        check = replace(check, rule=rule)
        files = [path for path in check.files if (check.linter.name, path) in faulted]
        fixed = _fixed(bench, check, snapshot, files)
        untidy = {} if old_too else _fixed(bench, check, base, fixed)
        kept = {path: text for path, text in fixed.items() if path not in untidy}
        snapshot = snapshot.changed(kept)
        matches += [Match(path, f"fixed by {check.linter.name}") for path in kept]
    return Mended(snapshot, tuple(matches))


def _fixed(bench: Workbench, check: Lint, snapshot: Snapshot, paths: Collection[str]) -> dict[str, str]:
    if not (files := list(filter(snapshot.is_readable, paths))):
        return {}
    # What was generated stays, since a rule that knows types may need it.
    bench.dependencies.provide(bench.layout, [check.folder])
    bench.reset_to(snapshot)
    check.started(bench, files, *check.linter.fixing)
    fixed = {
        path: after for path, text in snapshot.texts(files) if (after := bench.worktree.read(path)) != text
    }
    bench.reset_to(bench.snapshot)
    return fixed
