"""Only the members of a pnpm workspace that the checks need are installed."""

import json
import subprocess
import uuid

import pytest

from tests.support.registry import TOKEN, private_registry
from tests.support.repos import DEFAULT_FILES, LIMIT, RAISE, TOOLS, clean_environment, commit, make_repo, run

pytestmark = pytest.mark.slow

PNPM = "pnpm@10.34.5"
NUMBER = "export const value: number;\n"


def member(name, needs, source=LIMIT):
    manifest = {"name": name, "exports": "./src/a.ts", "type": "module", "dependencies": needs}
    return {
        f"{name}/package.json": json.dumps(manifest | {"scripts": {"typecheck": "tsc --noEmit"}}),
        f"{name}/tsconfig.json": DEFAULT_FILES["tsconfig.json"],
        f"{name}/src/a.ts": source,
    }


def using(name):
    return f"import * as it from '{name}';\nexport const used = it;\n{LIMIT}"


@pytest.fixture(scope="module")
def registry():
    with private_registry() as served:
        compiler = {"bin/tsc": f"import({json.dumps(str(TOOLS / 'typescript7/bin/tsc'))});\n"}
        served.publish("@acme/typescript", "7.1.2", compiler, bin={"tsc": "bin/tsc"})
        yield served


def fetched_for_a_change(tmp_path, registry, model, make_files):
    """`make_files` is given the names of three packages that no store has seen."""
    names = [f"@acme/{it}-{uuid.uuid4().hex}" for it in ("one", "two", "three")]
    for name in names:
        registry.publish(name, "1.0.0", {"index.d.ts": NUMBER}, description=name)
    root = {"packageManager": PNPM, "devDependencies": {"typescript": "npm:@acme/typescript@7.1.2"}}
    files = {
        "package.json": json.dumps(root),
        "pnpm-workspace.yaml": "packages: ['*']\n",
        "tsconfig.json": None,
    }
    repo = make_repo(
        tmp_path / "repo", files | {".npmrc": registry.npmrc} | make_files(*names), compiler=None
    )
    lock = ["npx", "--yes", PNPM, "install", "--lockfile-only"]
    # pnpm keeps a registry's listings by its port, which another test may have had.
    own = {"NODE_AUTH_TOKEN": TOKEN, "XDG_CACHE_HOME": tmp_path / "cache", "XDG_DATA_HOME": tmp_path / "data"}
    env = clean_environment(**own, NPM_CONFIG_USERCONFIG=repo / ".npmrc")
    subprocess.run(lock, cwd=repo, env=env, check=True)
    commit(repo)
    model.says(propose=RAISE.replace("src/a.ts", "lib/src/a.ts"))

    ran = run(repo, model, "--file=lib/src/a.ts", **own)

    assert ran.outcome == "green", ran
    asked = " ".join(map(str, registry.requests))
    return [f"{name.partition('/')[2]}-1.0.0.tgz" in asked for name in names]


def test_a_member_that_the_change_does_not_reach_is_left_out(tmp_path, registry, model):
    def files(one, two, three):
        app = member("app", {two: "1", "lib": "workspace:*"}, using("lib"))
        return member("lib", {one: "1"}, using(one)) | app | member("site", {three: "1"}, using(three))

    assert fetched_for_a_change(tmp_path, registry, model, files) == [True, True, False]


def test_a_check_that_lacks_something_gets_the_whole_install(tmp_path, registry, model):
    """A library imports what it does not declare, and finds another member's copy."""

    def files(one, two, three):
        registry.publish(one, "1.1.0", {"index.d.ts": f"export * from '{two}';\n"})
        lib = member("lib", {one: "1.1.0"}, f"export {{ value }} from '{one}';\n{LIMIT}")
        return lib | member("site", {two: "1"}) | member("other", {three: "1"})

    assert fetched_for_a_change(tmp_path, registry, model, files) == [False, True, True]


def test_no_member_is_left_out_where_they_share_their_packages(tmp_path, registry, model):
    def files(one, two, three):
        hoisting = {"pnpm-workspace.yaml": "packages: ['*']\nshamefullyHoist: true\n"}
        return member("lib", {}) | member("site", {three: "1"}) | hoisting

    assert fetched_for_a_change(tmp_path, registry, model, files) == [False, False, True]
