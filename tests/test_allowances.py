"""INSTALL, `--allow dependencies`, and finishing a change that lacked an allowance."""

import json

import pytest

from tests.support.registry import open_registry, repo_on
from tests.support.repos import LIMIT, block, dengine, git, run

pytestmark = pytest.mark.slow

USE = block("src/a.ts", LIMIT, "export { limit } from 'limits';\n")


@pytest.fixture
def shop(tmp_path, monkeypatch):
    with open_registry(tmp_path, monkeypatch) as registry:
        registry.publish("limits", "1.4.0", {"index.d.ts": "export declare const limit: number;\n"})
        yield repo_on(registry, tmp_path, "npm", {})


def test_a_package_is_installed_where_that_is_allowed(shop, model):
    model.says(propose=f"INSTALL `limits`\n{USE}")

    result = run(shop, model, "--allow=dependencies", request="Use the limits package").result

    assert (result["outcome"], result["files"]) == (
        "green",
        ["package-lock.json", "package.json", "src/a.ts"],
    )
    assert result["notes"] == ["Adds limits 1.4.0."]
    assert "INSTALL" in model.prompt("propose")


def test_without_the_allowance_nothing_is_installed_and_no_repair_is_paid_for(shop, model):
    head = git(shop, "rev-parse", "HEAD")

    result = run(shop, model.says(propose=f"INSTALL limits\n{USE}")).result

    assert (result["outcome"], result["lacks"], result["files"]) == (
        "rejected",
        ["dependencies"],
        ["src/a.ts"],
    )
    assert (model.kinds, git(shop, "rev-parse", "HEAD")) == (["propose"], head)
    _, *line = result["message"].rpartition(": ")[2].split()
    assert dengine(shop, *line[:2], "--json").outcome == "rejected"
    finished = dengine(shop, *line, "--json").result
    assert (finished["outcome"], finished["title"], finished["tokens"]) == ("green", "Make the change", 0)
    assert '"limits": "^1.4.0"' in (shop / "package.json").read_text()


@pytest.mark.parametrize(
    ("added", "outcome"),
    [
        ({"dependencies": {"limits": "^1"}}, "green"),
        ({"dependencies": {"limits": "file:../limits"}}, "rejected"),
        ({"dependencies": {"limits": "^1"}, "scripts": {"prepare": "true"}}, "rejected"),
    ],
)
def test_the_allowance_opens_only_the_dependency_fields(shop, model, added, outcome):
    line = '  "name": "app",\n'
    model.says(propose=USE + block("package.json", line, f"{line}  {json.dumps(added)[1:-1]},\n"))

    flags = ("--allow=dependencies", "--file=package.json", "--file=src/a.ts", "--max-repairs=0")
    assert run(shop, model, *flags).outcome == outcome
