"""The gate: the verdict on one snapshot."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from dengine_action.result import Diagnostic, Failure, LastingFailure, Refusal, counted
from dengine_action.settings import Settings
from dengine_action.source.kinds import CODE, DECLARATIONS, TYPESCRIPT
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.compiler import Report, find_compiler
from dengine_action.typescript.compiling import Compiles
from dengine_action.typescript.projects import affected_projects
from dengine_action.typescript.stage import CommandFailure, Stage
from dengine_action.workspace.snapshot import Snapshot

_NO_CHECK = re.compile(r"(?im)^\W*@ts-nocheck")
_CANARY = '\n;{ const dengineCanary: number = "planted"; void dengineCanary; }\n'
# "The inferred type cannot be named": linked packages lie outside the worktree, where no name reaches them.
_CAUSED_BY_LINKS = ("TS2742", "TS2883")


class ForeignChange(Refusal):
    def __init__(self, paths: list[str], diff: str) -> None:
        super().__init__(
            f"The checks changed {', '.join(paths[:5])}, so the tree that passed is not the one to commit. "
            "Make the command leave tracked files alone, or move that step to setup_command."
        )
        self.diff = diff


@dataclass
class Verdict:
    problem: str = ""
    """Empty when the gate is green."""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    log: str = ""
    was_already_red: bool = False
    checks: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


class Gate:
    """Errors that `reference` has too count as older than the change. With no reference, all are new."""

    def __init__(self, stage: Stage, settings: Settings, reference: Snapshot | None) -> None:
        self._reference = reference
        self._stage = stage
        self._worktree = stage.worktree
        self._settings = settings
        self._compiles = Compiles(stage.worktree)
        self._baselines: dict[object, list[Diagnostic]] = {}

    def warm_up(self, projects: list[TsConfig]) -> None:
        self._stage.prepare(self._stage.base.snapshot, projects)
        self._compiles.warm_up(projects)

    def errors_to_fix(self, projects: list[TsConfig]) -> list[Diagnostic]:
        base = self._stage.base.snapshot
        return self._new_among(self._compile(base, projects, ()).diagnostics, base, projects, ())

    def _new_among(
        self, errors: list[Diagnostic], snapshot: Snapshot, projects: list[TsConfig], touched: Collection[str]
    ) -> list[Diagnostic]:
        if self._reference is None or not errors:
            return errors
        origins = self._reference.origins_in(snapshot)
        configs = self._stage.layout_of(self._reference).configs
        older = [configs[project.path] for project in projects if project.path in configs]
        files = [origins.get(path, path) for path in touched]
        key = (*(project.path for project in older), *files)
        if key not in self._baselines:
            self._baselines[key] = self._compile(self._reference, older, files).diagnostics
        return _without(errors, self._baselines[key], origins)

    def judge(self, snapshot: Snapshot, also: Collection[TsConfig] = ()) -> Verdict:
        touched = self._stage.base.snapshot.differing(snapshot)
        layout = self._stage.layout_of(snapshot)
        extra = [layout.configs[project.path] for project in also if project.path in layout.configs]
        projects = list(dict.fromkeys([*affected_projects(layout, touched), *extra]))
        try:
            report = self._compile(snapshot, projects, touched)
        except CommandFailure as failure:
            # Raises again if the base fails in the same way, which is no fault of the change.
            self._stage.prepare(self._stage.base.snapshot, projects)
            return Verdict(str(failure), log=failure.log)
        verdict = self._weigh(report, snapshot, projects, touched) if report.diagnostics else Verdict()
        if verdict.problem:
            return verdict
        for project in projects:
            verdict.checks.insert(0, f"{project.path} ({find_compiler(self._worktree, project.folder).name})")
        verdict.unchecked = [
            path
            for path in touched
            if path in snapshot and not _was_checked(path, snapshot, report, projects)
        ]
        if command := self._settings.test_command:
            finished = self._stage.run_command(command)
            if not finished.ok:
                log = finished.tail.replace(f"{self._worktree.root}/", "")
                return Verdict(
                    f"The change compiles, but test_command `{command}` {finished.ending}.", log=log
                )
            verdict.checks.append(f"test_command: {command}")
        paths, diff = self._worktree.foreign_changes()
        if paths:
            raise ForeignChange(paths, diff)
        return verdict

    def _compile(self, snapshot: Snapshot, projects: list[TsConfig], touched: Collection[str]) -> Report:
        self._stage.prepare(snapshot, projects)
        report = self._run_compilers(snapshot, projects, touched)
        if report.strays or any(error.code in _CAUSED_BY_LINKS for error in report.diagnostics):
            if self._stage.dependencies.stop_linking():
                self._compiles.cool_down()
                return self._compile(snapshot, projects, touched)
            if report.strays:
                raise LastingFailure(
                    f"The compiler read {min(report.strays)} from the checkout instead of the changed copy. "
                    "Replace the absolute path or link that leads there with a relative one."
                )
        return report

    def _run_compilers(
        self, snapshot: Snapshot, projects: list[TsConfig], touched: Collection[str]
    ) -> Report:
        existing = [path for path in touched if path in snapshot]
        return self._compiles.run(self._stage.layout_of(snapshot), projects, existing)

    def _weigh(
        self, report: Report, snapshot: Snapshot, projects: list[TsConfig], touched: list[str]
    ) -> Verdict:
        """Tells the change's errors from those that were there before."""
        errors = report.diagnostics
        new = self._new_among(errors, snapshot, projects, touched)
        old = len(errors) - len(new)
        if self._settings.gate == "no-new-errors" and not new:
            self._prove_types_are_checked(report, snapshot, projects, touched)
            return Verdict(checks=[f"No new errors; {counted(old, 'older error')} left as before"])
        if self._settings.gate == "no-new-errors" or not old:
            return Verdict(f"The change does not compile: {counted(len(new), 'error')}.", new)
        if missing := self._worktree.missing_submodules:
            raise Failure(
                f"The repo does not compile without its submodule {missing[0]}. Run `git submodule update --init`, "
                "or give actions/checkout `submodules: true`."
            )
        problem = (
            f"The repo was already red: {counted(old, 'error')} from before the change, and {len(new)} new. "
            "Fix the old ones, or use `--gate no-new-errors` to let only new errors count. "
            "If they come from missing generated types, set setup_command."
        )
        return Verdict(problem, list(dict.fromkeys([*new, *errors])), was_already_red=True)

    def _prove_types_are_checked(
        self, report: Report, snapshot: Snapshot, projects: list[TsConfig], touched: list[str]
    ) -> None:
        """Some errors stop type checking altogether, and then before and after look alike."""
        self._stage.prepare(snapshot, projects)
        sources = sorted(
            (path for path in report.listed if _can_carry_canary(path) and snapshot.is_readable(path)),
            key=lambda path: (path not in touched, path),
        )
        carriers = [
            next(
                (
                    path
                    for path in sources
                    if project.owns(path) and not _NO_CHECK.search(snapshot.text(path))
                ),
                None,
            )
            for project in projects
        ]
        carriers += [path for path in touched if path in snapshot and _can_carry_canary(path)]
        planted = {
            path: snapshot.text(path)
            for path in carriers
            if path and not _NO_CHECK.search(snapshot.text(path))
        }
        for path, text in planted.items():
            self._worktree.write(path, text + _CANARY)
        found = self._run_compilers(snapshot, projects, touched).diagnostics
        caught = {
            e.file
            for e in found
            if e.code == "TS2322" and (e.line or 0) > planted.get(e.file or "", "").count("\n") + 1
        }
        if not planted or planted.keys() - caught:
            raise LastingFailure(
                "An older error stops the compiler from checking types, so no-new-errors cannot tell what is new. "
                f"Fix it first: {str(report.diagnostics[0]).splitlines()[0]}"
            )
        self._stage.prepare(snapshot, projects)


def _can_carry_canary(path: str) -> bool:
    return path.endswith(TYPESCRIPT) and not path.endswith(DECLARATIONS)


def _without(errors: list[Diagnostic], before: list[Diagnostic], origins: dict[str, str]) -> list[Diagnostic]:
    """A multiset difference that ignores line numbers, which any edit shifts."""
    allowance = Counter((error.file, error.code, error.message) for error in before)
    new = []
    for error in errors:
        key = (origins.get(error.file or "", error.file), error.code, error.message)
        allowance[key] -= 1
        if allowance[key] < 0:
            new.append(error)
    return new


def _was_checked(path: str, snapshot: Snapshot, report: Report, projects: list[TsConfig]) -> bool:
    if path not in report.listed or not path.endswith(CODE) or _NO_CHECK.search(snapshot.text(path)):
        return False
    checks_scripts = any(project.options.get("checkJs") for project in projects if project.owns(path))
    return path.endswith((*TYPESCRIPT, ".vue")) or checks_scripts or "@ts-check" in snapshot.text(path)
