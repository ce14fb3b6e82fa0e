"""A `fix` task: the tools find the places, a batch of files is mended, and the count falls."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from dengine_action.context.request import Part, Request
from dengine_action.gate import goals
from dengine_action.gate.gate import Gate, open_gate
from dengine_action.gate.judge import Errand
from dengine_action.gate.policy import Verdict, newly
from dengine_action.result import Change, Finding, LastingFailure, Receipt, Result, counted
from dengine_action.run.batch import Batch, summed_up
from dengine_action.run.draft import Draft
from dengine_action.run.drafting import Drafter
from dengine_action.run.finishing import resumed
from dengine_action.run.job import Job, Observer
from dengine_action.run.sweep import Progress, Swept, due
from dengine_action.run.turning_on import turned_on
from dengine_action.settings import Settings, Task
from dengine_action.workspace.snapshot import Snapshot


def burn_down(
    task: Task,
    base: Snapshot,
    progress: Progress,
    unfinished: Mapping[str, Change],
    settings: Settings,
    observer: Observer,
) -> Swept:
    goal = task.fix or goals.ERRORS
    with open_gate(base, settings) as gate:
        observer.step(f"Finding the places for {goal}")
        count = _Count(goal, gate, settings)
        before = count.of(base)
        faulted = dict.fromkeys(str(it.file) for it in before)
        batch = list(islice(due(task, faulted, base, progress), task.limit))
        if batch and (red := _already_red(gate, settings)):
            return Swept(red, progress, is_blocked=True, unfinished=dict(unfinished))
        observer.step(f"Mending {counted(len(batch), 'file')}")
        jobs = _jobs(batch, before, count, gate, settings)
        jobs = {path: resumed(job, unfinished.get(path), base) for path, job in jobs.items()}
        green, endings = Batch(jobs, gate, settings).run() if jobs else (None, {})
        after = count.of(green[1].snapshot) if green else before
        if green and len(after) >= len(before):
            stuck = Result("red", "The edits pass, but the count did not fall.")
            green, after = None, before
            endings = {
                path: it if it.exit_code else replace(stuck, receipt=it.receipt)
                for path, it in endings.items()
            }
        extra = Receipt()
        if not after:
            green, extra = turned_on(goal, green, count.checks, gate, settings)
        progress_made = f"{len(before):,} → {len(after):,}"
        if green:
            title = green[1].title or f"Mend {goal.removeprefix(goals.LINT)}"
            summary = (f"Findings of `{goal}`: {progress_made}.", *green[1].summary)
            green = (
                green[0],
                replace(green[1], title=f"{title}: {progress_made}" if before else title, summary=summary),
            )
        result = summed_up(green, endings, Job(Request("fix")), gate, settings)
    if not green and not endings:
        left = f"{counted(len(after), 'finding')} of {goal} left, in files that are set aside or left out."
        result = Result("no_change", left if after else f"There are no findings of {goal}.")
    evidence = replace(result.evidence, findings_before=len(before), findings_after=len(after))
    result = replace(result, evidence=evidence, receipt=Receipt.total([result.receipt, extra]))
    # A mended file may have findings left, or get new ones.
    return Swept.of(result, endings, progress, base, after=base)


def _already_red(gate: Gate, settings: Settings) -> Result | None:
    """No edit could be green then, so none is paid for."""
    with gate.held() as judge:
        verdict = judge.judge_base(gate.everything) if settings.gate == "strict" else Verdict()
    return Result("red", verdict.problem, verdict.log, evidence=verdict.evidence) if verdict.problem else None


class _Count:
    def __init__(self, goal: str, gate: Gate, settings: Settings) -> None:
        self._gate = gate
        with gate.held() as judge:
            if goal == goals.ERRORS:
                self.checks = judge.errand(gate.everything, with_lint=False).checks
            else:
                self.checks = goals.checks_for(goal, gate.everything, gate.layout, settings)
            plain = goals.without_goal(self.checks)
            self._beside_the_point = judge.findings_of(plain, gate.base) if plain else []

    def of(self, snapshot: Snapshot) -> list[Finding]:
        with self._gate.held() as judge:
            found = judge.findings_of(self.checks, snapshot) if self.checks else []
        found = newly(found, self._beside_the_point, {})
        for fault in (it for it in found if not it.file or it.file.endswith(".json")):
            raise LastingFailure(f"The findings cannot be counted: {fault}")
        return [finding for finding in found if finding.file in snapshot]


def _jobs(
    batch: list[str], before: list[Finding], count: _Count, gate: Gate, settings: Settings
) -> dict[str, Job]:
    """The tools' own fixes come first, and a file that they clear needs no model."""
    base = gate.base
    errand = Errand([it for it in before if it.file in batch], count.checks)
    fixed = Drafter(gate, settings).freely_fixed(Draft(base), errand)
    left = count.of(fixed.snapshot) if base.differing(fixed.snapshot) else before
    jobs = {}
    for path in batch:
        own = [it for it in left if it.file == path]
        is_fixed = fixed.snapshot.oid(path) != base.oid(path)
        start = Draft(
            base.changed({path: fixed.snapshot.text(path)}),
            tuple(it for it in fixed.matches if it.file == path),
        )
        if own or is_fixed:
            jobs[path] = Job(
                Request("fix", (Part("Keep the behaviour as it is."),)),
                start=start if is_fixed else None,
                is_settled=not own,
                unattended=True,
                errand=replace(errand, findings=own or [it for it in before if it.file == path]),
            )
    return jobs
