"""One bounded run for each file, with the model calls in parallel, and one change from those that pass."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from dengine_action.context.picks import can_show
from dengine_action.gate.gate import Verdict
from dengine_action.gate.workshop import Workshop, open_workshop
from dengine_action.model.budget import cost_of
from dengine_action.plumbing.globs import matcher
from dengine_action.result import Result, counted
from dengine_action.run import pipeline
from dengine_action.run.attempt import Attempt
from dengine_action.run.conclusion import accounted, committed, ending_of
from dengine_action.run.draft import Draft
from dengine_action.run.job import Job, Observer
from dengine_action.run.stopping import guarded
from dengine_action.settings import Settings, Task
from dengine_action.typescript.refactoring.recipes import FixImports, recipe_for
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.snapshot import Snapshot

DECLINED = "declined"
_PARALLEL_CALLS = 8
_STILL_GOING = Result("green", "")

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
        result = pipeline.run(Job(task.request, tuple(batch)), base, settings, observer)
        endings = dict.fromkeys(batch, result)
    else:
        with open_workshop(base, settings, base) as workshop:
            result, endings = _Sweep(task, batch, workshop, settings).run()
    if result.outcome == "red" and result.was_already_red:
        return Swept(result, progress, {}, is_blocked=True)
    after = Snapshot(base.repo, result.commit) if result.commit else base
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


class _Sweep:
    def __init__(self, task: Task, batch: list[str], workshop: Workshop, settings: Settings) -> None:
        self._task = task
        self._workshop = workshop
        self._settings = settings
        self._attempts = {
            path: Attempt(
                Job(task.request, (*task.files, path), f"Do this only for {path}.", unattended=True),
                workshop,
                settings,
                Observer(),
            )
            for path in batch
        }
        self._endings: dict[str, Result] = {}
        self._passed: list[str] = []
        self._green: tuple[Snapshot, Verdict] | None = None

    def run(self) -> tuple[Result, dict[str, Result]]:
        """The sweep's result, and each file's."""
        whole = guarded(self._advance)
        if whole is not _STILL_GOING:
            self._endings, self._green = dict.fromkeys(self._attempts, whole), None
        base = self._workshop.base
        endings = {
            path: accounted(attempt, self._endings.get(path, _STILL_GOING), base, self._settings)
            for path, attempt in self._attempts.items()
        }
        return self._summary(endings), endings

    def _advance(self) -> Result:
        self._workshop.warm_up([*self._attempts])
        self._in_parallel([*self._attempts], Attempt.propose)
        drafted = [path for path in self._going if self._attempts[path].has_edits]
        self._gather(drafted)
        strays = [path for path in self._going if path not in self._passed]
        self._in_parallel(strays, Attempt.settle)
        self._in_parallel(self._going, Attempt.audit)
        if self._going != self._passed:
            self._passed, self._green = [], None
            self._gather(self._going)
        for path in set(self._going) - set(self._passed):
            clash = "It passes alone, but not with the sweep's other changes. It gets another turn."
            self._endings[path] = Result("no_change", clash, retryable=True)
        return _STILL_GOING

    @property
    def _going(self) -> list[str]:
        return [path for path in self._attempts if path not in self._endings]

    def _in_parallel(self, paths: list[str], stage: Callable[[Attempt], object]) -> None:
        def advance(path: str) -> None:
            def step() -> Result:
                stage(self._attempts[path])
                return _STILL_GOING

            if (ending := ending_of(step)) is not _STILL_GOING:
                self._endings[path] = ending

        pool = ThreadPoolExecutor(_PARALLEL_CALLS)
        try:
            list(pool.map(advance, paths))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _gather(self, paths: list[str]) -> None:
        """Adds all that pass together. One compile does it when all are good; halving finds the bad ones."""
        if not paths:
            return
        base = self._workshop.base
        together: Snapshot | None = self._green[0] if self._green else base
        for path in paths:
            together = together and together.merged(base, self._attempts[path].draft.snapshot)

        def gate() -> Result:
            assert together is not None
            tidy = self._workshop.format(together)
            verdict = self._workshop.judge(tidy)
            if verdict.was_already_red:
                red = Result("red", verdict.problem, diagnostics=verdict.diagnostics, was_already_red=True)
                self._endings |= dict.fromkeys(paths, red)
            elif not verdict.problem:
                self._passed += paths
                self._green = (tidy, verdict)
            return _STILL_GOING

        if together is not None:
            ending_of(gate)
        if len(paths) > 1 and paths[0] not in self._passed and paths[0] not in self._endings:
            self._gather(paths[: len(paths) // 2])
            self._gather(paths[len(paths) // 2 :])

    def _summary(self, endings: dict[str, Result]) -> Result:
        failed = {path: ending for path, ending in endings.items() if ending.exit_code}
        if self._green:
            drafts = [self._attempts[path].draft for path in self._passed]
            matches = tuple(match for draft in drafts for match in draft.matches)
            whole = Draft(
                self._green[0], matches, tuple(dict.fromkeys(note for it in drafts for note in it.notes))
            )
            result = committed(Job(self._task.request), self._workshop.base, whole, self._green[1])
        elif failed:
            result = max(failed.values(), key=lambda ending: (ending.was_already_red, ending.exit_code))
        else:
            result = Result("no_change", f"Nothing to do in {counted(len(endings), 'file')}.")
        left_out = [
            f"{path} was left out ({it.outcome}): {it.message.splitlines()[0]}" for path, it in failed.items()
        ]
        calls = [call for ending in endings.values() for call in ending.calls]
        return replace(
            result, notes=[*result.notes, *left_out], calls=calls, cost=cost_of(calls, self._settings)
        )
