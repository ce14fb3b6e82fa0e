"""Which files a request is about: those given, the obvious ones, or the selector's choice."""

import re

from dengine_action.context.choosing import declaring_picks, obvious_picks, ranked_picks, selected_picks
from dengine_action.context.picks import Pick, can_show, given_picks, mentioned_picks, merged
from dengine_action.context.query import Query
from dengine_action.context.ranking import rank
from dengine_action.context.shortlist import Candidate, lines_of, shortlist
from dengine_action.edits.answers import parse_selection
from dengine_action.edits.reply import without_thoughts
from dengine_action.model.budget import OverBudget
from dengine_action.model.prompts import build_prompt
from dengine_action.model.session import Session
from dengine_action.run.job import Job
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot

_READ_LINE = re.compile(r"^[^\w\n]*READ\b[^\w\n]*?(?:$|\s)", re.MULTILINE)
_LARGE_FILE_BYTES = 12_000
_MOST_NEARBY_FILES = 30


def select(job: Job, query: Query, layout: Layout, session: Session | None) -> list[Pick]:
    """With no session, the local ranking decides."""
    snapshot = layout.snapshot
    mentioned = mentioned_picks(job.request.words, snapshot)
    if job.files:
        given = given_picks(job.files, snapshot)
        return merged([*given, *(pick for pick in mentioned if pick.path in {it.path for it in given})])
    ranking = rank(query, layout)
    obvious = obvious_picks(ranking, query, mentioned, snapshot)
    if obvious is not None and not job.nearby:
        return obvious
    certain = [*mentioned, *declaring_picks(ranking, query)]
    if session:
        snapshot.preload(nearby := job.nearby[:_MOST_NEARBY_FILES])
        first = [*(pick.path for pick in certain), *(path for path in nearby if can_show(path, snapshot))]
        candidates = shortlist(ranking, first, query, snapshot, session.budget.left // 2)
        if candidates and (chosen := _chosen_from(candidates, job, snapshot, session)):
            return merged([*chosen, *certain])
    return merged([*mentioned, *ranked_picks(ranking, snapshot), *certain])


def _chosen_from(candidates: list[Candidate], job: Job, snapshot: Snapshot, session: Session) -> list[Pick]:
    """Nothing, if there is no budget for the call or its reply is of no use."""
    has_large_files = any(
        it.symbols and snapshot.entries[it.path].size > _LARGE_FILE_BYTES for it in candidates
    )
    lines, tree = lines_of(candidates)
    prompt = build_prompt(
        "select", request=job.request.text, lines=lines, tree=tree, has_large_files=has_large_files
    )
    try:
        reply = session.ask(prompt)
    except OverBudget:
        return []
    listed = [it.path for it in candidates]
    first_part, *rest = _READ_LINE.split(without_thoughts(reply.text) if reply.is_whole else "")
    to_change, to_read = (parse_selection(it, snapshot, listed) for it in (first_part, "\n".join(rest)))
    return selected_picks(to_change, to_read, snapshot)
