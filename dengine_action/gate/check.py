"""A check: a prepared worktree in, findings out."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar

from dengine_action.node.workbench import Workbench
from dengine_action.result import CheckKind, Finding
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.steps import Step
from dengine_action.typescript.resident import Glance
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.sandbox import Finished
from dengine_action.workspace.snapshot import Snapshot

NOT_FOUND = 127
MISSING = {f"TS{it}" for it in (2304, 2305, 2307, 2688, 2694, 2724, 5083, 5058, 6053, 18003)}
"""The errors for a module, an export, a name or a config that is not there."""
MISSING_MODULE = ("TS2307", "TS6305")


@dataclass(frozen=True)
class Report:
    checker: str
    """The tool and its version."""
    findings: list[Finding] = field(default_factory=list)
    listed: set[str] = field(default_factory=set)
    """The files that it read."""
    strays: set[str] = field(default_factory=set)
    """Files of the user's checkout that it read in place of the worktree's."""
    breakdown: Finished | None = None
    """Set if it failed and named no finding."""
    may_hide_more: bool = False
    """One of its findings may have stopped it from looking for others."""
    side_findings: list[Finding] = field(default_factory=list)
    """Those of its findings that the repo's own check would pass over."""
    had_nothing_to_do: bool = False
    can_be_glanced_at: bool = False
    """A glance would take a small part of its time."""

    @property
    def binding_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding not in self.side_findings]

    @property
    def is_clean(self) -> bool:
        return not self.findings and not self.breakdown

    def ended_as(self, finished: Finished) -> "Report":
        if finished.ok:
            return replace(self, findings=[], may_hide_more=False)
        is_broken = finished.stopped_because or finished.status not in (1, 2) or not self.findings
        return replace(self, findings=[], breakdown=finished) if is_broken else self


@dataclass(frozen=True)
class Check(ABC):
    step: Step
    configs: tuple[str, ...] = ()
    """The tsconfigs that it checks whole, where that is known."""
    is_own: bool = field(default=False, compare=False)
    """It is part of the repo's own check, which `strict` wants green."""
    generators: tuple[Step, ...] = field(default=(), compare=False)
    """What its script runs first."""
    groundwork: tuple[Step, ...] = field(default=(), compare=False)
    """Also the builds before it. They run only if the base is red without them."""
    glance: Glance | None = field(default=None, kw_only=True)
    """With one, a clean report is no proof."""

    kind: ClassVar[CheckKind] = "types"
    rewrites_its_input: ClassVar[bool] = False
    """Beside the tests, that would be taken for their doing."""

    @abstractmethod
    def run(self, bench: Workbench) -> Report: ...

    @property
    def folder(self) -> str:
        return self.step.folder

    @property
    def folders(self) -> set[str]:
        return {self.folder, *map(posixpath.dirname, self.configs)}

    @property
    def is_compiler(self) -> bool:
        """If a compiler breaks down there is no verdict. Another command's failure is its verdict."""
        return True

    @property
    def writes(self) -> bool:
        """A later check may need its output, so none that may read it runs beside it."""
        return False

    @property
    def runs_the_repos_code(self) -> bool:
        return True

    def other_folders(self, layout: Layout) -> list[str]:
        """Besides those of its projects' files, the folders whose dependencies it needs."""
        is_known = bool(self.configs) and all(path in layout.configs for path in self.configs)
        below = [self.folder] if is_known else layout.packages.folders_within(self.folder)
        return [*below, *(step.folder for step in self.generators)]

    def is_reached(self, reached: Collection[str], layout: Layout) -> bool:
        return any(is_within(path, self.folder) for path in reached)

    def feeds(self, later: "Check") -> bool:
        """The repo runs the two in a row, so the later one may read this one's output."""
        is_one_script = bool(self.step.trail) and self.step.trail[:1] == later.step.trail[:1]
        return self.writes and (is_one_script or (self.is_own and later.is_own))

    def makes_needless(self, other: "Check") -> bool:
        return self == other

    def before(self, origins: Mapping[str, str]) -> "Check":
        """The same check of an older tree. `origins` holds the old path of each file that has moved."""
        return replace(self, glance=None)

    def is_answered_by(self, other: "Check", snapshot: Snapshot) -> bool:
        """On this tree, the other's report holds all that its own would."""
        return self == other

    @property
    def subject(self) -> str:
        return ", ".join(self.configs) or self.folder or "the repo"

    def described(self, checker: str) -> str:
        what = f"{self.subject} ({checker})"
        return f"{what}: `{self.step.text}`, from {self.step.source}" if self.step.source else what
