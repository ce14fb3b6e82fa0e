"""D-Engine's own compile of a project that no script checks, and of files that no project includes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dengine_action.gate.check import Check, Report
from dengine_action.gate.checks.tsc import compiled, missing
from dengine_action.node.workbench import Workbench
from dengine_action.result import Failure
from dengine_action.source.kinds import DECLARATIONS, TYPESCRIPT
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.compiler import NoCompiler, derived_config, find_compiler
from dengine_action.typescript.projects import catch_alls, main_projects
from dengine_action.typescript.resident import Glance

_NO_EMIT = ("--noEmit", "--emitDeclarationOnly", "false")
_AUGMENTS = re.compile(r"\bdeclare (?:global|module)\b")


def _compile(bench: Workbench, folder: str, words: list[str], glance: Glance | None = None) -> Report:
    try:
        compiler = find_compiler(bench.worktree, folder)
    except NoCompiler:
        return missing("tsc")
    return compiled(
        bench, compiler, [*words, *(["--noCheck", "false"] * compiler.is_at_least(5, 6))], glance=glance
    )


def _compile_files(bench: Workbench, project: TsConfig, files: list[str], **options: Any) -> Report:
    root = bench.worktree.root
    if not (files := [path for path in files if (root / path).is_file()]):
        return Report("tsc")
    # Some options are allowed only with `declaration`, which `composite` implied.
    implied = {"declaration": True} if project.options.get("composite") else {}
    with derived_config(bench.worktree, project, files, {"rootDir": str(root), **implied, **options}) as it:
        return replace(_compile(bench, project.folder, ["-p", it, *_NO_EMIT]), can_be_glanced_at=False)


@dataclass(frozen=True)
class Project(Check):
    def run(self, bench: Workbench) -> Report:
        layout = bench.layout
        if (project := layout.configs.get(self.configs[0])) is None:
            return Report("tsc")
        if project not in catch_alls(layout):
            return _compile(bench, self.folder, ["-p", project.path, *_NO_EMIT], self.glance)
        # Other projects' files would be red under options that were never meant for them.
        others = [it for it in main_projects(layout) if it not in catch_alls(layout)]
        files = filter(project.owns, (*bench.snapshot, *bench.generated))
        left = [path for path in files if "/." not in f"/{path}" and not any(it.owns(path) for it in others)]
        return _compile_files(bench, project, left)

    @property
    def runs_the_repos_code(self) -> bool:
        return False


@dataclass(frozen=True)
class Stricter(Project):
    """With one more compiler option than its config has."""

    option: str = ""

    def run(self, bench: Workbench) -> Report:
        project = bench.layout.configs[self.configs[0]]
        _build_references(bench, project)
        words = ["-p", project.path, *_NO_EMIT, *([f"--{self.option}"] * bool(self.option))]
        return _compile(bench, self.folder, words, self.glance)

    @property
    def writes(self) -> bool:
        return True

    @property
    def subject(self) -> str:
        return f"{self.configs[0]} with {self.option}"


def _build_references(bench: Workbench, project: TsConfig) -> None:
    if paths := list(filter(bench.layout.configs.__contains__, project.references)):
        _compile(bench, project.folder, ["-b", *paths])


@dataclass(frozen=True)
class LinkedProjects(Project):
    """References resolve through built declarations, so they are built."""

    def run(self, bench: Workbench) -> Report:
        paths = [path for path in self.configs if path in bench.layout.configs]
        return _compile(bench, self.folder, ["-b", *paths], self.glance) if paths else Report("tsc")

    @property
    def writes(self) -> bool:
        return True


@dataclass(frozen=True)
class LooseFiles(Project):
    """Files that no check read, and declaration files, which skipLibCheck lists but passes over."""

    files: tuple[str, ...] = ()
    neighbours: tuple[str, ...] = field(default=(), compare=False)
    """What the project itself was seen to read, which holds its globals."""

    def run(self, bench: Workbench) -> Report:
        paths = [path for path in self.files if path in bench.snapshot]
        if not paths or (project := bench.layout.configs.get(self.configs[0])) is None:
            return Report("tsc")
        _build_references(bench, project)
        owned = self.neighbours or filter(project.owns, (*bench.layout.code_files, *bench.generated))
        files = [*paths, *(path for path in owned if _may_declare_globals(path, bench))]
        report = _compile_files(bench, project, files, skipLibCheck=True)
        if any(path.endswith(DECLARATIONS) for path in paths):
            # Only this second pass may drop errors: one that stops type checking shows in the first.
            found = _compile_files(bench, project, files, skipLibCheck=False).findings
            findings = dict.fromkeys([*report.findings, *(it for it in found if it.file in paths)])
            report = replace(report, findings=[*findings])
        if report.is_clean and (missed := set(paths) - report.listed):
            raise Failure(f"The compiler did not check {min(missed)}. Add it to a tsconfig's `include`.")
        return report

    @property
    def writes(self) -> bool:
        return True

    def before(self, origins: Mapping[str, str]) -> Check:
        return replace(self, files=tuple(origins.get(path, path) for path in self.files))

    @property
    def subject(self) -> str:
        more = f" and {len(self.files) - 3} more" if len(self.files) > 3 else ""
        return f"{', '.join(self.files[:3])}{more}, with the options of {self.configs[0]}"


def _may_declare_globals(path: str, bench: Workbench) -> bool:
    if not path.endswith(TYPESCRIPT) or not bench.worktree.file(path).is_file():
        return False
    text = bench.worktree.read(path)
    is_module = re.search(r"(?m)^\s*(?:import|export)\b", text)
    return path.endswith(DECLARATIONS) or not is_module or bool(_AUGMENTS.search(text))
