"""A whole review as one run: suggestions for no tokens, the other comments in one proposal."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from dengine_action.context.picks import can_show, mentioned_picks
from dengine_action.context.request import Part, Request
from dengine_action.edits.paths import check_permission
from dengine_action.gate.gate import open_gate
from dengine_action.github.reading.conversation import Conversation
from dengine_action.github.reading.events import Trigger
from dengine_action.github.reviews.backlog import MOST_REMARKS, Backlog, OpenThread
from dengine_action.github.reviews.ledger import HOW_TO_ANSWER, Ledger
from dengine_action.github.reviews.requests import ADDRESS_THE_REVIEW, is_plain
from dengine_action.github.reviews.suggestions import Suggestions, suggestion_in
from dengine_action.github.reviews.threads import Reviews
from dengine_action.result import Receipt, Refusal, Result, counted
from dengine_action.run.job import Job
from dengine_action.run.records import Answer
from dengine_action.settings import Settings
from dengine_action.workspace.snapshot import Snapshot

_APPLY_SUGGESTIONS = "Apply the review's suggestions"
_ROOM_FOR_THREADS = 10_000
# Each gets a reply, and GitHub lets a token make 80 a minute.
_MOST_THREADS = 60


class Review:
    def __init__(self, trigger: Trigger, conversation: Conversation, reviews: Reviews) -> None:
        self.backlog = Backlog(trigger, conversation, reviews)
        self._ledger = Ledger(reviews.threads)

    def carry_out(
        self, request: str, base: Snapshot, settings: Settings, run: Callable[[Job, Settings], Result]
    ) -> tuple[Result, list[Answer]] | None:
        """None if nothing is open."""
        waiting = self.backlog.open_threads()
        taken, summaries = waiting[:_MOST_THREADS], self.backlog.summaries(waiting)
        if not taken and not summaries:
            return None
        suggestions = _suggestions_for(base, settings)
        others = [it for it in taken if not (is_plain(request) and self._took_suggestion(it, suggestions))]
        parts, files = self._threads_for_the_model(others, base, suggestions)
        start = suggestions.draft
        by_suggestions = Job(Request(_APPLY_SUGGESTIONS), start=start, is_settled=True)
        if parts or not taken:
            how = [Part(HOW_TO_ANSWER, names_the_code=False)] if parts else []
            whole = Request(ADDRESS_THE_REVIEW if is_plain(request) else request, (*summaries, *parts, *how))
            named = mentioned_picks(whole.words, base) if files else []
            result = run(Job(whole, (*files, *(it.path for it in named)), start=start), settings)
        elif start:
            result = run(by_suggestions, settings)
        else:
            result = Result("no_change", "None of the review's comments could be acted on.")
        if left := len(waiting) - len(taken):
            result = result.noting(f"{counted(left, 'more thread')} wait for another run.")
        if summaries and taken and not parts:
            result = result.noting("Only the threads were acted on, and not the review's own text.")
        why = ""
        if self._ledger.asked and result.outcome in ("no_change", "unclear"):
            what = "asks" if result.outcome == "unclear" else "changed nothing"
            why = f"The model {what}: {result.message}"
            if start:
                rest = run(by_suggestions, settings.model_copy(update={"max_repairs": 0}))
                result = replace(rest, receipt=Receipt.total([result.receipt, rest.receipt]))
        return self._ledger.answered(result, why, base, start.snapshot if start else base)

    def _took_suggestion(self, opened: OpenThread, suggestions: Suggestions) -> bool:
        """Only one that is the thread's last word. If it was discussed, the model reads the discussion."""
        last = opened.remarks[-1]
        if not self.backlog.is_a_writers(last) or (lines := suggestion_in(last.body)) is None:
            return False
        try:
            suggestions.add(opened.thread.spot, lines)
            self._ledger.suggested.append((opened.thread, lines))
        except Refusal as refusal:
            self._ledger.refused.append((opened.thread, str(refusal)))
        return True

    def _threads_for_the_model(
        self, threads: list[OpenThread], base: Snapshot, suggestions: Suggestions
    ) -> tuple[list[Part], list[str]]:
        parts: list[Part] = []
        files, room, ledger = [], _ROOM_FOR_THREADS, self._ledger
        for opened in threads:
            thread, spot = opened.thread, opened.thread.spot
            if not can_show(spot.path, base):
                ledger.refused.append((thread, "That file is gone, or is never shown to a model."))
                continue
            rows = suggestions.shifted(spot.path, spot.rows_near(base.text(spot.path)))
            about = Part(f"Thread {len(ledger.asked) + 1}, on {spot.described(rows)}", names_the_code=False)
            first, *later = opened.remarks
            said = [about, *(self.backlog.part(it, "comment") for it in (first, *later[-MOST_REMARKS:]))]
            if (size := sum(len(part.text) for part in said)) > room and ledger.asked:
                ledger.refused.append((thread, "One run had no room for it. Comment `/dengine` again."))
                continue
            room -= size
            parts += said
            files.append(spot.spelled(rows))
            ledger.asked.append(thread)
        return parts, files


def _suggestions_for(base: Snapshot, settings: Settings) -> Suggestions:
    @cache
    def configs() -> set[str]:
        with open_gate(base, settings) as gate:
            return gate.files

    return Suggestions(base, lambda path: check_permission([path], settings.allow, configs()))
