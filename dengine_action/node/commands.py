"""Runs the repo's own commands in the worktree, as a package manager would."""

import os

from dengine_action.node import prisma
from dengine_action.node.dependencies import Dependencies
from dengine_action.node.generators import Mishap, write_next_env
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.steps import Step
from dengine_action.workspace.paths import folders_above, inside, is_within
from dengine_action.workspace.sandbox import Finished
from dengine_action.workspace.worktree import Worktree

# A shell takes a command of 128 kB at most.
MOST_NAMED_FILES = 400

# For a task runner that some program starts out of our sight.
_NO_TASK_CACHE = {
    "TURBO_FORCE": "true",
    "NX_SKIP_NX_CACHE": "true",
    "NX_DAEMON": "false",
    "NX_NO_CLOUD": "true",
}
_QUIET = dict.fromkeys(
    ("DO_NOT_TRACK", "CHECKPOINT_DISABLE", *(f"{it}_TELEMETRY_DISABLED" for it in ("NEXT", "NUXT", "ASTRO"))),
    "1",
)


class Commands:
    def __init__(self, worktree: Worktree, dependencies: Dependencies, base: Layout) -> None:
        self._worktree = worktree
        self._dependencies = dependencies
        self._base = base

    def run_text(self, text: str) -> Finished:
        """One of the user's settings."""
        return self._shell("sh", text, self._worktree.repo.folder, {})

    def run(self, step: Step) -> Finished:
        variables = {"npm_config_ignore_scripts": "true", "INIT_CWD": str(self._worktree.root / step.folder)}
        for package in self._base.packages.at(step.folder):
            variables |= {
                f"npm_package_{it}": str(package.manifest.get(it, "")) for it in ("name", "version")
            }
        # A workflow's own lines are written for bash.
        program = "bash" if step.origin.startswith(".") and step.variables else "sh"
        return self._shell(program, step.shell, step.folder, variables)

    def generate(self, step: Step, layout: Layout) -> Mishap | None:
        if step.starts_with("next", "typegen") and not write_next_env(step, self._worktree):
            return None
        finished = self.run(step)
        if not finished.ok and step.starts_with("prisma", "generate"):
            return self._without_prisma_engines(step, finished, layout)
        return None if finished.ok or step.may_fail else Mishap(step, finished)

    def _without_prisma_engines(self, step: Step, failed: Finished, layout: Layout) -> Mishap | None:
        snapshot = layout.snapshot
        if not self.run(prisma.types_only(step, snapshot)).ok:
            # Its placeholder client takes any call.
            return Mishap(
                step, failed, frozenset(it for it in layout.code_files if is_within(it, step.folder))
            )
        return (
            Mishap(step, failed, prisma.untyped_queries(step, snapshot, self._worktree))
            if step.has("--sql")
            else None
        )

    def _shell(self, program: str, text: str, folder: str, variables: dict[str, str]) -> Finished:
        root = self._worktree.root
        if not (root / folder).is_dir():
            return Finished(1, f"There is no folder {folder}.")
        programs = (str(root / it / "node_modules/.bin") for it in folders_above(inside(folder)))
        path = os.pathsep.join([*programs, self._worktree.sandbox.path])
        # An `affected` filter then compares the change with its base.
        since = dict.fromkeys(("NX_BASE", "TURBO_SCM_BASE"), self._base.snapshot.revision)
        variables = (
            self._dependencies.variables | _NO_TASK_CACHE | _QUIET | since | variables | {"PATH": path}
        )
        return self._worktree.sandbox.run([program, "-ec", text], root / folder, variables)
