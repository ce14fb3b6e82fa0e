"""Which commands are taken for the repo's own check, read from its scripts and workflows alone."""

import json

import pytest
import yaml

from dengine_action.gate.own_check import OwnCheck
from dengine_action.source.layout import Layout
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot
from tests.support.repos import LIMIT, make_repo


def own_checks(tmp_path, scripts, files=None, command=""):
    manifest = {"name": "root", "workspaces": ["packages/*"], "scripts": scripts}
    repo = Repo.containing(
        make_repo(tmp_path / "repo", {"package.json": json.dumps(manifest), **(files or {})}, None)
    )
    return [it for it in OwnCheck(Layout(Snapshot(repo, repo.head())), command).checks if it.is_own]


def steps_of(checks):
    """In the order that they run."""
    steps = dict.fromkeys(step for check in checks for step in (*check.generators, check.step))
    return [f"{step.folder}: {step.shell}".removeprefix(": ") for step in steps]


def member(name, scripts, needs=()):
    manifest = {
        "name": f"@acme/{name}",
        "scripts": scripts,
        "dependencies": {f"@acme/{it}": "*" for it in needs},
    }
    files = {"package.json": json.dumps(manifest), "tsconfig.json": "{}", "a.ts": LIMIT}
    return {f"packages/{name}/{path}": text for path, text in files.items()}


def workflow(*steps, on="pull_request", **job):
    listed = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {".github/workflows/ci.yml": yaml.safe_dump({"on": on, "jobs": {"ci": {"steps": listed, **job}}})}


WORKSPACE = member("app", {"typecheck": "tsc", "codegen": "node gen.js"}, ["lib"]) | member(
    "lib", {"typecheck": "tsgo", "build": "tsup"}
)
LIB, APP = "packages/lib: tsgo", "packages/app: tsc"


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"test:types": "tsc --noEmit", "build": "tsc -p other.json"}, ["tsc --noEmit"]),
        ({"check": "biome check", "build": "rimraf dist && tsc && vite build"}, ["rimraf dist", "tsc"]),
        ({"lint": "eslint . && prettier -c . && tsc"}, ["tsc"]),
        (
            {"test": "npm run unit && npm run shapes -- --strict", "unit": "node t.js", "shapes": "tsc"},
            ["tsc --strict"],
        ),
        ({"pretypecheck": "node gen.js", "typecheck": "tsc"}, ["node gen.js", "tsc"]),
        (
            {"typecheck": "run-s 'shape:*'", "shape:a": "tsc -p a", "shape:b": "tsc -p b"},
            ["tsc -p a", "tsc -p b"],
        ),
        ({"typecheck": 'pnpm run "/^s:/"', "s:a": "tsc -p a", "s:b": "tsc -p b"}, ["tsc -p a", "tsc -p b"]),
        ({"typecheck": "concurrently -n a,b 'tsc -p a' npm:b", "b": "tsc -p b"}, ["tsc -p a", "tsc -p b"]),
        ({"typecheck": "cross-env A=1 npx --no tsc 2>&1 || exit 1"}, ["env A=1 tsc"]),
        ({"typecheck": "(cd packages/lib && yarn tsgo) && tsc"}, [LIB, "tsc"]),
        ({"typecheck": "node check.js"}, ["node check.js"]),
        ({"typecheck": "node -v && tsc --version && tsc"}, ["tsc"]),
        ({"test:types": "tsc -v && node check.js"}, ["node check.js"]),
        ({"typecheck": "tsc | tee log"}, ["sh -c 'tsc | tee log'"]),
        ({"typecheck": "sh -c 'env -u A dotenv -e .env tsc'"}, ["env -u A dotenv -e .env tsc"]),
        ({"typecheck": "pnpm --filter app... typecheck"}, [LIB, APP]),
        ({"typecheck": "npm run typecheck"}, []),
        ({"typecheck": "tsc || true"}, []),
        ({"types": "wrangler types", "build": "tsc --noCheck"}, []),
        ({"build": "next build"}, ["tsc --noEmit"]),
        ({"build": "next build", "lint": "tsc --noEmit --pretty"}, ["tsc --noEmit --pretty"]),
        ({"build": "nest build"}, ["tsc -p tsconfig.json --noEmit"]),
        ({"typecheck": "pnpm -r --parallel typecheck"}, [LIB, APP]),
        ({"typecheck": "pnpm --filter '!@acme/lib' --filter ./packages/* run typecheck"}, [APP]),
        ({"typecheck": "pnpm --filter '...[origin/main]' typecheck"}, [LIB, APP]),
        ({"typecheck": "pnpm -C packages/app exec tsc"}, [APP]),
        ({"typecheck": "npm run typecheck --workspaces --if-present"}, [LIB, APP]),
        ({"typecheck": "npm run typecheck -w @acme/lib"}, [LIB]),
        ({"typecheck": "yarn workspaces foreach -Apt run typecheck"}, [LIB, APP]),
        ({"typecheck": "yarn workspace @acme/app typecheck"}, [APP]),
        ({"typecheck": "bun run --filter '*' typecheck"}, [LIB, APP]),
        ({"typecheck": "turbo run typecheck --affected"}, [LIB, APP]),
        ({"typecheck": "lerna run typecheck --since main"}, [LIB, APP]),
        ({"typecheck": "nx affected -t lint typecheck --exclude=lib"}, [APP]),
    ],
)
def test_a_script_is_followed_down_to_its_checkers(tmp_path, scripts, expected):
    assert steps_of(own_checks(tmp_path, scripts, WORKSPACE)) == expected


@pytest.mark.parametrize(
    "script",
    [
        "prisma migrate deploy && tsc",
        "npm run ship && tsc",
        "npm run release:types && tsc",
        "tsc && npm publish",
        "npm rebuild && pnpm install && tsc",
        "vite dev & tsc --watch",
        "node gen.js --watch & tsc -w",
        "husky && tsc",
        "run-p serve tsc",
    ],
)
def test_no_step_that_deploys_publishes_installs_or_watches_is_kept(tmp_path, script):
    scripts = {"typecheck": script, "ship": "wrangler deploy", "release:types": "node gen.js"}
    scripts |= {"serve": "node server.js", "tsc": "tsc"}

    (check,) = own_checks(tmp_path, scripts)

    assert (steps_of([check]), check.groundwork) == (["tsc"], ())


@pytest.mark.parametrize(
    ("script", "config"),
    [
        ("turbo typecheck", {"turbo.json": '{"tasks": {"typecheck": {"dependsOn": ["^build", "codegen"]}}}'}),
        (
            "nx run-many -t typecheck",
            {"nx.json": '{"targetDefaults": {"typecheck": {"dependsOn": ["^build", "codegen"]}}}'},
        ),
    ],
)
def test_a_task_graph_gives_the_generators_and_the_builds(tmp_path, script, config):
    checks = own_checks(tmp_path, {"typecheck": script}, WORKSPACE | config)

    assert steps_of(checks) == [LIB, "packages/app: node gen.js", APP]
    assert [step.text for step in checks[-1].groundwork] == ["tsup", "node gen.js"]


def test_an_nx_target_may_be_a_command(tmp_path):
    target = {"targets": {"typecheck": {"command": "tsc -p {projectRoot}"}}}
    files = member("lib", {}) | {"packages/lib/project.json": json.dumps(target)}

    assert steps_of(own_checks(tmp_path, {"typecheck": "nx run-many -t typecheck"}, files)) == [
        "tsc -p packages/lib"
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (workflow("npm ci", "npm run verify-it"), ["tsc -p real"]),
        (workflow("npm run codegen\ncurl example.com\nnpm test", "npx tsc -b"), ["node gen.js", "tsc -b"]),
        (workflow({"run": "npm run typecheck", "working-directory": "packages/lib"}), [LIB]),
        (
            workflow("npm run ${{ matrix.it }}", strategy={"matrix": {"it": ["test", "verify-it"]}}),
            ["tsc -p real"],
        ),
        (
            workflow({"uses": "./.github/check"})
            | {".github/check/action.yml": "runs: {steps: [{run: npx tsgo}]}"},
            ["tsgo"],
        ),
        (workflow("npm run verify-it", on="workflow_dispatch"), ["tsc -p stale"]),
        (workflow({"run": "npm run verify-it", "continue-on-error": True}), ["tsc -p stale"]),
        (workflow("npm install typescript@4", "npm run verify-it"), ["tsc -p stale"]),
        (workflow("pnpm --filter './packages/*' add ./packed.tgz", "npm run verify-it"), ["tsc -p stale"]),
        ({".github/workflows/ci.yml": "on: [push\n"}, ["tsc -p stale"]),
    ],
)
def test_the_workflows_show_which_check_counts(tmp_path, files, expected):
    scripts = {
        "typecheck": "tsc -p stale",
        "verify-it": "tsc -p real",
        "codegen": "node gen.js",
        "test": "node t.js",
    }

    assert steps_of(own_checks(tmp_path, scripts, WORKSPACE | files)) == expected


def test_check_command_replaces_what_is_found_and_keeps_every_step(tmp_path):
    checks = own_checks(tmp_path, {"typecheck": "tsc", "lint": "eslint ."}, command="npm run lint && tsgo")

    assert steps_of(checks) == ["eslint .", "tsgo"]
