"""Runs the cases in cases/servers/ through the installed command. They have two more keys:

server  Answers `status` with `message` while the input and the output cap together exceed `limit` tokens.
        With a cap under `needs`, the reply is cut off.
query   Ends the base URL. A request without it gets 404.
"""

import pytest
import yaml

from benchmarks.tokens import count_tokens
from tests.support.cases import repo_of
from tests.support.repos import ROOT, files_of, run

CASES = yaml.safe_load((ROOT / "tests/cases/servers/providers.yaml").read_bytes())


def server_of(case):
    server = case.get("server", {})

    def answer(request):
        sent, cap, limit = count_tokens(request.prompt), request.body["max_tokens"], server.get("limit", 0)
        if request.handler.path != f"/v1/chat/completions?{case.get('query', '')}".rstrip("?"):
            request.send(404, {})
        elif server and sent + cap > limit:
            message = server["message"].format(input=sent, cap=cap, total=sent + cap, room=limit - sent)
            request.send(server["status"], {"error": {"message": message}})
        elif cap < server.get("needs", 0):
            request.reply(case["reply"][:20], "length")
        else:
            request.reply(case["reply"], case.get("finish_reason", "stop"))

    return answer


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, tmp_path, model):
    repo = repo_of(case, 7, tmp_path / "repo")
    model.says(propose=server_of(case))
    model.url += f"?{case['query']}" if "query" in case else ""
    expected = files_of(repo)

    ran = run(repo, model, "--max-repairs=0", *(f"--file={path}" for path in case.get("show", ["src/a.ts"])))

    assert ran.outcome == case["outcome"], ran
    if ran.outcome == "green":
        expected |= {path: text.encode() for path, text in case["after"].items()}
    assert files_of(repo) == expected
    assert all(text in ran.stdout for text in case.get("says", [])), ran
    assert model.kinds == case.get("calls", model.kinds)
    assert ran.result["retryable"] == (ran.outcome == "error")
