"""The flags that the shop benchmark and the comparison share."""

import click

from benchmarks.tasks import TASKS

tasks = click.option(
    "--task",
    "tasks",
    type=click.Choice(list(TASKS)),
    multiple=True,
    callback=lambda _context, _option, names: [TASKS[name] for name in names or TASKS],
    help="Only this task. Repeatable.",
)
repeats = click.option("--repeats", type=click.IntRange(min=1), default=1, help="Runs of each task.")
live = click.option("--live", is_flag=True, help="Ask the model that LLM_* names, not the script.")
