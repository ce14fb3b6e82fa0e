"""Which failed tests are the change's fault. It runs nothing."""

import re
from collections.abc import Mapping

from dengine_action.gate.testing.runner import WHOLE_RUN, Results, TestId
from dengine_action.result import Finding

_LACKS_A_SERVICE = re.compile(
    r"ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|Executable doesn't exist|Could not find (?:Chrome|browser)"
    r"|Can't reach database|container runtime strategy|Could not locate the bindings file"
)


def cannot_run(finding: Finding) -> bool:
    """It needs a database, a browser, the network or a native build."""
    return bool(_LACKS_A_SERVICE.search(finding.message))


def failed_before(test: TestId, finding: Finding, before: Results, origins: Mapping[str, str]) -> bool:
    """A new test is excused if it fails in the very way that the old ones around it do."""
    twin = test._replace(file=origins.get(test.file, test.file))
    if twin in before.failed or twin in before.passed:
        return twin in before.failed
    if any(it.file == twin.file for it in before.passed):
        return False
    if WHOLE_RUN in before.failed and not before.passed:
        return True
    headline = finding.message.partition("\n")[0]
    return any(it.message.partition("\n")[0] == headline for it in before.failed.values()) and not re.search(
        r"(?i)assert|expect", headline
    )
