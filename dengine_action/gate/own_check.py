"""The repo's own check: what its CI runs, or else what its package.json scripts offer."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatch
from functools import cached_property

from dengine_action.gate.check import Check
from dengine_action.gate.checks import config_globs
from dengine_action.gate.routines import NAMES_A_TYPE_CHECK, checks_among, checks_as_given
from dengine_action.node.installs import install_root
from dengine_action.source.kinds import TEST_CONFIGS
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.source.scripts.expanding import steps_of_command, steps_of_script
from dengine_action.source.scripts.steps import Script, Step
from dengine_action.source.scripts.task_graphs import TASK_CONFIGS
from dengine_action.source.scripts.workflows import ci_jobs
from dengine_action.source.tsconfig import TsConfig
from dengine_action.workspace.paths import is_within, join

_MAY_NAME_ONE = re.compile(r"(?i)types?|tsc|ts|typescript|check|(?:type|ts)[:_-]?tests?")
_USUAL_NAMES = ("build", "compile", "lint", "test", "verify", "validate", "ci")
_INTERPRETERS = ("node", "tsx", "ts-node", "jiti", "bun", "zx", "sh", "bash")


class OwnCheck:
    def __init__(self, layout: Layout, check_command: str) -> None:
        self._layout = layout
        self._command = check_command
        self._folder = layout.snapshot.repo.folder
        self._homes = layout.packages.at(self._folder)
        self._roots = [install_root(it, layout) for it in self._homes]

    @cached_property
    def checks(self) -> list[Check]:
        """Also those of its scripts that CI never runs, which are not marked as its own."""
        layout = self._layout
        if self._command:
            steps = steps_of_command(self._command, Step(self._folder, origin="check_command"), layout)
            return _own(checks_as_given(steps, layout))
        # Where several jobs run one check, the one that generates most shows what it needs.
        jobs = [checks_among(job, layout) for job in ci_jobs(layout)]
        jobs.sort(key=lambda checks: -max((len(it.generators) for it in checks), default=0))
        in_ci = _own(check for job in jobs for check in job)
        offered = [
            check for it in dict.fromkeys([*self._homes, *self._roots]) for check in self._offered_by(it)
        ]
        if any(check.is_own and self._is_at_home(check.folder) for check in in_ci):
            offered = [replace(check, is_own=False) for check in offered]
        return distinct([*in_ci, *offered])

    def always_runs(self, check: Check) -> bool:
        """The rest, such as a website's check, runs when a change reaches it."""
        is_here = is_within(check.folder, self._folder) and self._is_at_home(check.folder)
        return check.is_own and (is_here or bool(self._command))

    def checks_of(self, package: Package) -> list[Check]:
        """For a package that the repo's check leaves out. With no such check, the members' make it up."""
        if self._command or package in self._homes:
            return []
        checks = self._offered_by(package)
        # A member's `build`, such as an example's, says nothing of what the repo requires.
        is_binding = not self._homes or any(map(NAMES_A_TYPE_CHECK.fullmatch, package.scripts))
        return (
            checks
            if is_binding and self._speaks_for_itself(package)
            else [replace(it, is_own=False) for it in checks]
        )

    def is_implied(self, project: TsConfig) -> bool:
        """With no scripts at all, the check is `tsc --noEmit`."""
        packages = self._layout.packages
        if (
            self._command
            or project.path != join(project.folder, "tsconfig.json")
            or project.options.get("noCheck")
        ):
            return False
        if any(package.scripts for package in packages.around(project.folder)):
            return False
        package = packages.by_folder.get(project.folder)
        return project.folder == self._folder or (package is not None and self._speaks_for_itself(package))

    @cached_property
    def files(self) -> set[str]:
        """The scripts and configs that make it up, besides package.json."""
        snapshot, configs = self._layout.snapshot, self._layout.configs
        runners = (
            TASK_CONFIGS if any(name in snapshot for name in TASK_CONFIGS if name != "project.json") else ()
        )
        globs = [*config_globs(), *runners, *(f"{it}*" for it in TEST_CONFIGS)]
        named = [
            it for it in snapshot if ".config." in it or "/." in f"/{it}" or it.endswith((".json", ".jsonc"))
        ]
        steps = (step for check in self.checks for step in (check.step, *check.generators))
        programs = (join(step.folder, word) for step in steps for word in _programs_in(step))
        return {
            *configs,
            *(path for config in configs.values() for path in config.extended),
            *(path for check in self.checks for path in check.configs),
            *(path for path in named if any(fnmatch(posixpath.basename(path), it) for it in globs)),
            *filter(snapshot.is_readable, programs),
        }

    def _is_at_home(self, folder: str) -> bool:
        return [install_root(it, self._layout) for it in self._layout.packages.at(folder)] == self._roots

    def _speaks_for_itself(self, package: Package) -> bool:
        has_none = not any(self.always_runs(check) for check in self.checks)
        return has_none and (not self._homes or self._is_at_home(package.folder))

    def _offered_by(self, package: Package) -> list[Check]:
        def checks_in(names: Iterable[str]) -> list[Check]:
            scripts = (steps_of_script(Script(package.folder, name), self._layout) for name in names)
            return [check for steps in scripts for check in checks_among(steps, self._layout)]

        tiers = (
            checks_in(filter(NAMES_A_TYPE_CHECK.fullmatch, package.scripts)),
            checks_in(filter(_MAY_NAME_ONE.fullmatch, package.scripts)),
            checks_in(name for name in _USUAL_NAMES if name in package.scripts),
        )
        own = next((it for it in tiers if not all(check.step.may_fail for check in it)), [])
        return distinct([*_own(_after_their_emits(own, tiers[2])), *(it for tier in tiers for it in tier)])


def _after_their_emits(own: list[Check], usual: list[Check]) -> list[Check]:
    """A tool such as tsd reads what a wider script has compiled before it."""
    for at, last in reversed([*enumerate(usual)]):
        if last in own and not last.is_compiler:
            script = [it for it in usual[: at + 1] if it.step.trail[:1] == last.step.trail[:1]]
            return [*(it for it in script if it.writes), *own]
    return own


def _own(checks: Iterable[Check]) -> list[Check]:
    return [replace(check, is_own=not check.step.may_fail) for check in checks]


def distinct(checks: Iterable[Check]) -> list[Check]:
    kept: list[Check] = []
    for check in checks:
        if not any(_covers(it, check) for it in kept):
            kept = [*(it for it in kept if it.writes or not _covers(check, it)), check]
    return kept


def _covers(check: Check, other: Check) -> bool:
    return check.makes_needless(other) and check.is_own >= other.is_own


def _programs_in(step: Step) -> list[str]:
    return (
        [word for word in step.words[1:] if not word.startswith("-")][:1]
        if step.program in _INTERPRETERS
        else step.words[:1]
    )
