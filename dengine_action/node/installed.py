"""Reads an installed package: its declaration files, and what it says of its own changes."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dengine_action.node.requirements import is_registry_name, types_of
from dengine_action.source.kinds import DECLARATIONS, without_extension
from dengine_action.source.packages import Package, mapping
from dengine_action.source.specifiers import package_of, specifiers_in
from dengine_action.typescript.compiler import installed_bytes, installed_package

_NOTES = re.compile(r"(?i)(?:change|history|release|migrat|upgrad|breaking|news|readme)[\w-]*(?:\.md|\.txt)?")
_MOST_BYTES = 6_000_000
_MOST_FILE_BYTES = 2_500_000


@dataclass(frozen=True)
class Installed:
    manifest: Package = field(default_factory=lambda: Package("", {}))
    declarations: dict[str, str] = field(default_factory=dict)
    """Those that the repo's imports lead to, the nearest first."""
    other_declarations: dict[str, str] = field(default_factory=dict)
    """Those of its other entry points."""
    notes: dict[str, str] = field(default_factory=dict)


def read_installed(name: str, specifiers: Collection[str], folder: Path, root: Path) -> Installed:
    """As the code in `folder` sees it."""
    if (home := _home_of(name, folder, root)) is None:
        return Installed()
    manifest, reader = _manifest_in(home), _Reader()
    declarations = reader.reached_from(
        [it for each in specifiers or [name] for it in _entry(each, folder, root)]
    )
    subpaths = [it for it in mapping(manifest.manifest.get("exports")) if it.startswith(".")]
    others = reader.reached_from([it for each in subpaths for it in _entry(name + each[1:], folder, root)])
    files = sorted([*home.glob("*"), *home.glob("docs/*")])
    notes = {it.name: text for it in files if _NOTES.fullmatch(it.name) and (text := _text(it, home))}
    return Installed(manifest, declarations, others, notes)


def _home_of(name: str, folder: Path, root: Path) -> Path | None:
    home = installed_package(name, folder, root) if is_registry_name(name) else None
    return home if home and "node_modules" in home.parts else None


def _text(file: Path, home: Path) -> str:
    """A package's link may lead anywhere, and what is read here goes to the model."""
    if not (file.resolve().is_relative_to(home) and file.is_file()):
        return ""
    return installed_bytes(file, _MOST_FILE_BYTES).decode(errors="replace")


def _manifest_in(home: Path) -> Package:
    with suppress(ValueError):
        return Package("", mapping(json.loads(_text(home / "package.json", home))))
    return Package("", {})


def _entry(specifier: str, folder: Path, root: Path) -> list[tuple[Path, Path]]:
    """The declaration file that an import leads to, with its package's folder."""
    name = package_of(specifier)
    inner = specifier.removeprefix(name)
    for home in filter(None, (_home_of(it, folder, root) for it in (name, types_of(name)))):
        entries = sorted(_manifest_in(home).entry_points(), key=lambda it: "types" not in it[0])
        targets = [
            target
            for conditions, target in entries
            if next((it for it in conditions if it.startswith(".")), ".") == f".{inner}"
        ]
        for file in (it for target in (*targets, f".{inner}") for it in _declaring(home / target)):
            return [(file, home)]
    return []


def _declaring(place: Path) -> Iterator[Path]:
    stems = (without_extension(str(place)), f"{place}/index")
    return (file for stem in stems for ending in DECLARATIONS if (file := Path(stem + ending)).is_file())


class _Reader:
    def __init__(self) -> None:
        self._room = _MOST_BYTES
        self._seen: set[Path] = set()

    def reached_from(self, waiting: list[tuple[Path, Path]]) -> dict[str, str]:
        """Also into the packages that it depends on, where a wrapper's API often lies."""
        texts, first = {}, {home for _, home in waiting}
        for place, home in waiting:
            if (file := place.resolve()) in self._seen or self._room < 0 or not (text := _text(file, home)):
                continue
            self._seen.add(file)
            self._room -= len(text)
            texts[str(file).rpartition("node_modules/")[2]] = text
            for written in dict.fromkeys(it.written for it in specifiers_in(text) if len(it.written) < 200):
                if nearby := next(_declaring(file.parent / written), None):
                    waiting.append((nearby, home))
                elif home in first and package_of(written) in _manifest_in(home).declared("dependencies"):
                    waiting += _entry(written, home, Path(home.anchor))
        return texts
