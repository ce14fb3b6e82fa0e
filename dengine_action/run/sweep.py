"""A request, for each of many files: whose turn it is, and what a turn leaves for the next."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

from dengine_action.context.picks import can_show
from dengine_action.context.request import Part, Request
from dengine_action.gate.gate import open_gate
from dengine_action.plumbing.globs import matcher
from dengine_action.result import Change, Result, counted
from dengine_action.run import pipeline
from dengine_action.run.batch import Batch, summed_up
from dengine_action.run.finishing import resumed
from dengine_action.run.job import Job, Observer
from dengine_action.run.needles import may_match, needle_in
from dengine_action.settings import Settings, Task
from dengine_action.typescript.refactoring.recipes import recipe_for
from dengine_action.typescript.refactoring.requests import FixImports
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.snapshot import Snapshot

DECLINED = "declined"
_FILES_READ_AT_ONCE = 200

Progress = dict[str, list[str]]
"""For each file that had its turn, the blob ids that need no other (as found, as changed), or DECLINED."""


@dataclass(frozen=True)
class Swept:
    result: Result
    progress: Progress
    failures: dict[str, Result] = field(default_factory=dict)
    is_blocked: bool = False
    """The base is red, which is no fault of these files: they keep their turn."""
    unfinished: dict[str, Change] = field(default_factory=dict)
    """Edits that were paid for, and whose turn was cut short."""

    @classmethod
    def of(
        cls, result: Result, endings: dict[str, Result], progress: Progress, base: Snapshot, after: Snapshot
    ) -> "Swept":
        """A file needs no other turn while it is as in `base` or in `after`."""
        if result.outcome == "red" and result.evidence.was_already_red:
            return cls(result, progress, is_blocked=True, unfinished=_edits_of(endings))
        done = {path: [base.oid(path), after.oid(path)] for path, it in endings.items() if not it.retryable}
        kept = {path: oids for path, oids in progress.items() if path in base}
        failures = {path: it for path, it in endings.items() if it.exit_code}
        unfinished = _edits_of({path: it for path, it in endings.items() if it.retryable})
        return cls(result, kept | done, failures, unfinished=unfinished)


def _edits_of(endings: dict[str, Result]) -> dict[str, Change]:
    return {path: it.change for path, it in endings.items() if it.change.diff}


def sweep(
    task: Task,
    base: Snapshot,
    progress: Progress,
    unfinished: Mapping[str, Change],
    settings: Settings,
    observer: Observer,
) -> Swept:
    needle = needle_in(task.request)
    waiting = (
        it for it in due(task, base, base, progress) if not needle or may_match(needle, it, base.text(it))
    )
    if not (batch := list(islice(waiting, task.limit))):
        lacking = f", or has no `{needle}`" if needle else ""
        return Swept(Result("no_change", f"Every matching file has had its turn{lacking}."), progress)
    observer.step(f"Sweeping {counted(len(batch), 'file')}")
    if isinstance(recipe_for(task.request, batch, base), FixImports):
        result = pipeline.run(Job(Request(task.request), tuple(batch)), base, settings, observer)
        endings = dict.fromkeys(batch, result)
    else:
        jobs = {path: resumed(_job_for(path, task), unfinished.get(path), base) for path in batch}
        with open_gate(base, settings) as gate:
            base.preload(it for path in batch for it in gate.layout.imports_of(path, base.text(path)))
            green, endings = Batch(jobs, gate, settings).run()
            result = summed_up(green, endings, jobs[batch[0]], gate, settings)
    after = Snapshot(base.repo, commit) if (commit := result.change.commit) else base
    return Swept.of(result, endings, progress, base, after)


def _job_for(path: str, task: Task) -> Job:
    return Job(
        Request(task.request, (Part(f"Do this only for {path}."),)), (*task.files, path), unattended=True
    )


def due(task: Task, paths: Iterable[str], base: Snapshot, progress: Progress) -> Iterable[str]:
    """Files that were never tried come before those that changed since, so that a sweep always ends."""
    folder, matches = base.repo.folder, matcher(task.each or ["**"])
    pending = (
        path
        for path in sorted(paths, key=progress.__contains__)
        if is_within(path, folder) and matches(path.removeprefix(f"{folder}/"))
        if {base.oid(path), DECLINED}.isdisjoint(progress.get(path, ()))
    )
    while some := list(islice(pending, _FILES_READ_AT_ONCE)):
        base.preload(some)
        yield from (path for path in some if can_show(path, base))
