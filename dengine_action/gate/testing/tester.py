"""The tests' verdict on a snapshot that compiles, and the proof that it does what it should."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dengine_action.gate.policy import Verdict
from dengine_action.gate.testing.blame import cannot_run, failed_before
from dengine_action.gate.testing.proof import proving, with_tests_only
from dengine_action.gate.testing.runner import WHOLE_FILE, WHOLE_RUN, Results, Runner, TestId, files_of
from dengine_action.gate.testing.suites import Suite, is_test_file, suites_for
from dengine_action.node.workbench import Workbench
from dengine_action.result import Evidence, Finding, counted, named
from dengine_action.source.kinds import CODE, is_test, is_type_test
from dengine_action.source.scripts.steps import Step
from dengine_action.workspace.snapshot import Snapshot

# A test that passes in any of these is flaky.
_RERUNS = 2
_RAN_OUT_OF_TIME = re.compile(r"(?i)timed? ?out|time limit")

Prepare = Callable[[Snapshot], None]


@dataclass(frozen=True)
class _Outcome:
    suite: Suite
    results: Results
    blamed: dict[TestId, Finding] = field(default_factory=dict)
    excused: dict[str, list[TestId]] = field(default_factory=dict)
    """By the reason."""


class Tester:
    """`reference` is the tree whose failures are old: for a fix, what the PR would merge into."""

    def __init__(self, bench: Workbench, reference: Snapshot | None) -> None:
        self._bench = bench
        self._base = bench.base.snapshot
        self._reference = reference or self._base
        self._known: dict[Suite, Results] = {}
        self._ahead: dict[Runner, Results] = {}
        """Of the reference."""
        self._head_starts: dict[tuple[Suite, Snapshot], Results] = {}
        self._builds: dict[Runner, list[Step]] = {}

    def failures(self, near: Collection[str], prepare: Prepare) -> list[Finding]:
        """What a fix is to mend."""
        suites = suites_for(near, self._bench.base, whole=not near)
        is_all_new = self._reference is self._base
        outcomes = [self._outcome(it, self._base, prepare, lambda _: is_all_new) for it in suites]
        return [finding for it in outcomes for test, finding in it.blamed.items() if test != WHOLE_RUN]

    def run_baseline(self, paths: Collection[str], prepare: Prepare) -> None:
        """For a change that will probably touch these files."""
        for suite in suites_for(paths, self._bench.base):
            results = self._run(suite, self._reference, prepare)
            self._ahead[suite.runner] = results.without(files_of(_late(results)))

    def head_start(self, snapshot: Snapshot, mending: Sequence[Finding]) -> Callable[[], None] | None:
        """Work to do while the snapshot is laid out for the checks. A build would write under them."""
        suites = [it for it in self._suites(snapshot, mending) if not self._builds.get(it.runner)]

        self._want_members_for(suites)

        def run() -> None:
            for suite in suites:
                if WHOLE_RUN not in _late(results := suite.run(self._bench)):
                    self._head_starts[suite, snapshot] = results

        return run if suites else None

    def _want_members_for(self, suites: list[Suite]) -> None:
        """A runner at the root loads every member's config."""
        packages = self._bench.base.packages
        self._bench.dependencies.selection.want(
            it for one in suites for it in packages.folders_within(one.runner.folder)
        )

    def _suites(self, snapshot: Snapshot, mending: Sequence[Finding]) -> list[Suite]:
        paths = [*self._base.differing(snapshot), *files_of(_tests_among(mending))]
        return suites_for(paths, self._bench.layout_of(snapshot))

    def judge(self, snapshot: Snapshot, mending: Sequence[Finding], prepare: Prepare) -> Verdict:
        """The tests in `mending` must pass, however old their failure."""
        touched, due = self._base.differing(snapshot), _tests_among(mending)
        suites = self._suites(snapshot, mending)
        outcomes = [self._outcome(suite, snapshot, prepare, due.__contains__) for suite in suites]
        if blamed := [finding for it in outcomes for finding in it.blamed.values()]:
            return Verdict.of(blamed)
        evidence = Evidence(
            checks=[_line_for(it) for it in outcomes if it.results.passed],
            gaps=[_gap_for(why, tests, it) for it in outcomes for why, tests in it.excused.items() if tests]
            + self._bench.runtimes.gaps,
            ran_tests=any(it.results.passed for it in outcomes),
        )
        if not suites or not any(path.endswith(CODE) and not is_test(path) for path in touched):
            return Verdict(evidence=evidence)
        proven, unproven = self._proof(outcomes, snapshot, prepare)
        return Verdict(evidence=replace(evidence, proven=proven, unproven="" if proven else unproven))

    def _run(self, suite: Suite, snapshot: Snapshot, prepare: Prepare) -> Results:
        """The repo's builds, and the members that seem needless, are put off until a test fails to load."""
        if (results := self._head_starts.pop((suite, snapshot), None)) is None:
            self._want_members_for([suite])
            prepare(snapshot)
            self._bench.generate(self._builds.get(suite.runner, []))
            results = suite.run(self._bench)
        elif late := _late(results):
            results = results.without(files_of(late)).joined(
                self._run(_narrowed(suite, late), snapshot, prepare)
            )
        if suite.runner in self._builds or not any(
            it == WHOLE_RUN or it.name == WHOLE_FILE for it in results.failed
        ):
            return results
        self._builds[suite.runner] = suite.builds(self._bench.layout)
        may_load_now = self._bench.dependencies.stop_selecting() or self._builds[suite.runner]
        return self._run(suite, snapshot, prepare) if may_load_now else results

    def _outcome(
        self, suite: Suite, snapshot: Snapshot, prepare: Prepare, is_due: Callable[[TestId], bool]
    ) -> _Outcome:
        results = self._run(suite, snapshot, prepare)
        doubted = [test for test in results.failed if not is_due(test)]
        origins = self._reference.origins_in(snapshot) if doubted else {}
        before = self._before(_narrowed(suite, doubted), origins, prepare) if doubted else Results()
        # One that ran before the change can run here.
        stranded = [it for it, why in results.failed.items() if cannot_run(why) and it not in before.passed]
        rest = {test: why for test, why in results.failed.items() if test not in stranded}
        old = [it for it in rest if it in doubted and failed_before(it, rest[it], before, origins)]
        blamed, flaky = {test: why for test, why in rest.items() if test not in old}, []
        # A test that the change brings must not be flaky, and a run that hung would only hang again.
        for _ in range(_RERUNS):
            again = [it for it in blamed if it in before.passed or is_due(it) or it == WHOLE_RUN]
            if not again or any(
                self._bench.worktree.sandbox.time_limit_passed in blamed[it].message for it in again
            ):
                break
            rerun = self._run(_narrowed(suite, again), snapshot, prepare)
            flaky += [it for it in again if it in rerun.passed or not rerun.failed]
            blamed = {test: why for test, why in blamed.items() if test not in flaky}
        excused = {"cannot run here": stranded, "failed before the change too": old, "flaky": flaky}
        return _Outcome(suite, results, blamed, excused)

    def _before(self, suite: Suite, origins: Mapping[str, str], prepare: Prepare) -> Results:
        suite = replace(suite, paths=tuple(origins.get(path, path) for path in suite.paths))
        ahead = self._ahead.get(suite.runner, Results()).within(suite.paths)
        if (
            suite.paths
            and not suite.related
            and files_of([*ahead.passed, *ahead.failed]) == sorted(suite.paths)
        ):
            return ahead
        if suite not in self._known:
            self._known[suite] = self._run(suite, self._reference, prepare)
        return self._known[suite]

    def _proof(self, outcomes: list[_Outcome], snapshot: Snapshot, prepare: Prepare) -> tuple[list[str], str]:
        """The tests that prove it, and why none does."""
        touched = [path for path in self._base.differing(snapshot) if path in snapshot]
        own = {path for path in touched if is_test_file(path) or is_type_test(path)}
        if not own:
            return [], "the change adds no test"
        bare, proven, has_run = with_tests_only(self._base, snapshot), [], False
        for outcome in outcomes:
            if passed := [test for test in outcome.results.passed if test.file in own]:
                without = self._run(_narrowed(outcome.suite, passed), bare, prepare)
                proven += proving(passed, without, self._base, snapshot)
                has_run = True
        if not has_run and all(map(is_type_test, own)):
            return [], "it adds only type tests, which were not tried without it"
        return proven, "its tests pass without it too" if has_run else "its tests did not run here"


def _tests_among(findings: Sequence[Finding]) -> set[TestId]:
    return {TestId(it.file or "", it.code) for it in findings if it.kind == "tests"}


def _late(results: Results) -> list[TestId]:
    """Beside other work, a test may run out of time that alone would not."""
    return [test for test, finding in results.failed.items() if _RAN_OUT_OF_TIME.search(finding.message)]


def _narrowed(suite: Suite, tests: Collection[TestId]) -> Suite:
    return suite if WHOLE_RUN in tests else replace(suite, paths=tuple(files_of(tests)), related=False)


def _line_for(outcome: _Outcome) -> str:
    runner, passed = outcome.suite.runner, outcome.results.passed
    place = f" in {runner.folder}" if runner.folder else ""
    which = "that the change reaches" if outcome.suite.paths else "of the whole suite"
    return (
        f"Tests {which}{place} ({runner.name}): {len(passed):,} passed, "
        f"in {counted(len(files_of(passed)), 'file')}"
    )


def _gap_for(why: str, tests: list[TestId], outcome: _Outcome) -> str:
    if tests == [WHOLE_RUN]:
        return f"The test run ({why}): {' '.join(outcome.results.failed[WHOLE_RUN].message.split())[:300]}"
    return f"{counted(len(tests), 'test')} ({why}): {named([str(test) for test in tests])}"
