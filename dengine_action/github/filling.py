"""The job that fills the package store for later ones. It asks no model, and runs no script."""

from typing import Any

from dengine_action.github.forge import open_forge
from dengine_action.github.site import open_site
from dengine_action.node.clean_room import sandbox_for_installs
from dengine_action.node.installing import Installer
from dengine_action.node.installs import install_root
from dengine_action.node.managers import managers_of
from dengine_action.node.store import Store, archive_path
from dengine_action.result import Failure, Result
from dengine_action.source.layout import Layout
from dengine_action.typescript.projects import main_projects
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.worktree import open_worktree


def fill_store(event: dict[str, Any]) -> Result:
    """From the default branch whatever the event, so that no lock file that the model changed is saved."""
    if (archive := archive_path()) is None:
        raise Failure("RUNNER_TEMP is not set, so there is no place for the package store.")
    with open_site(open_forge(), event) as site:
        site.remote.fetch(site.default_branch)
        snapshot = site.snapshot(site.default_branch)
        layout, home = Layout(snapshot), snapshot.repo.folder
        packages = layout.packages.around(home) or [
            package
            for project in main_projects(layout)
            if is_within(project.folder, home)
            for package in layout.packages.around(project.folder)[-1:]
        ]
        with open_worktree(snapshot, site.settings({}).command_timeout) as worktree:
            worktree.check_out(snapshot)
            store = Store(sandbox_for_installs(worktree))
            store.start_empty()
            for root in dict.fromkeys(install_root(it, layout) for it in packages):
                Installer(worktree, root, snapshot).install(managers_of(root, snapshot), must_fit=False)
            store.pack(archive)
    megabytes = archive.stat().st_size / 10**6
    return Result("no_change", f"Stored the packages of {site.default_branch}: {megabytes:.0f} MB.")
