"""oxlint."""

from dengine_action.gate.linters.linter import Linter
from dengine_action.source.scripts.tools import Syntax


class Oxlint(Linter):
    command = ("oxlint",)
    package = "oxlint"
    configs = (".oxlintrc*", "oxlint.config.*")
    syntax = Syntax(
        valued=(
            *(
                "-c",
                "--config",
                "--tsconfig",
                "-A",
                "--allow",
                "-W",
                "--warn",
                "-D",
                "--deny",
                "-f",
                "--format",
            ),
            *("--max-warnings", "--ignore-path", "--ignore-pattern", "--threads"),
        ),
        unwanted="--fix.*|-f|--format|--silent",
    )
    reporting = ("--format", "github")
    fixing = ("--fix",)

    def only(self, rule: str) -> list[str]:
        return ["--deny", rule] if rule else []
