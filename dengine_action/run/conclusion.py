"""From how an attempt ended to its result: the commit, the evidence and the bill."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dengine_action.gate.gate import ForeignChange, Verdict
from dengine_action.model.budget import cost_of
from dengine_action.plumbing.safety import inert
from dengine_action.result import Ended, Failure, Refusal, Result, counted
from dengine_action.run.draft import Draft
from dengine_action.run.job import TITLE_LENGTH, Job
from dengine_action.settings import Settings
from dengine_action.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from dengine_action.run.attempt import Attempt

_REQUEST_CHARS_IN_A_COMMIT = 2_000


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
    result = Result("green", message, title, commit=commit, **evidence_of(verdict))
    return described(result, base, draft)


def evidence_of(verdict: Verdict) -> dict[str, Any]:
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
