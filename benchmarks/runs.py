"""One tool on one task, in a fresh repo: timed from the start of its process to the end, then judged."""

import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.meter import Call, Meter, Model
from benchmarks.tasks import Task, failed_check, fresh_shop
from benchmarks.tools import NOT_SHOWN, Launch, Tool
from dengine_action.model.recorded import serving
from tests.support.repos import clean_environment, files_of

_LONGEST_RUN_SECONDS = 900

ModelChoice = Callable[[Task, Model], Model]
"""Given the task and its scripted model, the model that will answer."""


@dataclass(frozen=True)
class Run:
    tool: str
    task: str
    outcome: str
    fault: str
    """Why the answer is wrong. Empty if it is right."""
    seconds: float
    calls: list[Call]

    @property
    def is_right(self) -> bool:
        return not self.fault

    @property
    def tokens(self) -> int:
        return sum(call.tokens for call in self.calls)

    @property
    def billed(self) -> int:
        return sum(call.billed for call in self.calls)

    def __str__(self) -> str:
        verdict = "right" if self.is_right else f"WRONG: {self.fault}"
        return f"{self.task:22}{self.tool:18}{self.tokens:7,} tokens {self.seconds:6.2f} s  {verdict}"


def keep_script(task: Task, scripted: Model) -> Model:
    return scripted


def run_task(
    tool: Tool, task: Task, choose: ModelChoice = keep_script, more_files: Mapping[str, bytes] | None = None
) -> Run:
    with TemporaryDirectory() as scratch:
        repo = fresh_shop(Path(scratch).resolve() / "shop", more_files or {})
        before = files_of(repo / "src")
        meter = Meter(choose(task, partial(tool.scripted, task, repo)))
        with serving(meter) as url:
            done, seconds = _timed(tool.launch(task, repo, url))
        changed = files_of(repo / "src") != before
        outcome, said = tool.ending(done, changed)
        if any(call.reply == NOT_SHOWN for call in meter.calls):
            fault = "the prompt lacked code that the reply needs"
        elif outcome != task.outcome:
            fault = f"{outcome}, not {task.outcome}: {' '.join(said.split())}"
        elif changed != (outcome == "green"):
            fault = f"{outcome}, but the files say otherwise"
        else:
            fault = failed_check(task, repo)
        return Run(tool.name, task.id, outcome, fault, seconds, meter.calls)


def _timed(launch: Launch) -> tuple[subprocess.CompletedProcess[str], float]:
    started = time.perf_counter()
    try:
        done = subprocess.run(
            launch.command,
            cwd=launch.folder,
            # Without bytecode, a tool in Python would compile its own source in every run.
            env=clean_environment(PYTHONDONTWRITEBYTECODE=None, **launch.variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_LONGEST_RUN_SECONDS,
        )
    except subprocess.TimeoutExpired as late:
        done = subprocess.CompletedProcess(launch.command, 1, "", str(late))
    return done, time.perf_counter() - started
