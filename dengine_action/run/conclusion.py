"""From how an attempt ended to its result: the commit, the evidence and the bill."""

from dataclasses import replace

from dengine_action.gate.policy import Verdict
from dengine_action.model.prompts import TITLE_LENGTH
from dengine_action.plumbing.safety import inert
from dengine_action.result import Change, Receipt, Result, counted
from dengine_action.run.attempt import Attempt
from dengine_action.run.draft import Draft
from dengine_action.run.job import Job
from dengine_action.workspace.snapshot import Snapshot

_REQUEST_CHARS_IN_A_COMMIT = 2_000


def committed(job: Job, base: Snapshot, draft: Draft, verdict: Verdict) -> Result:
    request = "Fix the compile errors" if job.is_fix else job.request.command.strip()
    title = _title(draft.title or request)
    body = "" if title.lower() == request.lower() else f"\n\n{request[:_REQUEST_CHARS_IN_A_COMMIT]}"
    commit = base.repo.commit(draft.snapshot.revision, inert(f"{title}{body}\n"), base.revision)
    message = f"The gate passed: {counted(len(base.differing(draft.snapshot)), 'file')} changed."
    result = Result("green", message, change=Change(title, commit=commit), evidence=verdict.evidence)
    return described(result, base, draft)


def described(result: Result, base: Snapshot, draft: Draft) -> Result:
    files = base.differing(draft.snapshot)
    diff = base.diff(draft.snapshot) if files else ""
    change = replace(result.change, base=base.revision, files=files, diff=diff, matches=[*draft.matches])
    change = replace(change, summary="\n".join(draft.summary))
    return replace(result, change=change, notes=[*draft.notes])


def accounted(attempt: Attempt, base: Snapshot, receipt: Receipt) -> Result:
    """However it ended, the result carries what was tried and what it cost."""
    result = attempt.ending or Result("green", "")
    if result.outcome != "green":
        result = described(result, base, attempt.draft)
    if attempt.red:
        result = replace(result, evidence=attempt.red.evidence, log=result.log or attempt.red.log)
    return replace(result, receipt=receipt, shown=sorted(attempt.shown))


def _title(text: str) -> str:
    line = " ".join(text.strip().splitlines()[0].split())
    if len(line) > TITLE_LENGTH:
        line = line[: TITLE_LENGTH - 1].rsplit(" ", 1)[0] + "…"
    first_word = line.partition(" ")[0]
    return line[0].upper() + line[1:] if first_word.isalpha() and first_word.islower() else line
