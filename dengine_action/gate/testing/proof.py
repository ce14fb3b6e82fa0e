"""Which tests prove a change: new or changed ones that pass with it, and fail without it."""

from collections.abc import Iterable

from dengine_action.gate.testing.runner import WHOLE_FILE, Results, TestId
from dengine_action.source.kinds import is_test
from dengine_action.source.syntax import find, text_of
from dengine_action.workspace.snapshot import Snapshot

_TESTS = (
    "((call_expression function: (_) @name arguments: (arguments . [(string) (template_string)])) @found"
    '(#match? @name "^(t.)?(it|test)([.(]|$)"))'
)


def with_tests_only(base: Snapshot, snapshot: Snapshot) -> Snapshot:
    tests = [path for path in base.differing(snapshot) if is_test(path) or path.endswith(".snap")]
    return base.changed(dict(snapshot.texts(tests)))


def proving(passed: Iterable[TestId], without: Results, base: Snapshot, snapshot: Snapshot) -> list[str]:
    by_file: dict[str, list[TestId]] = {}
    for test in sorted(passed):
        by_file.setdefault(test.file, []).append(test)
    proven = []
    for path, tests in by_file.items():
        before = base.text(path) if base.is_readable(path) else ""
        calls = [
            (text_of(it) in before, _title_of(text_of(it.children[-1].named_children[0])))
            for it in find(path, snapshot.text(path), _TESTS)
        ]
        changed = {title for is_old, title in calls if not is_old}
        same = {title for is_old, title in calls if is_old} - changed
        # Without the change, a file may not even load. Then only its text tells which tests are new.
        is_unloadable = TestId(path, WHOLE_FILE) in without.failed
        for test in tests:
            is_changed, is_same = (any(_is_called(test, it) for it in titles) for titles in (changed, same))
            if (test in without.failed and not is_same) or (is_unloadable and (is_changed or not before)):
                proven.append(test.name)
    return proven


def _title_of(literal: str) -> str:
    return literal[1:-1].replace("\\", "")


def _is_called(test: TestId, title: str) -> bool:
    return f" > {test.name}".replace("\\", "").endswith(f" > {title}")
