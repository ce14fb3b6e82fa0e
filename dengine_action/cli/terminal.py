"""Questions, progress and results in a terminal. Progress goes to standard error."""

import json
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from dengine_action.context.request import Request
from dengine_action.plumbing.safety import printable, redact_all
from dengine_action.result import Outcome, Result
from dengine_action.run.job import Job, Observer
from dengine_action.settings import split_list

if TYPE_CHECKING:
    from rich.status import Status

_COLOURS: dict[Outcome, str] = {"green": "green", "red": "red", "rejected": "red", "error": "red"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_MOST_ERRORS = 30


class Terminal(Observer):
    def __init__(self, *, as_json: bool = False, may_ask: bool = False) -> None:
        self.can_ask = may_ask and sys.stdin.isatty() and sys.stderr.isatty()
        self._as_json = as_json
        self._spinner: Status | None = None

    def step(self, doing: str) -> None:
        self._stop_spinner()
        if not sys.stderr.isatty():
            with suppress(OSError):
                click.echo(f"{doing}...", err=True)
            return
        from rich.console import Console

        self._spinner = Console(stderr=True).status(doing)
        self._spinner.start()

    def _stop_spinner(self) -> None:
        if self._spinner:
            self._spinner.stop()
            click.secho(f"· {self._spinner.status}", dim=True, err=True)
            self._spinner = None

    def approve(self, selection: dict[str, str]) -> bool:
        self._stop_spinner()
        _list(selection, err=True)
        try:
            return not self.can_ask or click.confirm("Send these to the model?", default=True, err=True)
        except click.Abort:
            return False

    def interview(self, files: tuple[str, ...], mode: str) -> tuple[Job, str]:
        modes = click.Choice(["fast", "verify", "shadow"])
        try:
            request = click.prompt("What should change?", prompt_suffix=" ", err=True)
            typed = files or split_list(
                click.prompt("Files, by commas (Enter to have them chosen)", "", show_default=False, err=True)
            )
            return Job(Request(request), tuple(typed)), click.prompt("Mode", mode, type=modes, err=True)
        except click.Abort:
            raise KeyboardInterrupt from None

    def show(self, result: Result) -> None:
        self._stop_spinner()
        if self._as_json:
            click.echo(json.dumps(redact_all(result.as_json()), indent=2))
            return
        is_error, evidence = result.outcome == "error", result.evidence
        _list(result.forecast.reasons, err=False)
        for line in printable(result.change.diff).splitlines():
            is_heading = line.startswith(("diff ", "--- ", "+++ "))
            if not line.startswith("index "):
                click.secho(line, bold=is_heading, fg=None if is_heading else _DIFF_COLOURS.get(line[:1]))
        details = [
            *map(str, evidence.findings[:_MOST_ERRORS]),
            result.log,
            result.change.summary,
            *result.notes,
        ]
        details += [f"Checked: {line}" for line in evidence.checks]
        details += [f"Not checked: {line}" for line in evidence.gaps]
        details += [f"This test fails before the change and passes after: {it}" for it in evidence.proven]
        if evidence.unproven:
            details.append(f"Nothing proves the change: {evidence.unproven}.")
        if evidence.unchecked:
            details.append(f"No compiler checks: {', '.join(evidence.unchecked)}")
        if evidence.skipped:
            details.append(f"Left out by skip_projects: {', '.join(evidence.skipped)}")
        for detail in filter(None, details):
            click.echo(printable(detail), err=is_error)
        label = click.style(f"{result.outcome}:", fg=_COLOURS.get(result.outcome, "yellow"), bold=True)
        click.echo(f"{label} {printable(result.message)}", err=is_error)
        if result.receipt.calls or not is_error:
            click.secho(str(result.receipt), dim=True)

    def show_briefly(self, result: Result, error: OSError) -> None:
        """For when standard output is full or closed."""
        with suppress(OSError):
            why = f"The output was not written: {error.strerror}."
            click.echo(f"{result.outcome}: {printable(result.message)} ({why})", err=True)


def _list(reasons: dict[str, str], *, err: bool) -> None:
    for path, why in reasons.items():
        click.echo(f"  {printable(path)}  {click.style(printable(why), dim=True)}", err=err)
