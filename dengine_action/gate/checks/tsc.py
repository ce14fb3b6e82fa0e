"""tsc, and the compilers that take its command line: tsgo, tsc6 and vue-tsc."""

import posixpath
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from dengine_action.gate.check import NOT_FOUND, Check, Report
from dengine_action.node.workbench import Workbench
from dengine_action.source.kinds import SCRIPTS
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.steps import Step
from dengine_action.source.tsconfig import config_at
from dengine_action.typescript.compiler import (
    NO_COMPILER,
    USUAL_PACKAGES,
    Compiler,
    compiler_at,
    compiler_named,
    find_compiler,
)
from dengine_action.typescript.output import read_output
from dengine_action.typescript.projects import with_references
from dengine_action.typescript.resident import Glance
from dengine_action.workspace.paths import folders_above, inside, join
from dengine_action.workspace.sandbox import Finished

_BY_PATH = re.compile(r"node_modules/.*/(?:vue-)?tsc(?:\.js)?$")
_CHECKS_NOTHING = ("--version", "-v", "--help", "-h", "--init", "--showConfig", "--clean", "--listFilesOnly")
_PROJECT, _BUILD = ("-p", "--project"), ("-b", "--build")
_FINDS_THE_SAME = {
    *(*_PROJECT, *_BUILD, "--noEmit", "--pretty", "--skipLibCheck", "--incremental", "--force", "--verbose"),
    *("--outDir", "--extendedDiagnostics"),
}
# Only a compiler that has got as far as checking types reports these.
_TYPE_ERRORS = {
    f"TS{it}" for it in (2304, 2305, 2307, 2322, 2339, 2345, 2551, 2582, 2591, 2593, 2769, 7006, 7016)
}
REPORTING = ("--listFiles", "--pretty", "false")


def check_in(step: Step, layout: Layout) -> Check | None:
    is_by_path = step.program == "node" and any(map(_BY_PATH.search, step.words))
    if not (step.program in USUAL_PACKAGES or is_by_path) or step.has(*_CHECKS_NOTHING, "--noCheck"):
        return None
    configs = configs_named_by(step, layout)
    options = [layout.configs[path].options if path in layout.configs else {} for path in configs]
    if any(it.get("noCheck") for it in options):
        return None
    projects = [layout.configs.get(path) for path in configs]
    is_idle = bool(projects) and all(it and (it.is_solution or it.options.get("noEmit")) for it in projects)
    emits = not (is_idle or (step.has("--noEmit") and not step.has(*_BUILD)))
    return Tsc(step.without("-w", "--watch", "--preserveWatchOutput"), configs, emits=emits)


def configs_named_by(step: Step, layout: Layout, options: tuple[str, ...] = _PROJECT) -> tuple[str, ...]:
    snapshot, named = layout.snapshot, step.values_of(*options)
    if step.has(*_BUILD):
        words = step.words[min((step.words.index(it) for it in _BUILD if it in step.words), default=0) :]
        named = [it for it in words if config_at(snapshot, [join(step.folder, it)])] or ["."]
    if named:
        paths = [config_at(snapshot, [place := join(step.folder, it)]) or place for it in named]
    elif step.program != "node" and any(word.endswith(SCRIPTS) for word in step.words[1:]):
        paths = []
    else:
        nearest = (join(folder, "tsconfig.json") for folder in folders_above(inside(step.folder)))
        paths = [path for path in nearest if path in snapshot][:1]
    known = [layout.configs[path] for path in paths if path in layout.configs and step.has(*_BUILD)]
    return tuple(dict.fromkeys([*paths, *(it.path for it in with_references(known, layout))]))


def report_of(finished: Finished, bench: Workbench, folder: str, tool: str, checker: str) -> Report:
    output = read_output(finished.output, tool, bench.worktree, folder)
    may_hide_more = _TYPE_ERRORS.isdisjoint(finding.code for finding in output.findings)
    report = Report(checker, output.findings, output.listed, output.strays, may_hide_more=may_hide_more)
    return report.ended_as(finished)


def compiled(
    bench: Workbench, compiler: Compiler, words: list[str], folder: str = "", glance: Glance | None = None
) -> Report:
    """With references, nothing is taken as up to date, and one project's error may hide another's."""
    is_build = not set(_BUILD).isdisjoint(words)
    words = [*words, *["--force"] * is_build, *REPORTING]
    # An incremental build goes by time stamps, and may pass what it has not read.
    glance = None if is_build and not compiler.can_stay_resident else glance
    finished = bench.compilers.run(compiler, words, folder, glance)
    report = report_of(finished, bench, folder, compiler.program, compiler.name)
    may_hide_more = report.may_hide_more or (is_build and bool(report.findings))
    return replace(report, may_hide_more=may_hide_more, can_be_glanced_at=compiler.can_stay_resident)


def files_of(configs: Collection[str], bench: Workbench, folder: str) -> set[str]:
    """For a checker that does not say which files it read."""
    compiler = find_compiler(bench.worktree, folder, for_vue=False)
    printed = (bench.compilers.run(compiler, ["-p", it, "--listFilesOnly"]).output for it in configs)
    return {path for text in printed for path in read_output(text, "", bench.worktree).listed}


def missing(program: str) -> Report:
    return Report(program, breakdown=Finished(NOT_FOUND, f"{program} is not installed. {NO_COMPILER}"))


@dataclass(frozen=True)
class Tsc(Check):
    emits: bool = field(default=False, compare=False)

    def run(self, bench: Workbench) -> Report:
        step = self.step
        if step.program == "node":
            return self._by_path(bench)
        if (compiler := compiler_named(step.program, bench.worktree, self.folder)) is None:
            return missing(step.program)
        if step.needs_a_shell:
            step = replace(step, tokens=(*map(shlex.quote, compiler.command), *step.tokens[1:]))
            return self._through_a_shell(step, bench, compiler.program, compiler.name)
        if not (bench.worktree.root / self.folder).is_dir():
            return Report(compiler.name)
        return compiled(bench, compiler, step.words[1:], self.folder, self.glance)

    def _by_path(self, bench: Workbench) -> Report:
        step, worktree = self.step, bench.worktree
        entry = next(filter(_BY_PATH.search, step.words))
        name = posixpath.basename(entry).removesuffix(".js")
        if entry == step.words[1] and not step.needs_a_shell:
            file = (worktree.root / self.folder / entry).resolve()
            if (compiler := compiler_at(file, name, worktree, self.folder)) and compiler.can_stay_resident:
                return compiled(bench, compiler, step.words[2:], self.folder, self.glance)
        return self._through_a_shell(step, bench, name, entry.rpartition("node_modules/")[2])

    def _through_a_shell(self, step: Step, bench: Workbench, tool: str, checker: str) -> Report:
        flags = (*["--force"] * step.has(*_BUILD), *REPORTING)
        finished = bench.commands.run(step.followed_by(*flags))
        return report_of(finished, bench, self.folder, tool, checker)

    @property
    def writes(self) -> bool:
        return self.emits

    @property
    def runs_the_repos_code(self) -> bool:
        return self.step.needs_a_shell or "node_modules" in self.step.text

    def is_reached(self, reached: Collection[str], layout: Layout) -> bool:
        if not self.configs or not all(path in layout.configs for path in self.configs):
            return super().is_reached(reached, layout)
        return any(path in reached or any(map(layout.configs[path].owns, reached)) for path in self.configs)

    def makes_needless(self, other: Check) -> bool:
        if not isinstance(other, Tsc) or not other.configs or self.step.program != other.step.program:
            return self == other
        if other.writes and other.step.trail[:1] == self.step.trail[:1] and other.step.trail:
            return self == other
        is_same_tool = self.step.program != "node" or self.step.words[:2] == other.step.words[:2]
        return is_same_tool and set(other.configs) <= set(self.configs) and other._flags == self._flags

    @property
    def _flags(self) -> set[str]:
        """Those that may change what it finds, with their values."""
        flags = [word for word in self.step.words if word.startswith("-") and word not in _FINDS_THE_SAME]
        return {*flags, *(it for it in self.step.values_of(*flags) if not it.startswith("-"))} - {""}
