"""Finds the repo's own compilers."""

import json
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dengine_action.plumbing.uids import sandbox_uid
from dengine_action.result import Failure
from dengine_action.source.packages import mapping
from dengine_action.source.tsconfig import TsConfig
from dengine_action.workspace.owned import OwnedFiles
from dengine_action.workspace.worktree import Worktree

NO_COMPILER = "No TypeScript compiler was found. Add it to the repo: npm install --save-dev typescript"
USUAL_PACKAGES = {
    "tsc": "typescript",
    "tsc6": "typescript",
    "tsgo": "@typescript/native-preview",
    "vue-tsc": "vue-tsc",
}

# A compiler opens no connection, and Node would spend 50 ms on reading the certificates.
OFFLINE = {"NODE_EXTRA_CA_CERTS": ""}

ARCHITECTURES = {"x86_64": "x64", "aarch64": "arm64"}
_SHIM_TARGET = re.compile(rb'\$basedir\w*/(\.\./[^"]+)"')


@dataclass(frozen=True)
class Compiler:
    """Run by path: without TypeScript, `npx tsc` fetches an unrelated package."""

    program: str
    library: Path
    version: str
    command: tuple[str, ...]

    def is_at_least(self, major: int, minor: int = 0) -> bool:
        return tuple(map(int, re.findall(r"\d+", self.version)[:2])) >= (major, minor)

    @property
    def name(self) -> str:
        return f"{'' if self.program == 'tsc' else f'{self.program}, '}TypeScript {self.version}"

    @property
    def can_stay_resident(self) -> bool:
        return self.program == "tsc" and self.is_at_least(5, 6) and not self.is_at_least(7)


def _modules_above(folder: Path, root: Path) -> Iterator[Path]:
    return (place / "node_modules" for place in (folder, *folder.parents) if place.is_relative_to(root))


def installed_package(name: str, folder: Path, root: Path) -> Path | None:
    places = (modules / name for modules in _modules_above(folder, root))
    return next((place.resolve() for place in places if (place / "package.json").is_file()), None)


def installed_bytes(file: Path, limit: int = -1) -> bytes:
    return OwnedFiles(sandbox_uid()).read(file, limit)


def manifest_of(package: Path) -> dict[str, Any]:
    return mapping(json.loads(installed_bytes(package / "package.json")))


def _entry_of(program: str, folder: Path, root: Path) -> Path | None:
    """What a script would start. Several packages may offer `tsc`, and the package manager has chosen one."""
    for file in (modules / ".bin" / program for modules in _modules_above(folder, root)):
        if file.is_file():
            # pnpm writes a shell script where the others make a link.
            is_a_script = file.resolve().parent.name == ".bin"
            shim = _SHIM_TARGET.search(installed_bytes(file)) if is_a_script else None
            return (file.parent / shim[1].decode() if shim else file).resolve()
    if package := installed_package(USUAL_PACKAGES[program], folder, root):
        return package / str(mapping(manifest_of(package).get("bin")).get(program, f"bin/{program}"))
    return None


def compiler_named(program: str, worktree: Worktree, folder: str) -> Compiler | None:
    entry = _entry_of(program, worktree.root / folder, worktree.root)
    return compiler_at(entry, program, worktree, folder) if entry else None


def compiler_at(entry: Path, program: str, worktree: Worktree, folder: str) -> Compiler | None:
    place, root = worktree.root / folder, worktree.root
    if not entry.is_file():
        return None
    library = installed_package("typescript", place, root) if program == "vue-tsc" else entry.parents[1]
    if library is None or not (library / "package.json").is_file():
        return None
    version = str(manifest_of(library).get("version", "0"))
    machine = ARCHITECTURES.get(platform.machine(), platform.machine())
    # TypeScript 7's Node wrapper takes longer to start than its binary takes on a small repo.
    package = f"@typescript/typescript-{sys.platform}-{machine}"
    native = installed_package(package, library, Path(library.anchor)) if version.startswith("7.") else None
    is_native = program == "tsc" and native and manifest_of(native).get("version") == version
    command = (f"{native}/lib/tsc",) if is_native else ("node", str(entry))
    return Compiler(program, library, version, command)


def find_compiler(worktree: Worktree, folder: str, *, for_vue: bool = True) -> Compiler:
    """For a project that no script names."""
    for program in (*(["vue-tsc"] if for_vue else []), "tsc", "tsgo", "tsc6"):
        if compiler := compiler_named(program, worktree, folder):
            return compiler
    raise NoCompiler(NO_COMPILER)


class NoCompiler(Failure):
    pass


@contextmanager
def derived_config(
    worktree: Worktree, project: TsConfig, files: Iterable[str], options: dict[str, Any]
) -> Iterator[str]:
    """A config with the project's options and other files. TypeScript 6 and 7 refuse file arguments."""
    root = worktree.root
    standalone = {"composite": False, "incremental": False, "declarationMap": False, "tsBuildInfoFile": None}
    content = {
        "extends": str(root / project.path),
        "compilerOptions": standalone | options,
        "include": [],
        "files": [str(root / path) for path in sorted(set(files))],
        "references": [] if "outDir" in options else [{"path": str(root / it)} for it in project.references],
    }
    path = f"{project.path.removesuffix('.json')}.dengine.json"
    worktree.write(path, json.dumps(content))
    try:
        yield path
    finally:
        worktree.remove(path)
