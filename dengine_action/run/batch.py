"""One bounded run for each file, with the model calls in parallel, and one change from those that pass."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from dengine_action.gate.gate import Gate
from dengine_action.gate.inspector import Errand
from dengine_action.gate.policy import Verdict
from dengine_action.result import LastingFailure, Receipt, Refusal, Result, counted
from dengine_action.run.attempt import Attempt
from dengine_action.run.conclusion import committed
from dengine_action.run.draft import Draft
from dengine_action.run.drafting import Drafter
from dengine_action.run.job import Job, Observer
from dengine_action.run.pipeline import settle
from dengine_action.run.stages import Stages
from dengine_action.run.stopping import guarded
from dengine_action.settings import Settings
from dengine_action.workspace.snapshot import Snapshot

_PARALLEL_CALLS = 8

Green = tuple[Verdict, Draft]


def _drafted(stages: Stages, attempt: Attempt) -> Attempt:
    return stages.apply(stages.propose(stages.select(attempt)))


class Batch:
    def __init__(self, jobs: dict[str, Job], gate: Gate, settings: Settings) -> None:
        self._gate = gate
        self._drafter = Drafter(gate, settings)
        self._stages = {path: Stages(job, gate, settings, Observer()) for path, job in jobs.items()}
        self._attempts = {path: replace(it.begin(), is_a_part=True) for path, it in self._stages.items()}
        self._passed: list[str] = []
        self._green: Green | None = None
        self._is_proven = False
        """`_green` comes from a full verdict."""

    def run(self) -> tuple[Green | None, dict[str, Result]]:
        """All that passes together, and how each file ended."""
        if stopped := guarded(self._advance):
            self._end(self._going, stopped)
            self._green = None
        endings = {path: self._stages[path].result_of(attempt) for path, attempt in self._attempts.items()}
        return self._green and (self._green[0], self._told(self._green[1])), endings

    def _told(self, together: Draft) -> Draft:
        drafts = [*(self._attempts[path].draft for path in self._passed), together]
        matches = tuple(match for draft in drafts for match in draft.matches)
        notes = tuple(dict.fromkeys(note for draft in drafts for note in draft.notes))
        summary = (f"{path}: {line}" for path in self._passed for line in self._attempts[path].draft.summary)
        return Draft(together.snapshot, matches, notes, summary=tuple(summary))

    def _advance(self) -> None:
        base = self._gate.base
        self._gate.warm_up([*self._attempts])
        self._in_parallel(self._going, _drafted)
        attempts = ((path, self._attempts[path]) for path in self._going)
        self._gather([path for path, it in attempts if not it.snag and base.differing(it.draft.snapshot)])
        self._in_parallel(self._left, settle)
        self._in_parallel(self._going, Stages.audit)
        if not set(self._going).issuperset(self._passed):
            self._passed, self._green = [], None
        self._gather(self._left)
        self._prove()
        self._settle_in_full(self._left)
        clash = "It passes alone, but not with the other files' changes. It gets another turn."
        self._end(self._left, Result("no_change", clash, retryable=True))

    def _prove(self) -> None:
        if self._green and not self._is_proven:
            passed, self._passed, self._green = self._passed, [], None
            self._gather(passed, may_guess=False)

    def _settle_in_full(self, paths: list[str]) -> None:
        """A quick verdict may have missed what is wrong with them, and they would never learn of it."""
        guessed = {path: self._attempts[path].draft.snapshot for path in paths}
        self._attempts |= {it: replace(self._attempts[it], is_a_part=False, judged=None) for it in paths}
        self._in_parallel(paths, settle)
        mended = [it for it in self._left if guessed[it].differing(self._attempts[it].draft.snapshot)]
        self._in_parallel(mended, Stages.audit)
        self._gather([path for path in mended if path in self._going], may_guess=False)

    @property
    def _left(self) -> list[str]:
        return [path for path in self._going if path not in self._passed]

    @property
    def _going(self) -> list[str]:
        return [path for path, attempt in self._attempts.items() if attempt.ending is None]

    def _end(self, paths: Iterable[str], ending: Result) -> None:
        self._attempts |= {path: replace(self._attempts[path], ending=ending) for path in paths}

    def _in_parallel(self, paths: list[str], stage: Callable[[Stages, Attempt], Attempt]) -> None:
        def advance(path: str) -> None:
            # Each is stored as it comes, so that an interrupt loses none.
            self._attempts[path] = stage(self._stages[path], self._attempts[path])

        pool = ThreadPoolExecutor(_PARALLEL_CALLS)
        try:
            list(pool.map(advance, paths))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _gather(self, paths: list[str], *, may_guess: bool = True, is_a_part: bool = False) -> None:
        """Adds all that pass together. The findings point to the bad ones, or else halving finds them."""
        judged = self._together(paths, is_a_part) if paths else None
        verdict = judged[0] if judged else Verdict("They clash.")
        if verdict.evidence.was_already_red:
            self._end(paths, Result("red", verdict.problem, evidence=verdict.evidence))
        elif not verdict.problem:
            self._passed, self._green = self._passed + paths, judged
            self._is_proven = not is_a_part
        elif len(paths) > 1:
            faulted = {finding.file for finding in verdict.evidence.findings}
            others = [path for path in paths if path not in faulted]
            for part in [others] if others != paths else (paths[: len(paths) // 2], paths[len(paths) // 2 :]):
                self._gather(part, may_guess=may_guess, is_a_part=may_guess)

    def _together(self, paths: list[str], is_a_part: bool) -> Green | None:
        """A compiler that crashes is no fault of a file, so that failure ends the turn."""
        base = self._gate.base
        together: Snapshot | None = self._green[1].snapshot if self._green else base
        for path in paths:
            together = together and together.merged(base, self._attempts[path].draft.snapshot)
        errands = [self._attempts[path].errand for path in (*self._passed, *paths)]
        errand = Errand([finding for it in errands for finding in it.findings], errands[0].checks)
        if together is None:
            return None
        try:
            return self._drafter.judged(self._drafter.mended(Draft(together)), errand, is_a_part=is_a_part)
        except (LastingFailure, Refusal):
            return None


def summed_up(
    green: Green | None, endings: dict[str, Result], job: Job, gate: Gate, settings: Settings
) -> Result:
    failed = {path: ending for path, ending in endings.items() if ending.exit_code}
    if green:
        result = committed(job, gate.base, green[1], green[0], settings)
    elif failed:
        result = max(
            failed.values(), key=lambda it: (it.was_interrupted, it.evidence.was_already_red, it.exit_code)
        )
    else:
        result = Result("no_change", f"Nothing to do in {counted(len(endings), 'file')}.")
    left_out = [
        f"{path} was left out ({it.outcome}): {it.message.splitlines()[0]}" for path, it in failed.items()
    ]
    return replace(result.noting(*left_out), receipt=Receipt.total([it.receipt for it in endings.values()]))
