"""The worktree with one snapshot in it, and all that the snapshot needs before a check can run."""

import posixpath
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from dengine_action.node.borrowing import CACHES, refresh_injected_copies
from dengine_action.node.commands import Commands
from dengine_action.node.declarations import Declarations
from dengine_action.node.dependencies import Dependencies
from dengine_action.node.generated import generated_files, unbuildable_folders
from dengine_action.node.generators import Mishap, build_of, framework_steps, install_scripts
from dengine_action.node.installs import install_root, shapes_an_install
from dengine_action.node.runtimes import Runtimes
from dengine_action.node.siblings import Imports, builds_of
from dengine_action.plumbing.tracing import timed
from dengine_action.result import Failure, LastingFailure
from dengine_action.settings import Settings
from dengine_action.source.kinds import is_tsconfig
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.source.scripts.purposes import only_removes
from dengine_action.source.scripts.steps import Step
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.compilers import Compilers
from dengine_action.typescript.projects import affected_projects, home_project, unskipped, with_references
from dengine_action.workspace.git import decode
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.spare_work import to_its_end
from dengine_action.workspace.worktree import Worktree


class SetupFailure(Failure):
    pass


class Workbench:
    def __init__(self, worktree: Worktree, base: Layout, settings: Settings) -> None:
        self.worktree = worktree
        self.base = base
        self.snapshot: Snapshot = base.snapshot
        """The one that is laid out."""
        self.has_put_off_builds = False
        self.dependencies = Dependencies(worktree, base)
        self.commands = Commands(worktree, self.dependencies, base)
        self.compilers = Compilers(worktree)
        self.runtimes = Runtimes(worktree)
        self.settings = settings
        self._declarations = Declarations(worktree, self.compilers, base)
        self._layouts: dict[Snapshot, Layout] = {}
        self._generated_by: dict[Step, Mishap | None] = {}
        self._prepared_for: object = None
        self._own_writes: dict[str, str] = {}
        self._idle_rewrites: dict[str, str | None] | None = None
        """What setup_command does to tracked files with no change to cause it."""
        injects = any("dependenciesMeta" in it.manifest for it in base.packages.by_folder.values())
        if settings.setup_command or settings.runs("tests") or injects:
            self.dependencies.stop_linking()
        if settings.setup_command or settings.test_command or injects:
            self.dependencies.stop_selecting()

    def layout_of(self, snapshot: Snapshot) -> Layout:
        """The base's, unless the change touches what defines it."""
        if snapshot not in self._layouts:
            extended = {path for config in self.base.configs.values() for path in config.extended}
            touched = self.base.snapshot.differing(snapshot)
            is_new = any(is_tsconfig(path) or path in extended or shapes_an_install(path) for path in touched)
            self._layouts[snapshot] = Layout(snapshot) if is_new else self.base
        return self._layouts[snapshot]

    @property
    def layout(self) -> Layout:
        return self.layout_of(self.snapshot)

    def lay_out(self, snapshot: Snapshot, folders: Iterable[str]) -> None:
        """The files, and the dependencies of the packages that hold `folders`."""
        self.snapshot = snapshot
        self._generated_by, self._own_writes = {}, {}
        self.spoil()
        self.worktree.check_out(snapshot)
        if self._installs_anew(self.layout, folders):
            if self.layout is not self.base:
                self.compilers.forget()
            # An install may write to tracked files.
            self.worktree.reset_to(snapshot)

    def _installs_anew(self, layout: Layout, folders: Iterable[str]) -> bool:
        if is_new := self.dependencies.provide(layout, folders):
            self._declarations.forget()
        return is_new

    def reset_to(self, snapshot: Snapshot) -> None:
        """Only the tracked files. What was generated stays."""
        self.spoil()
        self.worktree.reset_to(snapshot)

    def spoil(self) -> None:
        """Something may write to the worktree, so the next `prepare` starts afresh."""
        self._prepared_for = None

    def prepare(
        self,
        snapshot: Snapshot,
        projects: list[TsConfig],
        folders: Collection[str] = (),
        *,
        groundwork: Sequence[Step] | None = None,
        for_editing: bool = False,
        copies_generated: bool = True,
    ) -> None:
        """With `groundwork`, the repo's own builds run too: those steps, or else the imported siblings'."""
        if self.settings.setup_command and self._idle_rewrites is None and snapshot is not self.base.snapshot:
            self.prepare(self.base.snapshot, [])
        touched, layout = self.base.snapshot.differing(snapshot), self.layout_of(snapshot)
        projects = with_references(projects, layout)
        imports = Imports(layout, projects, dict(snapshot.texts(touched)))
        folders = [
            self.worktree.repo.folder,
            *(it.folder for it in imports.packages),
            *(it.folder for it in projects),
            *folders,
        ]
        packages = _with_their_roots(folders, layout)
        stale = self._stale_folders(imports.by_name, layout, touched)
        scripts = [install_scripts(package, layout) for package in packages]
        own = [step for generators, _ in scripts for step in generators]
        frameworks = [step for package in packages for step in framework_steps(package, layout)]
        bundled = [it for it in imports.by_name if it in stale or _only_the_repo_can_build(it, layout)]
        built = bundled if groundwork is None else [] if groundwork else imports.by_name
        builds = [] if groundwork is None else [*(it for _, later in scripts for it in later), *groundwork]
        builds += [step for package in built for step in build_of(package, layout)]
        self.has_put_off_builds |= any(later for _, later in scripts) or any(
            build_of(it, layout) for it in imports.by_name
        )
        if own or frameworks or builds:
            self.dependencies.stop_linking()
        self.dependencies.selection.want(step.folder for step in (*own, *builds))
        self.want_members_of(projects, layout)
        purpose = (snapshot, projects, folders, groundwork, for_editing, copies_generated)
        if purpose == self._prepared_for and not self._installs_anew(layout, folders):
            return
        self.lay_out(snapshot, folders)
        with timed("Generating"):
            self._clear_caches(packages)
            if copies_generated:
                self._copy_generated(snapshot, but=[folder for it in stale.values() for folder in it])
            self.generate(own)
            self._set_up(snapshot, touched)
            self.generate([*frameworks, *builds])
            # A build may need a framework's files, and a framework's config may import a build.
            for step in frameworks if builds else ():
                if self._generated_by.get(step):
                    del self._generated_by[step]
                    self.generate([step])
            self._own_writes = self._declarations.provide(
                imports.by_name, layout, snapshot, set(self._generated_by), as_links=for_editing
            )
        refresh_injected_copies(self.worktree, layout)
        for folder in (folder for it in stale.values() for folder in it):
            if not self.worktree.file(folder).exists():
                raise LastingFailure(
                    f"{folder} is build output from before the change. Set setup_command to rebuild it."
                )
        self._prepared_for = purpose

    def want_members_of(self, projects: list[TsConfig], layout: Layout) -> None:
        owned = (path for path in layout.code_files if any(it.owns(path) for it in projects))
        self.dependencies.selection.want(map(posixpath.dirname, owned))

    def prepare_for_editing(self, snapshot: Snapshot, paths: Collection[str]) -> None:
        layout = self.layout_of(snapshot)
        projects = unskipped(affected_projects(layout, paths), self.settings.skip_projects, paths)
        self.prepare(snapshot, [home_project(layout, next(iter(paths))), *projects], for_editing=True)

    def generate(self, steps: Iterable[Step]) -> None:
        """Each runs once for the snapshot that is laid out, unless its output may have been removed."""
        has_removed = False
        for step in steps:
            is_due = has_removed or step not in self._generated_by
            if is_due and not self.dependencies.failure_at(step.folder, self.layout):
                with to_its_end():
                    self._generated_by[step] = self.commands.generate(step, self.layout)
                has_removed |= only_removes(step)

    def has_generated(self, steps: Iterable[Step]) -> bool:
        return all(step in self._generated_by for step in steps)

    @property
    def mishaps(self) -> list[Mishap]:
        return list(filter(None, self._generated_by.values()))

    def rewrites(self) -> dict[str, str | None]:
        """What the repo's tools have done to tracked files. Build info is no part of a change."""
        return {
            path: text
            for path, text in self.worktree.rewritten().items()
            if not path.endswith(".tsbuildinfo") and (text is None or text != self._own_writes.get(path))
        }

    def created(self, but: Collection[str]) -> dict[str, str]:
        ours = (".tsbuildinfo", "next-env.d.ts")
        paths = (it for it in self.worktree.created() if it not in self._own_writes and not it.endswith(ours))
        return {path: self.worktree.read(path) for path in paths if path not in but}

    @cached_property
    def generated(self) -> dict[str, str]:
        """The checkout's, with any absolute path into it turned to the worktree."""
        checkout = self.worktree.repo.checkout
        return {
            path: decode((checkout / path).read_bytes()).replace(f"{checkout}/", f"{self.worktree.root}/")
            for path in generated_files(self.base)
        }

    def _clear_caches(self, packages: list[Package]) -> None:
        """They describe the last snapshot."""
        for package in packages:
            for name in CACHES:
                self.worktree.remove(posixpath.join(package.folder, "node_modules", name))

    def _copy_generated(self, snapshot: Snapshot, but: Collection[str]) -> None:
        removed = {path for path in self.base.snapshot if path not in snapshot}
        for path, text in self.generated.items():
            # A route validator imports every page, and would be written anew without this one.
            is_outdated = removed and not removed.isdisjoint(self.base.imports_of(path, text))
            if path not in snapshot and not is_outdated and not any(is_within(path, it) for it in but):
                self.worktree.write(path, text)

    def _set_up(self, snapshot: Snapshot, touched: list[str]) -> None:
        """Only a rewrite that the change causes joins the commit, so the checks may see no other."""
        if not (command := self.settings.setup_command):
            return
        before = self.worktree.rewritten()
        with to_its_end():
            finished = self.commands.run_text(command)
        if not finished.ok:
            raise SetupFailure(f"setup_command `{command}` {finished.ending}.", finished.tail)
        rewrites = dict(self.worktree.rewritten().items() - before.items())
        if snapshot is self.base.snapshot:
            self._idle_rewrites = rewrites
        idle = self._idle_rewrites or {}
        self.worktree.restore(
            it for it in rewrites if it in idle and (it in touched or idle[it] == rewrites[it])
        )

    def _stale_folders(
        self, imported: list[Package], layout: Layout, touched: list[str]
    ) -> dict[Package, list[str]]:
        """The checkout's build output that the change has outdated, and that only the repo can rebuild."""
        reached = layout.reach_of(touched) if imported else set()
        changed = {package for path in reached for package in layout.packages.above(path)[:1]}
        folders = {it: unbuildable_folders(it, layout) for it in imported if it in changed}
        copied = {
            package: [it for it in folders[package] if any(is_within(path, it) for path in self.generated)]
            for package in folders
        }
        return {package: stale for package, stale in copied.items() if stale}


def _only_the_repo_can_build(package: Package, layout: Layout) -> bool:
    return not builds_of(package, layout) and bool(unbuildable_folders(package, layout))


def _with_their_roots(folders: Iterable[str], layout: Layout) -> list[Package]:
    """An install runs its root's scripts, and those of each member."""
    packages = [package for folder in folders for package in layout.packages.at(folder)]
    return list(dict.fromkeys([*(install_root(it, layout) for it in packages), *packages]))
