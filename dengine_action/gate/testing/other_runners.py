"""Test runners that D-Engine cannot ask for related tests. The repo's `test` script runs them whole."""

from collections.abc import Sequence
from dataclasses import replace

from dengine_action.gate.policy import Verdict
from dengine_action.gate.testing.command import CommandTester, failed_tests
from dengine_action.gate.testing.runner import as_in_ci
from dengine_action.gate.testing.suites import makes_files, runs_a_known_runner
from dengine_action.gate.testing.tester import Prepare, Tester
from dengine_action.node.workbench import Workbench
from dengine_action.result import Evidence, Finding
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.expanding import steps_of_script
from dengine_action.source.scripts.purposes import has_safe_variables, is_safe
from dengine_action.source.scripts.steps import Script, Step
from dengine_action.workspace.sandbox import Finished
from dengine_action.workspace.snapshot import Snapshot

_RUNNERS = {"mocha", "ts-mocha", "ava", "tap", "tape", "uvu", "jasmine", "borp"}
_COUNT_COVERAGE = ("c8", "nyc")


def tester_for(bench: Workbench, reference: Snapshot | None) -> Tester | CommandTester:
    if bench.settings.test_command:
        return CommandTester(bench, reference)
    steps = _steps_with_other_runners(bench.base)
    return ScriptTester(bench, reference, steps) if steps else Tester(bench, reference)


def _steps_with_other_runners(layout: Layout) -> list[Step]:
    """With the builds before them. None if the script has a runner that D-Engine knows."""
    homes = layout.packages.at(layout.snapshot.repo.folder)
    steps = [step for home in homes for step in steps_of_script(Script(home.folder, "test"), layout)]
    steps = [step for step in steps if is_safe(step) and has_safe_variables(step)]
    last = max((at for at, step in enumerate(steps) if _runs_tests(step)), default=-1)
    if last < 0 or any(map(runs_a_known_runner, steps)):
        return []
    return [
        step for step in steps[: last + 1] if _runs_tests(step) or step.program == "tsc" or makes_files(step)
    ]


def _runs_tests(step: Step) -> bool:
    programs = step.words if step.program in _COUNT_COVERAGE else [step.program]
    return not _RUNNERS.isdisjoint(programs) or step.starts_with("bun", "test")


class ScriptTester(CommandTester):
    """Nobody vouched for this command, so a run that is flaky or cannot start here does not block."""

    def __init__(self, bench: Workbench, reference: Snapshot | None, steps: list[Step]) -> None:
        super().__init__(bench, reference)
        self._steps = steps
        bench.dependencies.stop_selecting()
        self._name, self._command = "the test script", " && ".join(step.text for step in steps)

    def _finished(self) -> Finished:
        runs = [self._bench.commands.run(as_in_ci(step, self._bench)) for step in self._steps]
        worst = next((it for it in runs if not it.ok), runs[-1])
        return replace(worst, output="\n".join(it.output for it in runs))

    def _check_left_alone(self, snapshot: Snapshot) -> None:
        """What it writes is dropped, as with the runners that D-Engine knows."""

    def judge(self, snapshot: Snapshot, mending: Sequence[Finding], prepare: Prepare) -> Verdict:
        if not (verdict := super().judge(snapshot, mending, prepare)).problem:
            return verdict
        before = self.before(prepare)
        if not before.ok and not failed_tests(before):
            gap = f"The tests, since `{self._command}` {before.ending}, also without the change"
            return Verdict(evidence=Evidence(gaps=[gap]))
        if (again := super().judge(snapshot, mending, prepare)).problem:
            return verdict
        flaky = "The tests, which failed once and then passed"
        return Verdict(evidence=replace(again.evidence, gaps=[flaky]))
