"""The ten shop tasks, through the installed command: right, and within the token goal."""

from dataclasses import replace
from statistics import fmean

import pytest

from benchmarks.runs import run_task
from benchmarks.tasks import TASKS
from benchmarks.tools import DEngine

pytestmark = pytest.mark.slow


def test_all_ten_tasks_are_right_within_560_tokens_on_average():
    runs = [run_task(DEngine(), task) for task in TASKS.values()]
    assert len(runs) == 10
    assert {run.task: run.fault for run in runs if not run.is_right} == {}
    assert 0 < fmean(run.tokens for run in runs) <= 560


def test_a_wrong_reply_that_compiles_fails_its_check():
    task = TASKS["validation-guards"]
    run = run_task(DEngine(), replace(task, reply=task.reply.replace("quantity <= 0", "quantity < 0")))
    assert run.outcome == "green"
    assert "Missing expected exception" in run.fault


def test_the_script_gives_no_answer_that_the_prompt_could_not_lead_to():
    run = run_task(DEngine(), replace(TASKS["trap-already-there"], sees=["text that no prompt holds"]))
    assert run.outcome == "unclear"
    assert "prompt lacked" in run.fault
