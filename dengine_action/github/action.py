"""`dengine action`: from the runner's event to outputs and an exit status."""

import time

from dengine_action.github import runner
from dengine_action.github.reading.events import trigger_of
from dengine_action.result import Failure, Result
from dengine_action.run.stopping import guarded, interrupt_on_signals


def handle_event() -> int:
    started = time.monotonic()
    interrupt_on_signals()
    runner.trace_if_debugging()
    is_unattended = bool(runner.given("request") or runner.given("task"))
    outputs: dict[str, str] = {}

    def work() -> Result:
        name, event = runner.variable("GITHUB_EVENT_NAME"), runner.read_event()
        if runner.given("fill_store").lower() == "true":
            from dengine_action.github.filling import fill_store

            return fill_store(event)
        if runner.given("request") and runner.given("task"):
            raise Failure("Give the `request` input or the `task` input, not both.")
        fixes_failed_run = (
            name == "workflow_run" and runner.given("request").removeprefix("/dengine ") == "fix"
        )
        if is_unattended and not fixes_failed_run:
            from dengine_action.github.tasks.schedule import run_unattended

            return run_unattended(name, event, outputs)
        trigger = trigger_of(name, event, runner.given("label") or "dengine")
        if trigger is None:
            return Result("ignored", "This event holds no /dengine command.")
        from dengine_action.github.commands.answering import run_in_thread

        return run_in_thread(trigger, event)

    result = guarded(work).since(started)
    runner.report(result, **outputs)
    return result.exit_code if is_unattended or result.outcome == "error" else 0
