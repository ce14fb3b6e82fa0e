"""Runs each case in cases/ through the installed command."""

import pytest

from tests.support.cases import CASES, repo_of, shell
from tests.support.repos import (
    assert_nothing_left,
    files_of,
    git,
    run,
)

CALLS = {"reply": "propose", "repair": "repair", "audit": "audit"}
EXITS = {"green": 0, "held": 0, "no_change": 0, "red": 1, "rejected": 1, "unclear": 1, "error": 2}
HARDLY_ABOUT_THE_COMPILER = ("scripts", "behaviour", "edits", "own-checks", "reach", "gate")


def as_list(value):
    return value if isinstance(value, list) else [value]


def variants_of(case):
    """A case that installs brings its own compiler. The quick tier has most others, on the native one."""
    for compiler in [None] if "install" in case else as_list(case.get("compiler", [5, 7])):
        name = case["id"] + (f"-ts{compiler}" if compiler else "")
        is_quick = compiler == 7 and case["topic"] not in ("scripts", "reach", "behaviour", "refactors")
        marks = [] if is_quick else [pytest.mark.slow]
        if compiler == 5 and "compiler" not in case and case["topic"] in HARDLY_ABOUT_THE_COMPILER:
            marks.append(pytest.mark.exhaustive)
        yield pytest.param(case, compiler, id=name, marks=marks)


@pytest.mark.parametrize(("case", "compiler"), [it for case in CASES.values() for it in variants_of(case)])
def test_case(case, compiler, tmp_path, model):
    repo = repo_of(case, compiler, tmp_path / "repo")
    reply = case.get("reply", "")
    model.says(propose=lambda request: request.reply(reply, case.get("finish_reason", "stop")))
    model.says(**{kind: case[kind] for kind in ("repair", "audit") if kind in case})
    shown = case.get("show", [path for path, content in case["files"].items() if content and path in reply])
    flags = [
        "--max-repairs",
        int("repair" in case),
        *case.get("flags", []),
        *(f"--file={path}" for path in shown),
    ]
    head, expected = git(repo, "rev-parse", "HEAD"), files_of(repo)

    ran = run(repo, model, *flags, request=case.get("request", "Make the change"))

    assert ran.outcome == case["outcome"], ran
    assert ran.status == EXITS[ran.outcome]
    if ran.outcome == "green":
        assert git(repo, "rev-parse", "HEAD^") == head
        expected |= {
            path: text if text is None else text.encode() for path, text in case.get("after", {}).items()
        }
        for path, texts in case.get("contains", {}).items():
            expected[path] = (repo / path).read_bytes()
            assert all(text.encode() in expected[path] for text in texts), path
        if "then" in case:
            git(tmp_path, "clone", repo, "review")
            shell(case["then"], tmp_path / "review")
    else:
        assert git(repo, "rev-parse", "HEAD") == head
    assert files_of(repo) == {path: content for path, content in expected.items() if content is not None}
    assert ran.result["proven"] == case.get("proven", [])
    prompts = "\n".join(request.prompt for request in model.requests)
    for text in case.get("says", []):
        assert text in ran.stdout, ran
    for text in case.get("sends", []):
        assert text in prompts
    for text in case.get("never_says", []):
        assert text not in ran.stdout + prompts
    scripted = [call for key, call in CALLS.items() if key in case]
    assert model.kinds == case.get("calls", scripted)
    assert_nothing_left(repo)
