"""`test_command`, against a baseline: a test that already fails is no fault of the change."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from dengine_action.gate.policy import Verdict
from dengine_action.gate.testing.proof import with_tests_only
from dengine_action.gate.testing.tester import Prepare
from dengine_action.node.workbench import Workbench
from dengine_action.plumbing.safety import without_colour
from dengine_action.plumbing.tracing import timed
from dengine_action.result import Evidence, Finding, Refusal, counted, named
from dengine_action.workspace.sandbox import Finished
from dengine_action.workspace.snapshot import Snapshot

# TAP, node:test, Vitest, Jest, Mocha, AVA and Bun, as each prints a failed test.
_FAILED = re.compile(
    r"(?m)^\s*(?:not ok \d+ - (?!.*# TODO)|✖ (?=.* \([\d.]+ms\)$)|FAIL\s+(?=.*(?: > | \[ ))|● (?!Console)"
    r"|\d+\) |✘ \[fail\]: |\(fail\) |⎯+ (?=Unhandled|Uncaught))(.+?)(?: [(\[][\d.]+ ?m?s[)\]]| ⎯+)?$"
)


class ForeignChange(Refusal):
    def __init__(self, paths: list[str], diff: str) -> None:
        super().__init__(
            f"test_command changed {', '.join(paths[:5])}, so the tree that passed is not the one to commit. "
            "Make the command leave tracked files alone, or move that step to setup_command.",
            log=diff,
        )


def failed_tests(finished: Finished) -> Counter[str]:
    return (
        Counter() if finished.stopped_because else Counter(_FAILED.findall(without_colour(finished.output)))
    )


class CommandTester:
    """As Tester, for a command whose output is all that there is to go by."""

    def __init__(self, bench: Workbench, reference: Snapshot | None) -> None:
        self._bench = bench
        self._name, self._command = "test_command", bench.settings.test_command
        self._base = bench.base.snapshot
        self._reference = reference or self._base
        self._before: Finished | None = None

    def run(self, snapshot: Snapshot, prepare: Prepare) -> Finished:
        prepare(snapshot)
        with timed(self._name):
            finished = self._finished()
        return replace(finished, output=finished.output.replace(f"{self._bench.worktree.root}/", ""))

    def run_baseline(self, paths: Collection[str], prepare: Prepare) -> None:
        """Its output would not show whether other work had made a test run out of time."""

    def head_start(self, snapshot: Snapshot, mending: Sequence[Finding]) -> None:
        """It may build, which would write under the checks."""

    def _finished(self) -> Finished:
        return self._bench.commands.run_text(self._command)

    def before(self, prepare: Prepare) -> Finished:
        self._before = self._before or self.run(self._reference, prepare)
        return self._before

    def _failed_before(self, prepare: Prepare) -> Counter[str]:
        return failed_tests(self.before(prepare))

    def _check_left_alone(self, snapshot: Snapshot) -> None:
        if changes := self._bench.worktree.rewritten():
            raise ForeignChange(sorted(changes), snapshot.diff(snapshot.changed(changes)))

    def failures(self, near: Collection[str], prepare: Prepare) -> list[Finding]:
        if (finished := self.run(self._base, prepare)).ok:
            return []
        failed = failed_tests(finished)
        if self._reference is not self._base and failed:
            failed -= self._failed_before(prepare)
            if not failed:
                return []
        first, *others = [*failed] or [self._command]
        said = {first: finished.tail, **dict.fromkeys(others, "It fails too.")}
        return [Finding(None, None, None, name, why, self._name, "tests") for name, why in said.items()]

    def judge(self, snapshot: Snapshot, mending: Sequence[Finding], prepare: Prepare) -> Verdict:
        """A failure that names no test cannot be told from an old one, so it is red."""
        after, line = self.run(snapshot, prepare), f"{self._name}: {self._command}"
        self._check_left_alone(snapshot)
        failed = Counter[str]() if after.ok else failed_tests(after)
        if not after.ok:
            due = Counter(it.code for it in mending if it.kind == "tests")
            new = failed and failed - (self._failed_before(prepare) - due)
            if new or not failed:
                names = f" Failing: {named([*new])}." if new else ""
                problem = f"The change compiles, but {self._name} `{self._command}` {after.ending}.{names}"
                return Verdict(problem, log=after.tail)
            line += f". No new failures; {counted(len(failed), 'test')} failed before too: {named([*failed])}"
        bare, proven = with_tests_only(self._base, snapshot), []
        if self._base.differing(bare) and bare.differing(snapshot):
            cured = failed_tests(self.run(bare, prepare)) - failed
            proven = [*(cured and cured - self._failed_before(prepare))]
        unproven = "" if proven or not bare.differing(snapshot) else "no new test was seen to fail without it"
        return Verdict(evidence=Evidence(checks=[line], ran_tests=True, proven=proven, unproven=unproven))
