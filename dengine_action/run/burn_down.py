"""A `fix` task: the tools find the places, a batch of files is mended, and the count falls."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import islice

from dengine_action.context.request import Part, Request
from dengine_action.gate import goals
from dengine_action.gate.gate import Gate, open_gate
from dengine_action.gate.inspector import Errand
from dengine_action.gate.policy import Verdict, newly
from dengine_action.result import Change, Finding, LastingFailure, Receipt, Result, counted
from dengine_action.run.batch import Batch, Green, summed_up
from dengine_action.run.draft import Draft
from dengine_action.run.drafting import Drafter
from dengine_action.run.finishing import resumed
from dengine_action.run.job import Job, Observer
from dengine_action.run.sweep import DECLINED, Progress, Swept, due
from dengine_action.run.turning_on import mended_with_the_option_on, turned_on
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
        last_try = {} if batch or len(faulted) > task.limit else _last_try(count, faulted, progress, base)
        if last_try:
            green, ending = mended_with_the_option_on(goal, gate, settings)
            ending = replace(ending, change=Change()) if ending.retryable else ending
            endings, after, extra = dict.fromkeys([*faulted][:1], ending), [] if green else before, Receipt()
            progress = progress | ({} if ending.retryable else last_try)
        else:
            jobs = _jobs(batch, before, count, gate, settings)
            jobs = {path: resumed(job, unfinished.get(path), base) for path, job in jobs.items()}
            green, endings, after = _mended(jobs, before, count, gate, settings)
            green, extra = (
                (green, Receipt()) if after else turned_on(goal, green, count.checks, gate, settings)
            )
        green = green and (green[0], _with_the_count(green[1], goal, len(before), len(after)))
        result = summed_up(green, endings, Job(Request("fix")), gate, settings)
    if not green and not endings:
        left = f"{counted(len(after), 'finding')} of {goal} left, in files that are set aside or left out."
        result = Result("no_change", left if after else f"There are no findings of {goal}.")
    evidence = replace(result.evidence, findings_before=len(before), findings_after=len(after))
    result = replace(result, evidence=evidence, receipt=Receipt.total([result.receipt, extra]))
    # A mended file may have findings left, or get new ones.
    return Swept.of(result, endings, progress, base, after=base)


def _mended(
    jobs: dict[str, Job], before: list[Finding], count: "_Count", gate: Gate, settings: Settings
) -> tuple[Green | None, dict[str, Result], list[Finding]]:
    green, endings = Batch(jobs, gate, settings).run() if jobs else (None, {})
    after = count.of(green[1].snapshot) if green else before
    if not green or len(after) < len(before):
        return green, endings, after
    stuck = Result("red", "The edits pass, but the count did not fall.")
    return (
        None,
        {path: it if it.exit_code else replace(stuck, receipt=it.receipt) for path, it in endings.items()},
        before,
    )


def _last_try(count: "_Count", faulted: Collection[str], progress: Progress, base: Snapshot) -> Progress:
    """Its mark, if an option's last files are all set aside and have not had one as they now are."""
    configs = [check.configs[0] for check in goals.without_goal(count.checks)][:1]
    is_wanted = faulted and all(path in progress and DECLINED not in progress[path] for path in faulted)
    mark = [*map(base.oid, faulted)]
    return {config: mark for config in configs if is_wanted and progress.get(config) != mark}


def _with_the_count(draft: Draft, goal: str, before: int, after: int) -> Draft:
    title, count = draft.title or f"Mend {goal.removeprefix(goals.LINT)}", f"{before:,} → {after:,}"
    summary = (f"Findings of `{goal}`: {count}.", *draft.summary)
    return replace(draft, title=f"{title}: {count}" if before else title, summary=summary)


def _already_red(gate: Gate, settings: Settings) -> Result | None:
    """No edit could be green then, so none is paid for."""
    with gate.inspecting() as inspector:
        verdict = inspector.judge_base(gate.everything) if settings.gate == "strict" else Verdict()
    return Result("red", verdict.problem, verdict.log, evidence=verdict.evidence) if verdict.problem else None


class _Count:
    def __init__(self, goal: str, gate: Gate, settings: Settings) -> None:
        self._gate = gate
        with gate.inspecting() as inspector:
            if goal == goals.ERRORS:
                self.checks = inspector.errand(gate.everything, with_lint=False).checks
            else:
                self.checks = goals.checks_for(goal, gate.everything, gate.layout, settings)
            plain = goals.without_goal(self.checks)
            self._beside_the_point = inspector.findings_of(plain, gate.base) if plain else []

    def of(self, snapshot: Snapshot) -> list[Finding]:
        with self._gate.inspecting() as inspector:
            found = inspector.findings_of(self.checks, snapshot) if self.checks else []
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
