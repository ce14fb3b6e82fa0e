"""The resident compiler must say what a fresh `tsc --noEmit` says, whatever has changed between checks."""

import json
from contextlib import closing, contextmanager

import pytest

from dengine_action.typescript.compiler import find_compiler, read_report
from dengine_action.typescript.refactoring.tsserver import TsServer
from dengine_action.typescript.resident import Resident
from dengine_action.workspace.repo import Repo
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


@contextmanager
def compiling(tmp_path, version, files):
    repo = Repo.containing(make_repo(tmp_path / "repo", {"tsconfig.json": config(), **files}, None))
    base = Snapshot(repo, repo.head())
    with open_worktree(base, timeout=120) as worktree:
        worktree.check_out(base)
        link_compiler(worktree.root, version)
        yield worktree, find_compiler(worktree, "")


def checker(worktree, compiler):
    resident = Resident(worktree, compiler)
    resident.take("tsconfig.json")
    return resident


def fresh_tsc(worktree, compiler, *words):
    return read_report(
        compiler.run(worktree, [*(words or ["--noEmit"]), *compiler.reporting_flags]), worktree
    )


def codes_in(report):
    return {error.code for error in report.diagnostics}


@pytest.mark.parametrize("version", [5, 6])
def test_resident_agrees_with_tsc(version, tmp_path):
    with compiling(tmp_path, version, {"src/a.ts": LIMIT}) as (worktree, compiler):
        resident = checker(worktree, compiler)
        for changes, codes in STEPS:
            write(worktree.root, changes)
            expected = fresh_tsc(worktree, compiler)

            assert codes_in(expected) == codes
            assert read_report(resident.check(), worktree) == expected


@pytest.mark.parametrize("version", [5, 6])
def test_trees_from_the_language_service_hide_nothing(version, tmp_path):
    files = {
        "src/a.ts": LIMIT,
        "src/b.ts": "import { limit } from './a.js';\nexport const b: number = limit;\n",
        "src/script.ts": "const shared = 1;\n",
        "src/user.ts": "export const user = shared;\n",
    }
    # The second change makes a module of the script, which a tree from before it would not show.
    steps = [
        ({"src/a.ts": "export const limit = '';\n", "package.json": "{}"}, {"TS2322"}),
        ({"src/a.ts": LIMIT, "tsconfig.json": config(moduleDetection="force")}, {"TS2304"}),
    ]
    legacy = {"tsconfig.json": config(moduleDetection="legacy")}
    with compiling(tmp_path, version, files | legacy) as (worktree, compiler):
        resident = checker(worktree, compiler)
        for changes, codes in steps:
            with closing(TsServer(worktree, compiler, resident)) as server:
                server.open({"src/b.ts": files["src/b.ts"]})
                assert {edit.path for edit in server.rename("src/b.ts", (1, 13), "c")} == {"src/b.ts"}
            write(worktree.root, changes)
            expected = fresh_tsc(worktree, compiler)

            assert codes_in(expected) == codes
            assert read_report(resident.check(), worktree) == expected


@pytest.mark.parametrize("version", [5, 6])
def test_resident_builds_references_as_tsc_does(version, tmp_path):
    files = {
        "tsconfig.json": json.dumps(json.loads(config(noEmit=True)) | {"references": [{"path": "lib"}]}),
        "src/b.ts": "import { limit } from '../lib/src/a.js';\nexport const b: number = limit;\n",
        "lib/tsconfig.json": config(composite=True, outDir="out"),
    }
    words = ["-b", "tsconfig.json", "--force"]
    with compiling(tmp_path, version, files) as (worktree, compiler):
        resident = checker(worktree, compiler)
        for text, codes in ((LIMIT, set()), ("export const limit = '';\n", {"TS2322"}), (LIMIT, set())):
            write(worktree.root, {"lib/src/a.ts": text})

            report = read_report(resident.tsc([*words, *compiler.reporting_flags]), worktree)

            assert codes_in(report) == codes
            assert report == fresh_tsc(worktree, compiler, *words)


def test_bytecode_is_kept_once_and_a_bad_cache_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with compiling(tmp_path, 5, {"src/a.ts": "export const a: string = 1;\n"}) as (worktree, compiler):

        def codes():
            return codes_in(read_report(checker(worktree, compiler).check(), worktree))

        assert codes() == {"TS2322"}
        [kept] = (tmp_path / "cache/dengine").iterdir()
        written = kept.stat()
        assert codes() == {"TS2322"}
        assert kept.stat().st_mtime_ns == written.st_mtime_ns

        whole, middle = kept.read_bytes(), written.st_size // 2
        for damaged in (whole[:middle], whole[:middle] + bytes(4096) + whole[middle + 4096 :]):
            kept.write_bytes(damaged)
            assert codes() == {"TS2322"}
            assert kept.read_bytes() != damaged

        monkeypatch.setenv("XDG_CACHE_HOME", str(kept))
        assert codes() == {"TS2322"}


def test_what_else_the_process_prints_is_never_taken_for_an_answer(tmp_path, monkeypatch):
    noise = {"status": 0, "output": ""}
    write(tmp_path, {"banner.cjs": f"console.log('Hello'); process.stdout.write('{json.dumps(noise)}');"})
    monkeypatch.setenv("NODE_OPTIONS", f"--require {tmp_path}/banner.cjs")
    files = {"tsconfig.json": config(traceResolution=True), "src/b.ts": "export * from './a.js';\n"}
    with compiling(tmp_path, 5, files) as (worktree, compiler):
        resident = checker(worktree, compiler)
        for text, codes in (("export const a: string = 1;\n", {"TS2322"}), (LIMIT, set())) * 2:
            write(worktree.root, {"src/a.ts": text})

            assert codes_in(read_report(resident.check(), worktree)) == codes
            assert codes_in(read_report(resident.tsc(["--noEmit"]), worktree)) == codes
