"""The repo's linters, on the files that a change touches."""

import posixpath
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch

from dengine_action.gate.check import Check, Report
from dengine_action.gate.checks.command import Command
from dengine_action.gate.linters import LINTERS
from dengine_action.gate.linters.linter import Linter
from dengine_action.node.commands import MOST_NAMED_FILES
from dengine_action.node.installs import install_root, shapes_an_install
from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding, counted
from dengine_action.source.kinds import CODE, TYPESCRIPT, is_test
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.source.scripts.expanding import steps_of_command
from dengine_action.source.scripts.steps import Step
from dengine_action.source.scripts.tools import Use, steps_around
from dengine_action.workspace.paths import folders_above, is_within, relative
from dengine_action.workspace.sandbox import Finished
from dengine_action.workspace.snapshot import Snapshot

CONFIGS = tuple(pattern for linter in LINTERS for pattern in (*linter.configs, *linter.ignore_files))

_SCRIPTS = r"lint|check|^(?:test|ci|verify|validate)$"


@dataclass(frozen=True, kw_only=True)
class Lint(Check):
    linter: Linter
    files: tuple[str, ...]
    importers: tuple[str, ...] = ()
    """A rule that knows types can fail these too."""
    is_whole: bool = False
    """It lints all that the repo's script does."""
    rule: str = ""
    """Only this one, which is turned on for the purpose."""
    places: tuple[str, ...] = field(default=(), compare=False)
    probe: str = field(default="", compare=False)
    """Where none of the files exists yet, this one shows whether the linter works at all."""

    kind = "lint"

    def run(self, bench: Workbench) -> Report:
        files = [*self.files, *self._importers_at_risk(bench)]
        present = [path for path in files if path in bench.snapshot]
        if not (present or self.is_whole or (files and self.probe)):
            return Report(self.linter.name, had_nothing_to_do=True)
        findings = []
        for finished in self.started(bench, present or [self.probe], *self.linter.reporting):
            found = self.linter.findings_in(finished.output, self.step, bench.worktree)
            if finished.stopped_because or not (finished.ok or found):
                return Report(self.linter.name, breakdown=finished)
            findings += [it for it, binds in found if self._counts(it, binds, files)]
        more = len(files) - len(self.files)
        return Report(self.linter.name + f", with {counted(more, 'importer')}" * bool(more), findings)

    def _importers_at_risk(self, bench: Workbench) -> list[str]:
        present = [path for path in self.importers if path in bench.snapshot]
        typical = sorted(present, key=lambda it: (not it.endswith(TYPESCRIPT), is_test(it)))[:1]
        return present if any(self.linter.may_know_types(self.step, it, bench) for it in typical) else []

    def started(self, bench: Workbench, paths: list[str], *options: str) -> list[Finished]:
        named = [f"./{relative(path, self.folder)}" for path in paths]
        batches = [named[at : at + MOST_NAMED_FILES] for at in range(0, len(named), MOST_NAMED_FILES)]
        start = self.step.followed_by(*self.linter.only(self.rule), *options)
        return [
            bench.commands.run(start.followed_by(*batch))
            for batch in ([list(self.places or ["."])] if self.is_whole else batches)
        ]

    def _counts(self, finding: Finding, binds: bool, files: list[str]) -> bool:
        if not (self.is_whole or finding.file in files):
            return False
        return self.linter.is_of(finding, self.rule) if self.rule else binds

    @property
    def is_compiler(self) -> bool:
        return False

    @property
    def runs_the_repos_code(self) -> bool:
        return False

    def other_folders(self, layout: Layout) -> list[str]:
        named = map(posixpath.dirname, (*self.files, *self.importers))
        return super().other_folders(layout) if self.is_whole else list(named)

    def before(self, origins: Mapping[str, str]) -> Check:
        return replace(self, files=tuple(origins.get(path, path) for path in self.files))

    def is_answered_by(self, other: Check, snapshot: Snapshot) -> bool:
        present = set(filter(snapshot.__contains__, self.files))
        if isinstance(other, Lint) and present and present.issubset(other.files):
            has_all = set(self.importers) <= {*other.files, *other.importers}
            other = replace(other, files=self.files, importers=self.importers) if has_all else other
        return self == other

    @property
    def subject(self) -> str:
        place = self.folder or "the repo"
        if not (self.is_whole or self.files):
            return f"Lint of the importers in {place}"
        return f"{self.rule or 'Lint'} in {place if self.is_whole else counted(len(self.files), 'file')}"


@dataclass(frozen=True)
class LintCommand(Command):
    kind = "lint"


def lint_checks(
    paths: Collection[str], layout: Layout, command: str, *, whole: bool = False, with_importers: bool = False
) -> list[Check]:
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
        reached = dict.fromkeys(
            path for path in layout.code_files if any(is_within(path, it) for it in shaken)
        )
        groups: dict[Use, list[str]] = {}
        for path, use in _uses(linter, dict.fromkeys([*paths, *reached]), layout, given):
            groups.setdefault(use, []).append(path)
        for path, use in _uses(linter, _importers_of(paths, layout) if with_importers else [], layout, given):
            # No CI lints a file that no script does.
            if use.step.source and path not in reached:
                groups.setdefault(use, []).append(path)
        for use, files in groups.items():
            is_whole = whole or not set(files).isdisjoint(reached)
            probe = next((it for it in layout.code_files if it not in paths and use.is_given(it)), "")
            named = [] if is_whole else files
            own, others = (
                tuple(it for it in named if it in paths),
                tuple(it for it in named if it not in paths),
            )
            check = Lint(use.step, linter=linter, files=own, importers=others, is_whole=is_whole)
            checks.append(replace(check, places=use.places, probe=probe))
    return checks


def _importers_of(paths: Collection[str], layout: Layout) -> list[str]:
    """Direct or not. A project with an install of its own has a lint job of its own too, or none."""

    def installs_of(path: str) -> list[Package]:
        return [install_root(it, layout) for it in layout.packages.above(path)[:1]]

    own = list(map(installs_of, paths))
    return sorted(it for it in layout.dependents(paths).difference(paths) if installs_of(it) in own)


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
