"""Adds the imports that a change forgot, where each name has only one possible source."""

import re
from collections.abc import Sequence

from dengine_action.gate.fixers.fixer import Mended
from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding, Match, Refusal
from dengine_action.typescript.refactoring.imports import has_one_exporter
from dengine_action.typescript.refactoring.refactorings import Refactorings
from dengine_action.typescript.refactoring.requests import FixImports
from dengine_action.typescript.refactoring.text_edits import Offsets
from dengine_action.workspace.snapshot import Snapshot

_UNKNOWN_NAME = ("TS2304", "TS2552", "TS2582", "TS2593")
_NAME = re.compile(r"[\w$]*")


def with_missing_imports(bench: Workbench, snapshot: Snapshot, findings: Sequence[Finding]) -> Mended:
    touched = bench.base.snapshot.differing(snapshot)
    unknown = [it for it in findings if it.code in _UNKNOWN_NAME and snapshot.is_readable(it.file or "")]
    if not unknown or not all(
        name and has_one_exporter(name, snapshot) for name in _names_at(unknown, snapshot)
    ):
        return Mended(snapshot)
    paths = tuple(path for path in touched if any(path == it.file for it in unknown))
    try:
        mended, how = Refactorings(bench).carry_out(FixImports("add_missing", paths), snapshot)
    except Refusal:
        return Mended(snapshot)
    return Mended(mended, tuple(Match.by_compiler(path, how) for path in snapshot.differing(mended)))


def _names_at(findings: list[Finding], snapshot: Snapshot) -> set[str]:
    names = set()
    for finding in findings:
        text = snapshot.text(str(finding.file))
        found = _NAME.match(text, Offsets(text)(((finding.line or 1) - 1, (finding.column or 1) - 1)))
        names.add(found[0] if found else "")
    return names
