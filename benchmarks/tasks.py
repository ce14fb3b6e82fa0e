"""The shop tasks, the repo that each one starts from, and the check that judges it."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from dengine_action.edits.reply import parse_reply
from tests.support.repos import make_repo, shop_files

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Edit:
    path: str
    search: str
    replace: str


@dataclass(frozen=True)
class Task:
    """The fields are explained at the top of shop-tasks.yaml."""

    id: str
    request: str
    files: Sequence[str]
    outcome: str
    reply: str
    sees: Sequence[str] = ()
    check: str = ""

    @property
    def edits(self) -> list[Edit]:
        return [
            Edit(block.path, *map("\n".join, block.split_at(block.dividers[0])))
            for block in parse_reply(self.reply, self.files).blocks
        ]

    def is_answerable_from(self, prompt: str) -> bool:
        """Line by line, because some tools number the lines that they show."""
        quoted = [line for edit in self.edits for line in edit.search.splitlines()]
        return all(text in prompt for text in [*quoted, *self.sees])


TASKS = {task["id"]: Task(**task) for task in yaml.safe_load((_HERE / "shop-tasks.yaml").read_bytes())}


def fresh_shop(folder: Path, more_files: Mapping[str, bytes]) -> Path:
    make_repo(folder, shop_files() | more_files, compiler=5)
    return folder


def failed_check(task: Task, repo: Path) -> str:
    """Why the code in `repo` fails the task's check, or nothing if it passes."""
    if not task.check:
        return ""
    command: list[str | Path] = ["node", _HERE / "check.mjs", repo, repo.with_name("built"), task.check]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired:
        return "the check timed out"
    return f"the check failed: {' '.join(done.stderr.split())[:200]}" if done.returncode else ""
