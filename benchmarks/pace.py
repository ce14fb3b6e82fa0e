"""Times a run on a fresh clone of any checkout, beside that repo's own commands."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.checkouts import EDITS, Place, place_to_edit, try_edit
from tests.support.repos import clean_environment, git

THINKING_SECONDS = 20


@contextmanager
def clone_of(checkout: Path) -> Iterator[Path]:
    with TemporaryDirectory() as scratch:
        git(scratch, "clone", "--quiet", checkout.resolve(), "clone")
        yield Path(scratch, "clone")


def seconds_of(command: str, clone: Path) -> float:
    path = f"{clone}/node_modules/.bin:{os.environ['PATH']}"
    started = time.monotonic()
    done = subprocess.run(
        command, shell=True, cwd=clone, env=clean_environment(CI="true", PATH=path), capture_output=True
    )
    if done.returncode:
        raise click.ClickException(f"`{command}` failed:\n{(done.stdout + done.stderr).decode()[-2000:]}")
    return time.monotonic() - started


def phases(name: str, trace: str) -> list[float]:
    return [float(it) for it in re.findall(rf"{name} took ([\d.]+) s", trace)]


class Trial:
    def __init__(self, checkout: Path, place: Place, logs: Path | None) -> None:
        self._checkout, self._place, self._logs = checkout, place, logs

    def run(self, row: str, outcome: str, edit: str, checks: str, **how: object) -> tuple[float, str]:
        """The whole process's seconds, and its trace."""
        result, trace, seconds = try_edit(self._checkout, self._place, edit, f"--checks={checks}", **how)
        if self._logs:
            self._logs.mkdir(parents=True, exist_ok=True)
            (self._logs / f"{self._checkout.name}-{row}.log").write_text(f"{trace}\n{result}")
        if result["outcome"] != outcome:
            raise click.ClickException(f"Expected {outcome}, not {result['outcome']}: {result['message']}")
        return seconds, trace


@click.command(help=__doc__)
@click.argument("checkout", type=click.Path(exists=True, path_type=Path))
@click.option("--install", required=True, help="The repo's own install, with scripts off.")
@click.option("--check", required=True, help="Its type check, after whatever that needs first.")
@click.option("--other", multiple=True, help="Its linter or its tests, for the file that stands as {}.")
@click.option("--within", default="", help="The folder to edit in.")
@click.option("--rows", default="fresh", show_default=True, help="Any of fresh, verdict and second.")
@click.option("--repeats", default=1, show_default=True)
@click.option("--logs", type=click.Path(path_type=Path), help="Keep each trace in this folder.")
def main(
    checkout: Path,
    install: str,
    check: str,
    other: tuple[str, ...],
    within: str,
    rows: str,
    repeats: int,
    logs: Path | None,
) -> None:
    place = place_to_edit(checkout, within)
    trial, figures = Trial(checkout, place, logs), dict[str, list[float]]()

    def note(name: str, seconds: float) -> None:
        figures.setdefault(name, []).append(seconds)

    for _ in range(repeats):
        with clone_of(checkout) as clone:
            note("own install", seconds_of(install, clone))
            note("own check", seconds_of(check, clone))
            for command in other:
                note(command, seconds_of(command.replace("{}", place.path), clone))
        if "fresh" in rows:
            note("D-Engine, whole run", trial.run("fresh", "green", EDITS["harmless"], "types")[0])
        if "verdict" in rows:
            _, trace = trial.run(
                "verdict", "green", EDITS["harmless"], "types,lint,tests", thinking=THINKING_SECONDS
            )
            note("D-Engine, reply to verdict", sum(phases("The stage `(?:apply|mend|gate)`", trace)))
        if "second" in rows:
            _, trace = trial.run("second", "red", EDITS["breaking"], "types", repair="// Still wrong.\n")
            note("D-Engine, second verdict", phases("The stage `gate`", trace)[1])
    click.echo(f"{checkout.name}: {place.path}")
    for name, seconds in figures.items():
        click.echo(f"{median(seconds):8.2f} s  {name}")


if __name__ == "__main__":
    main()
