"""What the gate promises about itself, beyond one verdict."""

import json
from collections import Counter

import pytest
import yaml

from dengine_action.edits.applying import Licence, apply_reply
from dengine_action.edits.reply import parse_reply
from dengine_action.gate.gate import open_gate
from dengine_action.gate.inspector import Errand
from dengine_action.gate.testing.command import failed_tests
from dengine_action.settings import load_settings
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.sandbox import Finished
from dengine_action.workspace.snapshot import Snapshot
from tests.support.cases import CASES, repo_of
from tests.support.repos import API_KEY, BREAK, RAISE, commit, dengine, files_of, run


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "breaks-a-file-it-did-not-touch",
        "prepare-generates-types-and-the-edit-breaks",
        "shared-file-outdates-a-sibling-that-no-script-builds",
        "setup-regenerates-a-tracked-file",
        "setup-rewrites-a-tracked-file-regardless",
        "side-app-that-nobody-checks",
        "a-failing-postinstall-that-the-check-does-not-need",
        "ci-builds-before-it-checks",
    ],
)
def test_work_done_ahead_never_changes_a_verdict(name, tmp_path):
    case = CASES[name]
    repo = Repo.containing(repo_of(case, 5, tmp_path / "repo"))
    base, settings = Snapshot(repo, repo.head()), load_settings({}, repo.read_checkout)
    seen = dict.fromkeys(base, range(1_000))
    change = base.changed(apply_reply(parse_reply(case["reply"], base), base, seen, Licence()).changes)

    def judged(works_ahead):
        with open_gate(base, settings) as gate:
            if works_ahead:
                gate.start()
                gate.warm_up(gate.everything)
                gate.raise_known_trouble(wait=True)
                with gate.held():
                    gate.run_baselines(gate.everything)
            verdict, whole = gate.judge(change, Errand())
        return verdict, whole.entries

    cold = judged(works_ahead=False)

    assert judged(works_ahead=True) == cold
    assert bool(cold[0].problem) == (case["outcome"] == "red")


def test_the_repos_scripts_get_no_key_and_change_no_git_config_or_hook(repo, model, tmp_path):
    script = f"""
        git config core.hooksPath .elsewhere
        git config --global user.name Intruder
        echo exit 1 > "$(git rev-parse --git-common-dir)/hooks/pre-commit"
        git tag made-by-a-script
        (env; git log -1 --format=%s) > {tmp_path}/seen
    """
    commit(repo, {"package.json": '{"scripts": {"prepare": "sh -e hooks.sh"}}', "hooks.sh": script})
    (config := tmp_path / "gitconfig").write_text("[user]\nname = Owner\n")

    def git_files():
        return {
            it: text
            for it, text in files_of(repo / ".git").items()
            if it.startswith(("config", "hooks", "refs/tags"))
        }

    before = git_files()

    assert run(repo, model.says(propose=RAISE), GIT_CONFIG_GLOBAL=config).outcome == "green"
    seen = (tmp_path / "seen").read_text()
    assert seen.endswith("A change\n") and API_KEY not in seen
    assert (git_files(), config.read_text()) == (before, "[user]\nname = Owner\n")


def build_then_check(repo, first, second):
    workflow = {"on": "push", "jobs": {"ci": {"steps": [{"run": "npm run build && npm run typecheck"}]}}}
    scripts = {"build": "touch out.log", "typecheck": f"sh first.sh && {second}"}
    files = {"package.json": json.dumps({"scripts": scripts}), ".gitignore": "*.log\nnode_modules\n"}
    commit(repo, files | {"first.sh": first, ".github/workflows/ci.yml": yaml.safe_dump(workflow)})


def test_later_checks_wait_for_the_build_that_an_earlier_one_lacks(repo, model, tmp_path):
    commit(repo, {"second.sh": f"test -e out.log; echo $? >> {tmp_path}/statuses"})
    build_then_check(repo, "test -e out.log", "sh second.sh")

    assert run(repo, model.says(propose=RAISE)).outcome == "green"
    assert set((tmp_path / "statuses").read_text().split()) == {"0"}


def test_later_checks_still_run_if_it_is_the_change_that_breaks_an_earlier_one(repo, model):
    build_then_check(repo, "grep -q '= 1' src/a.ts", "echo done")

    ran = run(repo, model.says(propose=BREAK), "--max-repairs=0")

    assert [it["code"] for it in ran.result["diagnostics"]] == ["TS2322"]


def test_the_result_and_doctor_name_the_gate_and_its_source(repo, model):
    workflow = {"on": "push", "jobs": {"ci": {"steps": [{"run": "npm run typecheck"}]}}}
    manifest = {"scripts": {"typecheck": "tsc --noEmit"}}
    commit(repo, {"package.json": json.dumps(manifest), ".github/workflows/ci.yml": yaml.safe_dump(workflow)})
    said = "`tsc --noEmit`, from the script `typecheck` in package.json, which .github/workflows/ci.yml runs"

    assert said in run(repo, model.says(propose=RAISE)).result["checks"][0]
    assert said in dengine(repo, "doctor", model=model).stdout


def test_verbose_logs_commands_and_times_to_standard_error(repo, model):
    loud = run(repo, model.says(propose=RAISE), "--verbose", "--mode=shadow")

    assert loud.outcome == "held" and API_KEY not in loud.stderr
    assert all(text in loud.stderr for text in ("$ git ls-tree", "-p tsconfig.json", "The stage `gate` took"))
    assert "$ git" not in run(repo, model).stderr


@pytest.mark.parametrize(
    ("output", "names"),
    [
        ("ok 1 - fine\nnot ok 2 - halves\nnot ok 3 - later # TODO\n", ["halves"]),
        ("✔ fine (1ms)\n✖ halves (0.52ms)\n✖ failing tests:\n", ["halves"]),
        (
            " FAIL  a.test.ts > maths > halves\n FAIL  b.test.ts [ b.test.ts ]\n",
            ["a.test.ts > maths > halves", "b.test.ts [ b.test.ts ]"],
        ),
        ("FAIL src/a.test.ts (5.1 s)\n  ● Console\n  ● maths halves\n", ["maths halves"]),
        ("(fail) halves [0.11ms]\n", ["halves"]),
        ("Error: Cannot find module\n", []),
    ],
)
def test_failed_tests_are_known_by_name_and_not_by_time(output, names):
    assert failed_tests(Finished(1, output)) == Counter(names)
