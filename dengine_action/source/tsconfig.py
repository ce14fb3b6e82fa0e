"""The tsconfig files of a commit, read only to decide what to compile. The compiler has the last word.

`tsc --showConfig` would need an install and a process for each config, which `plan` and large
workspaces cannot afford.
"""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import pyjson5

from dengine_action.plumbing.safety import valid_unicode
from dengine_action.source.kinds import CODE, TYPESCRIPT, is_tsconfig, is_vendored
from dengine_action.source.packages import Packages, mapping, strings
from dengine_action.workspace.paths import join
from dengine_action.workspace.snapshot import Snapshot

_FILE_LISTS = ("files", "include", "exclude")
_PATH_OPTIONS = ("baseUrl", "rootDir", "outDir", "declarationDir", "tsBuildInfoFile")


@dataclass(eq=False)
class TsConfig:
    """With `extends` folded in. Paths are relative to the repo's root."""

    path: str
    references: list[str] = field(default_factory=list)
    extended: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    lists: dict[str, list[str]] = field(default_factory=dict)
    path_options: dict[str, str] = field(default_factory=dict)
    paths_folder: str = ""
    type_roots: list[str] = field(default_factory=list)
    root_folders: list[str] = field(default_factory=list)
    extends_generated_file: bool = False
    """Or references one, as Nuxt's config does."""

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def lists_its_files(self) -> bool:
        return "files" in self.lists or "include" in self.lists

    @property
    def is_solution(self) -> bool:
        """It only points at other projects, as Vite's root config does."""
        return self.lists_its_files and not self.lists.get("files") and not self.lists.get("include")

    def places(self, *options: str) -> list[str]:
        """Where these options point, for those that are set."""
        return [self.path_options[name] for name in options if name in self.path_options]

    @property
    def output_folders(self) -> list[str]:
        return [folder for folder in self.places("outDir", "declarationDir") if folder != self.folder]

    def owns(self, path: str) -> bool:
        if path in self.lists.get("files", ()):
            return True
        takes_scripts = (
            self.options.get("allowJs", self.options.get("checkJs")) or self.extends_generated_file
        )
        return path.endswith(CODE if takes_scripts else (*TYPESCRIPT, ".vue")) and self._includes(path)

    @cached_property
    def _includes(self) -> Callable[[str], bool]:
        from dengine_action.plumbing.globs import matcher

        include = self.lists.get("include", [] if self.lists_its_files else [self.folder])
        included = matcher((pattern or "**" for pattern in include), anchored=True)
        excluded = matcher(self.lists.get("exclude", []), anchored=True)
        # In a large workspace, nearly every question is about another project's file.
        starts = tuple(re.split(r"[*?{]", pattern)[0] for pattern in include)
        return lambda path: path.startswith(starts) and included(path) and not excluded(path)

    def alias_targets(self, specifier: str) -> list[str]:
        root = self.path_options.get("baseUrl", self.paths_folder)
        targets = [join(base, specifier) for base in self.places("baseUrl")]
        for pattern, places in mapping(self.options.get("paths")).items():
            prefix, star, suffix = pattern.partition("*")
            if specifier == pattern or (star and specifier.startswith(prefix) and specifier.endswith(suffix)):
                middle = specifier.removeprefix(prefix).removesuffix(suffix)
                targets += [self.place(root, place.replace("*", middle)) for place in strings(places)]
        return targets

    def place(self, folder: str, written: str) -> str:
        if written.startswith("${configDir}"):
            return join(self.folder, "." + written.removeprefix("${configDir}"))
        return join(folder, written.replace("\\", "/"))


def read_configs(snapshot: Snapshot, packages: Packages) -> dict[str, TsConfig]:
    pending = [path for path in snapshot if is_tsconfig(path) and not is_vendored(path)]
    snapshot.preload(pending)
    configs: dict[str, TsConfig] = {}
    for path in pending:
        if path not in configs and snapshot.is_readable(path):
            config = configs[path] = TsConfig(path, _references(snapshot, path))
            config.extends_generated_file = not all(map(snapshot.is_readable, config.references))
            _fold(config, path, snapshot, packages)
            pending += config.references
    return configs


def _references(snapshot: Snapshot, path: str) -> list[str]:
    listed = parse_jsonc(snapshot, path).get("references")
    written = (str(mapping(it).get("path")) for it in (listed if isinstance(listed, list) else []))
    places = (join(posixpath.dirname(path), it) for it in written)
    return [config_at(snapshot, [place]) or place for place in places]


def _fold(config: TsConfig, path: str, snapshot: Snapshot, packages: Packages) -> None:
    """What the file at `path` extends, and then the file itself."""
    folder, content = posixpath.dirname(path), parse_jsonc(snapshot, path)
    for name in strings(content.get("extends")):
        places = [join(package.folder, inner) for package, inner in packages.named_by(name)]
        is_relative = name.startswith(".")
        parent = config_at(snapshot, [join(folder, name)] if is_relative else places)
        config.extends_generated_file |= is_relative and parent is None
        if parent and parent not in config.extended:
            config.extended.append(parent)
            _fold(config, parent, snapshot, packages)
    _override(config, folder, content)


def _override(config: TsConfig, folder: str, content: dict[str, Any]) -> None:
    options = mapping(content.get("compilerOptions"))
    config.options |= options
    for key in _PATH_OPTIONS:
        if isinstance(options.get(key), str):
            config.path_options[key] = config.place(folder, options[key])
    if "typeRoots" in options:
        config.type_roots = [config.place(folder, root) for root in strings(options["typeRoots"])]
    if "rootDirs" in options:
        config.root_folders = [config.place(folder, root) for root in strings(options["rootDirs"])]
    if "paths" in options:
        config.paths_folder = folder
    for key in _FILE_LISTS:
        if isinstance(content.get(key), list):
            config.lists[key] = [config.place(folder, item) for item in strings(content[key])]


def config_at(snapshot: Snapshot, places: list[str]) -> str | None:
    spellings = (path for place in places for path in (place, f"{place}.json", join(place, "tsconfig.json")))
    return next(filter(snapshot.is_readable, spellings), None)


def parse_jsonc(snapshot: Snapshot, path: str) -> dict[str, Any]:
    return _parse(snapshot.text(path)) if snapshot.is_readable(path) else {}


@lru_cache(maxsize=256)
def _parse(text: str) -> dict[str, Any]:
    try:
        return mapping(pyjson5.loads(valid_unicode(text)))
    except pyjson5.Json5Exception:
        # An empty config takes in its whole folder, so the compiler gets to report the fault.
        return {}
