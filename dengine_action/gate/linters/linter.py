"""What the gate must know of a linter."""

import re
from abc import ABC, abstractmethod
from typing import ClassVar
from urllib.parse import unquote

from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding
from dengine_action.source.scripts.steps import Step
from dengine_action.source.scripts.tools import Syntax, Use
from dengine_action.typescript.output import repo_path
from dengine_action.workspace.worktree import Worktree

_ANNOTATION = re.compile(r"(?m)^::(error|warning|notice) (.*?)::(.*)$")

Found = list[tuple[Finding, bool]]
"""Each finding, and whether it fails the repo's script."""


class Linter(ABC):
    command: ClassVar[tuple[str, ...]]
    package: ClassVar[str]
    configs: ClassVar[tuple[str, ...]]
    ignore_files: ClassVar[tuple[str, ...]] = ()
    other_endings: ClassVar[tuple[str, ...]] = ()
    """Of the files that it lints besides code."""
    syntax: ClassVar[Syntax]
    reporting: ClassVar[tuple[str, ...]]
    fixing: ClassVar[tuple[str, ...]]
    """For its safe fixes alone."""

    @property
    def name(self) -> str:
        return self.command[0]

    def use_in(self, step: Step) -> Use | None:
        return Use.read(step, 1, self.syntax) if step.program == self.name else None

    @abstractmethod
    def only(self, rule: str) -> list[str]:
        """The options that turn on one rule. None for the empty name."""

    def may_know_types(self, step: Step, path: str, bench: Workbench) -> bool:
        """A linter that is fast enough is not asked."""
        return True

    def is_of(self, finding: Finding, rule: str) -> bool:
        """Each linter spells a rule's group in one way in its config, and in another in its report."""
        return re.findall(r"[\w-]+", finding.code)[-1:] == [rule.rpartition("/")[2]]

    def findings_in(self, output: str, step: Step, worktree: Worktree) -> Found:
        """From GitHub's annotations, the one format that has stayed the same in Biome and oxlint."""
        found = []
        for level, listed, message in _ANNOTATION.findall(output):
            said = {name: unquote(value) for name, value in re.findall(r"(\w+)=([^,]*)", listed)}
            if "file" in said:
                path = repo_path(said["file"], step.folder, worktree)
                place = (int(said.get(it, 1)) for it in ("line", "col"))
                text = re.sub(r"^\S+:\d+:\d+: ", "", unquote(message))
                finding = Finding(
                    path, next(place), next(place), said.get("title", ""), text, self.name, "lint"
                )
                found.append((finding, level == "error" or (level == "warning" and denies_warnings(step))))
        return found


def denies_warnings(step: Step) -> bool:
    return step.has("--deny-warnings", "--error-on-warnings") or "0" in step.values_of("--max-warnings")
