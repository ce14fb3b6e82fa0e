"""What is particular to a fix: the tools go first, the work goes in batches, and progress is kept."""

from dataclasses import replace

from dengine_action.gate.inspector import Errand
from dengine_action.gate.policy import newly
from dengine_action.result import Finding, named, tallied
from dengine_action.run.asking import MOST_ERRORS
from dengine_action.run.attempt import Attempt
from dengine_action.run.drafting import Drafter
from dengine_action.run.job import Job


def begun(attempt: Attempt, errand: Errand, drafter: Drafter) -> Attempt:
    """With all that the compiler and the linters can mend for no tokens."""
    titled = replace(attempt.draft, title=attempt.draft.title or _title_for(errand.findings))
    draft = drafter.freely_fixed(titled, errand)
    attempt = replace(attempt, errand=errand, draft=draft)
    if not titled.snapshot.differing(draft.snapshot):
        return attempt
    verdict, draft = drafter.judged(drafter.mended(draft), errand)
    if newly(verdict.evidence.findings, errand.findings, {}) or (
        verdict.problem and not verdict.evidence.findings
    ):
        return replace(attempt, draft=titled)
    return replace(attempt, draft=draft, verdict=verdict, judged=draft.snapshot)


def _title_for(findings: list[Finding]) -> str:
    is_all_types = all(finding.kind == "types" for finding in findings)
    return "Fix the compile errors" if is_all_types else f"Fix {tallied(findings)}"


def open_findings(attempt: Attempt) -> list[Finding]:
    return attempt.red.evidence.findings if attempt.red else attempt.errand.findings


def has_another_batch(attempt: Attempt) -> bool:
    """The last prompt could not show all findings, and their count fell. max_tokens bounds the batches."""
    return not attempt.snag and attempt.open_findings > max(len(open_findings(attempt)), MOST_ERRORS)


def with_what_is_mended(attempt: Attempt, job: Job, drafter: Drafter) -> Attempt | None:
    """Green, if the count fell, nothing is new, and the gate lets the rest stay."""
    left, errand = open_findings(attempt), attempt.errand
    # On a PR, a fix is whole or nothing, since the PR would stay red.
    if job.target or not job.is_fix:
        return None
    if not attempt.is_judged or not 0 < len(left) < len(errand.findings) or newly(left, errand.findings, {}):
        return None
    verdict, draft = drafter.judged(attempt.draft, errand.without(left))
    if verdict.problem:
        return None
    count = f"{len(errand.findings):,} → {len(left):,}"
    where = named(sorted({it.file for it in left if it.file}), most=3)
    draft = replace(
        draft, notes=(*draft.notes, f"Not all is mended: {count}. Left: {tallied(left)}, in {where}.")
    )
    return replace(
        attempt, errand=errand.without(left), draft=draft, verdict=verdict, judged=draft.snapshot, snag=None
    )
