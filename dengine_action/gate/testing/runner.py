"""A test runner, and what one run of it shows."""

import json
import re
import shlex
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

from dengine_action.node.workbench import Workbench
from dengine_action.plumbing.safety import without_colour
from dengine_action.plumbing.tracing import timed
from dengine_action.result import Finding
from dengine_action.source.scripts.steps import Step
from dengine_action.source.scripts.tools import Use
from dengine_action.workspace.paths import relative
from dengine_action.workspace.sandbox import Finished

REPORT = ".git/dengine-tests.json"
WHOLE_FILE = "(the file)"
_MESSAGE_CHARS = 1_500
_FOREIGN_FRAME = re.compile(r"(?m)^\s+at (?:.*(?:node_modules|node:|<anonymous>\)).*)$\n?")


class TestId(NamedTuple):
    file: str
    name: str

    def __str__(self) -> str:
        return self.name if self.name != WHOLE_FILE else self.file


WHOLE_RUN = TestId("", "(the run)")


@dataclass(frozen=True)
class Results:
    passed: set[TestId] = field(default_factory=set)
    failed: dict[TestId, Finding] = field(default_factory=dict)

    def within(self, files: Collection[str]) -> "Results":
        failed = {test: why for test, why in self.failed.items() if test.file in files}
        return Results({test for test in self.passed if test.file in files}, failed)

    def without(self, files: Collection[str]) -> "Results":
        return self.within({test.file for test in (*self.passed, *self.failed)} - set(files))

    def joined(self, other: "Results") -> "Results":
        return Results(self.passed | other.passed, self.failed | other.failed)


@dataclass(frozen=True)
class Runner(ABC):
    use: Use

    name: ClassVar[str]

    @classmethod
    @abstractmethod
    def use_in(cls, step: Step) -> Use | None: ...

    @abstractmethod
    def arguments(self, report: str, files: list[str], *, related: bool, updating: bool) -> list[str]:
        """With no files, for all tests."""

    @property
    def folder(self) -> str:
        return self.use.step.folder

    @property
    def finds_related_tests(self) -> bool:
        """A script's own filters cannot be combined with that search."""
        return not self.use.places

    def takes(self, path: str) -> bool:
        return not self.use.places or any(it.removeprefix("./") in path for it in self.use.places)

    def run(
        self, bench: Workbench, paths: Sequence[str], *, related: bool = False, updating: bool = False
    ) -> Results:
        worktree, step = bench.worktree, as_in_ci(self.use.step, bench)
        worktree.write(REPORT, "")
        # Vitest reads a related file's path from its config's `root`.
        files = [str(worktree.root / it) if related else relative(it, self.folder) for it in paths]
        words = self.arguments(str(worktree.root / REPORT), files, related=related, updating=updating)
        with timed(f"{self.name} in {self.folder or 'the repo'}"):
            finished = bench.commands.run(step.followed_by(*words))
        root = f"{worktree.root}/"
        finished = replace(finished, output=without_colour(finished.output).replace(root, ""))
        written = "" if finished.stopped_because else worktree.read(REPORT).replace(root, "")
        return self._results(json.loads(written or "{}").get("testResults", []), finished)

    def _results(self, files: list[dict[str, Any]], finished: Finished) -> Results:
        """From a report in Jest's format."""
        results = Results()
        for file in files:
            path, seen = file["name"], Counter[str]()
            tests = file.get("assertionResults", [])
            for test in tests:
                name = " > ".join(filter(None, [*test["ancestorTitles"], test["title"]]))
                seen[name] += 1
                key = TestId(path, name if seen[name] == 1 else f"{name} ({seen[name]})")
                if test["status"] == "passed":
                    results.passed.add(key)
                elif test["status"] == "failed":
                    said = self.detail(key, finished.output) or "\n".join(test.get("failureMessages") or [])
                    results.failed[key] = self._finding(key, said)
            if file["status"] == "failed" and not any(test["status"] == "failed" for test in tests):
                key = TestId(path, WHOLE_FILE)
                results.failed[key] = self._finding(
                    key, file.get("message") or finished.tail[-_MESSAGE_CHARS:]
                )
        if not finished.ok and not results.failed:
            said = f"{self.name} {finished.ending}.\n{self.trouble_in(finished)}"
            results.failed[WHOLE_RUN] = self._finding(WHOLE_RUN, said)
        return results

    def detail(self, test: TestId, output: str) -> str:
        """What it prints of a failure, where that says more than its report."""
        return ""

    def trouble_in(self, finished: Finished) -> str:
        return finished.tail[-_MESSAGE_CHARS + 100 :]

    def _finding(self, test: TestId, said: str) -> Finding:
        message = re.sub(r"\n\s*\n", "\n", _FOREIGN_FRAME.sub("", without_colour(said))).strip()
        name = re.escape(test.file.rpartition("/")[2])
        place = re.search(rf"\b{name}:(\d+):(\d+)", message) if name else None
        line, column = map(int, place.groups() if place else (1, 1))
        return Finding(
            test.file or None, line, column, test.name, message[:_MESSAGE_CHARS], self.name, "tests"
        )


def as_in_ci(step: Step, bench: Workbench) -> Step:
    """On the Node that the repo pins, and without NO_COLOR, under which tests of coloured output fail."""
    step = replace(step, prefix=("env", "-u", "NO_COLOR", *step.prefix))
    node = bench.runtimes.folder_for(step.folder, bench.layout)
    return step.with_variables(f'PATH={shlex.quote(str(node))}:"$PATH"') if node else step


def start_of_arguments(step: Step, program: str) -> int | None:
    """Also where Node is given the program's own file, as it is for `--experimental-vm-modules`."""
    entries = (
        at for at, word in enumerate(step.words) if re.search(rf"node_modules/(?:.bin/)?{program}\b", word)
    )
    at = 0 if step.program == program else next(entries, None) if step.program == "node" else None
    return None if at is None else at + 1


def files_of(tests: Collection[TestId]) -> list[str]:
    return sorted({test.file for test in tests} - {""})
