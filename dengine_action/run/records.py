"""What must outlive a run. Each record is a commit under refs/dengine/, where only writers can put it.

The commit holds dengine-record.json. Its parent is the gated change, if there is one, which keeps that alive.
"""

import hashlib
import json
import re
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self, TypeVar

from pydantic import TypeAdapter

from dengine_action.plumbing.safety import redact_all
from dengine_action.result import Change, Failure, Result
from dengine_action.settings import Settings, Task
from dengine_action.workspace.git import GitFailure, encode
from dengine_action.workspace.repo import Repo

# One level down: git would read the branch name dengine/KEY as refs/dengine/KEY.
NAMESPACE = "refs/dengine/records/"
_FILE = "dengine-record.json"
# What can turn a task's outcome. Prices, labels and other tasks cannot.
_DECISIVE_SETTINGS = {
    *("mode", "gate", "allow", "max_repairs", "max_tokens", "max_output_tokens", "conventions"),
    *("llm_model", "llm_base_url", "llm_extra_body", "setup_command", "test_command"),
}
# Left out while they are unset, so that the signatures in older records still match.
_DECISIVE_IF_SET = ("check_command", "lint_command", "checks")


@dataclass(frozen=True, kw_only=True)
class Record:
    version: Literal[1] = 1
    written_at: float = field(default_factory=time.time)
    request: str = ""
    result: Result
    finished: bool = False
    """The result has been delivered and reported."""
    pushed: list[str] = field(default_factory=list)
    """Commits that D-Engine may have put on the change's branch, which it may therefore replace."""

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"result": self.result.as_json()}


@dataclass(frozen=True)
class Answer:
    """What became of one review thread, provided that the change is delivered."""

    thread: int
    is_done: bool
    text: str


@dataclass(frozen=True, kw_only=True)
class CommandRecord(Record):
    """Of one command in a thread."""

    background: str = ""
    applies: str | None = None
    """The key of the plan or held change that this run carried out."""
    flags: dict[str, Any] = field(default_factory=dict)
    """The command's own options."""
    branch: str = ""
    """Where a PR for this change comes from, if that is not named after the record's key."""
    answers: list[Answer] = field(default_factory=list)

    def with_(self, result: Result) -> Self:
        commits = filter(None, (*self.pushed, self.result.change.commit, result.change.commit))
        return replace(self, result=result, pushed=[*dict.fromkeys(commits)])

    @property
    def is_waiting(self) -> bool:
        """For `apply`: a plan, or a change that is held, lacks an allowance, or was not delivered."""
        outcome = self.result.outcome
        is_stranded = outcome == "green" and not self.finished and not self.applies
        return outcome in ("planned", "held") or is_stranded or bool(self.result.change.lacks)


@dataclass(frozen=True, kw_only=True)
class TaskRecord(Record):
    """Of a task, from one turn to the next."""

    result: Result = field(default_factory=lambda: Result("no_change", ""))
    signature: str = ""
    """Of a task's definition and settings."""
    inputs: dict[str, str] = field(default_factory=dict)
    """The blob id of each file that a task's result depends on."""
    progress: dict[str, list[str]] = field(default_factory=dict)
    """A sweep's place."""
    failures: dict[str, str] = field(default_factory=dict)
    """Why each of a sweep's failing files fails."""
    issue: int | None = None
    """A failing task's tracking issue."""
    offered: list[str] = field(default_factory=list)
    """The files of the task's latest PR."""
    refreshed_for: str = ""
    """What a sweep's conflicting PR was last tried against."""
    unfinished: dict[str, Change] = field(default_factory=dict)
    """Edits that were paid for in a turn that was cut short, by the file whose turn it was."""
    outlived: int | None = None
    """A declined PR that the task has moved on from."""

    def reopened(self, paths: Iterable[str]) -> Self:
        """These files get another turn in the sweep."""
        gone = set(paths)
        return replace(
            self, progress={path: oids for path, oids in self.progress.items() if path not in gone}
        )


_Kind = TypeVar("_Kind", bound=Record)


class Records:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo

    def read(self, key: str, kind: type[_Kind]) -> _Kind | None:
        if (commit := self._repo.commit_of(NAMESPACE + key)) is None:
            return None
        try:
            stored = json.loads(self._repo.git("cat-file", "blob", f"{commit}:{_FILE}"))
            return TypeAdapter(kind).validate_python(
                stored | {"result": Result.sections_of(stored["result"])}
            )
        except (GitFailure, ValueError, LookupError, TypeError, AttributeError):
            raise Failure(
                f"{NAMESPACE}{key} is damaged, or from a newer D-Engine. Upgrade, or delete that ref."
            ) from None

    def of_thread(self, number: int) -> dict[str, CommandRecord]:
        keys = self._repo.git(
            "for-each-ref", "--format=%(refname:lstrip=3)", f"{NAMESPACE}{number}-*"
        ).split()
        return {key: record for key in keys if (record := self.read(key, CommandRecord))}

    def write(self, key: str, record: Record) -> None:
        git = self._repo.git
        content = json.dumps(redact_all(record.as_json()), indent=1)
        blob = git("hash-object", "-w", "--stdin", stdin=content.encode())
        change = record.result.change.commit
        parents = [change] if change and self._repo.commit_of(change) else []
        # The parent's files stay, since GitHub may refuse a job's push that removes a workflow.
        rows = [row for parent in parents for row in git.paths("ls-tree", "-z", "--full-tree", parent)]
        rows = [*(row for row in rows if not row.endswith(f"\t{_FILE}")), f"100644 blob {blob}\t{_FILE}"]
        tree = git("mktree", "-z", stdin=encode("".join(f"{row}\0" for row in rows)))
        git("update-ref", NAMESPACE + key, self._repo.commit(tree, f"D-Engine record {key}\n", *parents))


def digest(*parts: object) -> str:
    return hashlib.sha256(encode(json.dumps(parts, sort_keys=True, default=str))).hexdigest()[:12]


def task_key(name: str, *scope: str) -> str:
    """Safe in a ref, and different for each name. `scope` tells apart one task in several places."""
    slug = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40].strip("-")
    return f"task-{slug}" if slug == name and not any(scope) else f"task-{slug}-{digest(name, *scope)[:8]}"


def task_signature(task: Task, settings: Settings) -> str:
    decisive = _DECISIVE_SETTINGS | {it for it in _DECISIVE_IF_SET if getattr(settings, it)}
    job = {"request", "files", *(it for it in ("fix", "upgrade") if getattr(task, it))}
    return digest(task.model_dump(include=job), settings.model_dump(include=decisive))
