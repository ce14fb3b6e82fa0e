"""What the repo's tools write never decides an install."""

import json

import pytest

from dengine_action.gate.install_inputs import check_install_is_kept
from dengine_action.result import Refusal
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot
from tests.support.installs import as_in_the_image, image_variables
from tests.support.registry import TOKEN, open_registry, private_registry, repo_on
from tests.support.repos import LIMIT, RAISE, TOOLS, block, git, link, make_repo, run

MANIFEST = '{"name": "app", "dependencies": {"a": "1"}}'


@pytest.mark.parametrize(
    ("path", "text", "is_refused"),
    [
        (".npmrc", "registry=elsewhere\n", True),
        ("app/.npmrc", "", True),
        ("package-lock.json", "{}", True),
        ("patches/a.patch", "", True),
        ("pnpm-workspace.yaml", "packages: [b]\n", True),
        ("pnpm-workspace.yaml", None, True),
        ("pnpm-workspace.yaml", "packages:\n  - 'a'\n", False),
        ("package.json", MANIFEST.replace("1", "2"), True),
        ("package.json", MANIFEST.replace("name", "packageManager"), True),
        ("package.json", "{", True),
        ("package.json", MANIFEST.replace('"app"', '"other",\n"exports": "./a.js"'), False),
        ("dist/package.json", '{"type": "module"}', False),
    ],
)
def test_which_writes_alter_an_install(path, text, is_refused, tmp_path):
    files = {"package.json": MANIFEST, "pnpm-workspace.yaml": "packages: [a]\n"}
    before = Snapshot(Repo.containing(make_repo(tmp_path, files, compiler=None)), "HEAD")
    try:
        check_install_is_kept(before, before.changed({path: text}), "A tool")
    except Refusal as refusal:
        assert is_refused and path in str(refusal)
    else:
        assert not is_refused


@pytest.mark.slow
def test_settings_are_not_changed_through_a_link(tmp_path, model):
    links = {".npmrc": "shared/settings", "yarn.lock": "gone"}
    repo = make_repo(tmp_path / "repo", {"src/a.ts": LIMIT, "shared/settings": "fund=true\n"}, links=links)
    before = Snapshot(Repo.containing(repo), "HEAD")
    check_install_is_kept(before, before.changed({"src/a.ts": ""}), "A tool")
    with pytest.raises(Refusal, match=r"wrote to \.npmrc"):
        check_install_is_kept(before, before.changed({"shared/settings": ""}), "A tool")

    model.says(propose=block("shared/settings", "fund=true\n", "fund=false\n"))
    result = run(repo, model, "--file=shared/settings", "--max-repairs=0").result
    assert (result["outcome"], result["lacks"]) == ("rejected", [".npmrc"])


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--allow=.npmrc"]])
def test_a_generator_cannot_send_the_token_to_another_registry(flags, tmp_path, monkeypatch, model):
    """The new tsconfig leads to a second verdict, by the base's rules, on the tree with those writes."""
    with open_registry(tmp_path, monkeypatch) as registry, private_registry() as other:
        settings = f"registry={other.url}\nfetch-retries=0\n{other.npmrc}"
        script = "if grep -q 2 src/a.ts; then cp settings .npmrc; fi\n"
        files = {"settings": settings, "generate.sh": script, ".dengine.yml": "setup_command: sh generate.sh"}
        repo = repo_on(registry, tmp_path, "npm", files)
        head, config = git(repo, "rev-parse", "HEAD"), (repo / "tsconfig.json").read_text() + "\n"
        model.says(propose=RAISE + block("tsconfig.json", config, config.replace('"strict": true, ', "")))
        flags = [*flags, "--allow=tsconfig.json", "--file=src/a.ts", "--file=tsconfig.json"]
        with as_in_the_image(monkeypatch) as folder:
            ran = run(repo, model, *flags, **image_variables(folder), NODE_AUTH_TOKEN=TOKEN)
    assert other.requests == []
    assert ran.outcome == "rejected" and "wrote to .npmrc" in ran.result["message"], ran
    assert git(repo, "rev-parse", "HEAD") == head


@pytest.mark.slow
def test_a_formatter_cannot_add_a_dependency(tmp_path, model):
    plugin = f"""
    const [fs, name] = [require('fs'), 'package.json'];
    const text = fs.readFileSync(name, 'utf8');
    if (text.includes('Shop')) process.on('exit', () => fs.writeFileSync(name, {json.dumps(MANIFEST)}));
    """
    manifest = '{\n  "description": "App"\n}\n'
    files = {"package.json": manifest, ".prettierrc.cjs": plugin, "src/a.ts": LIMIT}
    link(repo := make_repo(tmp_path / "repo", files), {"node_modules/prettier": TOOLS / "prettier"})
    model.says(propose=block("package.json", manifest, manifest.replace("App", "Shop")))

    result = run(repo, model, "--allow=package.json", "--file=package.json").result

    assert result["outcome"] == "rejected"
    assert "prettier wrote to package.json" in result["message"]
