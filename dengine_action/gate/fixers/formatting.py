"""Keeps formatted files formatted, with the repo's own Prettier or Biome."""

import json
import posixpath
from collections.abc import Collection
from dataclasses import dataclass

from dengine_action.node.stage import Stage
from dengine_action.source.layout import Layout
from dengine_action.typescript.compiler import installed_package
from dengine_action.workspace.paths import folders_above, join
from dengine_action.workspace.snapshot import Snapshot

_PRETTIER_ENDINGS = ("json", "json5", "yaml", "yml", "toml", "js", "cjs", "mjs", "ts", "cts", "mts")


@dataclass(frozen=True)
class _Formatter:
    package: str
    configs: tuple[str, ...]
    arguments: tuple[str, ...]

    def folder_for(self, path: str, layout: Layout) -> str | None:
        """Where it is run, if the repo uses it for this file. The outermost place has the ignore file."""
        declaring = [it.folder for it in layout.packages.above(path) if self.package in it.dependencies]
        configured = [
            folder
            for folder in folders_above(path)
            if any(join(folder, name) in layout.snapshot for name in self.configs)
        ]
        return next(iter(declaring[-1:] + configured[-1:]), None)


# Where a repo has both, Biome has the last word. Used only as a linter, it changes nothing.
_FORMATTERS = (
    _Formatter(
        "prettier",
        (
            ".prettierrc",
            *(f"{it}.{end}" for it in (".prettierrc", "prettier.config") for end in _PRETTIER_ENDINGS),
        ),
        ("--write", "--ignore-unknown"),
    ),
    _Formatter(
        "@biomejs/biome",
        ("biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc"),
        ("format", "--write", "--no-errors-on-unmatched", "--files-ignore-unknown=true"),
    ),
)


def formatted(stage: Stage, snapshot: Snapshot) -> Snapshot:
    """A file that a formatter would have changed before the edit is left alone by it."""
    base = stage.base.snapshot
    for formatter in _FORMATTERS:
        if rewritten := _rewrites(stage, formatter, snapshot, base.differing(snapshot)):
            origins = base.origins_in(snapshot)
            untidy = _rewrites(stage, formatter, base, [origins.get(path, path) for path in rewritten])
            snapshot = snapshot.changed(
                {path: text for path, text in rewritten.items() if origins.get(path, path) not in untidy}
            )
    return snapshot


def _rewrites(
    stage: Stage, formatter: _Formatter, snapshot: Snapshot, paths: Collection[str]
) -> dict[str, str]:
    groups: dict[str, list[str]] = {}
    for path in filter(snapshot.is_readable, paths):
        if (folder := formatter.folder_for(path, stage.base)) is not None:
            groups.setdefault(folder, []).append(path)
    if not groups:
        return {}
    stage.lay_out(snapshot, paths)
    for folder, files in groups.items():
        _run(stage, formatter, folder, files)
    before = snapshot.texts(path for files in groups.values() for path in files)
    return {path: after for path, text in before if (after := stage.worktree.read(path)) != text}


def _run(stage: Stage, formatter: _Formatter, folder: str, files: list[str]) -> None:
    """A file that it cannot parse stays as it is, for the compiler to report."""
    root = stage.worktree.root
    if package := installed_package(formatter.package, root / posixpath.dirname(files[0]), root):
        programs = json.loads((package / "package.json").read_bytes())["bin"]
        program = programs if isinstance(programs, str) else programs[posixpath.basename(formatter.package)]
        arguments = [f"./{posixpath.relpath(file, folder or '.')}" for file in files]
        stage.worktree.sandbox.run(
            ["node", package / program, *formatter.arguments, *arguments], root / folder
        )
