"""Which runners a change needs, and what to give each."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from dengine_action.gate.testing.jest import Jest
from dengine_action.gate.testing.node_test import NodeTest
from dengine_action.gate.testing.runner import Results, Runner
from dengine_action.gate.testing.vitest import Vitest
from dengine_action.node.commands import MOST_NAMED_FILES
from dengine_action.node.generators import build_of
from dengine_action.node.installs import shapes_an_install
from dengine_action.node.workbench import Workbench
from dengine_action.source.kinds import SCRIPTS, TEST_CONFIGS, is_test
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.expanding import steps_of_script
from dengine_action.source.scripts.members import in_order
from dengine_action.source.scripts.purposes import may_shape_types, speaks_of_building, speaks_of_generating
from dengine_action.source.scripts.steps import Step
from dengine_action.source.scripts.tools import Use, steps_around
from dengine_action.workspace.paths import is_within

_RUNNERS: tuple[type[Runner], ...] = (Vitest, Jest, NodeTest)
_SCRIPTS = r"test|spec|unit|jest|^coverage$"
_OF_ANOTHER_KIND = re.compile(r"e2e|integration|browser|bench|build|dist|debug|types?\b|smoke|live|manual")
_NAMED_AS_A_TEST = re.compile(r"[._-](?:test|spec)\.\w+$|(?:^|/)test[^/]*$")
_HELPER = re.compile(r"(?i)fixture|helper|util|mock|setup|\.d\.|-d\.")
_STARTS_OR_BUNDLES = (
    "[\"']((node:)?(child_process|worker_threads)|execa|tinyexec|nano-spawn|cross-spawn|zx"
    "|esbuild|rollup|rolldown|webpack|vite)[\"']"
)
_SNAPSHOT = re.compile(r"(?:__snapshots__/)?([^/]+)\.snap(?:shot)?$")


@dataclass(frozen=True)
class Suite:
    runner: Runner
    paths: tuple[str, ...] = ()
    """Test files, or with `related` any files. With none, all tests run."""
    related: bool = False
    probe: str = ""
    """Where none of the paths exists yet, this test shows whether the runner works at all."""

    def builds(self, layout: Layout) -> list[Step]:
        """Of the siblings that its package uses, and those that its script runs first."""
        step, packages = self.runner.use.step, layout.packages
        tested = (it for it in self.paths or layout.code_files if is_within(it, self.runner.folder))
        users = dict.fromkeys(package for path in tested for package in packages.above(path)[:1])
        used = in_order(
            packages.with_those_used(it for user in users for it in packages.used_by(user)), packages
        )
        script = steps_of_script(step.trail[0], layout) if step.trail else []
        earlier = takewhile(lambda it: not self.runner.use_in(it), script)
        own = [it for it in earlier if makes_files(it)]
        return [*(it for package in used for it in build_of(package, layout)), *own]

    def run(self, bench: Workbench) -> Results:
        present = [path for path in self.paths if path in bench.snapshot]
        if self.paths and not present:
            return self.runner.run(bench, [self.probe]) if self.probe in bench.snapshot else Results()
        return self.runner.run(bench, present, related=self.related)


def runs_a_known_runner(step: Step) -> bool:
    return any(runner.use_in(step) for runner in _RUNNERS)


def makes_files(step: Step) -> bool:
    said = f"{step.trail[-1].name} {step.text}"
    return may_shape_types(step) and (speaks_of_building(said) or speaks_of_generating(said))


def is_test_file(path: str) -> bool:
    """One that a runner would start, as against a fixture or a helper."""
    if not (path.endswith(SCRIPTS) and is_test(path)):
        return False
    return bool(_NAMED_AS_A_TEST.search(path)) or not _HELPER.search(path)


def suites_for(paths: Collection[str], layout: Layout, *, whole: bool = False) -> list[Suite]:
    """A new dependency or config can fail any test below it."""
    known = [path for path in layout.code_files if is_test_file(path)]
    paths = [_SNAPSHOT.sub(r"\1", path) for path in paths if not path.endswith(".md")]
    if not known and not any(map(is_test_file, paths)):
        return []
    shaken = [posixpath.dirname(path) for path in paths if _shakes_all(path)]
    tests = dict.fromkeys([*filter(is_test_file, paths), *known])
    reached = set(tests) if whole else layout.reach_of(paths)
    reached |= {path for path in tests if any(is_within(path, folder) for folder in shaken)}
    unseen = _reaching_unseen([it for it in reached if not is_test(it)], layout)
    reached |= unseen
    by_runner: dict[Runner, list[str]] = {}
    for path in tests:
        if runner := _runner_of(path, layout):
            by_runner.setdefault(runner, []).append(path)
    suites = []
    for runner, own in by_runner.items():
        near = [path for path in paths if _is_near(path, runner, by_runner)]
        chosen = [path for path in own if path in reached]
        probe = next((path for path in own if path not in paths), "")
        is_all = len(chosen) == len(own) and (whole or bool(shaken))
        named = [*paths, *(path for path in own if path in unseen and path not in paths)]
        if is_all or len(named if near else chosen) > MOST_NAMED_FILES:
            suites.append(Suite(runner, tuple(own) if isinstance(runner, NodeTest) else (), probe=probe))
        elif near and runner.finds_related_tests:
            suites.append(Suite(runner, tuple(named), related=True, probe=probe))
        elif chosen:
            suites.append(Suite(runner, tuple(chosen), probe=probe))
    return suites


def _reaching_unseen(sources: Collection[str], layout: Layout) -> set[str]:
    """Tests in the same package that may start or bundle these files, which no import graph shows."""
    folders = {package.folder for path in sources for package in layout.packages.above(path)}
    return {
        test
        for test in _starting_or_bundling(layout)
        if any(package.folder in folders for package in layout.packages.above(test)[:1])
    }


@lru_cache(maxsize=2)
def _starting_or_bundling(layout: Layout) -> set[str]:
    """By themselves, or through a helper."""
    direct = list(filter(is_test, layout.snapshot.matching(_STARTS_OR_BUNDLES)))
    return set(filter(is_test_file, {*direct, *layout.dependents(direct)}))


def _is_near(path: str, runner: Runner, runners: Collection[Runner]) -> bool:
    """One that no script calls would find an inner runner's tests, and run them with the wrong config."""
    holders = [it.folder for it in runners if is_within(path, it.folder)]
    return runner.folder in holders and (
        bool(runner.use.step.trail) or runner.folder == max(holders, key=len)
    )


def _shakes_all(path: str) -> bool:
    return shapes_an_install(path) or posixpath.basename(path).startswith(TEST_CONFIGS)


@lru_cache(maxsize=2)
def _naming_another_runner(layout: Layout) -> set[str]:
    return set(layout.snapshot.matching("[\"'](node|bun):test[\"']"))


def _runner_of(test: str, layout: Layout) -> Runner | None:
    steps = steps_around(test, layout, _SCRIPTS)
    found = [(step, kind(use)) for step in steps for kind in _RUNNERS if (use := kind.use_in(step))]
    usual = [runner for step, runner in found if not _OF_ANOTHER_KIND.search(step.trail[-1].name)]
    declared = [
        kind(Use(Step(package.folder).becoming(kind.name)))
        for package in layout.packages.above(test)
        for kind in _RUNNERS
        if kind.name in package.dependencies and not found and test not in _naming_another_runner(layout)
    ]
    return next((runner for runner in (usual if found else declared) if runner.takes(test)), None)
