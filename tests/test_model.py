"""The client against a server that misbehaves as providers do."""

import json
import socket
import time

import pytest

from benchmarks.tokens import count_tokens
from dengine_action.model.budget import OverBudget, cost_of, estimate_tokens
from dengine_action.model.prompts import Prompt
from dengine_action.model.session import Session
from dengine_action.result import Failure
from dengine_action.settings import Settings
from tests.support.repos import API_KEY, ROOT, SHOP

PROMPT = Prompt("propose", "System", "User")


def session_for(model, **settings):
    return Session(
        Settings(**{"llm_base_url": model.url, "llm_api_key": API_KEY, "llm_model": "m", **settings})
    )


def failing(status, message="No", **error):
    return lambda request: request.send(
        status, {"error": {"message": message, **error}}, {"Retry-After": "0"}
    )


def completion(usage, **message):
    return lambda request: request.send(
        200, {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}
    )


def test_the_request_carries_the_key_the_cap_and_the_extra_body(model):
    session_for(model, max_output_tokens=900, llm_extra_body='{"top_k": 1}').ask(PROMPT)

    (request,) = model.requests
    assert (request.handler.path, request.handler.headers["Authorization"]) == (
        "/v1/chat/completions",
        f"Bearer {API_KEY}",
    )
    assert {key: request.body[key] for key in request.body.keys() - {"messages"}} == {
        "model": "m",
        "max_tokens": 900,
        "top_k": 1,
    }


def test_refused_parameters_are_changed_once_and_the_cap_is_never_lost(model):
    def strict(request):
        if "max_tokens" in request.body:
            return failing(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")(
                request
            )
        if request.body["max_completion_tokens"] > 4096:
            return failing(
                400, "max_tokens is too large: 16000. This model supports at most 4096 completion tokens."
            )(request)
        return (
            failing(400, "Unrecognized request argument", param="thinking")(request)
            if "thinking" in request.body
            else "Fine"
        )

    session = session_for(model.says(propose=strict), llm_extra_body={"thinking": {}})

    assert [session.ask(PROMPT).text for _ in range(2)] == ["Fine"] * 2
    assert (
        len(model.requests),
        len(session.budget.calls),
        model.requests[-1].body["max_completion_tokens"],
    ) == (5, 2, 4096)


@pytest.mark.parametrize(
    ("answer", "requests", "said"),
    [
        (failing(429, type="insufficient_quota"), 1, "Add credit"),
        (failing(429, code="project_spend_limit_exceeded"), 1, "Add credit"),
        (failing(402), 1, "Add credit"),
        (failing(401), 1, "LLM_API_KEY"),
        (failing(404), 1, "LLM_BASE_URL and LLM_MODEL"),
        (failing(400, "max_tokens and max_completion_tokens are unsupported"), 2, "refused the request"),
        (failing(429), 3, "busy"),
        (failing(503), 3, "busy"),
        (lambda request: request.send(200, b"<html>Welcome</html>"), 1, "ends in /v1"),
        (lambda request: request.send(200, {"choices": None}), 1, "ends in /v1"),
        (lambda request: request.send(200, {"error": {"code": "billing_not_active"}}), 1, "Add credit"),
    ],
)
def test_each_failure_names_its_remedy_and_only_passing_ones_are_retried(model, answer, requests, said):
    with pytest.raises(Failure, match=said):
        session_for(model.says(propose=answer)).ask(PROMPT)

    assert len(model.requests) == requests


def test_a_blank_body_is_tried_again(model):
    model.says(propose=[lambda request: request.send(200, b"\n\n"), "Fine"])

    assert session_for(model).ask(PROMPT).text == "Fine"


def test_a_trickle_cannot_outlast_the_deadline_and_the_attempts_count(model):
    def trickle(request):
        request.handler.send_response(200)
        request.handler.end_headers()
        for _ in range(600):
            request.handler.wfile.write(b"\n")
            time.sleep(0.05)

    session = session_for(model.says(propose=trickle), llm_timeout=1)

    with pytest.raises(Failure, match="timed out"):
        session.ask(PROMPT)

    assert session.budget.left == 0 and all(call.estimated for call in session.budget.calls)


def test_a_wrong_url_costs_nothing(model):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        session = session_for(model, llm_base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(Failure, match=r"Cannot reach .* Check LLM_BASE_URL"):
            session.ask(PROMPT)

    assert session.budget.calls == []


def test_the_budget_is_checked_before_each_call_and_bounds_its_output(model):
    model.says(propose=completion({"prompt_tokens": 50, "completion_tokens": 400}, content="Fine"))
    session = session_for(model, max_tokens=1000)

    with pytest.raises(OverBudget, match="max_tokens"):
        for _ in range(3):
            session.ask(PROMPT)

    assert [
        request.body["max_tokens"] <= left - 40
        for request, left in zip(model.requests, (1000, 550), strict=True)
    ] == [True] * 2


@pytest.mark.parametrize(
    "cached",
    [
        {"prompt_tokens_details": {"cached_tokens": 60}},
        {"prompt_tokens_details": None, "prompt_cache_hit_tokens": 60},
    ],
)
def test_usage_and_cost(model, cached):
    model.says(propose=completion({"prompt_tokens": 100, "completion_tokens": 10, **cached}, content="Fine"))
    session = session_for(model)
    session.ask(PROMPT)

    assert (
        cost_of(session.budget.calls, Settings(price_input=1000, price_cached=100, price_output=2000))
        == 0.066
    )
    assert cost_of(session.budget.calls, Settings()) is None


def test_missing_usage_is_estimated_with_the_reasoning(model):
    session = session_for(model.says(propose=completion(None, content=None, reasoning_content="Hm. " * 200)))

    assert session.ask(PROMPT).text == ""
    assert session.budget.calls[0].estimated and session.budget.calls[0].output_tokens >= 400


def test_a_server_that_cut_the_prompt_is_not_believed(model):
    model.says(propose=completion({"prompt_tokens": 4096, "completion_tokens": 1}, content="Fine"))

    with pytest.raises(Failure, match="OLLAMA_CONTEXT_LENGTH"):
        session_for(model).ask(Prompt("propose", "", "const value = 1;\n" * 1500))


def test_deepseek_does_not_think_while_selecting(model):
    session = session_for(model, llm_model="deepseek-flash")
    session.ask(Prompt("select", "", ""))
    session.ask(PROMPT)

    assert [request.body.get("thinking") for request in model.requests] == [{"type": "disabled"}, None]


@pytest.mark.parametrize(
    "text",
    [
        (SHOP / "src/pricing.ts").read_text(),
        (ROOT / "requirements.lock").read_text()[:9000],
        json.dumps(list(range(2000))),
        "日本語のコメントです。価格を計算する。" * 40,
        "Escribe una función que añada días 🎉🧾 " * 40,
        "qZ3xK9vLm2PwR8tYb5NcJ7hGf4DsA6eUi1Oo0+/" * 50,
    ],
    ids=["code", "hashes", "numbers", "japanese", "emoji", "base64"],
)
def test_the_estimate_is_cautious_but_not_wild(text):
    assert count_tokens(text) <= estimate_tokens(text) <= 4 * count_tokens(text)


def test_a_password_in_the_url_is_not_repeated(model):
    session = session_for(
        model.says(propose=failing(404)), llm_base_url=model.url.replace("://", "://me:hush@")
    )

    with pytest.raises(Failure, match=f"at {model.url} "):
        session.ask(PROMPT)
