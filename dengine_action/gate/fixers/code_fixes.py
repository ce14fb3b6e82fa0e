"""The compiler's own fixes, where they keep the behaviour."""

from collections.abc import Sequence

from dengine_action.gate.fixers.fixer import Mended
from dengine_action.gate.goals import with_option
from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding, Match, Refusal
from dengine_action.source.kinds import TYPESCRIPT
from dengine_action.typescript.refactoring.refactorings import Refactorings
from dengine_action.workspace.snapshot import Snapshot

_FIXES = {
    **dict.fromkeys(("TS4114", "TS4115", "TS4116"), "fixAddOverrideModifier"),
    "TS1484": "convertToTypeOnlyImport",
    "TS1205": "convertToTypeOnlyExport",
    "TS4111": "fixNoPropertyAccessFromIndexSignature",
}


def with_code_fixes(
    bench: Workbench, snapshot: Snapshot, findings: Sequence[Finding], *, option: str = ""
) -> Mended:
    """`option` is one that the findings need, and that the config lacks."""
    wanted: dict[str, set[str]] = {}
    for finding in findings:
        if finding.code in _FIXES and finding.file in snapshot and str(finding.file).endswith(TYPESCRIPT):
            wanted.setdefault(str(finding.file), set()).add(_FIXES[finding.code])
    served = with_option(option, snapshot, bench.settings) if option and wanted else snapshot
    try:
        fixed = snapshot.changed(Refactorings(bench).code_fixed(served, wanted) if wanted else {})
    except Refusal:
        return Mended(snapshot)
    return Mended(fixed, tuple(Match.by_compiler(path, "code fix") for path in snapshot.differing(fixed)))
