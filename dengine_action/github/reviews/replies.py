"""Tells each review thread what became of it, once."""

from dengine_action.github.forge import Forge, ForgeFailure
from dengine_action.github.reading.events import Trigger
from dengine_action.github.reviews.threads import Reply, Reviews
from dengine_action.github.writing import markup
from dengine_action.result import Result
from dengine_action.run.records import Answer


def reply_to_threads(forge: Forge, trigger: Trigger, answers: list[Answer], result: Result) -> list[str]:
    """Returns a note for each reply that the forge will not take. Raises if a rerun may do better."""
    reviews, notes = Reviews(forge, trigger.number), []
    threads = {thread.id: thread for thread in reviews.threads}
    for answer in answers:
        reply = Reply(trigger.key, answer.thread, answer.is_done and result.outcome == "green")
        try:
            if answer.thread in threads and not reviews.has(reply):
                reviews.post(threads[answer.thread], reply, _text(answer, result, trigger.number))
        except ForgeFailure as failure:
            if failure.may_pass:
                raise
            notes.append(f"A thread on `{threads[answer.thread].spot.path}` got no reply. {failure}")
    return notes


def _text(answer: Answer, result: Result, pull: int) -> str:
    if not answer.is_done:
        return f"❌ **Not done.** {markup.prose(answer.text)}"
    if result.outcome == "held":
        return "⏸️ **Not done yet.** The change is held. `/dengine apply` on this PR delivers it."
    if result.outcome != "green":
        return f"❌ **Not done.** Nothing was pushed. {markup.prose(result.message.splitlines()[0])}"
    is_here = result.delivery.pr_number == pull
    place = result.change.commit if is_here else f"{result.delivery.pr_url}, which waits to be merged"
    return f"✅ **Done** in {place}. {markup.prose(answer.text)}".strip()
