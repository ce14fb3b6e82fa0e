"""Sets the worktree up so that the repo's tools see one snapshot, with all that it needs to compile."""

import posixpath
from collections.abc import Collection
from functools import cached_property

from dengine_action.result import Failure
from dengine_action.settings import Settings
from dengine_action.source.kinds import CODE, is_tsconfig
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.dependencies import Dependencies
from dengine_action.typescript.generated import generated_files
from dengine_action.typescript.siblings import SiblingBuilder, builds_of, imported_packages, untracked_entries
from dengine_action.workspace.git import decode
from dengine_action.workspace.process import Finished
from dengine_action.workspace.snapshot import Snapshot, is_within
from dengine_action.workspace.worktree import Worktree


class CommandFailure(Failure):
    pass


class Stage:
    def __init__(self, worktree: Worktree, base: Layout, settings: Settings) -> None:
        self.worktree = worktree
        self.base = base
        self.dependencies = Dependencies(
            worktree, base, runs_commands=bool(settings.setup_command or settings.test_command)
        )
        self._setup_command = settings.setup_command
        self._siblings = SiblingBuilder(worktree)

    @property
    def kept_folders(self) -> list[str]:
        return self._siblings.outputs

    def layout_of(self, snapshot: Snapshot) -> Layout:
        """The base's, unless the change touches what defines it."""
        extended = {path for config in self.base.configs.values() for path in config.extended}
        for path in self.base.snapshot.differing(snapshot):
            if is_tsconfig(path) or path in extended or posixpath.basename(path) == "package.json":
                return Layout(snapshot)
        return self.base

    def lay_out(self, snapshot: Snapshot, paths: Collection[str]) -> None:
        """The files, and the dependencies of the packages that hold `paths`."""
        self.worktree.check_out(snapshot, keep=self.kept_folders)
        if self.dependencies.provide(self.layout_of(snapshot), paths):
            self.worktree.check_out(snapshot, keep=self.kept_folders)

    def prepare(self, snapshot: Snapshot, projects: list[TsConfig]) -> None:
        touched = self.base.snapshot.differing(snapshot)
        layout = self.layout_of(snapshot)
        working_file = posixpath.join(self.worktree.repo.folder, "_")
        self.lay_out(snapshot, [working_file, *touched, *(project.path for project in projects)])
        for path, text in self._generated.items():
            if path not in snapshot:
                self.worktree.write(path, text)
        if self._generated:
            self.worktree.sandbox.hand_over(self.worktree.root, skip="node_modules")
        if self._setup_command:
            finished = self.run_command(self._setup_command)
            if not finished.ok:
                raise CommandFailure(
                    f"setup_command `{self._setup_command}` {finished.ending}.", finished.tail
                )
            self.worktree.accept_rewrites(but_restore=[path for path in touched if path in snapshot])
        siblings = imported_packages(layout, projects, dict(snapshot.texts(touched)))
        self._check_types_can_be_fresh(siblings, layout, touched)
        self._siblings.build(siblings, layout, snapshot)

    def run_command(self, command: str) -> Finished:
        folder = self.worktree.root / self.worktree.repo.folder
        script = f'PATH="$PWD/node_modules/.bin:$PATH"\n{command}'
        return self.worktree.sandbox.run(["sh", "-ec", script], folder)

    @cached_property
    def _generated(self) -> dict[str, str]:
        checkout = self.worktree.repo.checkout
        return {path: decode((checkout / path).read_bytes()) for path in generated_files(self.base)}

    def _check_types_can_be_fresh(self, siblings: list[Package], layout: Layout, touched: list[str]) -> None:
        for package in siblings:
            is_changed = any(is_within(path, package.folder) and path.endswith(CODE) for path in touched)
            if not is_changed or self._setup_command or builds_of(package, layout):
                continue
            entries = untracked_entries(package, layout)
            if stale := next((entry for entry in entries if entry in self._generated), None):
                raise Failure(
                    f"{stale} is build output from before the change. Set setup_command to rebuild it."
                )
