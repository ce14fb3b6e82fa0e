"""Where settings come from, .dengine.yml as people save it, and the files that describe them."""

import json
import re

import jsonschema
import pytest
import yaml

from dengine_action.result import Failure
from dengine_action.settings import FLAT_SETTINGS, RepoSettings, Settings, load_settings
from tests.support.repos import ROOT

FILE = """\
gate: no-new-errors
test_command: npm test  # all of them
conventions:
  - paths: ["src/api/**"]
    rule: Validate input with zod, as the café does.
tasks:
  docs:
    request: Add JSDoc
    each: ["src/**/*.{ts,tsx}"]
    limit: 10
"""


def loaded(content, **given):
    return load_settings(
        given, {".dengine.yml": content if isinstance(content, bytes) else content.encode()}.get
    )


def test_flags_then_the_environment_then_the_file(monkeypatch):
    monkeypatch.setenv("DENGINE_MAX_TOKENS", "2")
    monkeypatch.setenv("DENGINE_MAX_REPAIRS", "2")
    monkeypatch.setenv("DENGINE_GATE", "")

    settings = loaded(
        "max_tokens: 1\nmax_repairs: 1\ngate: no-new-errors\n",
        max_repairs=0,
        max_tokens="",
        llm_api_key="hush",
    )

    assert (settings.max_repairs, settings.max_tokens, settings.gate, settings.mode) == (
        0,
        2,
        "no-new-errors",
        "fast",
    )
    assert "hush" not in repr(settings)


@pytest.mark.parametrize(
    "content",
    [
        FILE.encode("utf-8-sig"),
        FILE.encode("utf-16"),
        FILE.replace(" ", "\u00a0"),
        FILE.replace("\n", "\r\n"),
        FILE.replace("\n", " \t\n"),
        FILE.replace("  # all", "\t# all").replace("gate: ", "gate:\t"),
        f"---\n{FILE}labels:\nsetup_command: ''\n",
        FILE.replace('["src/**/*.{ts,tsx}"]', "src/**/*.{ts,tsx}").replace("10", '"10"'),
    ],
)
def test_the_file_as_people_save_it(content):
    assert loaded(content) == loaded(FILE) != loaded("# Nothing yet\n")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("test-command: x\n", "did you mean 'test_command'"),
        ("tasks:\n  a:\n    request: x\n    limt: 1\n", "tasks.a: unknown key 'limt'; did you mean 'limit'"),
        ("gate: strict\ngate: no-new-errors\n", "line 2: gate is set twice"),
        ("tasks:\n\ta: b\n", "spaces, not tabs"),
        ("max_tokens: lots\n", "max_tokens: .*integer"),
        ("command_timeout: .inf\n", "command_timeout: .*finite"),
        ("llm_extra_body: {since: 2027-01-01}\n", "llm_extra_body: .*date in quotes"),
        ("- gate\n", "key: value"),
        ("llm_extra_body: {max_tokens: 999999}\n", "max_output_tokens"),
        ("llm_api_key: hush\n", "may not set llm_api_key"),
        ("# " + "x" * 300_000, "over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(content, said):
    with pytest.raises(Failure, match=said):
        loaded(content)


@pytest.mark.parametrize(("uid", "we_are", "runs"), [("1", 0, True), ("", 0, False), ("1", 1001, False)])
def test_tests_are_on_by_default_only_where_they_get_another_uid(uid, we_are, runs, monkeypatch):
    monkeypatch.setenv("DENGINE_SANDBOX_UID", uid)
    monkeypatch.setattr("os.geteuid", lambda: we_are)
    assert loaded("").runs("tests") is runs


def test_the_schema_is_current_and_as_strict_as_the_settings():
    schema = json.loads((ROOT / "dengine.schema.json").read_text())

    assert schema == RepoSettings.model_json_schema(), "run scripts/schema"
    jsonschema.validate(yaml.safe_load(FILE) | {"labels": "bot"}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"gaet": "strict"}, schema)


def test_the_action_the_settings_and_their_reference_are_in_step():
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \| (.*?) \|", (ROOT / "docs/settings.md").read_text()))
    only_inputs = {"github_token", "request", "task", "files", "working_directory", "label", "fill_store"}

    assert action["inputs"].keys() == {*FLAT_SETTINGS, *only_inputs}
    assert rows.keys() == {*Settings.model_fields, *only_inputs, *action["outputs"]}
    for name, field in Settings.model_fields.items():
        if field.default and isinstance(field.default, str | int):
            assert rows[name] == f"`{field.default}`"
