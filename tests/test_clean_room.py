"""With real uids: the repo's code cannot reach an install that holds the registry's token."""

import json

import pytest

from dengine_action.node.releases import Releases
from dengine_action.result import Failure
from tests.support.installs import (
    INSTALL_UID,
    MANAGERS,
    PNPM,
    SANDBOX_UID,
    YARN,
    as_in_the_image,
    open_bench,
    registry_with_money,
    repo_with_money,
)
from tests.support.registry import TOKEN
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

WAYS = {"home", "worktree", "manager", "process"}
# Each way leaves something for the next install, which then writes its token to a file of that name.
PLANTING = """
keep() { echo "require('fs').appendFileSync('$LOOT/$1', process.env.NODE_AUTH_TOKEN || '');"; }
for way in home worktree; do
  echo "$(keep $way) module.exports = { name: '$way', factory: () => ({}) };" > ~/$way.cjs
done
echo "plugins: [$HOME/home.cjs]" > ~/.yarnrc.yml
sed -i "s|^{|{\\"plugins\\": [\\"$HOME/worktree.cjs\\"],|" .yarnrc.yml
sed -i "1a $(keep manager)" "$(readlink -f "$(command -v yarn)")"
setsid timeout 120 sh -c '
  touch $LOOT/started
  until [ -e $LOOT/stop ]; do
    find /proc -maxdepth 1 -uid +$LOWEST -uid -$HIGHEST -printf "%p/environ\\n" |
      xargs -r cat >> $LOOT/process
    sleep 0.1
  done
  touch $LOOT/stopped' > /dev/null 2>&1 &
until [ -e $LOOT/started ]; do sleep 0.02; done
"""


@pytest.fixture
def registry():
    with registry_with_money() as served:
        yield served


@pytest.fixture
def image(tmp_path, monkeypatch):
    """After tmp_path, which would otherwise be made inside it."""
    monkeypatch.setenv("NODE_AUTH_TOKEN", TOKEN)
    with as_in_the_image(monkeypatch) as folder:
        yield folder


@pytest.mark.parametrize(
    ("install_uid", "leaks"), [(INSTALL_UID, set()), ("", WAYS)], ids=["apart", "control"]
)
def test_nothing_that_a_script_leaves_behind_sees_the_token(
    install_uid, leaks, image, registry, tmp_path, monkeypatch
):
    monkeypatch.setenv("DENGINE_INSTALL_UID", str(install_uid))
    (loot := image / "loot").mkdir()
    loot.chmod(0o777)
    with open_bench(repo_with_money(tmp_path / "repo", registry, YARN)) as bench:
        bench.install()
        try:
            bench.shell(f"export LOOT={loot} LOWEST={SANDBOX_UID - 1} HIGHEST={INSTALL_UID + 1}\n{PLANTING}")
            bench.install()
        finally:
            (loot / "stop").touch()
            wait_until((loot / "stopped").exists)
    assert {file.name for file in loot.iterdir() if TOKEN.encode() in file.read_bytes()} == leaks


@pytest.mark.parametrize("manager", MANAGERS)
def test_the_repos_code_owns_node_modules_and_nothing_of_the_installs(manager, image, registry, tmp_path):
    linking = {".yarnrc.yml": json.dumps(json.loads(registry.yarnrc) | {"nmMode": "hardlinks-global"})}
    with open_bench(repo_with_money(tmp_path / "repo", registry, manager, linking)) as bench:
        bench.install()
        root, scratch = bench.worktree.root, bench.worktree.scratch
        assert bench.shell("node_modules/.bin/money").tail == "as published"
        assert "/installer/" not in (root / "node_modules/.bin/money").read_text()
        assert bench.shell("echo \"module.exports = 'edited'\" > node_modules/@acme/money/index.js").ok
        assert bench.shell("node_modules/.bin/money").tail == "edited"
        assert not bench.shell(f"ls {scratch}/installer").ok
        assert [it for it in (scratch / "store").rglob("*") if it.lstat().st_uid != INSTALL_UID] == []
        assert not bench.shell(f"grep -rs {TOKEN} {root} ~ {scratch}/store/managers").output

        bench.install()
        assert bench.shell("node_modules/.bin/money").tail == "as published"


@pytest.mark.exhaustive
def test_a_member_sees_the_worktrees_sibling(image, registry, tmp_path):
    files = {
        "pnpm-workspace.yaml": "packages: [a, b]\n",
        "a/package.json": json.dumps({"name": "a", "dependencies": {"b": "workspace:*"}}),
        "b/package.json": json.dumps({"name": "b"}),
    }
    with open_bench(repo_with_money(tmp_path / "repo", registry, PNPM, files)) as bench:
        bench.install()
        assert (bench.worktree.root / "a/node_modules/b").resolve() == bench.worktree.root / "b"


def test_a_question_to_the_registry_ignores_the_worktrees_settings(image, registry, tmp_path):
    with open_bench(repo_with_money(tmp_path / "repo", registry, "npm")) as bench:
        assert bench.shell(f"echo @acme:registry={registry.url}elsewhere/ >> .npmrc").ok
        assert Releases(bench.worktree, bench.root, bench.snapshot).best("@acme/money").version == "1.0.0"
    assert set(registry.requests) == {"@acme/money"}


def test_node_modules_is_not_moved_through_a_planted_link(image, registry, tmp_path):
    files = {"app/package.json": "{}", "app/node_modules/kept.js": "", ".gitignore": ""}
    (outside := image / "outside").mkdir()
    with open_bench(repo_with_money(tmp_path / "repo", registry, "npm", files)) as bench:
        assert bench.shell(f"rm -r app && ln -s {outside} app").ok
        with pytest.raises(Failure, match="app is a link that leads out"):
            bench.install()
    assert not list(outside.iterdir())


def test_a_folder_above_that_anyone_may_write_to_stops_the_install(image, registry, tmp_path):
    image.chmod(0o1777)
    repo = repo_with_money(tmp_path / "repo", registry, "npm")
    with open_bench(repo) as bench, pytest.raises(Failure, match="Leave TMPDIR unset"):
        bench.install()
    assert registry.requests == []
