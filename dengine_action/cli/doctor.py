"""Checks what a run needs, and says how to fix each thing that is missing."""

import re
import subprocess
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import click

from dengine_action.cli.commands import open_repo
from dengine_action.cli.init import PLACEHOLDER, PR_SETTING, WORKFLOW
from dengine_action.gate.gate import open_gate
from dengine_action.gate.policy import check_generators
from dengine_action.model.prompts import Prompt
from dengine_action.model.session import Session
from dengine_action.plumbing.safety import printable
from dengine_action.result import EXIT_CODES, Failure, Result, counted
from dengine_action.run.stopping import guarded, interrupt_on_signals
from dengine_action.settings import Settings
from dengine_action.workspace.process import environment, start
from dengine_action.workspace.snapshot import Snapshot

_OLDEST = {"git": (2, 32), "node": (18, 0)}


def examine(directory: Path) -> int:
    interrupt_on_signals()
    patient = _Patient(directory)
    healthy = [_check("git", lambda: _version("git")), _check("Node", lambda: _version("node"))]
    if not _check("repo and settings", patient.repo):
        return EXIT_CODES["error"]
    healthy += [_check("gate", patient.baseline), _check("model", patient.model)]
    click.echo(f"note  {patient.workflow_advice()}")
    click.echo(f"note  Only GitHub can show this one. {PR_SETTING}")
    return 0 if all(healthy) else EXIT_CODES["error"]


def _check(subject: str, look: Callable[[], str]) -> bool:
    result = guarded(lambda: Result("green", look()))
    if result.was_interrupted:
        raise click.Abort
    label = click.style("FIX ", fg="red") if result.exit_code else click.style("ok  ", fg="green")
    click.echo(
        f"{label}  {subject}: "
        + printable(f"{result.message}\n{result.log}".strip()).replace("\n", "\n      ")
    )
    return not result.exit_code


def _version(program: str) -> str:
    with start([program, "--version"], env=environment(), stderr=subprocess.STDOUT) as process:
        said = process.communicate()[0].decode(errors="replace").strip()
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _OLDEST[program]:
        raise Failure(
            f"{said} is too old. Install {program} {'.'.join(map(str, _OLDEST[program]))} or later."
        )
    return said


class _Patient:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    @cached_property
    def _opened(self) -> tuple[Snapshot, Settings]:
        return open_repo(self._directory, {})

    def repo(self) -> str:
        base, settings = self._opened
        return f"{base.repo.checkout}, gate {settings.gate}, at most {settings.max_tokens:,} tokens a run"

    def baseline(self) -> str:
        base, settings = self._opened
        with open_gate(base, settings) as gate, gate.inspecting() as inspector:
            plan, survey = inspector.survey_base(gate.everything, with_lint=True)
            failing = gate.failing_tests()
        lines = [
            f"{check.described(report.checker)}: "
            + (report.breakdown.ending if report.breakdown else counted(len(report.findings), "error"))
            for check, report in survey.reports.items()
        ]
        lines += [
            f"{check.subject} is not checked: {failure}" for check, failure in survey.uninstalled.items()
        ]
        lines += [mishap.said for mishap in survey.mishaps]
        has_own = any(check.is_own for check in plan.checks)
        found = "\n".join(
            ["the repo's own check" if has_own else "no script checks types, so old errors may stay", *lines]
        )
        red = [survey.reports[check] for check in survey.troubled if check.is_own]
        errors = [finding for report in red for finding in report.binding_findings]
        check_generators(errors, survey.mishaps)
        if broken := next((report.breakdown for report in red if report.breakdown), None):
            raise Failure(found, broken.tail)
        if errors and settings.gate == "strict":
            remedy = "Try `dengine run fix`, setup_command for generated types, or `gate: no-new-errors`."
            raise Failure(f"{found}\n{remedy}", "\n".join(map(str, errors[:5])))
        for unnamed in (it for it in failing if it.code == settings.test_command):
            raise Failure(
                f"{found}\ntest_command fails, and names no test. Mend the tests or the command.",
                unnamed.message,
            )
        return found + (f"\n{counted(len(failing), 'failing test')}" if settings.runs("tests") else "")

    def model(self) -> str:
        _, settings = self._opened
        session = Session(settings, is_patient=False)
        session.ask(Prompt("select", "This is a connection test.", "Reply with the word OK."))
        return f"{settings.llm_model} answered at {settings.llm_address}"

    def workflow_advice(self) -> str:
        workflow = self._opened[0].repo.read_checkout(WORKFLOW)
        if workflow is None:
            return f"There is no {WORKFLOW}. For /dengine comments, run `dengine init`."
        if PLACEHOLDER.encode() in workflow:
            return f"{WORKFLOW} still says {PLACEHOLDER}. Name the account that hosts D-Engine."
        return f"{WORKFLOW} needs the secret LLM_API_KEY and the variable LLM_MODEL on GitHub."
