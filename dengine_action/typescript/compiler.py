"""Finds the repo's own compiler, runs it, and reads what it prints."""

import json
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dengine_action.result import Diagnostic, Failure
from dengine_action.source.tsconfig import TsConfig
from dengine_action.workspace.sandbox import Finished
from dengine_action.workspace.worktree import Worktree

NO_COMPILER = "No TypeScript compiler was found. Add it to the repo: npm install --save-dev typescript"

# A compiler opens no connection, and Node would spend 50 ms on reading the certificates.
OFFLINE = {"NODE_EXTRA_CA_CERTS": ""}

_DIAGNOSTIC = re.compile(r"(?:(\S.*?)\((\d+),(\d+)\): )?error (TS\d+): (.*)")
_ARCHITECTURES = {"x86_64": "x64", "aarch64": "arm64"}


@dataclass(frozen=True)
class Compiler:
    """Run by path: without TypeScript, `npx tsc` fetches an unrelated package."""

    library: Path
    version: str
    command: tuple[str, ...]
    is_vue: bool

    def is_at_least(self, major: int, minor: int = 0) -> bool:
        return tuple(map(int, re.findall(r"\d+", self.version)[:2])) >= (major, minor)

    @property
    def name(self) -> str:
        return f"{'vue-tsc, ' if self.is_vue else ''}TypeScript {self.version}"

    @property
    def can_stay_resident(self) -> bool:
        return self.is_at_least(5, 6) and not self.is_at_least(7) and not self.is_vue

    @property
    def reporting_flags(self) -> list[str]:
        return [
            "--listFiles",
            "--pretty",
            "false",
            *(["--noCheck", "false"] if self.is_at_least(5, 6) else []),
        ]

    def run(self, worktree: Worktree, words: list[str]) -> Finished:
        return worktree.sandbox.run([*self.command, *words], worktree.root, OFFLINE)


def installed_package(name: str, folder: Path, root: Path) -> Path | None:
    places = (
        place / "node_modules" / name for place in (folder, *folder.parents) if place.is_relative_to(root)
    )
    return next((place.resolve() for place in places if (place / "package.json").is_file()), None)


def find_compiler(worktree: Worktree, folder: str, *, for_vue: bool = True) -> Compiler:
    library = installed_package("typescript", worktree.root / folder, worktree.root)
    if library is None:
        raise Failure(NO_COMPILER)
    version = str(json.loads((library / "package.json").read_bytes()).get("version", "0"))
    if for_vue and (vue := installed_package("vue-tsc", worktree.root / folder, worktree.root)):
        return Compiler(library, version, ("node", str(vue / "bin/vue-tsc.js")), is_vue=True)
    machine = _ARCHITECTURES.get(platform.machine(), platform.machine())
    # TypeScript 7's Node wrapper takes longer to start than its binary takes on a small repo.
    native = library.parent / f"@typescript/typescript-{sys.platform}-{machine}/lib/tsc"
    is_native = int(version.partition(".")[0]) >= 7 and native.is_file()
    return Compiler(
        library, version, (str(native),) if is_native else ("node", str(library / "bin/tsc")), False
    )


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
        worktree.file(path).unlink()


@dataclass
class Report:
    diagnostics: list[Diagnostic] = field(default_factory=list)
    listed: set[str] = field(default_factory=set)
    """The worktree's files that were in a program."""
    strays: set[str] = field(default_factory=set)
    """Files of the user's checkout that were compiled in place of the worktree's."""
    beyond_projects: set[Diagnostic] = field(default_factory=set)
    """The errors that only the extra check of touched files found."""

    def add(self, other: "Report") -> None:
        self.diagnostics = list(dict.fromkeys(self.diagnostics + other.diagnostics))
        self.listed |= other.listed
        self.strays |= other.strays


def read_report(finished: Finished, worktree: Worktree) -> Report:
    root, checkout = f"{worktree.root}/", f"{worktree.repo.checkout.resolve()}/"
    report = Report()
    for entry in re.split(r"\n(?![ \t])", finished.output):
        first, newline, rest = entry.partition("\n")
        if found := _DIAGNOSTIC.fullmatch(first):
            line, column = (int(number) if number else None for number in found.group(2, 3))
            file = found[1] and re.sub(r"^(?:\.\./)+.*?(?=node_modules/)", "", found[1].removeprefix(root))
            message = (found[5] + newline + rest).replace(root, "").rstrip()
            report.diagnostics.append(Diagnostic(file, line, column, found[4], message))
        elif "/node_modules/" in first:
            continue
        elif first.startswith(root):
            report.listed.add(first.removeprefix(root))
        elif first.startswith(checkout):
            report.strays.add(first.removeprefix(checkout))
    crashed = finished.status not in (0, 1, 2) or (finished.status != 0 and not report.diagnostics)
    if finished.stopped_because or crashed:
        raise Failure(f"The compiler {finished.ending}, so there is no verdict.", finished.tail)
    return report
