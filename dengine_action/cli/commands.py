"""run, plan, upgrade, apply and task: build the pipeline's inputs, and deliver its result."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dengine_action.cli.delivery import deliver
from dengine_action.cli.holding import KEPT, held_change, is_as_held
from dengine_action.cli.terminal import Terminal
from dengine_action.context.request import Request
from dengine_action.result import Failure, Result
from dengine_action.run import pipeline
from dengine_action.run.job import Job
from dengine_action.run.stopping import guarded, interrupt_on_signals
from dengine_action.settings import Settings, load_settings
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot


def finish(terminal: Terminal, work: Callable[[], Result]) -> int:
    started = time.monotonic()
    interrupt_on_signals()
    result = guarded(work)
    try:
        terminal.show(result.since(started))
    except OSError as error:
        # The status still tells what became of the change.
        terminal.show_briefly(result, error)
    return result.exit_code


def open_repo(directory: Path, flags: dict[str, Any]) -> tuple[Snapshot, Settings]:
    repo = Repo.containing(directory)
    return Snapshot(repo, repo.head()), load_settings(flags, repo.read_checkout, repo.folder)


@dataclass(frozen=True)
class Checkout:
    """As it was when the command began."""

    base: Snapshot
    branch: str | None
    settings: Settings
    terminal: Terminal

    def deliver(self, result: Result, held_on: str | None = None) -> Result:
        return deliver(result, self.base.repo, self.branch, self.settings, self.terminal, held_on)


def carry_out(
    command: Callable[[Checkout], Result], repo: Path, as_json: bool, yes: bool = True, **flags: Any
) -> int:
    """Takes a command's options as they are named on the command line."""
    terminal = Terminal(as_json=as_json, may_ask=not yes)

    def work() -> Result:
        base, settings = open_repo(repo, flags)
        return command(Checkout(base, base.repo.current_branch(), settings, terminal))

    return finish(terminal, work)


def run(request: str, files: tuple[str, ...], here: Checkout) -> Result:
    if request or not here.terminal.can_ask:
        job = Job(Request(request), files)
    else:
        job, mode = here.terminal.interview(files, here.settings.mode)
        here = replace(here, settings=here.settings.model_copy(update={"mode": mode}))
    return here.deliver(pipeline.run(job, here.base, here.settings, here.terminal))


def plan(request: str, files: tuple[str, ...], here: Checkout) -> Result:
    from dengine_action.run import planning

    return planning.plan(Job(Request(request), files), here.base, here.settings)


def upgrade(packages: tuple[str, ...], files: tuple[str, ...], here: Checkout) -> Result:
    from dengine_action.node.requirements import Wish
    from dengine_action.run.upgrades import upgrading

    wishes = [Wish.parse("upgrade", it) for it in packages]
    return here.deliver(upgrading.upgrade(wishes, here.base, here.settings, here.terminal, files))


def apply(name: str, here: Checkout) -> Result:
    from dengine_action.run.regating import regate

    if name.startswith(KEPT):
        return _finished(name, here)
    held = held_change(here.base.repo, name)
    result = here.deliver(regate(held, here.base, here.settings, here.terminal), name)
    if result.outcome == "green" and is_as_held(name, str(held.change.commit)):
        here.base.repo.git.ask("branch", "-D", "--", name)
    return result


def _finished(key: str, here: Checkout) -> Result:
    from dengine_action.run import finishing
    from dengine_action.run.records import Record, Records

    if (record := Records(here.base.repo).read(key, Record)) is None:
        raise Failure(f"No change is kept as {key}.")
    result = finishing.finish(record.result, record.request, here.base, here.settings, here.terminal)
    return here.deliver(result)


def task(name: str, here: Checkout) -> Result:
    from dengine_action.run.records import Records, TaskRecord, task_key
    from dengine_action.run.tasks import settings_for, take_turn

    chosen, repo = here.settings.task_named(name), here.base.repo
    records, key = Records(repo), task_key(name, repo.folder)
    if chosen.upgrade:
        from dengine_action.run.upgrades.tasks import commit_each

        return commit_each(chosen, key, here.base, here.settings, here.terminal, here.deliver)
    here = replace(here, settings=settings_for(chosen, here.settings))
    earlier = records.read(key, TaskRecord)
    result, record = take_turn(chosen, earlier or TaskRecord(), here.base, here.settings, here.terminal)
    result = here.deliver(result)
    if chosen.goes_by_files or record.unfinished or earlier:
        records.write(key, replace(record, result=result))
    return result
