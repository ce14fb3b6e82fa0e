"""Generated files that git ignores but the compiler needs, such as next-env.d.ts or a Prisma client."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from dengine_action.node.siblings import builds_of, untracked_entries
from dengine_action.source.kinds import DECLARATIONS, SCRIPTS, TYPESCRIPT, holds_secrets, is_tsconfig
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.workspace.git import Git
from dengine_action.workspace.paths import is_within, join
from dengine_action.workspace.snapshot import MAX_FILE_BYTES

_NEVER_SOURCES = {"node_modules", ".git", ".venv", "venv", "cache", ".cache", ".yarn", ".turbo", "coverage"}
_LARGEST_GENERATED_FILE = 16 * MAX_FILE_BYTES


def generated_files(layout: Layout) -> list[str]:
    """Build output is left out: it describes the code before the change."""
    found = [path for entry in _ignored_entries(layout) for path in _wanted_under(entry, layout)]
    if not found:
        return []
    outputs = [folder for config in layout.configs.values() for folder in config.output_folders]
    outputs += [
        it.output_folder for one in layout.packages.by_folder.values() for it in builds_of(one, layout)
    ]
    return [
        path
        for path in dict.fromkeys(found)
        if path not in layout.snapshot and not _was_emitted(path, layout)
        if not any(folder and is_within(path, folder) for folder in outputs)
    ]


def unbuildable_folders(package: Package, layout: Layout) -> list[str]:
    """Output that the package's entry points lead to, where no source file matches it."""
    rebuilt = [build.output_folder for build in builds_of(package, layout)]
    folders = (
        posixpath.dirname(entry.partition("*")[0])
        for entry in untracked_entries(package, layout)
        # A generated client comes from a schema, which an edit to the package's code does not change.
        if not re.search(r"\bgen(?:erated)?\b", entry.removeprefix(package.folder).replace("_", " "))
        if not any(is_within(entry, folder) for folder in rebuilt)
    )
    return [folder for folder in dict.fromkeys(folders) if folder != package.folder]


def _ignored_entries(layout: Layout) -> list[str]:
    checkout = layout.snapshot.repo.checkout
    if not (checkout / ".git").exists():
        return []
    git = Git(checkout, variables={"GIT_DIR": str(checkout / ".git"), "GIT_WORK_TREE": str(checkout)})
    entries = git.paths("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return [entry.rstrip("/") for entry in entries if _NEVER_SOURCES.isdisjoint(entry.split("/"))]


def _was_emitted(path: str, layout: Layout) -> bool:
    is_output = path.endswith(DECLARATIONS) or not path.endswith(TYPESCRIPT)
    return is_output and any(source.endswith(TYPESCRIPT) for source in layout.files_at(path))


def _wanted_under(entry: str, layout: Layout) -> Iterator[str]:
    checkout = layout.snapshot.repo.checkout
    for path in _files_under(checkout, entry):
        file = checkout / path
        is_wanted = _is_wanted(path, entry, layout) and file.is_file() and not file.is_symlink()
        if is_wanted and file.stat().st_size <= _LARGEST_GENERATED_FILE:
            yield path


def _is_wanted(path: str, entry: str, layout: Layout) -> bool:
    if path.endswith((*TYPESCRIPT, "/package.json")) or is_tsconfig(path):
        return True
    # Most ignored JavaScript and JSON is bundles and caches, so an import has to name it.
    is_module = path.endswith((*SCRIPTS, ".json")) and not holds_secrets(path)
    return is_module and not layout.untracked_imports.isdisjoint((entry, posixpath.splitext(entry)[0]))


def _files_under(checkout: Path, entry: str) -> Iterator[str]:
    yield entry
    for parent, folders, names in os.walk(checkout / entry):
        # A folder with its own .git is another checkout.
        is_ours = ".git" not in (*names, *folders)
        folders[:] = [name for name in folders if is_ours and name not in _NEVER_SOURCES]
        yield from (join(os.path.relpath(parent, checkout), name) for name in names if is_ours)
