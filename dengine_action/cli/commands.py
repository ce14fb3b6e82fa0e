"""run, plan, upgrade, apply and task: build the pipeline's inputs, and deliver its result."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from dengine_action.cli.delivery import KEPT, deliver, held_change, is_as_held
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


def run(
    request: str, directory: Path, files: tuple[str, ...], flags: dict[str, Any], *, yes: bool, as_json: bool
) -> int:
    terminal = Terminal(as_json=as_json, may_ask=not yes)

    def work() -> Result:
        base, settings = open_repo(directory, flags)
        if request or not terminal.can_ask:
            job = Job(Request(request), files)
        else:
            job, mode = terminal.interview(files, settings.mode)
            settings = settings.model_copy(update={"mode": mode})
        branch = base.repo.current_branch()
        return deliver(pipeline.run(job, base, settings, terminal), base.repo, branch, settings, terminal)

    return finish(terminal, work)


def plan(
    request: str, directory: Path, files: tuple[str, ...], flags: dict[str, Any], *, as_json: bool
) -> int:
    from dengine_action.run import planning

    terminal = Terminal(as_json=as_json)
    return finish(terminal, lambda: planning.plan(Job(Request(request), files), *open_repo(directory, flags)))


def upgrade(
    packages: tuple[str, ...],
    directory: Path,
    files: tuple[str, ...],
    flags: dict[str, Any],
    *,
    as_json: bool,
) -> int:
    from dengine_action.node.requirements import Wish
    from dengine_action.run.upgrades import upgrading

    terminal = Terminal(as_json=as_json)

    def work() -> Result:
        wishes = [Wish.parse("upgrade", it) for it in packages]
        base, settings = open_repo(directory, flags)
        branch = base.repo.current_branch()
        result = upgrading.upgrade(wishes, base, settings, terminal, files)
        return deliver(result, base.repo, branch, settings, terminal)

    return finish(terminal, work)


def apply(name: str, directory: Path, flags: dict[str, Any], *, as_json: bool) -> int:
    from dengine_action.run.regating import regate

    terminal = Terminal(as_json=as_json)

    def work() -> Result:
        base, settings = open_repo(directory, {**flags, "mode": "fast"})
        branch = base.repo.current_branch()
        if name.startswith(KEPT):
            return _finished(name, base, settings, terminal)
        held = held_change(base.repo, name)
        result = deliver(regate(held, base, settings, terminal), base.repo, branch, settings, terminal, name)
        if result.outcome == "green" and is_as_held(name, str(held.change.commit)):
            base.repo.git.ask("branch", "-D", "--", name)
        return result

    return finish(terminal, work)


def _finished(key: str, base: Snapshot, settings: Settings, terminal: Terminal) -> Result:
    from dengine_action.run import finishing
    from dengine_action.run.records import Record, Records

    repo, branch = base.repo, base.repo.current_branch()
    if (record := Records(repo).read(key, Record)) is None:
        raise Failure(f"No change is kept as {key}.")
    result = finishing.finish(record.result, record.request, base, settings, terminal)
    return deliver(result, repo, branch, settings, terminal)


def task(name: str, directory: Path, flags: dict[str, Any], *, as_json: bool) -> int:
    from dengine_action.run.records import Records, TaskRecord, task_key
    from dengine_action.run.tasks import settings_for, take_turn

    terminal = Terminal(as_json=as_json)

    def work() -> Result:
        base, settings = open_repo(directory, flags)
        chosen, branch = settings.task_named(name), base.repo.current_branch()
        records, key = Records(base.repo), task_key(name, base.repo.folder)
        if chosen.upgrade:
            from dengine_action.run.upgrades.tasks import commit_each

            return commit_each(
                chosen,
                key,
                base,
                settings,
                terminal,
                lambda it: deliver(it, base.repo, branch, settings, terminal),
            )
        settings = settings_for(chosen, settings)
        result, record = take_turn(
            chosen, records.read(key, TaskRecord) or TaskRecord(), base, settings, terminal
        )
        result = deliver(result, base.repo, branch, settings, terminal)
        if chosen.goes_by_files or record.unfinished or records.read(key, TaskRecord):
            records.write(key, replace(record, result=result))
        return result

    return finish(terminal, work)
