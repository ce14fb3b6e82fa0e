"""The resident compiler must say what a fresh `tsc --noEmit` says, whatever has changed between checks."""

import json

import pytest

from dengine_action.typescript.compiler import find_compiler, read_report
from dengine_action.typescript.resident import Resident
from dengine_action.workspace.git import Repo
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import open_worktree
from tests.support.repos import LIMIT, link_compiler, make_repo, write


def config(**options):
    usual = {"strict": True, "module": "NodeNext", "target": "ES2022", "lib": ["ES5"], "skipLibCheck": True}
    return json.dumps({"compilerOptions": usual | options, "include": ["src"]})


# Each step's changes, and the error codes that tsc then gives.
STEPS = [
    ({"tsconfig.json": config(), "src/b.ts": "export { limit } from './a.js';\n"}, set()),
    (
        {
            "src/a.ts": LIMIT.replace("limit", "lemon"),
            "src/c.ts": "export const c: Id = 1;\n",
            "src/env.d.ts": "type Id = string;\n",
        },
        {"TS2305", "TS2322"},
    ),
    ({"src/a.ts": None, "src/env.d.ts": None}, {"TS2307", "TS2304"}),
    ({"src/a.ts": "export const limit = ;\n"}, {"TS1109"}),
    ({"src/a.ts": "export const limit = import.meta;\n", "package.json": "{}"}, {"TS1470", "TS2304"}),
    ({"tsconfig.json": config(types=["gone"], unknown=True)}, {"TS2688", "TS5023"}),
    (
        {
            "tsconfig.json": config(declaration=True, noCheck=True),
            "src/a.ts": "export const limit = class { private hidden = 1 };\n",
            "src/c.ts": None,
        },
        {"TS4094"},
    ),
]


@pytest.mark.parametrize("version", [5, 6])
def test_resident_agrees_with_tsc(version, tmp_path):
    repo = Repo.containing(make_repo(tmp_path / "repo", {"src/a.ts": LIMIT, "tsconfig.json": config()}, None))
    base = Snapshot(repo, repo.head())
    with open_worktree(base, timeout=120) as worktree:
        worktree.check_out(base)
        link_compiler(worktree.root, version)
        compiler = find_compiler(worktree, "")
        resident = Resident(worktree, compiler, "tsconfig.json")
        for changes, codes in STEPS:
            write(worktree.root, changes)
            fresh = worktree.sandbox.run(
                [*compiler.command, "--noEmit", *compiler.reporting_flags], worktree.root
            )
            expected = read_report(fresh, worktree)

            assert {error.code for error in expected.diagnostics} == codes
            assert read_report(resident.check(), worktree) == expected
