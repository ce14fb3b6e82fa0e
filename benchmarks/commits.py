"""The commits that are replayed, and the lines that each had to change.

A commit counts if it has one parent, modifies TypeScript source files, and adds, deletes and renames none.
A small one has 1 to 3 such files, and adds and deletes at most 60 lines in them. A wide one has 4 to 10,
and at most 200 lines. Source is every .ts, .tsx, .mts or .cts file but the tests. Its other files are
ignored. No commit is left out for its subject, however little that says.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dengine_action.source.kinds import TYPESCRIPT, is_test
from dengine_action.workspace.git import Git
from dengine_action.workspace.repo import Repo

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", re.MULTILINE)


class Size(NamedTuple):
    files: range
    most_lines: int


SIZES = {"small": Size(range(1, 4), 60), "wide": Size(range(4, 11), 200)}


@dataclass(frozen=True)
class Commit:
    oid: str
    subject: str
    places: dict[str, list[set[int]]]
    """For each file, sets of its old lines, counted from 0. One line of every set must be shown."""
    tests: list[str]
    """The tests that it modified."""


def open_repo(path: Path) -> Repo:
    git = Git(path.resolve())
    git_dir = Path(git("rev-parse", "--absolute-git-dir"))
    return Repo(Git(git_dir), git_dir, git_dir)


def commits_of(repo: Repo, size: Size) -> Iterator[Commit]:
    """Newest first."""
    for row in repo.git("log", "--min-parents=1", "--max-parents=1", "--format=%H %s").split("\n"):
        oid, _, subject = row.partition(" ")
        fields = repo.git.paths("diff-tree", "-r", "-z", "--name-status", f"{oid}^", oid)
        changes = dict(zip(fields[1::2], fields[::2], strict=True))
        sources = [path for path in changes if path.endswith(TYPESCRIPT) and not is_test(path)]
        if subject.strip() and len(sources) in size.files and all(changes[path] == "M" for path in sources):
            hunks = {path: _hunks(repo, oid, path) for path in sources}
            lines = sum(deleted + added for found in hunks.values() for _, deleted, added in found)
            if all(hunks.values()) and lines <= size.most_lines:
                tests = [path for path, status in changes.items() if is_test(path) and status == "M"]
                yield Commit(oid, subject, {path: _places(found) for path, found in hunks.items()}, tests)


def _hunks(repo: Repo, oid: str, path: str) -> list[tuple[int, int, int]]:
    patch = repo.git("diff-tree", "-p", "-U0", f"{oid}^", oid, "--", f":(literal){path}")
    return [(int(line), int(deleted or 1), int(added or 1)) for line, deleted, added in _HUNK.findall(patch)]


def _places(hunks: list[tuple[int, int, int]]) -> list[set[int]]:
    """Each changed line, and for a pure insertion, either of its neighbours."""
    places = []
    for line, deleted, _ in hunks:
        places += [{row} for row in range(line - 1, line - 1 + deleted)] or [{line - 1, line}]
    return places
