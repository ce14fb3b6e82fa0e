"""Checks, tests and baselines overlap, and no verdict changes for it."""

import json
import re
import sys

import pytest

from dengine_action.workspace.capacity import most_at_work
from tests.support.repos import (
    BREAK,
    DEFAULT_FILES,
    LIMIT,
    RAISE,
    TOOLS,
    block,
    commit,
    dengine,
    make_repo,
    run,
    write,
)
from tests.support.waiting import is_unlocked, lingering, wait_until

pytestmark = pytest.mark.slow
needs_two_cores = pytest.mark.skipif(most_at_work() < 2, reason="There is room for one tool at a time.")

SIGNALS = """
const fs = require('fs'), { execFileSync, spawnSync } = require('child_process');
const say = (name, text = '') => fs.appendFileSync(`FOLDER/${name}`, text);
function hear(name) {
  for (let tries = 0; !fs.existsSync(`FOLDER/${name}`); tries++) {
    if (tries > 1500) throw new Error(`Nobody said ${name}`);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  }
}
"""
CHECK = "node node_modules/staged/tsc.js --noEmit"


def staged_repo(tmp_path, before="", after="", test="", files=None):
    """Its compiler runs `before` and `after` around the real one."""
    signals = SIGNALS.replace("FOLDER", str(tmp_path))
    scripts = {"typecheck": CHECK, "test": "node --test a.test.cjs"}
    usual = {"package.json": json.dumps({"type": "module", "scripts": scripts}), "src/a.ts": LIMIT}
    tests = {"a.test.cjs": f"{signals} require('node:test')('it', () => {{ {test} }});"} if test else {}
    repo = make_repo(tmp_path / "repo", usual | tests | (files or {}))
    real = (
        f"spawnSync('node', ['{TOOLS}/typescript7/bin/tsc', ...process.argv.slice(2)], {{stdio: 'inherit'}})"
    )
    compiler = f"{signals} {before}; process.exitCode = {real}.status; {after}"
    write(repo / "node_modules/staged", {"tsc.js": compiler, "package.json": "{}"})
    return repo


def with_a_comment_in_the_test(reply, repo):
    last = (repo / "a.test.cjs").read_text().splitlines()[1] + "\n"
    return reply + block("a.test.cjs", last, f"{last}// A note.\n")


def change(repo, model, reply):
    model.says(propose=with_a_comment_in_the_test(reply, repo))
    return run(repo, model, "--checks=tests", "--max-repairs=0", "--file=src/a.ts", "--file=a.test.cjs")


@needs_two_cores
def test_the_tests_run_beside_the_type_check_and_what_they_strew_stays_out(tmp_path, model):
    test = "fs.writeFileSync('strewn.txt', ''); say('tested', 'x')"
    repo = staged_repo(tmp_path, before="hear('tested')", test=test)

    ran = change(repo, model, RAISE)

    assert (ran.outcome, ran.result["files"]) == ("green", ["a.test.cjs", "src/a.ts"])
    assert (tmp_path / "tested").read_text() == "xx", "once with the change, and once for the proof"


@needs_two_cores
def test_a_test_that_swaps_a_file_under_the_compiler_wins_no_green(tmp_path, model):
    test = f"""
        const broken = fs.readFileSync('src/a.ts');
        fs.writeFileSync('src/a.ts', {json.dumps(LIMIT)});
        say('swapped'); hear('compiled');
        fs.writeFileSync('src/a.ts', broken);
    """
    repo = staged_repo(tmp_path, before="hear('swapped')", after="say('compiled')", test=test)

    ran = change(repo, model, BREAK)

    assert (ran.outcome, ran.result["diagnostics"][0]["code"]) == ("red", "TS2322")


@needs_two_cores
def test_a_change_that_does_not_compile_does_not_wait_for_its_tests(tmp_path, model):
    linger = json.dumps([sys.executable, ["-c", lingering(tmp_path / "testing")]])
    repo = staged_repo(tmp_path, before="hear('testing')", test=f"execFileSync(...{linger})")

    assert change(repo, model, BREAK).outcome == "red"
    wait_until(lambda: is_unlocked(tmp_path / "testing"))


@needs_two_cores
def test_only_a_file_that_ran_out_of_time_beside_the_compiler_runs_again(tmp_path, model):
    late = f"if (!fs.existsSync('{tmp_path}/tested')) {{ say('tested'); throw new Error('Timed out'); }}"
    files = {
        "package.json": json.dumps(
            {"type": "module", "scripts": {"typecheck": CHECK, "test": "node --test"}}
        ),
        "b.test.cjs": f"if (0) require('./src/a.js'); require('fs').appendFileSync('{tmp_path}/b', 'x');",
    }
    repo = staged_repo(tmp_path, before="hear('tested')", test=late, files=files)

    ran = change(repo, model, RAISE)

    assert (ran.outcome, ran.result["gaps"]) == ("green", [])
    assert (tmp_path / "b").read_text() == "x"


def test_a_build_that_an_import_needs_runs_before_the_first_compile(tmp_path, model):
    build = "mkdir -p out && echo 'export {};' > out/built.ts"
    scripts = {"typecheck": CHECK, "prepare": "npm run build", "build": "sh build.sh"}
    files = {
        "package.json": json.dumps({"type": "module", "scripts": scripts}),
        ".gitignore": "node_modules\nout\n",
        "build.sh": build,
        "src/b.ts": "export * from '../out/built.js';\n",
    }
    repo = staged_repo(tmp_path, before="say('compiled', String(fs.existsSync('out')))", files=files)

    assert run(repo, model.says(propose=RAISE), "--file=src/a.ts").outcome == "green"
    assert "false" not in (tmp_path / "compiled").read_text()


@needs_two_cores
def test_astro_syncs_again_after_the_build_that_it_lacked_and_checks_once(tmp_path, model):
    astro = f"""#!/bin/sh
        test -e out.log || exit 1
        mkdir -p node_modules/.astro && date +%N > node_modules/.astro/store
        echo $1 >> {tmp_path}/calls
    """
    scripts = {"build": "touch out.log", "typecheck": "astro check", "test": "node --test"}
    needs = {"astro": "file:astro", "typescript": f"file:{TOOLS}/typescript"}
    files = {
        "package.json": json.dumps({"scripts": scripts, "devDependencies": needs}),
        "astro/package.json": json.dumps({"name": "astro", "version": "5.0.0", "bin": "astro.sh"}),
        "astro/astro.sh": astro,
        "astro.config.mjs": "",
        ".gitignore": "node_modules\n*.log\n",
        ".github/workflows/ci.yml": "on: push\njobs: {a: {steps: [run: npm run build && npm run typecheck]}}",
        "src/a.ts": LIMIT,
        "a.test.cjs": "if (0) require('./src/a.js');\n",
    }
    repo = make_repo(tmp_path / "repo", files, None)
    (repo / "astro/astro.sh").chmod(0o755)
    commit(repo)

    ran = run(repo, model.says(propose=RAISE), "--checks=tests", "--file=src/a.ts")

    assert (ran.outcome, ran.result["gaps"]) == ("green", []), ran
    assert (tmp_path / "calls").read_text().split() == ["sync", "check"]


def once(file, reply):
    return lambda request: wait_until(file.exists) or reply


def test_the_baseline_runs_while_the_model_thinks(tmp_path, model):
    """The base's tests follow its compile, so the reply comes when that has ended."""
    note = "say('compiled', fs.readFileSync('src/a.ts'))"
    files = {
        "a.test.cjs": f"if (0) require('./src/a.js'); require('fs').writeFileSync('{tmp_path}/tested', '');"
    }
    repo = staged_repo(tmp_path, before=note, files=files)
    model.says(propose=once(tmp_path / "tested", BREAK))

    assert run(repo, model, "--checks=tests", "--max-repairs=0", "--file=src/a.ts").outcome == "red"
    assert (tmp_path / "compiled").read_text() == LIMIT + LIMIT.replace("1", "'one'")


def test_a_baseline_that_has_not_ended_gives_way_to_the_reply(tmp_path, model):
    linger = json.dumps([sys.executable, ["-c", lingering(tmp_path / "begun")]])
    repo = staged_repo(
        tmp_path, before=f"if (fs.readFileSync('src/a.ts').includes('1')) execFileSync(...{linger})"
    )
    model.says(propose=once(tmp_path / "begun", RAISE))

    assert run(repo, model, "--file=src/a.ts").outcome == "green"
    assert is_unlocked(tmp_path / "begun")


@needs_two_cores
def test_members_that_emit_run_together_unless_one_uses_the_other(tmp_path, model):
    def member(name, **needs):
        scripts = {"typecheck": "node ../node_modules/staged/tsc.js --rootDir src --outDir out"}
        return {
            f"{name}/package.json": json.dumps({"name": name, "scripts": scripts, "dependencies": needs}),
            f"{name}/tsconfig.json": DEFAULT_FILES["tsconfig.json"],
            f"{name}/src/a.ts": LIMIT,
        }

    root = {"workspaces": ["a", "b", "c"], "scripts": {"typecheck": "npm run typecheck --workspaces"}}
    files = member("a") | member("b") | member("c", a="file:../a") | {"package.json": json.dumps(root)}
    before = """
        const name = require('path').basename(process.cwd());
        say(`${name}-began`);
        if (name === 'c') fs.readFileSync('../a/out/a.js'); else hear(name === 'a' ? 'b-began' : 'a-began')
    """
    repo = staged_repo(tmp_path, before=before, files=files | {"tsconfig.json": None, "src/a.ts": None})
    model.says(propose=RAISE.replace("src/a.ts", "a/src/a.ts"))

    assert run(repo, model, "--file=a/src/a.ts").outcome == "green"


FAR = {
    "src/a.ts": "export const limit = 1;\nexport const other: number = 1;\n",
    "src/b.ts": "import { limit } from './a.js';\nexport const near = limit;\n",
    "src/c.ts": "import { near } from './b.js';\nexport const far: number = near;\n",
}
WRONG = "export const other: number = '';\n"


@pytest.mark.parametrize(
    ("repaired", "outcome", "after_the_repair"),
    [
        ("export const limit = 1;\nexport const other: number = [];\n", "red", ["a glance"]),
        ("export const limit = 2;\nexport const other: number = 1;\n", "green", ["a glance", "resident"]),
        ("export const limit = '';\nexport const other: number = 1;\n", "red", ["a glance", "resident"]),
    ],
)
def test_a_glance_can_turn_a_repair_down_but_never_pass_it(
    repaired, outcome, after_the_repair, tmp_path, model
):
    repo = make_repo(tmp_path / "repo", FAR, compiler=5)
    broken = "export const limit = 1;\n" + WRONG
    model.says(propose=block("src/a.ts", FAR["src/a.ts"], broken), repair=block("src/a.ts", broken, repaired))

    ran = run(repo, model, "--verbose", "--file=src/a.ts")

    assert ran.outcome == outcome
    assert (
        re.findall(r"\((resident|a glance), in", ran.stderr.partition("for a repair")[2]) == after_the_repair
    )


@pytest.mark.parametrize("compiler", [5, 7])
def test_a_sweep_compiles_its_parts_quickly_and_the_whole_in_full(compiler, tmp_path, model):
    task = {"tasks": {"raise": {"request": "Raise it", "each": ["src/*.ts"]}}}
    files = {f"src/{name}.ts": LIMIT for name in "abc"} | {".dengine.yml": json.dumps(task)}
    repo = make_repo(tmp_path / "repo", files, compiler)

    def propose(request):
        path = re.search(r"only for (.+)\.$", request.prompt)[1]
        return BREAK if path == "src/a.ts" else RAISE.replace("src/a.ts", path)

    model.says(
        propose=propose, repair=block("src/a.ts", LIMIT.replace("1", "'one'"), LIMIT.replace("1", "3"))
    )

    swept = dengine(repo, "task", "raise", "--json", "--verbose", model=model)

    assert (swept.outcome, len(swept.result["files"])) == ("green", 3)
    is_quick = [
        "a glance" in it or "--incremental" in it for it in swept.stderr.splitlines() if "--listFiles" in it
    ]
    assert is_quick[-3:] == [True, True, False]


def test_a_sweep_tells_of_an_error_that_only_the_full_compile_finds(tmp_path, model):
    task = {"tasks": {"raise": {"request": "Raise it", "each": ["src/a.ts", "src/z.ts"]}}}
    repo = make_repo(
        tmp_path / "repo", FAR | {"src/z.ts": LIMIT, ".dengine.yml": json.dumps(task)}, compiler=5
    )
    broken, far = "export const limit = 1;\n" + WRONG, FAR["src/a.ts"].replace("1", "''", 1)

    def propose(request):
        is_a = request.prompt.endswith("src/a.ts.")
        return block("src/a.ts", FAR["src/a.ts"], broken) if is_a else RAISE.replace("src/a.ts", "src/z.ts")

    model.says(propose=propose, repair=block("src/a.ts", broken, far))

    swept = dengine(repo, "task", "raise", "--json", model=model)

    assert (swept.outcome, swept.result["files"]) == ("green", ["src/z.ts"])
    assert "src/a.ts was left out (red)" in swept.stdout
