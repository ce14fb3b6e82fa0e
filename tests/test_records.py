"""What users have stored must open, whole, in every later release."""

import json
from pathlib import Path

import pytest

from dengine_action.github.markers import marker
from dengine_action.result import Failure
from dengine_action.run.records import NAMESPACE, CommandRecord, Records, TaskRecord, task_key
from dengine_action.workspace.repo import Repo
from tests.support.repos import commit, git

STORED = Path(__file__).with_name("stored")


def read_back(repo, content, kind=CommandRecord):
    git(repo, "update-ref", f"{NAMESPACE}7-101", commit(repo, {"dengine-record.json": content}))
    return Records(Repo.containing(repo)).read("7-101", kind)


def test_version_1_opens_whole(repo):
    content = (STORED / "record-v1.json").read_text()
    stored = json.loads(content)

    opened = (
        read_back(repo, content, CommandRecord).as_json() | read_back(repo, content, TaskRecord).as_json()
    )

    stored["result"]["diagnostics"][0] |= {"tool": "tsc", "kind": "types"}
    stored |= {"branch": "", "answers": [], "unfinished": {}}
    assert opened.pop("result").items() >= stored.pop("result").items() and opened == stored
    assert marker("7-100") == (STORED / "marker-v1.txt").read_text().strip()


def test_a_newer_version_is_refused(repo):
    with pytest.raises(Failure, match="newer D-Engine"):
        read_back(repo, (STORED / "record-v1.json").read_text().replace('"version": 1', '"version": 2'))


def test_task_keys_are_stable_distinct_and_legal(repo):
    keys = [task_key("docs", "", ""), task_key("Docs"), task_key("docs", "web", ""), task_key("../é ~")]

    assert keys[0] == "task-docs" and len(set(keys)) == len(keys)
    for key in keys:
        assert git(repo, "check-ref-format", "--branch", f"dengine/{key}")
