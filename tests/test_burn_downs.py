"""`fix` tasks, sweeps that skip files, and a fix with more errors than one prompt holds."""

import json
import re

import pytest

from dengine_action.run.needles import needle_in
from dengine_action.settings import load_settings
from tests.support.cases import CASES, repo_of
from tests.support.repos import DEFAULT_FILES, block, commit, dengine, make_repo, run

UNSAFE = "export const first = (names: string[]): string => names[0];\n"
WRONG = "export const n: number = '1';\n"


def task(repo, model, name="t"):
    return dengine(repo, "task", name, "--json", model=model).result


def tasks(**fields):
    return {".dengine.yml": json.dumps({"tasks": {"t": fields}})}


def faulted(request):
    return dict.fromkeys(re.findall(r"(?m)^(src/\S+)\(\d+,\d+\): error", request.prompt))


def counts(result):
    return result["outcome"], result["findings_before"], result["findings_after"]


@pytest.mark.slow
def test_an_option_is_burnt_down_and_then_turned_on(repo, model):
    config = DEFAULT_FILES["tsconfig.json"].replace('{"strict"', '{\n  // Ours.\n  "strict"')
    files = {f"src/{it}.ts": UNSAFE for it in "bcd"} | {"tsconfig.json": config}
    commit(repo, files | tasks(fix="noUncheckedIndexedAccess", limit=2))
    ends = {"src/b.ts": "]!", "src/c.ts": "] as any", "src/d.ts": '] ?? ""'}

    def mend(request):
        return "".join(block(it, UNSAFE, UNSAFE.replace("];", f"{ends[it]};")) for it in faulted(request))

    model.says(propose=mend, repair=mend)
    first = task(repo, model)
    assert counts(first) == ("green", 3, 2) and first["title"].endswith(": 3 → 2")
    assert "1 non-null assertion" in " ".join(first["notes"])
    assert "src/c.ts was left out (rejected): A repair may not add `any`" in " ".join(first["notes"])

    assert counts(task(repo, model)) == ("green", 2, 1)
    assert counts(task(repo, model)) == ("red", 1, 1), "one more try, with the option on"
    resting = task(repo, model)
    assert (counts(resting), resting["tokens"]) == (("no_change", 1, 1), 0)

    ends["src/c.ts"] = '] ?? ""'
    commit(repo, {"src/c.ts": f"{UNSAFE}// Another try.\n"})
    assert counts(task(repo, model)) == ("green", 1, 0)
    assert '{\n  "noUncheckedIndexedAccess": true,\n  // Ours.' in (repo / "tsconfig.json").read_text()
    assert counts(task(repo, model)) == ("no_change", 0, 0)
    assert not any("src/a.ts" in request.prompt for request in model.requests)


@pytest.mark.slow
def test_the_last_files_get_a_try_with_the_option_on(repo, model):
    refuses_until_then = "sh -c '! grep -q ]! src/b.ts || grep -q noUnchecked tsconfig.json'"
    settings = {"lint_command": refuses_until_then, "tasks": {"t": {"fix": "noUncheckedIndexedAccess"}}}
    commit(repo, {"src/b.ts": UNSAFE, ".dengine.yml": json.dumps(settings)})
    mend = block("src/b.ts", UNSAFE, UNSAFE.replace("];", "]!;"))
    model.says(propose=mend, repair=["NO_CHANGE It is needed.", mend])

    assert [counts(task(repo, model)) for _ in range(2)] == [("red", 1, 1), ("green", 1, 0)]


@pytest.mark.slow
def test_a_lint_rule_is_mended_by_the_linter_and_turned_on_by_the_model(tmp_path, model):
    repo = repo_of(CASES["new-lint-error"], None, tmp_path / "repo")
    commit(
        repo, {"src/b.ts": "export function b() {\n  var n = 1;\n  return n;\n}\n"} | tasks(fix="lint:no-var")
    )
    line = (repo / "eslint.config.js").read_text().splitlines(keepends=True)[1]
    model.says(
        propose=block("eslint.config.js", line, line.replace("rules: {", "rules: { 'no-var': 'error',"))
    )

    result = task(repo, model)

    assert (counts(result), result["title"]) == (("green", 1, 0), "Turn on no-var: 1 → 0")
    assert model.kinds == ["propose"] and "const n = 1" in (repo / "src/b.ts").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("fields", [{"fix": "errors"}, {"request": "fix", "each": "src/**"}])
def test_old_errors_are_burnt_down(repo, model, fields):
    commit(repo, {"src/b.ts": WRONG, "src/c.ts": WRONG} | tasks(**fields, limit=1))
    model.says(propose=block("src/b.ts", WRONG, WRONG.replace("'", "")))

    assert counts(task(repo, model)) == ("green", 2, 1)


@pytest.mark.slow
def test_the_compilers_own_fixes_cost_nothing(tmp_path):
    classes = "class A {\n  go() {}\n}\nexport class B extends A {\n  go() {}\n}\n"
    repo = make_repo(tmp_path / "repo", {"src/a.ts": classes} | tasks(fix="noImplicitOverride"), compiler=5)

    result = task(repo, None)

    assert (counts(result), result["files"]) == (("green", 1, 0), ["src/a.ts", "tsconfig.json"])
    assert "override go()" in (repo / "src/a.ts").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("compiler", [5, 7])
def test_deprecated_uses_come_with_their_advice(tmp_path, model, compiler):
    library = "/** @deprecated Call `fresh`. */\nexport function stale() {}\nexport function fresh() {}\n"
    user = "import { stale } from './a.js';\nstale();\n"
    files = {"src/a.ts": library, "src/b.ts": user} | tasks(fix="deprecated")
    repo = make_repo(tmp_path / "repo", files, compiler)

    result = task(repo, model.says(propose=block("src/b.ts", user, user.replace("stale", "fresh"))))

    assert counts(result) == ("green", 2, 0), result
    assert "is deprecated. Call `fresh`." in model.prompt("propose")


@pytest.mark.slow
def test_an_option_that_the_compiler_lacks_is_named(repo, model):
    commit(repo, tasks(fix="noSuchThing"))
    result = task(repo, model)
    assert result["outcome"] == "error" and "noSuchThing" in result["message"] + result["log"]


@pytest.mark.slow
def test_a_fix_goes_on_in_batches_and_keeps_what_it_has_mended(tmp_path, model):
    repo = make_repo(tmp_path / "repo", {f"src/f{n:02}.ts": WRONG for n in range(60)})

    def mend(request):
        paths = [it for it in faulted(request) if it != "src/f07.ts"]
        return "".join(block(it, WRONG, WRONG.replace("'", "")) for it in paths) or "NO_CHANGE I cannot."

    model.says(propose=mend, repair=mend)
    result = run(repo, model, "--gate=no-new-errors", request="fix").result

    assert (result["outcome"], len(result["files"]), len(model.kinds)) == ("green", 59, 4)
    assert "60 → 1" in result["notes"][0]


@pytest.mark.parametrize(
    ("request_", "needle"),
    [
        ("Replace `any` with real types", "any"),
        ("Replace every any with a real type.", "any"),
        ("Remove console.log calls", "console.log"),
        ("Migrate `useOld()` to `useNew()`", "useOld"),
        ("Remove any unused variables", ""),
        ("Add a `@since` tag to each export", ""),
        ("Replace `var` with const, and sort the keys", ""),
    ],
)
def test_what_a_file_must_hold_to_need_a_turn(request_, needle):
    assert needle_in(request_) == needle


@pytest.mark.slow
def test_a_sweep_pays_only_for_files_that_can_match(repo, model):
    loose = "export const z: any = 1;\n"
    files = {"src/b.ts": "// Takes any value.\nexport {};\n", "src/z.ts": loose}
    commit(repo, files | tasks(request="Replace any with real types", each="src/**", limit=1))
    model.says(propose=block("src/z.ts", loose, loose.replace("any", "number")))

    assert (task(repo, model)["files"], model.kinds) == (["src/z.ts"], ["propose"])


def test_init_offers_the_tasks_that_suit_the_repo(repo):
    config = DEFAULT_FILES["tsconfig.json"].replace('"strict"', '"noImplicitOverride": true, "strict"')
    commit(repo, {"package.json": '{"devDependencies": {"oxlint": "1"}}', "tsconfig.json": config})

    dengine(repo, "init")

    written = (repo / ".dengine.yml").read_text()
    assert load_settings({}, {".dengine.yml": written.encode()}.get).tasks == {}
    offered = load_settings({}, {".dengine.yml": re.sub(r"(?m)^# (?!Every)", "", written).encode()}.get).tasks
    fixes = [it.fix for it in offered.values() if it.fix]
    assert fixes == ["noUncheckedIndexedAccess", "lint:typescript/no-explicit-any", "deprecated"]
