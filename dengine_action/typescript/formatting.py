"""Keeps formatted files formatted, with the repo's own Prettier or Biome."""

import json
import posixpath
from collections.abc import Collection

from dengine_action.source.layout import Layout
from dengine_action.typescript.compiler import installed_package
from dengine_action.typescript.stage import Stage
from dengine_action.workspace.snapshot import Snapshot, folders_above, join

_FORMATTERS = {
    "@biomejs/biome": ("format", "--write", "--no-errors-on-unmatched", "--files-ignore-unknown=true"),
    "prettier": ("--write", "--ignore-unknown"),
}


def formatted(stage: Stage, snapshot: Snapshot) -> Snapshot:
    """A file that the formatter would have changed before the edit is left alone."""
    base = stage.base.snapshot
    paths = [
        path
        for path in base.differing(snapshot)
        if snapshot.is_readable(path) and _formatter_for(path, stage.base)
    ]
    rewritten = _rewrites(stage, snapshot, paths)
    origins = base.origins_in(snapshot) if rewritten else {}
    untidy = _rewrites(stage, base, [old for path in rewritten if (old := origins.get(path, path)) in base])
    return snapshot.changed(
        {path: text for path, text in rewritten.items() if origins.get(path, path) not in untidy}
    )


def _formatter_for(path: str, layout: Layout) -> tuple[str, str] | None:
    """Its package name, and the folder to run it in."""
    snapshot = layout.snapshot
    folders = list(folders_above(path))
    for folder in folders:
        if any(join(folder, name) in snapshot for name in ("biome.json", "biome.jsonc")):
            return "@biomejs/biome", folder
    for name in reversed(_FORMATTERS):
        for package in reversed(layout.packages.above(path)):
            if name in package.dependencies:
                return name, package.folder
    configs = (".prettierrc", ".prettierrc.json", "prettier.config.js")
    return next(
        (("prettier", it) for it in folders if any(join(it, name) in snapshot for name in configs)), None
    )


def _rewrites(stage: Stage, snapshot: Snapshot, paths: Collection[str]) -> dict[str, str]:
    if not paths:
        return {}
    worktree = stage.worktree
    stage.lay_out(snapshot, paths)
    groups: dict[tuple[str, str], list[str]] = {}
    for path in paths:
        if formatter := _formatter_for(path, stage.base):
            groups.setdefault(formatter, []).append(path)
    for (name, folder), files in groups.items():
        if package := installed_package(name, worktree.root / folder, worktree.root):
            programs = json.loads((package / "package.json").read_bytes())["bin"]
            program = package / (
                programs if isinstance(programs, str) else programs[posixpath.basename(name)]
            )
            # A file that it cannot parse stays as it is, for the compiler to report.
            arguments = [f"./{posixpath.relpath(file, folder or '.')}" for file in files]
            worktree.sandbox.run(["node", program, *_FORMATTERS[name], *arguments], worktree.root / folder)
    results = {path: worktree.read(path) for path in paths}
    return {path: text for path, text in results.items() if text != snapshot.text(path)}
