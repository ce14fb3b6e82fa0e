"""request → select → propose → apply → gate → (audit). It knows nothing of GitHub or terminals.

A green result names a commit that passed the gate. Delivering it is the front door's job.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dengine_action.draft import Draft
from dengine_action.job import TITLE_LENGTH, Job, Observer
from dengine_action.model.budget import cost_of
from dengine_action.result import Ended, Failure, Refusal, Result, counted
from dengine_action.safety import inert
from dengine_action.settings import Settings
from dengine_action.stopping import guarded
from dengine_action.typescript.gate import ForeignChange, Verdict
from dengine_action.typescript.projects import affected_projects
from dengine_action.typescript.workshop import open_workshop
from dengine_action.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from dengine_action.attempt import Attempt

_REQUEST_CHARS_IN_A_COMMIT = 2_000


def run(job: Job, base: Snapshot, settings: Settings, observer: Observer) -> Result:
    with open_workshop(base, settings, _reference(job, base, settings)) as workshop:
        workshop.warm_up()
        # The compiler's start-up is the longest path, so it does not wait for the other stages to load.
        from dengine_action.attempt import Attempt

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
        return replace(change, outcome="green", commit=commit, **_evidence(verdict))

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


def ending_of(stages: Callable[[], Result]) -> Result:
    try:
        return stages()
    except Ended as ended:
        return ended.result
    except ForeignChange as refusal:
        return Result("rejected", str(refusal), log=refusal.diff)
    except Refusal as refusal:
        return Result("rejected", str(refusal))
    except Failure as failure:
        return Result.of_failure(failure)


def committed(job: Job, base: Snapshot, draft: Draft, verdict: Verdict) -> Result:
    request = "Fix the compile errors" if job.is_fix else job.request.strip()
    title = _title(draft.title or request)
    body = "" if title.lower() == request.lower() else f"\n\n{request[:_REQUEST_CHARS_IN_A_COMMIT]}"
    commit = base.repo.commit(draft.snapshot.revision, inert(f"{title}{body}\n"), base.revision)
    message = f"The gate passed: {counted(len(base.differing(draft.snapshot)), 'file')} changed."
    result = Result("green", message, title, commit=commit, **_evidence(verdict))
    return described(result, base, draft)


def _evidence(verdict: Verdict) -> dict[str, Any]:
    return {"checks": verdict.checks, "unchecked": verdict.unchecked, "skipped": verdict.skipped}


def described(result: Result, base: Snapshot, draft: Draft) -> Result:
    files = base.differing(draft.snapshot)
    diff = base.diff(draft.snapshot) if files else ""
    return replace(
        result, base=base.revision, files=files, diff=diff, matches=[*draft.matches], notes=[*draft.notes]
    )


def accounted(attempt: "Attempt", result: Result, base: Snapshot, settings: Settings) -> Result:
    """However it ended, the result carries what was tried and what it cost."""
    if result.outcome != "green":
        result = described(result, base, attempt.draft)
    if attempt.red:
        result = replace(result, diagnostics=attempt.red.diagnostics, log=result.log or attempt.red.log)
        result.was_already_red = attempt.red.was_already_red
    calls = attempt.session.budget.calls
    return replace(result, calls=calls, cost=cost_of(calls, settings), shown=sorted(attempt.shown))


def _title(text: str) -> str:
    line = " ".join(text.strip().splitlines()[0].split())
    if len(line) > TITLE_LENGTH:
        line = line[: TITLE_LENGTH - 1].rsplit(" ", 1)[0] + "…"
    first_word = line.partition(" ")[0]
    return line[0].upper() + line[1:] if first_word.isalpha() and first_word.islower() else line
