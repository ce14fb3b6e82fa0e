"""request → select → propose → apply → gate → (audit). It knows nothing of GitHub or terminals.

A green result names a commit that passed the gate. Delivering it is the front door's job.
"""

from dataclasses import replace

from dengine_action.gate.workshop import open_workshop
from dengine_action.result import Result
from dengine_action.run.conclusion import accounted, committed, described, ending_of, evidence_of
from dengine_action.run.draft import Draft
from dengine_action.run.job import Job, Observer
from dengine_action.run.stopping import guarded
from dengine_action.settings import Settings
from dengine_action.typescript.projects import affected_projects
from dengine_action.workspace.snapshot import Snapshot


def run(job: Job, base: Snapshot, settings: Settings, observer: Observer) -> Result:
    with open_workshop(base, settings, _reference(job, base, settings)) as workshop:
        workshop.warm_up()
        # The compiler's start-up is the longest path, so it does not wait for the other stages to load.
        from dengine_action.run.attempt import Attempt

        attempt = Attempt(job, workshop, settings, observer)

        def stages() -> Result:
            attempt.propose()
            verdict = attempt.settle()
            attempt.audit()
            return committed(job, base, attempt.draft, verdict)

        return accounted(attempt, guarded(lambda: ending_of(stages)), base, settings)


def regate(change: Result, onto: Snapshot, settings: Settings, observer: Observer) -> Result:
    """Replays a gated change on another base and gates it again, with no model call."""
    assert change.base and change.commit
    repo = onto.repo
    replayed = onto.replayed(change.base, change.commit)
    if replayed is None:
        message = "The change conflicts with the branch as it now stands. Run the request again."
        return replace(change, outcome="rejected", message=message, commit=None)
    if not onto.differing(replayed):
        return replace(
            change, outcome="no_change", message="The branch already has this change.", commit=None
        )
    observer.step("Running the gate again")

    def gate() -> Result:
        with open_workshop(onto, settings, onto) as workshop:
            verdict = workshop.judge(replayed)
        if verdict.problem:
            return Result("red", verdict.problem, diagnostics=verdict.diagnostics, log=verdict.log)
        commit = str(change.commit)
        if change.base != onto.revision:
            message = repo.git("log", "-1", "--no-show-signature", "--format=%B", commit)
            commit = repo.commit(replayed.revision, message, onto.revision)
        return replace(change, outcome="green", commit=commit, **evidence_of(verdict))

    draft = Draft(replayed, tuple(change.matches), tuple(change.notes))
    return replace(described(ending_of(gate), onto, draft), calls=change.calls, cost=change.cost)


def has_errors(base: Snapshot, near: list[str], settings: Settings) -> bool:
    with open_workshop(base, settings, None) as workshop:
        return bool(workshop.errors_to_fix(affected_projects(workshop.layout, near)))


def _reference(job: Job, base: Snapshot, settings: Settings) -> Snapshot | None:
    """The tree whose errors count as old. A fix is about the base's own errors, so it looks further back."""
    if not job.is_fix:
        return base
    return Snapshot(base.repo, job.target) if job.target and settings.gate == "no-new-errors" else None
