"""One bounded run for each file, with the model calls in parallel, and one change from those that pass."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

from dengine_action.context.picks import can_show
from dengine_action.context.request import Part, Request
from dengine_action.gate.gate import Gate, open_gate
from dengine_action.gate.policy import Verdict
from dengine_action.plumbing.globs import matcher
from dengine_action.result import Failure, Receipt, Refusal, Result, counted
from dengine_action.run import pipeline
from dengine_action.run.attempt import Attempt
from dengine_action.run.conclusion import committed
from dengine_action.run.draft import Draft
from dengine_action.run.drafting import Drafter
from dengine_action.run.job import Job, Observer
from dengine_action.run.stages import Stages
from dengine_action.run.stopping import guarded
from dengine_action.settings import Settings, Task
from dengine_action.typescript.refactoring.recipes import recipe_for
from dengine_action.typescript.refactoring.requests import FixImports
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.snapshot import Snapshot

DECLINED = "declined"
_PARALLEL_CALLS = 8

Progress = dict[str, list[str]]
"""For each file that had its turn, the blob ids that need no other (as found, as changed), or DECLINED."""


@dataclass(frozen=True)
class Swept:
    result: Result
    progress: Progress
    failures: dict[str, Result]
    is_blocked: bool = False
    """The base is red, which is no fault of these files: they keep their turn."""


def sweep(task: Task, base: Snapshot, progress: Progress, settings: Settings, observer: Observer) -> Swept:
    batch = _next_batch(task, base, progress)
    if not batch:
        return Swept(Result("no_change", "Every matching file has had its turn."), progress, {})
    observer.step(f"Sweeping {counted(len(batch), 'file')}")
    if isinstance(recipe_for(task.request, batch, base), FixImports):
        result = pipeline.run(Job(Request(task.request), tuple(batch)), base, settings, observer)
        endings = dict.fromkeys(batch, result)
    else:
        with open_gate(base, settings) as gate:
            result, endings = _Sweep(task, batch, gate, settings).run()
    if result.outcome == "red" and result.evidence.was_already_red:
        return Swept(result, progress, {}, is_blocked=True)
    after = Snapshot(base.repo, commit) if (commit := result.change.commit) else base
    done = {
        path: [base.oid(path), after.oid(path)] for path, ending in endings.items() if not ending.retryable
    }
    kept = {path: oids for path, oids in progress.items() if path in base}
    return Swept(result, kept | done, {path: ending for path, ending in endings.items() if ending.exit_code})


def _next_batch(task: Task, base: Snapshot, progress: Progress) -> list[str]:
    """Files that were never tried come before those that changed since, so that a sweep always ends."""
    folder, matches = base.repo.folder, matcher(task.each)
    paths = [path for path in base if is_within(path, folder) and matches(path.removeprefix(f"{folder}/"))]
    pending = sorted(
        (path for path in paths if {base.oid(path), DECLINED}.isdisjoint(progress.get(path, ()))),
        key=progress.__contains__,
    )
    base.preload(pending[: task.limit])
    batch: list[str] = []
    for path in pending:
        if len(batch) < task.limit and can_show(path, base):
            batch.append(path)
    return batch


def _drafted(stages: Stages, attempt: Attempt) -> Attempt:
    return stages.apply(stages.propose(stages.select(attempt)))


class _Sweep:
    def __init__(self, task: Task, batch: list[str], gate: Gate, settings: Settings) -> None:
        self._task = task
        self._gate = gate
        self._settings = settings
        self._drafter = Drafter(gate, settings)
        self._stages = {path: Stages(self._job_for(path), gate, settings, Observer()) for path in batch}
        self._attempts = {path: stages.begin() for path, stages in self._stages.items()}
        self._passed: list[str] = []
        self._green: tuple[Verdict, Draft] | None = None

    def _job_for(self, path: str) -> Job:
        request = Request(self._task.request, (Part(f"Do this only for {path}."),))
        return Job(request, (*self._task.files, path), unattended=True)

    def run(self) -> tuple[Result, dict[str, Result]]:
        """The sweep's result, and each file's."""
        if stopped := guarded(self._advance):
            self._end([*self._attempts], stopped)
            self._green = None
        endings = {path: self._stages[path].result_of(attempt) for path, attempt in self._attempts.items()}
        return self._summary(endings), endings

    def _advance(self) -> None:
        base = self._gate.base
        self._gate.warm_up([*self._attempts])
        self._in_parallel(self._going, _drafted)
        attempts = ((path, self._attempts[path]) for path in self._going)
        self._gather([path for path, it in attempts if not it.snag and base.differing(it.draft.snapshot)])
        self._in_parallel([path for path in self._going if path not in self._passed], pipeline.settle)
        self._in_parallel(self._going, Stages.audit)
        if self._going != self._passed:
            self._passed, self._green = [], None
            self._gather(self._going)
        clash = "It passes alone, but not with the sweep's other changes. It gets another turn."
        self._end(set(self._going) - set(self._passed), Result("no_change", clash, retryable=True))

    @property
    def _going(self) -> list[str]:
        return [path for path, attempt in self._attempts.items() if attempt.ending is None]

    def _end(self, paths: Iterable[str], ending: Result) -> None:
        self._attempts |= {path: replace(self._attempts[path], ending=ending) for path in paths}

    def _in_parallel(self, paths: list[str], stage: Callable[[Stages, Attempt], Attempt]) -> None:
        pool = ThreadPoolExecutor(_PARALLEL_CALLS)
        try:
            attempts = pool.map(lambda path: stage(self._stages[path], self._attempts[path]), paths)
            self._attempts |= dict(zip(paths, attempts, strict=True))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _gather(self, paths: list[str]) -> None:
        """Adds all that pass together. One compile does it when all are good; halving finds the bad ones."""
        if not paths:
            return
        base = self._gate.base
        together: Snapshot | None = self._green[1].snapshot if self._green else base
        for path in paths:
            together = together and together.merged(base, self._attempts[path].draft.snapshot)
        with suppress(Failure, Refusal):
            if together is not None:
                verdict, draft = self._drafter.judged(self._drafter.mended(Draft(together)))
                if verdict.evidence.was_already_red:
                    self._end(paths, Result("red", verdict.problem, evidence=verdict.evidence))
                    return
                if not verdict.problem:
                    self._passed, self._green = self._passed + paths, (verdict, draft)
                    return
        if len(paths) > 1:
            self._gather(paths[: len(paths) // 2])
            self._gather(paths[len(paths) // 2 :])

    def _summary(self, endings: dict[str, Result]) -> Result:
        failed = {path: ending for path, ending in endings.items() if ending.exit_code}
        if self._green:
            verdict, together = self._green
            drafts = [*(self._attempts[path].draft for path in self._passed), together]
            matches = tuple(match for draft in drafts for match in draft.matches)
            notes = tuple(dict.fromkeys(note for draft in drafts for note in draft.notes))
            summary = tuple(
                f"{path}: {line}" for path in self._passed for line in self._attempts[path].draft.summary
            )
            whole = Draft(together.snapshot, matches, notes, summary=summary)
            result = committed(
                self._job_for(self._passed[0]), self._gate.base, whole, verdict, self._settings
            )
        elif failed:
            result = max(failed.values(), key=lambda it: (it.evidence.was_already_red, it.exit_code))
        else:
            result = Result("no_change", f"Nothing to do in {counted(len(endings), 'file')}.")
        left_out = [
            f"{path} was left out ({it.outcome}): {it.message.splitlines()[0]}" for path, it in failed.items()
        ]
        return replace(
            result.noting(*left_out), receipt=Receipt.total([it.receipt for it in endings.values()])
        )
