"""Biome."""

from dataclasses import replace

from dengine_action.gate.linters.linter import Linter
from dengine_action.source.scripts.steps import Step
from dengine_action.source.scripts.tools import Syntax, Use


class Biome(Linter):
    command = ("biome", "lint")
    package = "@biomejs/biome"
    configs = ("biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc")
    other_endings = (".json", ".jsonc", ".css")
    syntax = Syntax(
        valued=(
            *("--config-path", "--reporter", "--max-diagnostics", "--diagnostic-level", "--only", "--skip"),
            *("--since", "--colors", "--log-level"),
        ),
        unwanted="--write|--fix|--apply.*|--unsafe|--reporter|--max-diagnostics|--staged|--changed|--since"
        "|--no-errors-on-unmatched|--colors",
    )
    reporting = ("--reporter=github", "--no-errors-on-unmatched")
    fixing = ("--write", "--no-errors-on-unmatched")

    def use_in(self, step: Step) -> Use | None:
        if not any(step.starts_with(self.name, it) for it in ("lint", "check", "ci")):
            return None
        # `ci` is `check` without the power to write.
        verb = "lint" if step.words[1] == "lint" else "check"
        return Use.read(replace(step, tokens=(step.tokens[0], verb, *step.tokens[2:])), 2, self.syntax)

    def only(self, rule: str) -> list[str]:
        return [f"--only={rule.removeprefix('lint/')}"] if rule else []
