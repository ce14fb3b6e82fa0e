"""Generated files that git ignores but the compiler needs, such as next-env.d.ts or a Prisma client."""

import os
from pathlib import Path

from dengine_action.source.kinds import TYPESCRIPT, is_tsconfig
from dengine_action.source.layout import Layout
from dengine_action.typescript.siblings import builds_of
from dengine_action.workspace.git import Git
from dengine_action.workspace.snapshot import MAX_FILE_BYTES, is_within, join

_NEVER_SOURCES = {"node_modules", ".git", ".venv", "venv", "cache", ".cache", ".yarn", ".turbo", "coverage"}
_LARGEST_GENERATED_FILE = 16 * MAX_FILE_BYTES


def generated_files(layout: Layout) -> list[str]:
    """Build output is left out: it describes the code before the change."""
    checkout = layout.snapshot.repo.checkout
    listing = Git(checkout, variables={"GIT_DIR": str(checkout / ".git"), "GIT_WORK_TREE": str(checkout)})
    ignored = (
        listing.attempt("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory") or ""
    )
    entries = [
        entry.rstrip("/") for entry in ignored.split("\0")[:-1] if _NEVER_SOURCES.isdisjoint(entry.split("/"))
    ]
    found = [
        path for entry in entries for path in _files_under(checkout, entry) if path not in layout.snapshot
    ]
    if not found:
        return []
    outputs = [
        build.output_folder
        for package in layout.packages.by_folder.values()
        for build in builds_of(package, layout)
    ]
    for config in layout.configs.values():
        written = (config.options.get(name) for name in ("outDir", "declarationDir"))
        outputs += [config.place(config.folder, folder) for folder in written if isinstance(folder, str)]
    return [
        path
        for path in dict.fromkeys(found)
        if not any(folder and is_within(path, folder) for folder in outputs)
        and not _was_emitted(path, layout)
    ]


def _was_emitted(path: str, layout: Layout) -> bool:
    return any(source.endswith(TYPESCRIPT) for source in layout.files_at(path))


def _files_under(checkout: Path, entry: str) -> list[str]:
    if not (checkout / entry).is_dir():
        return [entry] if _is_wanted(checkout, entry) else []
    found = []
    for parent, folders, names in os.walk(checkout / entry):
        # A folder with its own .git is another checkout.
        is_nested_checkout = ".git" in names or ".git" in folders
        folders[:] = [] if is_nested_checkout else [name for name in folders if name not in _NEVER_SOURCES]
        paths = (
            join(os.path.relpath(parent, checkout), name) for name in ([] if is_nested_checkout else names)
        )
        found += [path for path in paths if _is_wanted(checkout, path)]
    return found


def _is_wanted(checkout: Path, path: str) -> bool:
    if not (path.endswith((*TYPESCRIPT, "/package.json")) or is_tsconfig(path)):
        return False
    file = checkout / path
    return file.is_file() and not file.is_symlink() and file.stat().st_size <= _LARGEST_GENERATED_FILE
