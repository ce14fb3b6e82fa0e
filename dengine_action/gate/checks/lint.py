"""The repo's linters, on the files that a change touches."""

import posixpath
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch

from dengine_action.gate.check import Check, Report
from dengine_action.gate.checks.command import Command
from dengine_action.gate.linters import LINTERS
from dengine_action.gate.linters.linter import Linter
from dengine_action.node.dependencies import shapes_an_install
from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding, counted
from dengine_action.source.kinds import CODE
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.expanding import steps_of_command
from dengine_action.source.scripts.steps import Step
from dengine_action.source.scripts.tools import Use, steps_around
from dengine_action.workspace.paths import folders_above, is_within, relative
from dengine_action.workspace.sandbox import Finished
from dengine_action.workspace.snapshot import Snapshot

CONFIGS = tuple(pattern for linter in LINTERS for pattern in (*linter.configs, *linter.ignore_files))

_SCRIPTS = r"lint|check|^(?:test|ci|verify|validate)$"
# A shell takes a command of 128 kB at most.
_MOST_NAMED_FILES = 400


@dataclass(frozen=True, kw_only=True)
class Lint(Check):
    linter: Linter
    files: tuple[str, ...]
    is_whole: bool = False
    """It lints all that the repo's script does."""
    rule: str = ""
    """Only this one, which is turned on for the purpose."""
    places: tuple[str, ...] = field(default=(), compare=False)
    probe: str = field(default="", compare=False)
    """Where none of the files exists yet, this one shows whether the linter works at all."""

    kind = "lint"

    def run(self, bench: Workbench) -> Report:
        present = [path for path in self.files if path in bench.snapshot]
        if not (present or self.is_whole or self.probe):
            return Report(self.linter.name)
        findings = []
        for finished in self.started(bench, present or [self.probe], *self.linter.reporting):
            found = self.linter.findings_in(finished.output, self.step, bench.worktree)
            if finished.stopped_because or not (finished.ok or found):
                return Report(self.linter.name, breakdown=finished)
            findings += [it for it, binds in found if self._counts(it, binds)]
        return Report(self.linter.name, findings)

    def started(self, bench: Workbench, paths: list[str], *options: str) -> list[Finished]:
        named = [f"./{relative(path, self.folder)}" for path in paths]
        batches = [named[at : at + _MOST_NAMED_FILES] for at in range(0, len(named), _MOST_NAMED_FILES)]
        start = (*self.step.tokens, *map(shlex.quote, (*self.linter.only(self.rule), *options)))
        return [
            bench.commands.run(replace(self.step, tokens=(*start, *map(shlex.quote, batch))))
            for batch in ([list(self.places or ["."])] if self.is_whole else batches)
        ]

    def _counts(self, finding: Finding, binds: bool) -> bool:
        if not (self.is_whole or finding.file in self.files):
            return False
        return self.linter.is_of(finding, self.rule) if self.rule else binds

    @property
    def is_compiler(self) -> bool:
        return False

    @property
    def runs_the_repos_code(self) -> bool:
        return False

    def other_folders(self, layout: Layout) -> list[str]:
        return super().other_folders(layout) if self.is_whole else [*map(posixpath.dirname, self.files)]

    def before(self, origins: Mapping[str, str]) -> Check:
        return replace(self, files=tuple(origins.get(path, path) for path in self.files))

    def is_answered_by(self, other: Check, snapshot: Snapshot) -> bool:
        present = set(filter(snapshot.__contains__, self.files))
        if isinstance(other, Lint) and present and present.issubset(other.files):
            other = replace(other, files=self.files)
        return self == other

    @property
    def subject(self) -> str:
        files = self.folder or "the repo" if self.is_whole else counted(len(self.files), "file")
        return f"{self.rule or 'Lint'} in {files}"


@dataclass(frozen=True)
class LintCommand(Command):
    kind = "lint"


def lint_checks(paths: Collection[str], layout: Layout, command: str, *, whole: bool = False) -> list[Check]:
    """A new config or dependency can fail any file, so then all below it are linted."""
    folder = layout.snapshot.repo.folder
    given = steps_of_command(command, Step(folder, origin="lint_command"), layout) if command else []
    checks: list[Check] = [LintCommand(it) for it in given if not any(one.use_in(it) for one in LINTERS)]
    for linter in LINTERS:
        if not any(linter.package in it.dependencies for it in layout.packages.by_folder.values()):
            continue
        shaken = [
            posixpath.dirname(path)
            for path in paths
            if shapes_an_install(path) or _is_among(path, linter.configs)
        ]
        reached = [path for path in layout.code_files if any(is_within(path, it) for it in shaken)]
        groups: dict[Use, list[str]] = {}
        for path, use in _uses(linter, dict.fromkeys([*paths, *reached]), layout, given):
            groups.setdefault(use, []).append(path)
        for use, files in groups.items():
            is_whole = whole or not set(files).isdisjoint(reached)
            probe = next((it for it in layout.code_files if it not in files and use.is_given(it)), "")
            named = () if is_whole else tuple(files)
            checks.append(
                Lint(use.step, linter=linter, files=named, is_whole=is_whole, places=use.places, probe=probe)
            )
    return checks


def _uses(
    linter: Linter, paths: Collection[str], layout: Layout, given: list[Step]
) -> Iterator[tuple[str, Use]]:
    homes = {posixpath.dirname(path) for path in layout.snapshot if _is_among(path, linter.configs)}
    by_folder: dict[str, list[Use]] = {}
    for path in paths:
        if path.endswith((*CODE, *linter.other_endings)) and not shapes_an_install(path):
            if (folder := posixpath.dirname(path)) not in by_folder:
                steps = given or steps_around(path, layout, _SCRIPTS)
                found = list(filter(None, map(linter.use_in, steps)))
                by_folder[folder] = found or ([] if given else _unscripted(linter, path, homes, layout))
            yield from [(path, use) for use in by_folder[folder] if use.is_given(path)][:1]


def _unscripted(linter: Linter, path: str, homes: set[str], layout: Layout) -> list[Use]:
    """A wrapper such as `next lint` runs it, or an editor or a git hook does."""
    is_declared = any(linter.package in it.dependencies for it in layout.packages.above(path))
    nearest = [folder for folder in folders_above(path) if folder in homes and is_declared][:1]
    return [Use(Step(folder).becoming(*linter.command)) for folder in nearest]


def _is_among(path: str, patterns: Collection[str]) -> bool:
    name = posixpath.basename(path)
    return any(fnmatch(name, pattern) for pattern in patterns)
