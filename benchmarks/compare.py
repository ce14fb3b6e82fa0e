"""Judges a change to the prompts by running two configurations on the shop tasks.

BASELINE and CANDIDATE are commands that stand for `dengine`, such as another checkout's, or
"env DENGINE_MAX_REPAIRS=0 dengine".
"""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import BinaryIO

import click

from benchmarks import options
from benchmarks.live import LiveModel
from benchmarks.runs import Run, run_task
from benchmarks.summary import summarise, table
from benchmarks.tasks import Task
from benchmarks.tools import DEngine, Tool
from benchmarks.verdict import RESAMPLES, Pair, Rule, saving


def matched_pairs(
    baseline: Tool, candidate: Tool, tasks: Sequence[Task], repeats: int, run: Callable[[Tool, Task], Run]
) -> Iterator[Pair]:
    """The order alternates by task and by repeat: whichever runs second may find a provider's cache warm."""
    for repeat in range(repeats):
        for turn, task in enumerate(tasks, start=repeat):
            order = (candidate, baseline) if turn % 2 else (baseline, candidate)
            runs = {tool.name: run(tool, task) for tool in order}
            yield runs[baseline.name], runs[candidate.name]


def _report(pairs: Sequence[Pair], rule: Rule) -> None:
    print(table([summarise(arm) for arm in zip(*pairs, strict=True)]), end="\n\n")
    for text, times in rule.firings(pairs).items():
        print(f"{text!r}: fired in {times} of {len(pairs)} pairs.")
    saved = saving(pairs)
    print(f"Saving: {saved.share:.1%} (95%: {saved.low:.1%} to {saved.high:.1%}; {RESAMPLES:,} resamples).")


@click.command(help=__doc__)
@click.argument("baseline")
@click.argument("candidate")
@click.option("--drops", multiple=True, metavar="TEXT", help="The candidate should send this less often.")
@click.option("--adds", multiple=True, metavar="TEXT", help="The candidate should send this more often.")
@click.option("--least-saving", default=0.0, help="The share of the bill to beat, such as 0.05.")
@click.option("--settings", type=click.File("rb"), help="The shop's .dengine.yml, for both.")
@options.tasks
@options.repeats
@options.live
def main(
    baseline: str,
    candidate: str,
    drops: Sequence[str],
    adds: Sequence[str],
    least_saving: float,
    settings: BinaryIO | None,
    tasks: list[Task],
    repeats: int,
    live: bool,
) -> None:
    if not (drops or adds):
        raise click.UsageError("Name the mechanism under test with --drops or --adds.")
    provider = LiveModel() if live else None
    model_name = provider.name if provider else "scripted"
    files = {".dengine.yml": settings.read()} if settings else {}
    rule = Rule(drops, adds, least_saving)
    print(f"{rule}\nModel: {model_name}. {date.today()}.\n", flush=True)

    def run(tool: Tool, task: Task) -> Run:
        done = run_task(tool, task, lambda _, scripted: provider or scripted, files)
        print(done, file=sys.stderr)
        return done

    first = DEngine("baseline", command=shlex.split(baseline), model_name=model_name)
    second = DEngine("candidate", command=shlex.split(candidate), model_name=model_name)
    pairs = list(matched_pairs(first, second, tasks, repeats, run))
    _report(pairs, rule)
    failures = rule.failures(pairs)
    print(f"FAIL: {'; '.join(failures)}." if failures else "PASS")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
