"""ESLint."""

import json
import re
from functools import lru_cache

from dengine_action.gate.linters.linter import Found, Linter, denies_warnings
from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding
from dengine_action.source.scripts.steps import Step
from dengine_action.source.scripts.tools import Syntax
from dengine_action.typescript.output import repo_path
from dengine_action.workspace.paths import relative
from dengine_action.workspace.worktree import Worktree

_REPORT = re.compile(r'(?m)^\[\{"filePath".*\]$')
_GIVES_TYPES = re.compile(r'"(?:project|(?:EXPERIMENTAL_use)?[pP]rojectService)": (?!false|null)')
_ERROR = 2


@lru_cache(maxsize=64)
def _gives_types(step: Step, file: str, bench: Workbench) -> bool:
    """A shared config may turn that on, so ESLint is asked. A file that it ignores says nothing of others."""
    printed = bench.commands.run(step.followed_by("--print-config", f"./{file}")).output
    return '"rules"' not in printed or bool(_GIVES_TYPES.search(printed))


class Eslint(Linter):
    command = ("eslint",)
    package = "eslint"
    configs = ("eslint.config.*", ".eslintrc*")
    ignore_files = (".eslintignore", "eslint-suppressions.json")
    syntax = Syntax(
        valued=(
            *("-c", "--config", "--ext", "-f", "--format", "-o", "--output-file", "--max-warnings", "--rule"),
            *("--cache-location", "--cache-strategy", "--ignore-path", "--ignore-pattern", "--rulesdir"),
            *("--parser", "--parser-options", "--plugin", "--flag", "--concurrency", "--fix-type", "--env"),
            *("--resolve-plugins-relative-to", "--report-unused-disable-directives-severity", "--global"),
        ),
        unwanted="--fix.*|--cache.*|-f|--format|-o|--output-file|--concurrency|--color",
    )
    reporting = ("--format", "json", "--no-error-on-unmatched-pattern")
    fixing = ("--fix",)

    def only(self, rule: str) -> list[str]:
        return ["--rule", json.dumps({rule: "error"})] if rule else []

    def may_know_types(self, step: Step, path: str, bench: Workbench) -> bool:
        return _gives_types(step, relative(path, step.folder), bench)

    def findings_in(self, output: str, step: Step, worktree: Worktree) -> Found:
        return [
            (
                Finding(
                    repo_path(file["filePath"], step.folder, worktree),
                    it.get("line") or 1,
                    it.get("column") or 1,
                    it["ruleId"] or self.name,
                    it["message"].replace(f"{worktree.root}/", ""),
                    self.name,
                    "lint",
                ),
                # The warning that a file is ignored has no line.
                it["severity"] == _ERROR or (denies_warnings(step) and "line" in it),
            )
            for report in _REPORT.findall(output)
            for file in json.loads(report)
            for it in ({"ruleId": None} | message for message in file["messages"])
        ]
