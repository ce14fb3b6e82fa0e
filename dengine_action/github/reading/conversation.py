"""What a command carries of its thread, within a budget. Only what the writer could see counts."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache, partial
from itertools import takewhile

from dengine_action.context.reports import cleaned, shortened
from dengine_action.context.request import Part, Request
from dengine_action.github.background import meanwhile
from dengine_action.github.forge import Forge, Json
from dengine_action.github.markers import is_marked
from dengine_action.github.reading.comments import find_command
from dengine_action.github.reading.events import Trigger, is_bot
from dengine_action.github.reading.mail import without_mail
from dengine_action.github.reading.visible import visible_text
from dengine_action.run.records import CommandRecord

_TOPIC_CHARS, _COMMENT_CHARS = 6_000, 1_500
_ROOM_FOR_COMMENTS, _ROOM_BESIDE_A_WHOLE_REQUEST = 5_000, 600
_MOST_AUTHORS, _MOST_EARLIER_RUNS = 8, 3
_FEWEST_WORDS_OF_A_WHOLE_REQUEST = 4
_BARE_COMMAND = re.compile(r"(?im)^ {0,3}/dengine(?: apply(?: this| that| it)?)?(?:,? please)?[.! ]*$")
_LEANS_ON_THE_THREAD = re.compile(
    r"(?i)\b(?:this|that|these|those|above|issue|bug|thread|comments?|review|feedback|option|again|same"
    r"|discussed|described|suggest\w*|propos\w+|agreed|reported|mentioned)\b|\(\w\)|@\w"
)


def is_whole(command: str) -> bool:
    """It says what to do without pointing at the thread."""
    return len(command.split()) >= _FEWEST_WORDS_OF_A_WHOLE_REQUEST and not _LEANS_ON_THE_THREAD.search(
        command
    )


class Conversation:
    def __init__(self, trigger: Trigger, forge: Forge, runs: list[CommandRecord]) -> None:
        """`runs` are the thread's earlier ones."""
        self._trigger = trigger
        self._runs = runs
        self._forge = forge
        self.may_write = cache(lambda login: login == trigger.actor or forge.may_write(login))

    def has_delivered_since(self, written_at: str) -> bool:
        moment = datetime.fromisoformat(written_at).timestamp()
        return any(run.result.outcome == "green" and run.written_at > moment for run in self._runs)

    def request(self, command: str) -> Request:
        """With no command, the writer stands behind the topic."""
        trigger, stands_alone = self._trigger, is_whole(command)
        topic = shortened(cleaned(trigger.topic), _TOPIC_CHARS)
        parts = []
        if command and not stands_alone and topic:
            is_vouched = not trigger.topic_author or self.may_write(trigger.topic_author)
            parts.append(Part(topic, trigger.topic_author, is_vouched, "PR" if trigger.is_pull else "issue"))
        parts += self._comments(
            _ROOM_BESIDE_A_WHOLE_REQUEST if stands_alone else _ROOM_FOR_COMMENTS, stands_alone
        )
        return Request(command or topic, (*parts, *_unfinished(self._runs, stands_alone)))

    def _comments(self, room: int, writers_only: bool) -> list[Part]:
        """In the thread's order. Writers get the room first, and the newest before the older."""
        said = [(it["user"]["login"], text) for it in self._earlier() if (text := _said_in(it))]
        authors = [*dict.fromkeys(login for login, _ in reversed(said))][:_MOST_AUTHORS]
        asked = {login: meanwhile(partial(self.may_write, login)) for login in authors}
        writers = {login for login, answer in asked.items() if answer.result()}
        kept = {}
        for at in sorted(range(len(said)), key=lambda at: (said[at][0] not in writers, -at)):
            login, text = said[at]
            if len(text) <= room and (login in writers or not writers_only):
                kept[at] = Part(text, login, login in writers, "comment")
                room -= len(text)
        return [kept[at] for at in sorted(kept)]

    def _earlier(self) -> Iterator[Json]:
        """Anything added or edited since the command was never seen by the one who gave it."""
        trigger = self._trigger
        for comment in self._forge.comments_in(trigger.number).result():
            if str(comment["id"]) == trigger.cause:
                return
            is_a_persons = comment.get("user") and not is_bot(comment["user"])
            if is_a_persons and not comment.get("minimized") and trigger.saw(comment["updated_at"]):
                yield comment


def _said_in(comment: Json) -> str:
    body = comment.get("body") or ""
    if is_marked(body) or find_command(body):
        return ""
    return said_in(body)


def said_in(body: str) -> str:
    """Less any bare command."""
    return shortened(cleaned(_BARE_COMMAND.sub("", visible_text(without_mail(body)))), _COMMENT_CHARS)


def _unfinished(runs: list[CommandRecord], stands_alone: bool) -> list[Part]:
    """The latest runs that came to nothing. From the records, since anyone can type a comment like ours."""
    endings = ("unclear",) if stands_alone else ("unclear", "red", "rejected")
    newest = sorted(runs, key=lambda run: -run.written_at)[:_MOST_EARLIER_RUNS]
    return [_account_of(run) for run in takewhile(lambda run: run.result.outcome in endings, newest)][::-1]


def _account_of(run: CommandRecord) -> Part:
    result, request = run.result, shortened(run.request, _COMMENT_CHARS)
    errors = "".join(f"\n{finding}"[:300] for finding in result.evidence.findings[:3])
    ending = "You asked" if result.outcome == "unclear" else "Your edits were not delivered"
    return Part(
        f"An earlier request here was: {request}\n{ending}: {result.message[:_COMMENT_CHARS]}{errors}"
    )
