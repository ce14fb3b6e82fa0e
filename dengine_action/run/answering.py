"""What a model's answer does to an attempt: its edits are made, or it is a snag, or the run ends."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import replace

from dengine_action.context.picks import Pick, can_show
from dengine_action.edits.reply import Reply, parse_reply, without_thoughts
from dengine_action.result import Refusal, Result, Unallowed, named
from dengine_action.run import fixing
from dengine_action.run.attempt import Answer, Attempt, Snag
from dengine_action.run.briefing import picks_needed
from dengine_action.run.draft import Kept
from dengine_action.run.drafting import Drafter, Mending
from dengine_action.run.job import Job
from dengine_action.run.titles import one_line
from dengine_action.workspace.snapshot import Snapshot


def snagged(attempt: Attempt, answer: Answer, refusal: Refusal) -> Attempt:
    unseen = [Pick(refusal.unseen_path, "edited unseen")] if refusal.unseen_path else []
    snag = Snag(str(refusal), without_thoughts(answer.text))
    return replace(attempt, picks=(*attempt.picks, *unseen), snag=snag)


def mending_in(attempt: Attempt, job: Job) -> Mending | None:
    failed = attempt.red.evidence.findings if attempt.red and job.may_change_behaviour else []
    tests = frozenset(it.file for it in failed if it.kind == "tests" and it.file)
    return Mending(tests) if attempt.red or job.is_fix else None


def answered(attempt: Attempt, answer: Answer, job: Job, drafter: Drafter) -> Attempt | Result:
    """Raises Refusal."""
    reply = parse_reply(answer.text, attempt.draft.snapshot)
    mending, seen = mending_in(attempt, job), answer.view.seen
    if reply.unclear:
        return Result("unclear", reply.unclear)
    if reply.no_change and mending:
        stuck = f"The errors remain, and the model sees nothing to change: {reply.no_change}"
        return fixing.with_what_is_mended(attempt, job, drafter) or Result("red", stuck)
    if reply.no_change:
        return Result("no_change", reply.no_change)
    if reply.needs:
        shown = (Pick(path, "shown before", kept=rows, only_these_parts=True) for path, rows in seen.items())
        picks = (*picks_needed(reply.needs, attempt.draft.snapshot), *attempt.picks, *shown)
        return replace(attempt, picks=picks, snag=Snag(needs=tuple(reply.needs)))
    is_last_chance = attempt.red and not attempt.repairs_left
    unseen = _edited_unseen(reply, seen, attempt.draft.snapshot) if is_last_chance else []
    seen |= dict.fromkeys(unseen, frozenset[int]())
    try:
        draft = drafter.with_reply(attempt.draft, reply, seen, mending)
    except Unallowed as refusal:
        snag = Snag(str(refusal), without_thoughts(answer.text))
        with suppress(Refusal):
            snag = replace(
                snag, kept=_ready(drafter.if_allowed(attempt.draft, reply, seen, mending), job, drafter)
            )
        # A repair may do without a protected file, but hardly without a package.
        return replace(
            attempt, snag=snag, repairs_left=0 if snag.kept and reply.wishes else attempt.repairs_left
        )
    if unseen:
        note = f"The repair edited {named(unseen)} unseen. Each edit fitted one place alone."
        draft = replace(draft, notes=(*draft.notes, note))
    # The edits have moved the rows that were shown.
    picks = tuple(replace(pick, kept=frozenset()) for pick in attempt.picks)
    return replace(attempt, draft=draft, picks=picks, snag=None)


def _edited_unseen(reply: Reply, seen: Container[str], snapshot: Snapshot) -> list[str]:
    """With no row seen, a SEARCH must quote one place of the whole file literally, so it cannot go astray."""
    paths = dict.fromkeys(block.path for block in reply.blocks if block.path not in reply.deletions)
    return [path for path in paths if path not in seen and can_show(path, snapshot)]


def _ready(kept: Kept, job: Job, drafter: Drafter) -> Kept:
    """For another run to finish."""
    request = job.request.command
    draft = drafter.with_changeset(kept.draft, request) if job.wants_a_changeset else kept.draft
    return replace(kept, draft=replace(draft, title=draft.title or one_line(request)))
