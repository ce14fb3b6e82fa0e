"""From how an attempt ended to its result: the commit, the evidence and the bill."""

from dataclasses import replace

from dengine_action.edits.rules import non_null_assertions
from dengine_action.gate.policy import Verdict
from dengine_action.result import Change, Receipt, Result, counted
from dengine_action.run.attempt import Attempt, Snag
from dengine_action.run.draft import Draft
from dengine_action.run.job import Job
from dengine_action.run.titles import Convention
from dengine_action.settings import Settings
from dengine_action.source.kinds import TYPESCRIPT
from dengine_action.workspace.snapshot import Snapshot


def committed(job: Job, base: Snapshot, draft: Draft, verdict: Verdict, settings: Settings) -> Result:
    request, files, convention = job.request.command.strip(), base.differing(draft.snapshot), Convention(base)
    title = convention.title(draft.title or request, files, is_the_users=not draft.title)
    text = convention.message(title, title if job.is_fix else request, sign_off=settings.sign_off)
    commit = base.repo.commit(draft.snapshot.revision, text, base.revision)
    evidence = verdict.evidence if job.may_change_behaviour else replace(verdict.evidence, unproven="")
    message = f"The gate passed: {counted(len(files), 'file')} changed."
    result = described(
        Result("green", message, change=Change(title, commit=commit), evidence=evidence), base, draft
    )
    return result if job.may_change_behaviour else result.noting(*_assertions_added(base, draft.snapshot))


def _assertions_added(base: Snapshot, snapshot: Snapshot) -> list[str]:
    """They quiet the compiler as surely as a real check does, so the reviewer is told."""
    paths = [path for path in base.differing(snapshot) if path.endswith(TYPESCRIPT)]
    before, after = (sum(non_null_assertions(*it) for it in tree.texts(paths)) for tree in (base, snapshot))
    return [f"This adds {counted(after - before, 'non-null assertion')} (`!`)."] if after > before else []


def described(result: Result, base: Snapshot, draft: Draft) -> Result:
    files = base.differing(draft.snapshot)
    diff = base.diff(draft.snapshot) if files else ""
    change = replace(result.change, base=base.revision, files=files, diff=diff, matches=[*draft.matches])
    change = replace(change, title=change.title or draft.title, summary="\n".join(draft.summary))
    return replace(result, change=change, notes=[*draft.notes])


def gave_up(attempt: Attempt, why: str = "") -> Result:
    snag = attempt.snag or Snag()
    needed = f"The model needs to see {', '.join(snag.needs)}. Add it with --file, or raise max_repairs."
    reason = needed if snag.needs else snag.refusal
    change = Change(lacks=snag.kept.lacks, wishes=snag.kept.wishes) if snag.kept else Change()
    if attempt.red is None:
        return Result("rejected", f"{reason}\n{why}".strip(), change=change)
    repair = f"The repair was not applied. {reason}" if reason else ""
    return Result("red", "\n".join(filter(None, (attempt.red.problem, repair, why))), change=change)


def accounted(attempt: Attempt, base: Snapshot, receipt: Receipt) -> Result:
    """However it ended, the result carries what was tried and what it cost."""
    result = attempt.ending or Result("green", "")
    if result.outcome not in ("green", "held"):
        kept = attempt.snag.kept if attempt.snag and result.change.lacks else None
        result = described(result, base, kept.draft if kept else attempt.draft)
    if attempt.red:
        result = replace(result, evidence=attempt.red.evidence, log=result.log or attempt.red.log)
    return replace(result, receipt=receipt, shown=sorted(attempt.shown))
