"""Finishes a change that was refused only for lack of an allowance, with no model call."""

from dataclasses import replace
from typing import cast

from dengine_action.context.request import Request
from dengine_action.gate.gate import open_gate
from dengine_action.node.requirements import Action, Wish
from dengine_action.plumbing.globs import matcher
from dengine_action.plumbing.safety import MASK
from dengine_action.result import Change, Result
from dengine_action.run.draft import Draft
from dengine_action.run.drafting import Drafter
from dengine_action.run.job import Job, Observer
from dengine_action.run.pipeline import settle
from dengine_action.run.stages import Stages
from dengine_action.settings import ALLOWANCES, Settings
from dengine_action.workspace.git import encode
from dengine_action.workspace.snapshot import Snapshot


def finish(kept: Result, request: str, base: Snapshot, settings: Settings, observer: Observer) -> Result:
    change, opens = kept.change, matcher(settings.allow, anchored=True)
    if missing := [
        it for it in change.lacks if it not in settings.allow and (it in ALLOWANCES or not opens(it))
    ]:
        return Result("rejected", f"The change still needs {Change(lacks=missing).missing_options}.")
    if (draft := draft_of(change, base)) is None:
        return Result("rejected", "The kept change no longer applies to this branch. Run the request again.")
    draft = replace(draft, notes=tuple(kept.notes))
    wishes = [
        Wish.parse(cast(Action, action), rest)
        for action, _, rest in (it.partition(" ") for it in change.wishes)
    ]
    with open_gate(base, settings) as gate:
        job = Job(Request(request), start=Drafter(gate, settings).with_wishes(draft, wishes), is_settled=True)
        stages = Stages(job, gate, settings, observer)
        return stages.result_of(stages.commit(settle(stages, replace(stages.begin(), repairs_left=0))))


def resumed(job: Job, change: Change | None, base: Snapshot) -> Job:
    """From edits that were paid for, in a turn that was cut short."""
    draft = draft_of(change, base) if change else None
    return replace(job, start=draft, is_settled=True, is_resumed=True) if draft else job


def draft_of(change: Change, base: Snapshot) -> Draft | None:
    """A record holds no secret and only valid Unicode, so a patch that had either is no longer whole."""
    patch, summary = change.diff, tuple(change.summary.splitlines())
    if MASK in patch or "\ufffd" in patch:
        return None
    snapshot = base.patched(encode(patch)) if patch else base
    return Draft(snapshot, tuple(change.matches), title=change.title, summary=summary) if snapshot else None
