"""Whether a command may run, and the answer if it cannot even start."""

from contextlib import suppress
from typing import Any

from dengine_action.github import runner
from dengine_action.github.background import meanwhile
from dengine_action.github.commands.status import Status
from dengine_action.github.forge import Forge, open_forge
from dengine_action.github.reading.events import Trigger
from dengine_action.github.writing import messages
from dengine_action.result import Failure, Result


def run_in_thread(trigger: Trigger, event: dict[str, Any]) -> Result:
    forge = open_forge()
    status = Status(forge, trigger)
    try:
        return _answer(trigger, event, forge, status)
    except Failure as failure:
        result = Result.of_failure(failure)
        text = messages.outcome(result, in_thread=True)
        runner.summarise(text)
        with suppress(Failure):
            status.say_unless_answered(text)
        return result


def _answer(trigger: Trigger, event: dict[str, Any], forge: Forge, status: Status) -> Result:
    if trigger.actor and not forge.may_write(trigger.actor):
        return Result("ignored", f"{trigger.actor} has no write access to this repo.")
    reacted = meanwhile(status.react)
    try:
        if trigger.command.verb == "help" or trigger.command.mistake:
            return _help(trigger.command.mistake, status)
        pull = meanwhile(lambda: forge.get(f"/pulls/{trigger.number}") if trigger.is_pull else None)
        forge.comments_in(trigger.number)
        # The rest loads while those requests are under way.
        from dengine_action.github.commands.running import CommandRun
        from dengine_action.github.site import open_site

        with open_site(forge, event) as site:
            return CommandRun(trigger, site, status, pull).run()
    finally:
        reacted.result()


def _help(mistake: str, status: Status) -> Result:
    status.say(messages.command_list(mistake))
    return Result("rejected", mistake) if mistake else Result("no_change", "Posted the commands.")
