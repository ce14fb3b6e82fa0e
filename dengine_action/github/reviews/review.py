"""A whole review as one run: suggestions for no tokens, the other comments in one proposal."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from dengine_action.context.picks import can_show, mentioned_picks
from dengine_action.context.request import Part, Request
from dengine_action.edits.paths import check_permission
from dengine_action.gate.gate import open_gate
from dengine_action.github.reading.comments import find_command
from dengine_action.github.reading.conversation import Conversation, said_in
from dengine_action.github.reading.events import Trigger, is_bot
from dengine_action.github.reviews.suggestions import Suggestions, suggestion_in
from dengine_action.github.reviews.threads import Remark, Reviews, Thread
from dengine_action.result import Receipt, Refusal, Result, counted
from dengine_action.run.job import Job
from dengine_action.run.records import Answer
from dengine_action.settings import Settings
from dengine_action.source.kinds import is_changeset
from dengine_action.workspace.snapshot import Snapshot

ADDRESS_THE_REVIEW = "Address the review comments"
_APPLY_SUGGESTIONS = "Apply the review's suggestions"
_ROOM_FOR_THREADS, _ROOM_FOR_SUMMARIES = 10_000, 3_000
_MOST_REMARKS = 6
# Each gets a reply, and GitHub lets a token make 80 a minute.
_MOST_THREADS = 60
_HOW_TO_ANSWER = (
    "Beside the edits, write one NOTE for each numbered thread: `NOTE 1 done: what you changed`, "
    "or `NOTE 2 not done: why`. If no thread needs an edit, reply NO_CHANGE and the reason."
)
_NOTE = re.compile(r"(?i)\W*(?:(?:thread|comment) #?)?(\d+)\W+(not done|done)\b[\s:.,*\u2013\u2014-]*(.*)")
_ASKS = re.compile(
    r"(?is)(?:(?:please|can you|could you|now)\W+)*"
    r"(?:address|apply|resolve|fix|handle|implement|incorporate|respond to|take care of|act on|go through)"
    r"(?: (?:all|of|the|my|our|these|those|this|open|remaining|unresolved|latest|new|pr|code|@?[\w-]+'s))*"
    r" (?:review(?:ers?'?s?)? (?:comments?|feedback|suggestions?|threads?|notes|nits)\b(?P<rest>.*)"
    r"|(?:reviews?|comments|feedback|suggestions?|nits|requested changes)(?:\W+(?:above|please|thanks))*\W*)"
)
_SAYS_NOTHING_MORE = re.compile(
    r"(?i)(?:\W+(?:above|below|here|please|thanks|thank you|[io]n th(?:is|e) PR))*\W*"
)


def asks_for_the_review(request: str) -> bool:
    return not request or bool(_ASKS.fullmatch(request))


@dataclass(frozen=True)
class _Open:
    thread: Thread
    remarks: list[Remark]
    """Those that the writer saw."""
    has_a_writer: bool


class Review:
    def __init__(self, trigger: Trigger, conversation: Conversation, reviews: Reviews) -> None:
        self._trigger = trigger
        self._conversation = conversation
        self._reviews = reviews
        self._own = next((it for it in reviews.threads if it.id == trigger.review_thread), None)
        self._asked: list[Thread] = []
        self._suggested: list[tuple[Thread, list[str]]] = []
        self._refused: list[tuple[Thread, str]] = []

    def parents(self) -> list[Part]:
        """What was said above the command, in its own thread."""
        remarks = (
            [it for it in self._seen(self._own) if f"r{it.id}" != self._trigger.cause] if self._own else []
        )
        return [part for it in remarks[-_MOST_REMARKS:] if (part := self._part(it, "earlier comment")).text]

    def carry_out(
        self, request: str, base: Snapshot, settings: Settings, run: Callable[[Job, Settings], Result]
    ) -> tuple[Result, list[Answer]] | None:
        """None if nothing is open."""
        waiting = self._open()
        taken, summaries = waiting[:_MOST_THREADS], self._summaries(waiting)
        if not taken and not summaries:
            return None
        # "...except the one on x" is for the model to weigh, suggestions included.
        asked = _ASKS.fullmatch(request)
        is_plain = not asked or bool(_SAYS_NOTHING_MORE.fullmatch(asked["rest"] or ""))
        suggestions = _suggestions_for(base, settings)
        others = [it for it in taken if not (is_plain and self._took_suggestion(it, suggestions))]
        parts, files = self._threads_for_the_model(others, base, suggestions)
        by_suggestions = Job(Request(_APPLY_SUGGESTIONS), start=suggestions.draft, is_settled=True)
        if parts or not taken:
            how = [Part(_HOW_TO_ANSWER, names_the_code=False)] if parts else []
            whole = Request(ADDRESS_THE_REVIEW if is_plain else request, (*summaries, *parts, *how))
            named = mentioned_picks(whole.words, base) if files else []
            result = run(
                Job(whole, (*files, *(it.path for it in named)), start=by_suggestions.start), settings
            )
        elif by_suggestions.start:
            result = run(by_suggestions, settings)
        else:
            result = Result("no_change", "None of the review's comments could be acted on.")
        if len(waiting) > len(taken):
            result = result.noting(
                f"{counted(len(waiting) - len(taken), 'more thread')} wait for another run."
            )
        if summaries and taken and not parts:
            result = result.noting("Only the threads were acted on, and not the review's own text.")
        why = ""
        if self._asked and result.outcome in ("no_change", "unclear"):
            why = (
                f"The model {'asks' if result.outcome == 'unclear' else 'changed nothing'}: {result.message}"
            )
            if by_suggestions.start:
                rest = run(by_suggestions, settings.model_copy(update={"max_repairs": 0}))
                result = replace(rest, receipt=Receipt.total([result.receipt, rest.receipt]))
        return self._answered(
            result, why, base, by_suggestions.start.snapshot if by_suggestions.start else base
        )

    def _seen(self, thread: Thread) -> list[Remark]:
        """A bot's words count only as what a writer replied to."""
        remarks = [it for it in thread.remarks if self._was_seen(it) and not self._reviews.reply_in(it)]
        has_a_writer = thread is self._own or any(map(self._is_a_writers, remarks))
        return [it for it in remarks if has_a_writer or not is_bot(it.user)]

    def _was_seen(self, remark: Remark) -> bool:
        trigger = self._trigger
        # A review's comments are published a moment after it is submitted.
        was_there = trigger.cause == f"v{remark.review}" or trigger.saw(remark.written_at)
        return was_there and (not remark.edited_at or trigger.saw(remark.edited_at))

    def _is_a_writers(self, remark: Remark) -> bool:
        return not is_bot(remark.user) and self._conversation.may_write(remark.user["login"])

    def _part(self, remark: Remark, kind: str) -> Part:
        return Part(said_in(remark.body), remark.user["login"], self._is_a_writers(remark), kind)

    def _open(self) -> list[_Open]:
        """Writers' first. A command that replies to a thread is about that thread alone."""
        is_a_reply = self._own and any(said_in(it.body) for it in self._seen(self._own))
        found = []
        for thread in [self._own] if self._own and is_a_reply else self._reviews.threads:
            remarks = self._seen(thread)
            if remarks and (is_a_reply or not self._is_dealt_with(thread, remarks[-1])):
                has_a_writer = any(map(self._is_a_writers, remarks))
                if said := [it for it in remarks if said_in(it.body)]:
                    found.append(_Open(thread, said, has_a_writer))
        return sorted(found, key=lambda it: not it.has_a_writer)

    def _is_dealt_with(self, thread: Thread, last: Remark) -> bool:
        """Resolved, answered as done, or ending in a command that has a job of its own."""
        replies = filter(None, map(self._reviews.reply_in, thread.remarks[thread.remarks.index(last) :]))
        is_done = [reply.is_done for reply in replies]
        has_a_job = not is_done and find_command(last.body) and self._is_a_writers(last)
        return thread.is_resolved or any(is_done) or bool(has_a_job)

    def _summaries(self, waiting: list[_Open]) -> list[Part]:
        """Of the reviews that hold the open threads, and calls for changes since D-Engine last delivered."""
        if [it.thread for it in waiting] == [self._own]:
            return []
        reviews = {remark.review for it in waiting for remark in it.remarks}
        room, parts = _ROOM_FOR_SUMMARIES, list[Part]()
        for it in reversed(self._reviews.summaries):
            is_wanted = it.review in reviews or it.asks_for_changes or self._trigger.cause == f"v{it.review}"
            is_new = it.review in reviews or not self._conversation.has_delivered_since(it.written_at)
            fits = 0 < len(said_in(it.body)) <= room
            if is_wanted and is_new and fits and self._was_seen(it) and self._is_a_writers(it):
                parts.insert(0, self._part(it, "review"))
                room -= len(parts[0].text)
        return parts

    def _took_suggestion(self, opened: _Open, suggestions: Suggestions) -> bool:
        """Only one that is the thread's last word. If it was discussed, the model reads the discussion."""
        last = opened.remarks[-1]
        if not self._is_a_writers(last) or (lines := suggestion_in(last.body)) is None:
            return False
        try:
            suggestions.add(opened.thread.spot, lines)
            self._suggested.append((opened.thread, lines))
        except Refusal as refusal:
            self._refused.append((opened.thread, str(refusal)))
        return True

    def _threads_for_the_model(
        self, threads: list[_Open], base: Snapshot, suggestions: Suggestions
    ) -> tuple[list[Part], list[str]]:
        parts: list[Part] = []
        files, room = [], _ROOM_FOR_THREADS
        for opened in threads:
            spot, remarks = opened.thread.spot, opened.remarks
            if not can_show(spot.path, base):
                self._refused.append((opened.thread, "That file is gone, or is never shown to a model."))
                continue
            rows = suggestions.shifted(spot.path, spot.rows_near(base.text(spot.path)))
            about = Part(f"Thread {len(self._asked) + 1}, on {spot.described(rows)}", names_the_code=False)
            said = [about, *(self._part(it, "comment") for it in (remarks[0], *remarks[1:][-_MOST_REMARKS:]))]
            if (size := sum(len(part.text) for part in said)) > room and self._asked:
                self._refused.append((opened.thread, "One run had no room for it. Comment `/dengine` again."))
                continue
            room -= size
            parts += said
            files.append(spot.spelled(rows))
            self._asked.append(opened.thread)
        return parts, files

    def _answered(
        self, result: Result, why: str, base: Snapshot, start: Snapshot
    ) -> tuple[Result, list[Answer]]:
        """The model's word that a thread is done counts only if the change bears it out."""
        lines = result.change.summary.splitlines()
        notes = {int(found[1]): found for line in lines if (found := _NOTE.fullmatch(line))}
        final = Snapshot(base.repo, result.change.commit) if result.change.commit else start
        changed = set(start.differing(final))
        elsewhere = changed - {it.spot.path for it in self._reviews.threads}
        went_elsewhere = any(not is_changeset(path) for path in elsewhere)
        by_the_model = [
            _by_the_model(thread, notes.get(number), why, changed, went_elsewhere)
            for number, thread in enumerate(self._asked, 1)
        ]
        others = [_by_suggestion(thread, lines, base, final) for thread, lines in self._suggested]
        others += [Answer(thread.id, False, reason) for thread, reason in self._refused]
        summary = [*map(self._line_for, by_the_model), *(it for it in lines if not _NOTE.fullmatch(it))]
        result = result.noting(*(self._line_for(it) for it in others if not it.is_done))
        return replace(
            result, change=replace(result.change, summary="\n".join(summary))
        ), by_the_model + others

    def _line_for(self, answer: Answer) -> str:
        spot = next(it.spot for it in self._reviews.threads if it.id == answer.thread)
        place = f"{spot.path}:{spot.line}" if spot.line else spot.path
        return f"`{place}`: {'done' if answer.is_done else 'not done'}. {answer.text}".strip()


def _suggestions_for(base: Snapshot, settings: Settings) -> Suggestions:
    @cache
    def configs() -> set[str]:
        with open_gate(base, settings) as gate:
            return gate.files

    return Suggestions(base, lambda path: check_permission([path], settings.allow, configs()))


def _by_the_model(
    thread: Thread, note: re.Match[str] | None, why: str, changed: set[str], went_elsewhere: bool
) -> Answer:
    path = thread.spot.path
    if why or note is None:
        return Answer(thread.id, False, why or "The model did not say that it dealt with this.")
    if note[2].lower() != "done" or path in changed:
        return Answer(thread.id, note[2].lower() == "done", note[3])
    if went_elsewhere:
        return Answer(thread.id, True, f"{note[3]} (`{path}` itself was not changed.)")
    return Answer(
        thread.id, False, f"The model calls it done, but did not change `{path}`. It says: {note[3]}"
    )


def _by_suggestion(thread: Thread, lines: list[str], base: Snapshot, final: Snapshot) -> Answer:
    path = thread.spot.path
    if not final.is_readable(path) or final.oid(path) == base.oid(path):
        return Answer(thread.id, False, "The suggestion was undone, by the formatter or to pass the checks.")
    if "".join("".join(lines).split()) in "".join(final.text(path).split()):
        return Answer(thread.id, True, "The suggestion is applied.")
    return Answer(
        thread.id, False, "The suggestion is not there as written: it was altered to pass the checks."
    )
