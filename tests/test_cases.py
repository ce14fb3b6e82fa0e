"""Runs each case in cases/ through the installed command."""

from pathlib import Path

import pytest
import yaml

from tests.support.repos import TOOLS, assert_nothing_left, files_of, git, link, make_repo, run, write

EXITS = {"green": 0, "held": 0, "no_change": 0, "red": 1, "rejected": 1, "unclear": 1, "error": 2}


def as_list(value):
    return value if isinstance(value, list) else [value]


CASES = [
    pytest.param(case, compiler, id=f"{case['id']}-ts{compiler}")
    for file in sorted(Path(__file__).with_name("cases").glob("*.yaml"))
    for case in yaml.safe_load(file.read_bytes())
    for compiler in as_list(case.get("compiler", [5, 7]))
]


@pytest.mark.parametrize(("case", "compiler"), CASES)
def test_case(case, compiler, tmp_path, model):
    ignore = "node_modules/\n" + "".join(f"/{path}\n" for path in case.get("ignored", {}))
    repo = make_repo(tmp_path / "repo", {".gitignore": ignore, **case["files"]}, compiler, case.get("links"))
    link(repo, {f"node_modules/{name}": TOOLS / name for name in case.get("tools", [])})
    write(repo, case.get("ignored", {}) | case.get("dirty", {}))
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

    assert ran.outcome in as_list(case["outcome"]), ran
    assert ran.status == EXITS[ran.outcome]
    if ran.outcome == "green":
        assert git(repo, "rev-parse", "HEAD^") == head
        expected |= {path: text if text is None else text.encode() for path, text in case["after"].items()}
    else:
        assert git(repo, "rev-parse", "HEAD") == head
    assert files_of(repo) == {path: content for path, content in expected.items() if content is not None}
    prompts = "\n".join(request.prompt for request in model.requests)
    for text in case.get("says", []):
        assert text in ran.stdout, ran
    for text in case.get("sends", []):
        assert text in prompts
    for text in case.get("never_says", []):
        assert text not in ran.stdout + prompts
    assert model.kinds == case.get("calls", model.kinds)
    assert_nothing_left(repo)
