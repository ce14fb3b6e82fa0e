"""The resident compiler must say what a fresh `tsc` says, whatever has changed between runs."""

import json
from contextlib import contextmanager
from shutil import rmtree

import pytest

from dengine_action.typescript.compiler import find_compiler
from dengine_action.typescript.output import read_output
from dengine_action.typescript.resident import Glance, Resident
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import open_worktree
from tests.support.repos import LIMIT, link_compiler, make_repo, write

pytestmark = pytest.mark.slow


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
            "tsconfig.json": config(declaration=True),
            "src/a.ts": "export const limit = class { private hidden = 1 };\n",
            "src/c.ts": None,
        },
        {"TS4094"},
    ),
]


@contextmanager
def compiling(tmp_path, version, files):
    repo = Repo.containing(make_repo(tmp_path / "repo", {"tsconfig.json": config(), **files}, None))
    base = Snapshot(repo, repo.head())
    with open_worktree(base, timeout=120) as worktree:
        worktree.check_out(base)
        link_compiler(worktree.root, version)
        yield worktree, find_compiler(worktree, "")


def warm(worktree, compiler):
    resident = Resident(worktree, compiler)
    resident.rehearse("tsconfig.json")
    return resident


def fresh_tsc(worktree, compiler, words, folder=""):
    return worktree.sandbox.run([*compiler.command, *words], worktree.root / folder)


def codes_in(finished, worktree):
    return {finding.code for finding in read_output(finished.output, "tsc", worktree).findings}


@pytest.mark.parametrize("version", [5, 6])
def test_resident_agrees_with_tsc(version, tmp_path):
    words = ["-p", "..", "--noEmit", "--listFiles"]
    with compiling(tmp_path, version, {"src/a.ts": LIMIT}) as (worktree, compiler):
        resident = warm(worktree, compiler)
        for changes, codes in STEPS:
            write(worktree.root, changes)
            expected = fresh_tsc(worktree, compiler, words, "src")

            assert codes_in(expected, worktree) == codes
            assert resident.run(words, "src") == expected


@pytest.mark.parametrize("version", [5, 6])
def test_a_glance_at_every_file_finds_what_tsc_does(version, tmp_path):
    everything = Glance(("tsconfig.json",), ("src/a.ts",), ("src/b.ts", "src/c.ts"))
    with compiling(tmp_path, version, {"src/a.ts": LIMIT}) as (worktree, compiler):
        resident = warm(worktree, compiler)
        # The last step's error is one of emit, which a glance leaves to the full compile.
        for changes, codes in STEPS[:-1]:
            write(worktree.root, changes)

            assert codes_in(resident.run(["--noEmit"], "src", everything), worktree) == codes


@pytest.mark.parametrize("version", [5, 6])
def test_resident_builds_references_as_tsc_does(version, tmp_path):
    files = {
        "tsconfig.json": json.dumps(json.loads(config(noEmit=True)) | {"references": [{"path": "lib"}]}),
        "src/b.ts": "import { limit } from '../lib/src/a.js';\nexport const b: number = limit;\n",
        "lib/tsconfig.json": config(composite=True, outDir="out"),
    }
    words = ["-b", "tsconfig.json", "--force"]
    with compiling(tmp_path, version, files) as (worktree, compiler):
        resident = warm(worktree, compiler)
        for text, codes in ((LIMIT, set()), ("export const limit = '';\n", {"TS2322"}), (LIMIT, set())):
            write(worktree.root, {"lib/src/a.ts": text})

            finished = resident.run(words, "")

            assert codes_in(finished, worktree) == codes
            assert finished == fresh_tsc(worktree, compiler, words)

            rmtree(worktree.root / "lib/out")
            glance = Glance(("tsconfig.json", "lib/tsconfig.json"), ("lib/src/a.ts",), ("src/b.ts",))
            assert codes_in(resident.run(words, "", glance), worktree) == codes
            assert not (worktree.root / "lib/out").exists()


def test_what_else_the_process_prints_is_never_taken_for_an_answer(tmp_path, monkeypatch):
    noise = {"status": 0, "output": ""}
    write(tmp_path, {"banner.cjs": f"console.log('Hello'); process.stdout.write('{json.dumps(noise)}');"})
    monkeypatch.setenv("NODE_OPTIONS", f"--require {tmp_path}/banner.cjs")
    files = {"tsconfig.json": config(traceResolution=True), "src/b.ts": "export * from './a.js';\n"}
    with compiling(tmp_path, 5, files) as (worktree, compiler):
        resident = warm(worktree, compiler)
        for text, codes in (("export const a: string = 1;\n", {"TS2322"}), (LIMIT, set())) * 2:
            write(worktree.root, {"src/a.ts": text})

            assert codes_in(resident.run(["--noEmit"], ""), worktree) == codes
