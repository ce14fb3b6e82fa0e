"""An upgrade: bump, run the checks, and mend what broke. Also a `fix` on a bump that someone else made."""

from collections.abc import Sequence
from dataclasses import replace

from dengine_action.context.request import Part, Request
from dengine_action.gate.fixers.lock_files import written_between
from dengine_action.gate.gate import open_gate
from dengine_action.model.prompts import TITLE_LENGTH
from dengine_action.node.requirements import Bump, Wish
from dengine_action.result import Result, counted
from dengine_action.run import pipeline
from dengine_action.run.draft import Draft
from dengine_action.run.job import Job, Observer
from dengine_action.run.stages import Stages
from dengine_action.run.upgrades.guide import UpgradeGuide
from dengine_action.run.upgrades.tools import TOOLS, granted_by, with_newer_tools
from dengine_action.settings import Settings
from dengine_action.workspace.snapshot import Snapshot

_TITLE_ROOM = TITLE_LENGTH - len("chore(deps): ")


def upgrade(
    wishes: Sequence[Wish],
    base: Snapshot,
    settings: Settings,
    observer: Observer,
    files: tuple[str, ...] = (),
) -> Result:
    """Raises Refusal for a package or a version that cannot be had."""
    with open_gate(base, settings) as gate:
        observer.step("Asking the package manager for the new versions")
        granted = granted_by(gate, base, wishes)
        if not granted.bumps:
            return Result("no_change", " ".join(granted.remarks))
        bumps = granted.bumps
        draft = Draft(
            granted.snapshot,
            written_between(base, granted.snapshot),
            granted.remarks,
            title_for(bumps),
            tuple(it.sentence for it in bumps),
        )

        def stages_from(start: Draft, moved: Sequence[Bump] = ()) -> Stages:
            request = Request(f"Upgrade {', '.join(map(str, (*bumps, *moved)))}")
            briefed = [*bumps, *(it for it in moved if it.name not in TOOLS)]
            job = Job(request, files, start=start, is_settled=True)
            return Stages(job, gate, settings, observer, UpgradeGuide(job, gate, settings, briefed, base))

        stages = stages_from(draft)
        attempt = stages.gate(stages.mend(stages.begin()))
        attempt, moved = with_newer_tools(attempt, wishes, bumps, gate, settings, observer)
        stages = stages_from(attempt.draft, moved) if moved else stages
        # The first call is the proposal, so it uses up no repair.
        attempt = pipeline.settle(stages, replace(attempt, repairs_left=settings.max_repairs + 1))
        return stages.result_of(stages.commit(stages.audit(attempt)))


def adapt(
    job: Job, bumps: Sequence[Bump], base: Snapshot, settings: Settings, observer: Observer, pull: Part | None
) -> Result:
    """A fix on a PR that made these bumps. `pull` is its body."""
    assert job.target
    with open_gate(base, settings, job.target) as gate:
        summary = tuple(f"Adapts the code to the upgrade of {it}." for it in bumps)
        draft = Draft(base, title=title_for(bumps, "Adapt to the upgrade of"), summary=summary)
        # A package that changes reaches every file, and not only those of the PR.
        whole = replace(job, start=draft, nearby=(*job.nearby, *gate.everything))
        guide = UpgradeGuide(whole, gate, settings, bumps, job.target, pull)
        stages = Stages(whole, gate, settings, observer, guide)
        attempt = stages.propose(stages.select(stages.begin()))
        return stages.result_of(stages.commit(stages.audit(pipeline.settle(stages, attempt))))


def title_for(bumps: Sequence[Bump], verb: str = "Upgrade") -> str:
    """With as many of the packages as fit."""
    titles = [
        f"{verb} {', '.join(map(str, bumps[:count]))}"
        + (f" and {counted(len(bumps) - count, 'other')}" if count < len(bumps) else "")
        for count in range(len(bumps), 0, -1)
    ]
    return next((it for it in titles if len(it) <= _TITLE_ROOM), f"{verb} {bumps[0]}")
