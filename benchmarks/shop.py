"""Runs the shop tasks through D-Engine and the peers on PATH, side by side: python -m benchmarks.shop"""

import json
import os
import platform
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import date
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import options
from benchmarks.chart import draw
from benchmarks.exchange import replies_from, saving_prompts
from benchmarks.live import LiveModel
from benchmarks.meter import Model
from benchmarks.peers import PEERS
from benchmarks.runs import ModelChoice, Run, run_task
from benchmarks.summary import summarise, table
from benchmarks.tasks import Task
from benchmarks.tools import DEngine, Tool

_MODES = ("fast", "verify")
_FOLDER = click.Path(file_okay=False, path_type=Path)
_FILE = click.Path(dir_okay=False, path_type=Path)


def _tool(name: str, homes: Path, model_name: str) -> Tool:
    if name in _MODES:
        return DEngine(f"D-Engine {name}", name, model_name=model_name)
    if not PEERS[name].is_installed():
        raise click.UsageError(f"{name} is not on PATH.")
    return PEERS[name](homes / name)


def interleaved(tools: Sequence[Tool], tasks: Sequence[Task], choose: ModelChoice) -> Iterator[Run]:
    """The tools take turns at going first, so that a machine's drift falls on all alike."""
    for tool in tools:
        run_task(tool, tasks[0])  # Scripted and not counted: it fills the caches.
    for (turn, task), place in product(enumerate(tasks), range(len(tools))):
        run = run_task(tools[(turn + place) % len(tools)], task, choose)
        print(run, file=sys.stderr)
        yield run


@click.command(help=__doc__)
@options.tasks
@options.repeats
@options.live
@click.option(
    "--tool",
    "names",
    type=click.Choice([*_MODES, *PEERS]),
    multiple=True,
    help="Only this tool. A peer meets a live model only if named: it may run that model's commands.",
)
@click.option("--save-prompts", type=_FOLDER, help="Write each prompt here, as TASK.CALL.prompt.txt.")
@click.option("--replies", type=_FOLDER, help="Answer from the TASK.CALL.reply.txt files here.")
@click.option("--json", "record", type=_FILE, help="Write every run and call here.")
@click.option("--chart", type=_FILE, help="Draw the results here, as SVG.")
def main(
    tasks: list[Task],
    repeats: int,
    live: bool,
    names: Sequence[str],
    save_prompts: Path | None,
    replies: Path | None,
    record: Path | None,
    chart: Path | None,
) -> None:
    if live and replies:
        raise click.UsageError("Give --live or --replies, not both.")
    if save_prompts or replies:
        names = names or ["fast"]
        if len(names) > 1 or names[0] not in _MODES:
            raise click.UsageError("A folder of prompts or replies is for one tool: fast or verify.")
    names = names or [*_MODES, *(name for name, peer in PEERS.items() if peer.is_installed() and not live)]
    provider = LiveModel() if live else None
    model_name = provider.name if provider else "replies from files" if replies else "scripted"

    def choose(task: Task, scripted: Model) -> Model:
        model = replies_from(replies, task.id) if replies else provider or scripted
        return saving_prompts(model, save_prompts, task.id) if save_prompts else model

    with TemporaryDirectory() as homes:
        tools = [_tool(name, Path(homes), model_name) for name in dict.fromkeys(names)]
        runs = list(interleaved(tools, tasks * repeats, choose))
    summaries = [summarise([run for run in runs if run.tool == tool.name]) for tool in tools]
    machine = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}"
    caption = (
        f"Shop tasks: {len(tasks)}, runs of each: {repeats}. Model: {model_name}. {date.today()}, {machine}."
    )
    print(f"{caption}\n\n{table(summaries)}")
    if record:
        record.write_text(json.dumps({"caption": caption, "runs": list(map(asdict, runs))}, indent=1))
    if chart:
        chart.write_text(draw(summaries, caption), encoding="utf-8")
    sys.exit(not all(run.is_right for run in runs))


if __name__ == "__main__":
    main()
