"""`test_command`, against a baseline: a test that already fails is no fault of the change."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from dengine_action.gate.policy import Verdict
from dengine_action.plumbing.safety import without_colour
from dengine_action.result import Evidence, counted
from dengine_action.workspace.sandbox import Finished

# TAP, node:test, Vitest, Jest, Mocha, AVA and Bun, as each prints a failed test.
_FAILED = re.compile(
    r"(?m)^\s*(?:not ok \d+ - (?!.*# TODO)|✖ (?=.* \([\d.]+ms\)$)|FAIL\s+(?=.*(?: > | \[ ))|● (?!Console)"
    r"|\d+\) |✘ \[fail\]: |\(fail\) |⎯+ (?=Unhandled|Uncaught))(.+?)(?: [(\[][\d.]+ ?m?s[)\]]| ⎯+)?$"
)
_MOST_NAMED = 10


def failed_tests(finished: Finished) -> Counter[str]:
    return (
        Counter() if finished.stopped_because else Counter(_FAILED.findall(without_colour(finished.output)))
    )


def tested(evidence: Evidence, command: str, after: Finished, on_the_base: Callable[[], Finished]) -> Verdict:
    """A failure that names no test cannot be told from an old one, so it is red."""
    line = f"test_command: {command}"
    if not after.ok:
        failed = failed_tests(after)
        new = failed and failed - failed_tests(on_the_base())
        if new or not failed:
            names = f" Failing: {_named(new)}." if new else ""
            return Verdict(
                f"The change compiles, but test_command `{command}` {after.ending}.{names}", log=after.tail
            )
        line += f". No new failures; {counted(len(failed), 'test')} failed before too: {_named(failed)}"
    return Verdict(evidence=replace(evidence, checks=[*evidence.checks, line], ran_tests=True))


def _named(tests: Counter[str]) -> str:
    return "; ".join([*tests][:_MOST_NAMED]) + ("; and more" if len(tests) > _MOST_NAMED else "")
