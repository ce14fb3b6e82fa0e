"""Which runner gets which tests."""

import json

from dengine_action.gate.testing.suites import suites_for
from dengine_action.source.layout import Layout
from tests.test_context import snapshot_of

MEMBER = {"name": "a", "scripts": {"test": "vitest run"}, "exports": "./src/a.ts"}
WORKSPACE = {
    "package.json": json.dumps({"workspaces": ["packages/*"], "devDependencies": {"vitest": "4"}}),
    "tools/a.ts": "export {};\n",
    "tools/a.test.ts": "import './a';\n",
    "tools/b.test.ts": "import 'a';\n",
    "tools/for-another-runner.test.ts": "import 'bun:test';\nimport 'a';\n",
    "packages/a/package.json": json.dumps(MEMBER),
    "packages/a/src/a.ts": "export {};\n",
    "packages/a/src/a.test.ts": "import './a';\n",
}


def test_an_outer_runner_that_no_script_calls_does_not_search_an_inner_ones_folder(tmp_path):
    layout = Layout(snapshot_of(tmp_path, WORKSPACE))

    def asked(path):
        return {it.runner.folder: (it.paths, it.related) for it in suites_for([path], layout)}

    assert asked("packages/a/src/a.ts") == {
        "packages/a": (("packages/a/src/a.ts",), True),
        "": (("tools/b.test.ts",), False),
    }
    assert asked("tools/a.ts") == {"": (("tools/a.ts",), True)}


def test_the_roots_own_script_is_asked_too_since_a_members_may_not_work_alone(tmp_path):
    root = {"workspaces": ["packages/*"], "scripts": {"test": "vitest run"}}
    layout = Layout(snapshot_of(tmp_path, WORKSPACE | {"package.json": json.dumps(root)}))
    suites = suites_for(["packages/a/src/a.ts"], layout)
    assert {it.runner.folder for it in suites if it.related} == {"", "packages/a"}
