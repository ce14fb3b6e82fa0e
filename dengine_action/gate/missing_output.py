"""Early signs that the repo's own check needs the builds that were put off, which save runs in vain."""

import glob
import posixpath
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from dengine_action.gate.check import MISSING_MODULE, Check, Report
from dengine_action.gate.plan import Plan
from dengine_action.node.workbench import Workbench
from dengine_action.source.kinds import CODE, without_extension
from dengine_action.source.layout import UNKNOWN, Layout
from dengine_action.source.specifiers import specifiers_in
from dengine_action.workspace.paths import join


@dataclass
class Lookout:
    """Once an own check seems to lack a build, those that have not begun would have to run again after it."""

    is_watching: bool = False
    touched: Collection[str] = ()
    has_seen: bool = False
    has_called_off: bool = False

    def anew(self) -> "Lookout":
        return Lookout(self.is_watching, self.touched)

    def lets_one_begin(self) -> bool:
        if self.has_seen:
            self.has_called_off = True
            return False
        return True

    def see(self, check: Check, report: Report) -> None:
        codes = (it.code for it in report.binding_findings if it.file not in self.touched)
        if (
            self.is_watching
            and check.is_own
            and (report.breakdown or any(it in MISSING_MODULE for it in codes))
        ):
            self.has_seen = True


def lacks_output(plan: Plan, bench: Workbench) -> bool:
    """In the prepared worktree. A check with generators may yet get its files from those."""
    own = plan.only([check for check in plan.checks if check.is_own and not check.generators])
    named = [join(check.folder, it) for check in own.checks for it in check.step.words if it.endswith(CODE)]
    places = {without_extension(it) for it in (*named, *_imported_from_nowhere(own, bench.base))}
    files = (bench.worktree.root / place for place in places)
    return any(not any(file.parent.glob(f"{glob.escape(file.name)}*")) for file in files)


def _imported_from_nowhere(plan: Plan, layout: Layout) -> Iterator[str]:
    projects = plan.projects_in(layout)
    importers = (path for path in layout.importers[UNKNOWN] if any(it.owns(path) for it in projects))
    for path, text in layout.snapshot.texts(importers):
        for it in specifiers_in(text):
            if it.written.startswith(".") and it.is_code_in(text) and not layout.resolve(path, it.written):
                yield join(posixpath.dirname(path), it.written)
