"""The gate: the verdict on one snapshot."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

from dengine_action.gate.compiling import Compiles
from dengine_action.gate.masking import is_type_checked, prove_types_are_checked
from dengine_action.node.stage import CommandFailure, Stage
from dengine_action.result import Diagnostic, Failure, LastingFailure, Refusal, counted
from dengine_action.settings import Settings
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.compiler import Report, find_compiler
from dengine_action.typescript.projects import affected_projects
from dengine_action.workspace.snapshot import Snapshot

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
    skipped: list[str] = field(default_factory=list)


class Gate:
    """Errors that `reference` has too count as older than the change. With no reference, all are new."""

    def __init__(self, stage: Stage, settings: Settings, reference: Snapshot | None) -> None:
        self._reference = reference
        self._stage = stage
        self._worktree = stage.worktree
        self._settings = settings
        self._compiles = Compiles(stage)
        self._baselines: dict[object, list[Diagnostic]] = {}

    def warm_up(self, projects: list[TsConfig]) -> None:
        projects = self._stage.unskipped(projects)
        self._stage.prepare_ahead(projects)
        self._compiles.warm_up(self._stage.base, projects)

    def errors_to_fix(self, projects: list[TsConfig]) -> list[Diagnostic]:
        base, projects = self._stage.base.snapshot, self._stage.unskipped(projects)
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
        affected = self._projects_for(snapshot, touched, also)
        projects = self._stage.unskipped(affected, touched)
        try:
            report = self._compile(snapshot, projects, touched)
        except CommandFailure as failure:
            # Raises again if the base fails in the same way, which is no fault of the change.
            self._stage.prepare(self._stage.base.snapshot, projects)
            return Verdict(str(failure), log=failure.log)
        verdict = self._weigh(report, snapshot, projects, touched) if report.diagnostics else Verdict()
        if verdict.problem:
            return verdict
        compilers = (f"{it.path} ({find_compiler(self._worktree, it.folder).name})" for it in projects)
        verdict.checks[:0] = compilers
        verdict.skipped = [project.path for project in affected if project not in projects]
        texts = snapshot.texts(report.listed.intersection(touched))
        checked = {path for path, text in texts if is_type_checked(path, text, projects)}
        verdict.unchecked = [path for path in touched if path in snapshot and path not in checked]
        return self._tested(verdict)

    def _projects_for(
        self, snapshot: Snapshot, touched: list[str], also: Collection[TsConfig]
    ) -> list[TsConfig]:
        layout = self._stage.layout_of(snapshot)
        # Only the base shows who imported a file or a package that is now gone.
        layouts = dict.fromkeys((layout, self._stage.base))
        projects = (*(project for it in layouts for project in affected_projects(it, touched)), *also)
        return list(dict.fromkeys(layout.configs[it.path] for it in projects if it.path in layout.configs))

    def _tested(self, verdict: Verdict) -> Verdict:
        self._stage.undo_own_writes()
        if command := self._settings.test_command:
            finished = self._stage.run_command(command)
            if not finished.ok:
                problem = f"The change compiles, but test_command `{command}` {finished.ending}."
                return Verdict(problem, log=finished.tail.replace(f"{self._worktree.root}/", ""))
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
                self._stage.residents.stop()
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
        # The repo's own tsc never reports the errors in files that it passes over, so old ones may stay.
        older = set(errors).difference(new)
        old_may_stay = self._settings.gate == "no-new-errors" or older <= report.beyond_projects
        if old_may_stay and not new:
            self._stage.prepare(snapshot, projects)
            compile_again = partial(self._run_compilers, snapshot, projects, touched)
            prove_types_are_checked(self._worktree, snapshot, projects, report, compile_again)
            return Verdict(checks=[f"No new errors; {counted(old, 'older error')} left as before"])
        if old_may_stay:
            return Verdict(f"The change does not compile: {counted(len(new), 'error')}.", new)
        if missing := self._worktree.missing_submodules:
            raise Failure(
                f"The repo does not compile without its submodule {missing[0]}. "
                "Run `git submodule update --init`, or give actions/checkout `submodules: true`."
            )
        problem = (
            f"The repo was already red: {counted(old, 'error')} from before the change, and {len(new)} new. "
            "Fix the old ones, or use `--gate no-new-errors` to let only new errors count. "
            "For missing generated types, set setup_command; to leave a side project out, skip_projects."
        )
        return Verdict(problem, list(dict.fromkeys([*new, *errors])), was_already_red=True)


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
