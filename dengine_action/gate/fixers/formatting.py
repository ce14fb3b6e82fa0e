"""Keeps formatted files formatted, with the repo's own Prettier or Biome."""

import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from dengine_action.gate.fixers.fixer import Mended
from dengine_action.gate.install_inputs import check_install_is_kept
from dengine_action.gate.linters.biome import Biome
from dengine_action.node.managers import InstallFailure
from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding
from dengine_action.source.kinds import LOCK_FILES
from dengine_action.source.layout import Layout
from dengine_action.typescript.compiler import installed_package, manifest_of
from dengine_action.workspace.paths import folders_above, join, relative
from dengine_action.workspace.sandbox import Finished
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
        Biome.package,
        Biome.configs,
        ("format", "--write", "--no-errors-on-unmatched", "--files-ignore-unknown=true"),
    ),
)


def formatted(bench: Workbench, snapshot: Snapshot, findings: Sequence[Finding]) -> Mended:
    """A file that a formatter would have changed before the edit is left alone by it."""
    base, notes, trouble = bench.base.snapshot, [], []
    for formatter in _FORMATTERS:
        touched = [path for path in base.differing(snapshot) if posixpath.basename(path) not in LOCK_FILES]
        rewritten, failed = _rewrites(bench, formatter, snapshot, touched)
        if not rewritten and not failed:
            continue
        origins = base.origins_in(snapshot)
        # With only new files, the manifest shows whether the formatter works at all.
        manifests = [
            join(it.folder, "package.json") for path in touched for it in bench.base.packages.above(path)
        ]
        older = [origins.get(path, path) for path in ([*touched, *manifests] if failed else rewritten)]
        untidy, failed_before = _rewrites(bench, formatter, base, older)
        tidied = snapshot.changed(
            {path: text for path, text in rewritten.items() if origins.get(path, path) not in untidy}
        )
        check_install_is_kept(snapshot, tidied, formatter.package)
        snapshot = tidied
        if failed and failed_before:
            notes.append(f"{formatter.package} {failed.ending}, also without the change: {failed.tail[:300]}")
        elif failed:
            trouble.append(
                Finding(None, None, None, formatter.package, failed.tail[:1_000], formatter.package)
            )
    return Mended(snapshot, notes=tuple(notes), trouble=tuple(trouble))


def _rewrites(
    bench: Workbench, formatter: _Formatter, snapshot: Snapshot, paths: Collection[str]
) -> tuple[dict[str, str], Finished | None]:
    """The new texts, and the first run that failed."""
    groups: dict[str, list[str]] = {}
    for path in filter(snapshot.is_readable, dict.fromkeys(paths)):
        if (folder := formatter.folder_for(path, bench.base)) is not None:
            groups.setdefault(folder, []).append(path)
    if not groups:
        return {}, None
    try:
        bench.lay_out(snapshot, groups)
    except InstallFailure:
        # The gate meets the same failure, and tells whose it is.
        return {}, None
    runs = [_run(bench, formatter, folder, files) for folder, files in groups.items()]
    before = snapshot.texts(path for files in groups.values() for path in files)
    rewritten = {path: after for path, text in before if (after := bench.worktree.read(path)) != text}
    return rewritten, next((it for it in runs if it and not it.ok), None)


def _run(bench: Workbench, formatter: _Formatter, folder: str, files: list[str]) -> Finished | None:
    root = bench.worktree.root
    if not (package := installed_package(formatter.package, root / posixpath.dirname(files[0]), root)):
        return None
    programs = manifest_of(package)["bin"]
    program = programs if isinstance(programs, str) else programs[posixpath.basename(formatter.package)]
    arguments = [f"./{relative(file, folder)}" for file in files]
    return bench.worktree.sandbox.run(
        ["node", package / program, *formatter.arguments, *arguments], root / folder
    )
