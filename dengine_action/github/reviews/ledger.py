"""What became of each review thread in a run."""

import re
from dataclasses import dataclass, field, replace

from dengine_action.github.reviews.threads import Thread
from dengine_action.result import Result
from dengine_action.run.records import Answer
from dengine_action.source.kinds import is_changeset
from dengine_action.workspace.snapshot import Snapshot

HOW_TO_ANSWER = (
    "Beside the edits, write one NOTE for each numbered thread: `NOTE 1 done: what you changed`, "
    "or `NOTE 2 not done: why`. If no thread needs an edit, reply NO_CHANGE and the reason."
)
_NOTE = re.compile(r"(?i)\W*(?:(?:thread|comment) #?)?(\d+)\W+(not done|done)\b[\s:.,*\u2013\u2014-]*(.*)")


@dataclass
class Ledger:
    threads: list[Thread]
    """All of the PR's."""
    asked: list[Thread] = field(default_factory=list)
    """Those that went to the model, which knows them by their number here, from 1."""
    suggested: list[tuple[Thread, list[str]]] = field(default_factory=list)
    refused: list[tuple[Thread, str]] = field(default_factory=list)

    def answered(
        self, result: Result, why: str, base: Snapshot, start: Snapshot
    ) -> tuple[Result, list[Answer]]:
        """The model's word that a thread is done counts only if the change bears it out."""
        lines = result.change.summary.splitlines()
        notes = {int(found[1]): found for line in lines if (found := _NOTE.fullmatch(line))}
        final = Snapshot(base.repo, result.change.commit) if result.change.commit else start
        changed = set(start.differing(final))
        elsewhere = changed - {it.spot.path for it in self.threads}
        went_elsewhere = any(not is_changeset(path) for path in elsewhere)
        by_the_model = [
            _by_the_model(thread, notes.get(number), why, changed, went_elsewhere)
            for number, thread in enumerate(self.asked, 1)
        ]
        others = [_by_suggestion(thread, lines, base, final) for thread, lines in self.suggested]
        others += [Answer(thread.id, False, reason) for thread, reason in self.refused]
        summary = [*map(self._line_for, by_the_model), *(it for it in lines if not _NOTE.fullmatch(it))]
        result = result.noting(*(self._line_for(it) for it in others if not it.is_done))
        return replace(
            result, change=replace(result.change, summary="\n".join(summary))
        ), by_the_model + others

    def _line_for(self, answer: Answer) -> str:
        spot = next(it.spot for it in self.threads if it.id == answer.thread)
        place = f"{spot.path}:{spot.line}" if spot.line else spot.path
        return f"`{place}`: {'done' if answer.is_done else 'not done'}. {answer.text}".strip()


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
