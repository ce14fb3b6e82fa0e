"""Installing, removing and upgrading packages, with each real package manager."""

import json
from shutil import rmtree

import pytest

from dengine_action.gate.fixers.lock_files import with_lock_files, with_wishes
from dengine_action.gate.gate import open_gate
from dengine_action.gate.inspector import Errand
from dengine_action.node.locked import bumps_between
from dengine_action.node.manifests import Entry, with_field, with_range
from dengine_action.node.requirements import Wish
from dengine_action.node.versions import in_the_style_of
from dengine_action.result import Refusal
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot
from tests.support.registry import open_registry, repo_on


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "--global",
            "-g",
            "../lib",
            "./lib",
            "/tmp/lib",
            "~/lib",
            "user/repo",
            "lib.tgz",
            "a b",
            "@acme",
        ),
        *("https://example.com/a.tgz", "git+ssh://example.com/a", "github:a/b", "file:lib", "a@file:lib"),
        *(
            "a@npm:b",
            "a@b/c",
            "a@.",
            "a@..",
            "a@b.tgz",
            "a@--force",
            "a@workspace:*",
            "a;b",
            "a@$(b)",
            "z\u043ed",
        ),
    ],
)
def test_only_a_registry_package_can_be_wished_for(text):
    with pytest.raises(Refusal, match="not a registry package"):
        Wish.parse("install", text)


def test_a_wish_is_read_from_its_line():
    assert Wish.parse("install", "@acme/a@>=1 <3 dev") == Wish("install", "@acme/a", ">=1 <3", True)
    assert Wish.parse("install", "dev") == Wish("install", "dev")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(("^1.0.0", "^2.1.0"), ("~1.0", "~2.1.0"), ("1.0.0", "2.1.0"), (">=1", ">=2.1.0"), ("*", "*")),
        *(("1.x", "^2.1.0"), ("1.0.x", "~2.1.0"), (">=1 <2", "^2.1.0"), ("^1.0.0-rc.1", "^2.1.0")),
    ],
)
def test_a_range_keeps_its_style(old, new):
    assert in_the_style_of(old, "2.1.0") == new


def test_a_manifest_keeps_its_other_bytes():
    text = '\ufeff{\r\n\t"files": ["é", "}"] ,\r\n\t"x": {"dependencies": {"a": "1"}}\r\n}'
    added = with_field(text, "dependencies", {"b": "1", "a": "1"})
    assert added == text[:-3] + ',\r\n\t"dependencies": {\r\n\t\t"a": "1",\r\n\t\t"b": "1"\r\n\t}\r\n}'
    moved = with_range(added, Entry("package.json", ("dependencies", "a"), "1"), "2")
    assert moved == added.replace('\t"a": "1"', '\t"a": "2"')
    assert with_field(added, "dependencies", {}) == text
    assert json.loads(with_field("{}", "dependencies", {"a": "1"})) == {"dependencies": {"a": "1"}}


@pytest.fixture
def registry(tmp_path, monkeypatch):
    with open_registry(tmp_path, monkeypatch) as served:
        hook = {"scripts": {"postinstall": f"touch {tmp_path}/hooked"}}
        for name in ("view", "@types/view", "extra", "unused"):
            served.publish(name, "1.0.0", {}, **hook)
        served.publish("plugin", "1.0.0", {}, peerDependencies={"view": "^1"})
        yield served


def release_more(registry):
    for version in ("2.0.0", "2.1.0", "3.0.0"):
        registry.publish("view", version, {})
        registry.publish("@types/view", version, {})
        registry.publish("plugin", version, {}, peerDependencies={"view": f"^{version[0]}"})


def wished(repo, folder, **lines):
    wishes = [Wish.parse(action, text) for action, text in lines.items()]
    opened = Repo.containing(repo)
    base = Snapshot(opened, opened.head())
    with open_gate(base, Settings()) as gate:
        mended = gate.mend(with_wishes(folder, wishes), base)
        assert not mended.snapshot.differing(gate.mend(with_lock_files, mended.snapshot).snapshot)
        # The install is frozen, so it fails unless the lock file fits.
        verdict, _ = gate.judge(mended.snapshot, Errand())
    assert not verdict.problem
    return mended, {it.sentence for it in bumps_between(Layout(base), Layout(mended.snapshot))}


@pytest.mark.slow
@pytest.mark.parametrize("manager", ["npm", "pnpm@10.34.5", "yarn@1.22.22", "yarn@4.19.0", "bun@1.3.1"])
def test_each_manager_grants_wishes_in_a_workspace(manager, registry, tmp_path):
    is_pnpm = manager.startswith("pnpm")
    view = "catalog:" if is_pnpm else "^1.0.0"
    members = {
        "a": {
            "dependencies": {"view": view, "unused": "1.0.0"},
            "devDependencies": {"@types/view": "~1.0.0"},
        },
        "b": {"dependencies": {"plugin": "^1.0.0", "view": view}},
    }
    files = {
        f"{it}/package.json": json.dumps({"name": it, "version": "1.0.0", **members[it]}, indent=4)
        for it in members
    }
    catalog = "packages: [a, b]\ncatalog:\n  view: '^1.0.0' # shared\n"
    files |= {"pnpm-workspace.yaml": catalog} if is_pnpm else {}
    repo = repo_on(registry, tmp_path, manager, files, **({} if is_pnpm else {"workspaces": ["a", "b"]}))
    release_more(registry)
    # Bun trusts a listing for five minutes.
    rmtree(tmp_path / "home/.bun", ignore_errors=True)

    mended, locked = wished(repo, "a/src", upgrade="view@2.0.0", install="extra dev", uninstall="unused")

    assert set(mended.notes) == locked
    assert locked == {
        "Upgrades view from 1.0.0 to 2.0.0.",
        "Upgrades @types/view from 1.0.0 to 2.1.0.",
        "Upgrades plugin from 1.0.0 to 2.1.0.",
        "Adds extra 1.0.0.",
        "Removes unused 1.0.0.",
    }
    # Under ^2.0.0, Yarn would take 2.1.0.
    view = "catalog:" if is_pnpm else "2.0.0" if "yarn" in manager else "^2.0.0"
    fields = {"dependencies": {"view": view}, "devDependencies": {"@types/view": "~2.1.0", "extra": "^1.0.0"}}
    assert mended.snapshot.text("a/package.json").rstrip() == json.dumps(
        {"name": "a", "version": "1.0.0", **fields}, indent=4
    )
    if is_pnpm:
        assert mended.snapshot.text("pnpm-workspace.yaml") == catalog.replace("1.0.0", "2.0.0")
    assert not (tmp_path / "hooked").exists()


@pytest.mark.slow
def test_a_wish_that_cannot_be_granted_is_refused_with_its_reason(registry, tmp_path):
    files = {"own/package.json": '{"name": "extra", "version": "1.0.0"}'}
    needs = {"view": "^1.0.0", "plugin": "^1.0.0"}
    repo = repo_on(registry, tmp_path, "npm", files, workspaces=["own"], dependencies=needs)
    registry.publish("view", "2.0.0", {})
    for lines, reason in [
        ({"install": "absent"}, "has no package absent"),
        ({"install": "unused@9"}, "no release that fits 9. Its latest is 1.0.0"),
        ({"install": "extra"}, "repo's own packages"),
        ({"uninstall": "unused"}, "does not declare unused"),
        ({"upgrade": "unused"}, "not among the registry packages"),
        ({"upgrade": "view"}, "No release of plugin accepts view 2.0.0"),
    ]:
        with pytest.raises(Refusal, match=reason):
            wished(repo, "", **lines)
