"""Sets the worktree up so that the repo's tools see one snapshot, with all that it needs to compile."""

import posixpath
import shlex
from collections.abc import Collection
from functools import cached_property

from dengine_action.node.declarations import Declarations
from dengine_action.node.dependencies import Dependencies
from dengine_action.node.generated import generated_files, unbuildable_folders
from dengine_action.node.siblings import Imports
from dengine_action.result import Failure, LastingFailure
from dengine_action.settings import Settings
from dengine_action.source.kinds import is_tsconfig
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.projects import with_references
from dengine_action.typescript.resident import Residents
from dengine_action.workspace.git import decode
from dengine_action.workspace.paths import folders_above, inside, is_within
from dengine_action.workspace.sandbox import Finished
from dengine_action.workspace.snapshot import Snapshot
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
        self.residents = Residents(worktree)
        self._setup_command = settings.setup_command
        self._skip_projects = settings.skip_projects
        self._declarations = Declarations(worktree, self.residents)
        self._layouts: dict[str, Layout] = {}
        self._overwritten: list[str] = []
        self._has_built_siblings = False
        self._ready_for: set[TsConfig] | None = None
        """The projects for which the base was prepared ahead, until something uses the worktree."""

    def layout_of(self, snapshot: Snapshot) -> Layout:
        """The base's, unless the change touches what defines it."""
        extended = {path for config in self.base.configs.values() for path in config.extended}
        for path in self.base.snapshot.differing(snapshot):
            if is_tsconfig(path) or path in extended or posixpath.basename(path) == "package.json":
                if snapshot.revision not in self._layouts:
                    self._layouts[snapshot.revision] = Layout(snapshot)
                return self._layouts[snapshot.revision]
        return self.base

    def unskipped(self, projects: list[TsConfig], touched: Collection[str] = ()) -> list[TsConfig]:
        """A project that holds a touched file is never skipped."""
        if not self._skip_projects:
            return projects
        from dengine_action.plumbing.globs import matcher

        is_listed = matcher(self._skip_projects, anchored=True)
        return [it for it in projects if not is_listed(it.path) or any(map(it.owns, touched))]

    def lay_out(self, snapshot: Snapshot, paths: Collection[str]) -> None:
        """The files, and the dependencies of the packages that hold `paths`."""
        self._ready_for = None
        self.worktree.check_out(snapshot)
        if self.dependencies.provide(self.layout_of(snapshot), paths):
            self.worktree.check_out(snapshot)

    def ignored(self, paths: Collection[str]) -> list[str]:
        """By the base's own rules, which setup_command may have added to."""
        if self._ready_for is None or self._setup_command:
            self._ready_for = None
            self.worktree.check_out(self.base.snapshot)
        return self.worktree.ignored(paths)

    def prepare_ahead(self, projects: list[TsConfig]) -> None:
        self.prepare(self.base.snapshot, projects)
        self._ready_for = set(projects)

    def prepare(self, snapshot: Snapshot, projects: list[TsConfig], *, for_editing: bool = False) -> None:
        is_ready = snapshot is self.base.snapshot and self._ready_for == set(projects)
        if is_ready and not (for_editing and self._has_built_siblings):
            self._ready_for = None
            return
        touched = self.base.snapshot.differing(snapshot)
        layout = self.layout_of(snapshot)
        projects = with_references(projects, layout)
        imports = Imports(layout, projects, dict(snapshot.texts(touched)))
        folders = [self.worktree.repo.folder, *(it.folder for it in projects)]
        folders += [package.folder for package in imports.packages]
        self.lay_out(snapshot, [*touched, *(inside(folder) for folder in folders)])
        stale = self._stale_folders(imports.by_name, layout, touched)
        self._copy_generated(snapshot, but=stale)
        self._set_up(restoring=[path for path in touched if path in snapshot])
        written = self._declarations.provide(imports.by_name, layout, snapshot, as_links=for_editing)
        self._has_built_siblings = bool(written)
        self._overwritten = [path for path in snapshot if path in written or path.endswith(".tsbuildinfo")]
        for folder in stale:
            if not self.worktree.file(folder).exists():
                raise LastingFailure(
                    f"{folder} is build output from before the change. Set setup_command to rebuild it."
                )

    def undo_own_writes(self) -> None:
        """Committed declarations and build info are rewritten for the compile, and are no foreign change."""
        self.worktree.restore(self._overwritten)

    def run_command(self, command: str) -> Finished:
        root, folder = self.worktree.root, self.worktree.repo.folder
        programs = (str(root / it / "node_modules/.bin") for it in folders_above(inside(folder)))
        script = f'PATH={shlex.quote(":".join(programs))}:"$PATH"\n{command}'
        return self.worktree.sandbox.run(["sh", "-ec", script], root / folder, self.dependencies.variables)

    @cached_property
    def generated(self) -> dict[str, str]:
        """Their text, with any absolute path into the checkout turned to the worktree."""
        checkout = self.worktree.repo.checkout
        return {
            path: decode((checkout / path).read_bytes()).replace(f"{checkout}/", f"{self.worktree.root}/")
            for path in generated_files(self.base)
        }

    def _copy_generated(self, snapshot: Snapshot, but: Collection[str]) -> None:
        removed = {path for path in self.base.snapshot if path not in snapshot}
        for path, text in self.generated.items():
            # Next's route validator imports every page, and would be written anew without this one.
            is_outdated = removed and not removed.isdisjoint(self.base.imports_of(path, text))
            if path not in snapshot and not is_outdated and not any(is_within(path, it) for it in but):
                self.worktree.write(path, text)
        self.worktree.hand_over()

    def _set_up(self, restoring: list[str]) -> None:
        if command := self._setup_command:
            finished = self.run_command(command)
            if not finished.ok:
                raise CommandFailure(f"setup_command `{command}` {finished.ending}.", finished.tail)
            self.worktree.accept_rewrites(but_restore=restoring)

    def _stale_folders(self, imported: list[Package], layout: Layout, touched: list[str]) -> list[str]:
        """The checkout's build output that the change has outdated, and that only the repo can rebuild."""
        reached = layout.dependents(touched) if imported else set()
        changed = {package for path in reached for package in layout.packages.above(path)[:1]}
        return [
            folder
            for package in imported
            if package in changed
            for folder in unbuildable_folders(package, layout)
            if any(is_within(path, folder) for path in self.generated)
        ]
