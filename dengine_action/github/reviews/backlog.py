"""What is still open in a PR's reviews, of that which the command's writer could see."""

from dataclasses import dataclass

from dengine_action.context.request import Part
from dengine_action.github.reading.comments import find_command
from dengine_action.github.reading.conversation import Conversation, said_in
from dengine_action.github.reading.events import Trigger, is_bot
from dengine_action.github.reviews.threads import Remark, Reviews, Thread

MOST_REMARKS = 6
_ROOM_FOR_SUMMARIES = 3_000


@dataclass(frozen=True)
class OpenThread:
    thread: Thread
    remarks: list[Remark]
    """Those that the writer saw."""
    has_a_writer: bool


class Backlog:
    def __init__(self, trigger: Trigger, conversation: Conversation, reviews: Reviews) -> None:
        self._trigger = trigger
        self._conversation = conversation
        self._reviews = reviews
        self._own = next((it for it in reviews.threads if it.id == trigger.review_thread), None)

    def parents(self) -> list[Part]:
        """What was said above the command, in its own thread."""
        remarks = (
            [it for it in self._seen(self._own) if f"r{it.id}" != self._trigger.cause] if self._own else []
        )
        return [part for it in remarks[-MOST_REMARKS:] if (part := self.part(it, "earlier comment")).text]

    def _seen(self, thread: Thread) -> list[Remark]:
        """A bot's words count only as what a writer replied to."""
        remarks = [it for it in thread.remarks if self._was_seen(it) and not self._reviews.reply_in(it)]
        has_a_writer = thread is self._own or any(map(self.is_a_writers, remarks))
        return [it for it in remarks if has_a_writer or not is_bot(it.user)]

    def _was_seen(self, remark: Remark) -> bool:
        trigger = self._trigger
        # A review's comments are published a moment after it is submitted.
        was_there = trigger.cause == f"v{remark.review}" or trigger.saw(remark.written_at)
        return was_there and (not remark.edited_at or trigger.saw(remark.edited_at))

    def is_a_writers(self, remark: Remark) -> bool:
        return not is_bot(remark.user) and self._conversation.may_write(remark.user["login"])

    def part(self, remark: Remark, kind: str) -> Part:
        return Part(said_in(remark.body), remark.user["login"], self.is_a_writers(remark), kind)

    def open_threads(self) -> list[OpenThread]:
        """Writers' first. A command that replies to a thread is about that thread alone."""
        is_a_reply = self._own and any(said_in(it.body) for it in self._seen(self._own))
        found = []
        for thread in [self._own] if self._own and is_a_reply else self._reviews.threads:
            remarks = self._seen(thread)
            if remarks and (is_a_reply or not self._is_dealt_with(thread, remarks[-1])):
                has_a_writer = any(map(self.is_a_writers, remarks))
                if said := [it for it in remarks if said_in(it.body)]:
                    found.append(OpenThread(thread, said, has_a_writer))
        return sorted(found, key=lambda it: not it.has_a_writer)

    def _is_dealt_with(self, thread: Thread, last: Remark) -> bool:
        """Resolved, answered as done, or ending in a command that has a job of its own."""
        replies = filter(None, map(self._reviews.reply_in, thread.remarks[thread.remarks.index(last) :]))
        is_done = [reply.is_done for reply in replies]
        has_a_job = not is_done and find_command(last.body) and self.is_a_writers(last)
        return thread.is_resolved or any(is_done) or bool(has_a_job)

    def summaries(self, waiting: list[OpenThread]) -> list[Part]:
        """Of the reviews that hold the open threads, and calls for changes since D-Engine last delivered."""
        if [it.thread for it in waiting] == [self._own]:
            return []
        reviews = {remark.review for it in waiting for remark in it.remarks}
        room, parts = _ROOM_FOR_SUMMARIES, list[Part]()
        for it in reversed(self._reviews.summaries):
            is_wanted = it.review in reviews or it.asks_for_changes or self._trigger.cause == f"v{it.review}"
            is_new = it.review in reviews or not self._conversation.has_delivered_since(it.written_at)
            fits = 0 < len(said_in(it.body)) <= room
            if is_wanted and is_new and fits and self._was_seen(it) and self.is_a_writers(it):
                parts.insert(0, self.part(it, "review"))
                room -= len(parts[0].text)
        return parts
