"""What a burn-down counts: the checks that find the places, for each kind of goal."""

import re
from dataclasses import replace

from dengine_action.gate.check import Check
from dengine_action.gate.checks.deprecated import Deprecated
from dengine_action.gate.checks.lint import Lint, lint_checks
from dengine_action.gate.checks.projects import Stricter
from dengine_action.result import LastingFailure
from dengine_action.settings import Settings
from dengine_action.source.kinds import DECLARATIONS, TYPESCRIPT
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.steps import Step
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.projects import main_projects, unskipped
from dengine_action.workspace.snapshot import Snapshot

ERRORS, DEPRECATED, LINT = "errors", "deprecated", "lint:"


def lacking(option: str, layout: Layout, settings: Settings) -> list[TsConfig]:
    projects = unskipped(main_projects(layout), settings.skip_projects, ())
    return [it for it in projects if not it.options.get(option) and any(map(it.owns, layout.code_files))]


def with_option(option: str, snapshot: Snapshot, settings: Settings) -> Snapshot:
    """A project that extends another gets it from there."""
    for project in sorted(lacking(option, Layout(snapshot), settings), key=lambda it: len(it.extended)):
        if not Layout(snapshot).configs[project.path].options.get(option):
            snapshot = snapshot.changed({project.path: _setting(option, snapshot.text(project.path))})
    return snapshot


def _setting(option: str, config: str) -> str:
    """As text, so that its comments and layout stay."""
    for pattern, setting in (
        (rf'(?m)^([^/\n]*"{option}"\s*:\s*)false', r"\1true"),
        (r'(?m)^([^/\n]*"compilerOptions"\s*:\s*\{)(\s*)(?=\})', rf'\1 "{option}": true \2'),
        (r'(?m)^([^/\n]*"compilerOptions"\s*:\s*\{)(\s*)', rf'\1\2"{option}": true,\2'),
        (r"(?m)^(\ufeff?\s*\{)(\s*)", rf'\1\2"compilerOptions": {{ "{option}": true }},\2'),
    ):
        if (changed := re.sub(pattern, setting, config, count=1)) != config:
            return changed
    return config


def checks_for(goal: str, paths: list[str], layout: Layout, settings: Settings) -> list[Check]:
    """For any goal but `errors`, which is the gate's own checks."""
    typed = [path for path in paths if path.endswith(TYPESCRIPT) and not path.endswith(DECLARATIONS)]
    if goal == DEPRECATED:
        projects = unskipped(main_projects(layout), settings.skip_projects, ())
        owned = {project: tuple(filter(project.owns, typed)) for project in projects}
        return [Deprecated(Step(it.folder), (it.path,), files=files) for it, files in owned.items() if files]
    if goal.startswith(LINT):
        rule = goal.removeprefix(LINT).strip()
        # A config sets up the TypeScript plugin only for such files.
        found = lint_checks(typed if "typescript" in rule else paths, layout, settings.lint_command)
        linters = [check for check in found if isinstance(check, Lint)]
        if not linters:
            raise LastingFailure(
                f"`fix: {goal}` needs ESLint, Biome or oxlint, and the repo runs none of them."
            )
        return [replace(check, rule=rule) for check in linters if check.linter is linters[0].linter]
    if not re.fullmatch(r"[a-z][A-Za-z]+", goal):
        raise LastingFailure(
            f"`fix` takes a compiler option, `lint:RULE`, `deprecated` or `errors`, not {goal!r}."
        )
    return [Stricter(Step(it.folder), (it.path,), option=goal) for it in lacking(goal, layout, settings)]


def without_goal(checks: list[Check]) -> list[Check]:
    """What these find is there with or without the option, and no part of the count."""
    return [replace(check, option="") for check in checks if isinstance(check, Stricter)]
