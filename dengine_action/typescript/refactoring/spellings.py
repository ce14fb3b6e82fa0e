"""Which imports lead to a file, and how each is spelt once the file has moved."""

import posixpath
import re
from collections.abc import Iterator

from dengine_action.source.kinds import without_extension
from dengine_action.source.layout import Layout, relative_specifier
from dengine_action.source.packages import Package, mapping
from dengine_action.source.specifiers import package_of
from dengine_action.typescript.refactoring.conventions import is_config_script
from dengine_action.typescript.refactoring.mentions import ending_for
from dengine_action.workspace.paths import is_within, join, relative


def leads_to(target: str, importer: str, written: str, layout: Layout) -> bool:
    return target in layout.resolve(importer, written) or bool(_alias(target, importer, written, layout))


def spelling(written: str, importer: str, old: str, new: str, layout: Layout) -> str | None:
    """In the way that it was written. None if that way cannot reach the new place."""
    stem, target = without_extension(written), without_extension(new)
    ending = ending_for(written.removeprefix(stem), old, new)
    if not ending and posixpath.basename(target) == "index" and posixpath.basename(stem) != "index":
        target = posixpath.dirname(target)
    if written.startswith("."):
        return relative_specifier(target, importer) + ending
    alias, folder = _alias(old, importer, written, layout) or ("", None)
    if folder is None or not is_within(target, folder) or target == folder:
        return None
    return alias + relative(target, folder) + ending


def _alias(target: str, importer: str, written: str, layout: Layout) -> tuple[str, str] | None:
    """The start of a specifier that leads to the target, and the folder that it stands for."""
    if written.startswith("."):
        return None
    resolved = layout.resolve(importer, written)
    if target not in resolved and any(not it.endswith("/") for it in resolved):
        return None
    stem = without_extension(written)
    # Under `baseUrl`, the alias is empty.
    for cut in re.finditer("^|/" if target in resolved else "/", stem):
        alias, rest = stem[: cut.end()], stem[cut.end() :]
        found = re.fullmatch(rf"(?:(.*)/)?{re.escape(rest)}(?:/index)?", without_extension(target))
        if found and (target in resolved or _stands_for(alias, found[1] or "", importer, written, layout)):
            return alias, found[1] or ""
    return None


def _stands_for(alias: str, folder: str, importer: str, written: str, layout: Layout) -> bool:
    """For the aliases that no tsconfig in the repo declares."""
    if named := layout.packages.named_by(written):
        return any(
            folder in _wildcard_folders(it, "exports", alias.replace(it.name, ".", 1), layout)
            for it, _ in named
            if not layout.takes_from_registry(importer, it)
        )
    dependency = package_of(written)
    for package in layout.packages.above(importer)[:1]:
        if folder in _wildcard_folders(package, "imports", alias, layout):
            return True
        if not is_within(folder, package.folder) or layout.packages.declares(package.folder, dependency):
            return False
        inner, word = relative(folder, package.folder), alias.strip("@$~#/")
        if not word:
            return inner in (".", "src", "app")
        if word == inner or (alias[0] in "@$~#" and f"src/{word}" == inner):
            return True
        entry = re.compile(rf"(?<![\w$@]){re.escape(alias[:-1])}\W[^\n]*\b{re.escape(inner)}/?['\"`]")
        configs = (it for it in layout.code_files if posixpath.dirname(it) == package.folder)
        return any(entry.search(text) for _, text in layout.snapshot.texts(filter(is_config_script, configs)))
    return False


def _wildcard_folders(package: Package, field: str, alias: str, layout: Layout) -> Iterator[str]:
    if field == "exports" and field not in package.manifest:
        yield join(package.folder, alias)
    for key, value in mapping(package.manifest.get(field)).items():
        if key.startswith(f"{alias}*"):
            for _, target in Package(package.folder, {"exports": value}).entry_points():
                folder = join(package.folder, target.partition("*")[0])
                # A folder that git does not track is built from the sources.
                inner = relative(folder, package.folder).partition("/")[2]
                yield folder if folder in layout.folders else join(package.folder, f"src/{inner}")
