"""What the benchmarks need from a tool, and D-Engine as one."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess
from typing import Protocol

from benchmarks.meter import Json, completion, prompt_of
from benchmarks.tasks import Task
from dengine_action.model.recorded import Incoming
from tests.support.repos import API_KEY, DENGINE, ROOT

NOT_SHOWN = "UNCLEAR The code that this needs was not shown."


@dataclass(frozen=True)
class Launch:
    command: Sequence[str | Path]
    folder: Path
    variables: dict[str, str]


class Tool(Protocol):
    @property
    def name(self) -> str: ...

    def launch(self, task: Task, repo: Path, url: str) -> Launch: ...

    def scripted(self, task: Task, repo: Path, request: Incoming) -> Json:
        """The task's reference reply in this tool's format, if the prompt was enough to write it."""

    def ending(self, done: CompletedProcess[str], changed: bool) -> tuple[str, str]:
        """The outcome, and what the tool said about it."""


@dataclass(frozen=True)
class DEngine:
    name: str = "D-Engine fast"
    mode: str = "fast"
    command: Sequence[str] = (DENGINE,)
    model_name: str = "scripted"

    def launch(self, task: Task, repo: Path, url: str) -> Launch:
        settings = {name: value for name, value in os.environ.items() if name.startswith("DENGINE_")}
        return Launch(
            [*self.command, "run", task.request, "--repo", repo, "--mode", self.mode, "--yes", "--json"],
            ROOT,
            settings | {"LLM_BASE_URL": url, "LLM_API_KEY": API_KEY, "LLM_MODEL": self.model_name},
        )

    def scripted(self, task: Task, repo: Path, request: Incoming) -> Json:
        prompt = prompt_of(request)
        replies = {
            "select": "\n".join(path for path in task.files if path in prompt),
            "propose": task.reply if task.is_answerable_from(prompt) else NOT_SHOWN,
            "repair": "UNCLEAR The script has no repair.",
            "audit": "OK",
        }
        return completion(replies[request.kind])

    def ending(self, done: CompletedProcess[str], changed: bool) -> tuple[str, str]:
        try:
            result = json.loads(done.stdout)
        except ValueError:
            return "crash", done.stderr[-200:]
        return result["outcome"], result["message"]
