"""Where the worktree's dependencies come from: the checkout, an install, or a submodule."""

import json
import os
import subprocess
import uuid
from pathlib import Path
from shutil import rmtree

import pytest

from dengine_action.node.siblings import _imports_itself
from dengine_action.source.packages import Package
from tests.support.registry import TOKEN, private_registry
from tests.support.repos import (
    LIMIT,
    RAISE,
    TOOLS,
    clean_environment,
    commit,
    files_of,
    git,
    make_repo,
    run,
    write,
)

pytestmark = pytest.mark.slow

MANAGERS = {
    "npm": (None, ["install"]),
    "pnpm@10.34.5": ("pnpm", ["install", "--no-frozen-lockfile"]),
    "pnpm@12.31.0": ("pnpm", ["install", "--no-frozen-lockfile"]),
    "yarn@1.22.22": ("yarn", ["install"]),
    "yarn@4.19.0": ("@yarnpkg/cli-dist", ["install", "--no-immutable"]),
}
USES_MONEY = "import { cents } from '@acme/money';\nexport const price: number = cents;\n"


@pytest.fixture
def registry(tmp_path):
    with private_registry() as served:
        # Packages that no cache has seen, so that each install has to ask.
        fresh = {"description": uuid.uuid4().hex}
        compiler = {"bin/tsc": f"import({json.dumps(str(TOOLS / 'typescript7/bin/tsc'))});\n"}
        served.publish("@acme/typescript", "7.1.2", compiler, **fresh)
        # Yarn 1 sends no token for the tarball of an alias.
        served.public.add("@acme/typescript/-/typescript-7.1.2.tgz")
        hook = {"scripts": {"postinstall": f"touch {tmp_path}/hooked"}}
        served.publish(
            "@acme/money", "1.0.0", {"index.d.ts": "export const cents: number;\n"}, **fresh, **hook
        )
        served.publish("@acme/money", "2.0.0", {"index.d.ts": "export const cents: string;\n"}, **fresh)
        yield served


def manifest(money="1.0.0", **fields):
    needs = {
        "dependencies": {"@acme/money": money},
        "devDependencies": {"typescript": "npm:@acme/typescript@7.1.2"},
    }
    return json.dumps({"name": "app", "version": "1.0.0", "type": "module", **needs, **fields})


def installed_repo(tmp_path, registry, manager="npm"):
    """As its owner has it, after an install with its own package manager."""
    name, _, version = manager.partition("@")
    files = {
        "package.json": manifest(**({"packageManager": manager} if version else {})),
        ".npmrc": registry.npmrc,
        ".yarnrc.yml": registry.yarnrc,
        ".gitignore": "node_modules/\n.yarn/\n.pnp.*\n",
        "src/a.ts": LIMIT,
        "src/b.ts": USES_MONEY,
    }
    repo = make_repo(tmp_path / "repo", files, compiler=None)
    package, arguments = MANAGERS[manager]
    env = clean_environment(
        NODE_AUTH_TOKEN=TOKEN, XDG_DATA_HOME=tmp_path, YARN_GLOBAL_FOLDER=tmp_path / "yarn"
    )
    if package:
        fetch = ["npm", "install", "--global", "--prefix", tmp_path / "manager", f"{package}@{version}"]
        subprocess.run(fetch, env=env, check=True)
        env["PATH"] = f"{tmp_path}/manager/bin{os.pathsep}{env['PATH']}"
    caches = {"npm_config_cache": str(tmp_path / "cache"), "YARN_CACHE_FOLDER": str(tmp_path / "cache")}
    user = {"NPM_CONFIG_USERCONFIG": str(repo / ".npmrc")}
    scripts_off = "--mode=skip-build" if manager.startswith("yarn@4") else "--ignore-scripts"
    subprocess.run([name, *arguments, scripts_off], cwd=repo, env=env | caches | user, check=True)
    commit(repo)
    registry.requests.clear()
    return repo


def change(repo, model, **variables):
    """With a home of its own, so that only npm's cache outlives the test."""
    (home := repo.parent / "home").mkdir(exist_ok=True)
    usual = {"NPM_CONFIG_CACHE": Path.home() / ".npm", "NPM_CONFIG_USERCONFIG": Path.home() / ".npmrc"}
    variables |= {name: os.environ.get(name, path) for name, path in usual.items()} | {"HOME": home}
    return run(repo, model.says(propose=RAISE), "--file=src/a.ts", "--max-repairs=0", **variables)


@pytest.mark.parametrize("manager", MANAGERS)
def test_installs_a_private_package_and_shows_the_token_to_nothing_else(manager, tmp_path, registry, model):
    repo = installed_repo(tmp_path, registry, manager)
    git(repo, "clean", "-fdx")
    name, _, version = manager.partition("@")
    seen = tmp_path / "environment"
    fields = json.loads((repo / "package.json").read_text())
    fields["scripts"] = {"postinstall": f"echo prepared >> {seen}; env >> {seen}", "test": f"env >> {seen}"}
    command = f"test_command: {name} --version | grep '^{version}' && {name} run test\n"
    commit(repo, {"package.json": json.dumps(fields), ".dengine.yml": command})
    before = files_of(repo)

    ran = change(repo, model, NODE_AUTH_TOKEN=TOKEN)

    assert ran.outcome == "green", ran.result["log"]
    assert "@acme/money/-/money-1.0.0.tgz" in registry.requests
    assert "prepared\n" in seen.read_text() and not (tmp_path / "hooked").exists()
    assert TOKEN not in seen.read_text() + ran.stdout + ran.stderr
    assert files_of(repo) == before | {"src/a.ts": LIMIT.replace("1", "2").encode()}


@pytest.mark.parametrize(
    ("manager", "hook", "exported"),
    [
        ("pnpm@10.34.5", ".pnpmfile.cjs", "{}"),
        ("yarn@4.19.0", "plugin.cjs", "{ name: 'it', factory: () => ({}) }"),
    ],
)
def test_with_no_lock_file_none_is_written_and_no_hook_runs(
    manager, hook, exported, tmp_path, registry, model
):
    hooked = tmp_path / "hooked"
    files = {
        "package.json": manifest(packageManager=manager),
        ".npmrc": registry.npmrc,
        ".yarnrc.yml": json.dumps({**json.loads(registry.yarnrc), "plugins": [f"./{hook}"]}),
        hook: f"require('fs').writeFileSync({json.dumps(str(hooked))}, '');\nmodule.exports = {exported};\n",
        "src/a.ts": LIMIT,
        "src/b.ts": USES_MONEY,
    }
    repo = make_repo(tmp_path / "repo", files, compiler=None)

    ran = change(repo, model, NPM_TOKEN=TOKEN)

    assert ran.outcome == "green", ran
    assert ran.result["files"] == ["src/a.ts"]
    assert git(repo, "status", "--porcelain", "--ignored") == ""
    assert not hooked.exists()


def test_a_pnpm_that_cannot_run_on_todays_node_gives_way_to_its_major(tmp_path, registry, model):
    files = {"package.json": manifest(packageManager="pnpm@8.2.0"), ".npmrc": registry.npmrc}
    repo = make_repo(tmp_path / "repo", files | {"src/a.ts": LIMIT, "src/b.ts": USES_MONEY}, compiler=None)
    ran = change(repo, model, NPM_TOKEN=TOKEN, DENGINE_COMMAND_TIMEOUT=60)
    assert ran.outcome == "green", ran


def test_the_checkouts_install_is_reused_only_while_it_fits(tmp_path, registry, model):
    repo = installed_repo(tmp_path, registry)
    assert change(repo, model).outcome == "green"
    assert registry.requests == []

    # The owner tries another version, and has not committed it.
    commit(repo, {"src/a.ts": LIMIT})
    lock = (repo / "package-lock.json").read_text()
    other = {"node_modules/@acme/money/index.d.ts": "export const cents: string;\n"}
    write(repo, {"package-lock.json": lock.replace("1.0.0", "2.0.0"), **other})
    ran = change(repo, model)
    assert ran.outcome == "error", ran
    assert "NODE_AUTH_TOKEN" in ran.result["message"]
    assert change(repo, model, NODE_AUTH_TOKEN=TOKEN).outcome == "green"

    # The lock file fits again, but a package is missing.
    commit(repo, {"src/a.ts": LIMIT, "package-lock.json": lock})
    rmtree(repo / "node_modules/@acme/money")
    assert change(repo, model, NODE_AUTH_TOKEN=TOKEN).outcome == "green"


def test_a_command_cannot_write_through_a_linked_node_modules(tmp_path, repo, model):
    store = tmp_path / "store"
    (repo / "node_modules").rename(store)
    (repo / "node_modules").symlink_to(store)
    write(store, {".pnpm/client/index.d.ts": "export {};\n"})
    (store / "client").symlink_to(".pnpm/client")
    settings = "setup_command: echo changed > node_modules/client/index.d.ts\n"
    commit(repo, {".gitignore": "node_modules\n", ".dengine.yml": settings})

    assert change(repo, model).outcome == "green"
    assert (store / "client/index.d.ts").read_text() == "export {};\n"


def test_submodules_at_any_depth_are_compiled_as_committed(tmp_path, repo, model):
    library = make_repo(tmp_path / "library", compiler=None)
    git(library, "submodule", "add", make_repo(tmp_path / "inner", compiler=None), "inner")
    commit(library, {"src/b.ts": "export { limit } from '../inner/src/a.js';\n"})
    git(repo, "submodule", "add", library, "vendor/library")
    git(repo, "submodule", "update", "--init", "--recursive")
    commit(repo, {"src/b.ts": "export { limit } from '../vendor/library/src/b.js';\n"})
    write(repo, {"vendor/library/src/a.ts": "export {};\n"})
    assert change(repo, model).outcome == "green"

    commit(repo, {"src/a.ts": LIMIT})
    git(repo, "submodule", "deinit", "--force", "vendor/library")
    ran = change(repo, model)
    assert ran.outcome == "error", ran
    assert "git submodule update --init" in ran.result["message"]


@pytest.mark.parametrize(
    ("line", "is_import"),
    [
        ('} from "lib/a";', True),
        ('  const a = await import("lib");', True),
        ('// A note\nconst a = require(\n"lib");', True),
        ('import { a } from "other-lib";', False),
        (' * import { a } from "lib";', False),
        ('export const id = Symbol.for("lib/a");', False),
    ],
)
def test_only_a_real_import_of_itself_costs_a_library_a_build(line, is_import):
    assert _imports_itself(Package("", {"name": "lib"}), [line]) is is_import
