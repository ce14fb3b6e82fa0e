"""The client against a server that misbehaves as providers do."""

import json
import socket
import ssl
import subprocess
import threading
import time
from email.utils import formatdate
from http.server import ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import tenacity.nap

from benchmarks.exchange import replies_from, saving_prompts
from benchmarks.meter import Meter
from benchmarks.tokens import count_tokens
from dengine_action.model import connection
from dengine_action.model.budget import OverBudget, cost_of, estimate_tokens
from dengine_action.model.prompts import Prompt
from dengine_action.model.session import Session
from dengine_action.result import Failure, LastingFailure
from dengine_action.settings import Settings
from tests.support.repos import API_KEY, ROOT, SHOP

PROMPT = Prompt("propose", "System", "User")


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(tenacity.nap, "time", SimpleNamespace(sleep=taken.append))
    return taken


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
        "stream": True,
        "stream_options": {"include_usage": True},
    }


def test_what_the_environment_holds_for_openai_reaches_no_other_server(model, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer private\nGateway-Key: private")
    monkeypatch.setenv("OPENAI_ORG_ID", "private")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private")

    session_for(model, llm_api_key="a key that has no client yet").ask(PROMPT)

    assert "private" not in str(model.requests[0].handler.headers)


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
        (failing(400, "max_tokens and max_completion_tokens are unsupported"), 3, "refused the request"),
        (failing(429), 7, "busy"),
        (failing(503), 7, "busy"),
        (failing(429, "Rate limit reached on tokens: Limit 30000, Used 25000, Requested 16040"), 7, "busy"),
        (failing(400, "API key not valid. Please pass a valid API key."), 1, "LLM_API_KEY"),
        (failing(400, "This organization has been disabled."), 1, "bars this account"),
        (failing(400, "You have reached your specified API usage limits."), 1, "Add credit"),
        (failing(402, "You asked for up to 16000 tokens, but can only afford 12."), 1, "Add credit"),
        (failing(400, "Model Not Exist"), 1, "LLM_BASE_URL and LLM_MODEL"),
        (failing(404, "This model is only supported in v1/responses."), 1, "no chat completions endpoint"),
        (failing(400, '"embed" does not support chat'), 1, "no chat completions endpoint"),
        (failing(400, "The request exceeds the available context size"), 1, "too long"),
        (failing(400, "max_tokens is over the context length: 10 are left"), 1, "too long"),
        (failing(413), 1, "too long"),
        (lambda request: request.send(200, b"<html>Welcome</html>"), 1, "ends in /v1"),
        (lambda request: request.send(200, {"choices": None}), 1, "ends in /v1"),
        (lambda request: request.send(200, {"error": {"code": "billing_not_active"}}), 1, "Add credit"),
    ],
)
def test_each_failure_names_its_remedy_and_only_passing_ones_are_retried(model, answer, requests, said):
    with pytest.raises(Failure, match=said) as raised:
        session_for(model.says(propose=answer)).ask(PROMPT)

    assert len(model.requests) == requests
    assert isinstance(raised.value, LastingFailure) == (said in ("refused the request", "too long"))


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


@pytest.mark.parametrize(
    ("in_container", "said"),
    [(False, "Check LLM_BASE_URL"), (True, r"not the runner. Set LLM_BASE_URL to http://172.17.0.1:\d+ ")],
)
def test_a_wrong_url_costs_nothing_and_fails_soon(model, monkeypatch, pauses, in_container, said):
    monkeypatch.delenv("DENGINE_SANDBOX_UID", raising=False)
    if in_container:
        monkeypatch.setenv("DENGINE_SANDBOX_UID", "1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        session = session_for(model, llm_base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(Failure, match=f"Cannot reach .* {said}"):
            session.ask(PROMPT)

    assert session.budget.calls == [] and sum(pauses) < 5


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


@pytest.mark.parametrize(
    ("key", "is_sent"),
    [
        *((key, True) for key in ("sk-proj-made-up", "sk-svcacct-made-up", "sk-madeT3BlbkFJup")),
        *((key, False) for key in ("sk-0123abcd", "sk-ant-made-up", "sk-or-v1-made-up", "gsk_made", "none")),
    ],
)
def test_with_no_url_only_a_key_of_openais_is_sent(model, key, is_sent):
    class WithLocalDefault(Settings):
        llm_base_url: str = model.url

    session = Session(WithLocalDefault(llm_base_url="", llm_api_key=key, llm_model="m"))

    if is_sent:
        session.ask(PROMPT)
    else:
        with pytest.raises(Failure, match="LLM_BASE_URL is empty"):
            session.ask(PROMPT)
    assert len(model.requests) == is_sent


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_the_query_stays_behind_the_path(model, ending):
    session_for(model, llm_base_url=f"{model.url}{ending}?api-version=1&sig=a%2Fb").ask(PROMPT)

    assert model.requests[0].handler.path == "/v1/chat/completions?api-version=1&sig=a%2Fb"


def test_an_outage_of_two_minutes_is_waited_out(model, pauses):
    model.says(propose=lambda request: "Fine" if sum(pauses) > 120 else request.send(503, {}))

    assert session_for(model).ask(PROMPT).text == "Fine"


def test_retry_after_may_be_a_date(model, pauses):
    later = {"Retry-After": formatdate(time.time() + 3600, usegmt=True)}
    model.says(propose=[lambda request: request.send(429, {}, later), "Fine"])
    session_for(model).ask(PROMPT)

    assert pauses == [60]


def delta(finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}], "usage": None}


def streaming(*events, then=lambda: None):
    """A few bytes at a time, with no length given, so that a short stream is no error of HTTP's."""

    def answer(request):
        request.handler.send_response(200)
        request.handler.send_header("Content-Type", "text/event-stream")
        request.handler.end_headers()
        for event in events:
            line = event if isinstance(event, str) else f"data: {json.dumps(event, ensure_ascii=False)}"
            content = f"{line}\r\n\r\n".encode()
            for start in range(0, len(content), 7):
                request.handler.wfile.write(content[start : start + 7])
        then()

    return answer


DONE = "data: [DONE]"
USAGE = {"prompt_tokens": 70, "completion_tokens": 9}


@pytest.mark.parametrize("usage", [{"usage": USAGE}, {"x_groq": {"usage": USAGE}}])
def test_a_stream_is_joined_and_ends_at_its_last_event(model, usage):
    hung_up = threading.Event()
    events = [": working", {"choices": []}, delta(reasoning_content="Hm"), delta(content="a\u2028🎉\n\n")]
    events += [delta(content=DONE), delta("stop"), {"choices": [], **usage}, DONE]
    session = session_for(model.says(propose=streaming(*events, then=hung_up.wait)), llm_timeout=20)

    try:
        reply = session.ask(PROMPT)
    finally:
        hung_up.set()

    assert (reply.text, reply.reasoning, reply.is_whole) == (f"a\u2028🎉\n\n{DONE}", "Hm", True)
    assert [(it.input_tokens, it.output_tokens, it.estimated) for it in session.budget.calls] == [
        (70, 9, False)
    ]


@pytest.mark.parametrize(
    "ending",
    [[], ['data: {"choi'], [{"error": {"message": "Gone"}}, DONE], [delta("error"), DONE]],
    ids=["silence", "half an event", "an error", "a reason"],
)
def test_a_stream_that_fails_halfway_is_charged_and_never_used(model, ending):
    session = session_for(model.says(propose=[streaming(delta(content="Half"), *ending), "Whole"]))

    assert session.ask(PROMPT).text == "Whole"
    assert [call.estimated for call in session.budget.calls] == [True, False]


@pytest.mark.parametrize(
    ("reason", "used", "is_whole"),
    [
        *((reason, 9, True) for reason in ("STOP", "eos_token", "end_turn", None)),
        *((reason, 9, False) for reason in ("length", "content_filter", "unheard of")),
        *((reason, 900, False) for reason in ("stop", None)),
    ],
)
def test_which_replies_are_whole(model, reason, used, is_whole):
    model.says(propose=lambda request: request.reply("Fine", reason, count=lambda _: used))

    assert session_for(model, max_output_tokens=900).ask(PROMPT).is_whole == is_whole


@pytest.mark.parametrize(
    ("refused", "refusal", "kept"),
    [
        ("stream_options", failing(422, {"detail": [{"loc": ["body", "stream_options"]}]}), {"stream"}),
        ("stream", failing(400, "Your organization must be verified to stream this model."), set()),
        ("stream", failing(500, "Streaming is not implemented"), set()),
        ("stream", failing(400, "Bad request"), set()),
    ],
)
def test_a_server_that_cannot_stream_still_works(model, refused, refusal, kept):
    model.says(propose=lambda request: refusal(request) if refused in request.body else "Fine")
    session = session_for(model)

    assert [session.ask(PROMPT).text for _ in range(2)] == ["Fine"] * 2
    assert len(model.requests) == 3 and not any(call.estimated for call in session.budget.calls)
    assert model.requests[-1].body.keys() & {"stream", "stream_options"} == kept


def test_a_model_with_no_system_role_gets_one_message(model):
    refusal = failing(400, "System role not supported")
    model.says(propose=lambda request: refusal(request) if len(request.body["messages"]) > 1 else "Fine")
    session_for(model).ask(PROMPT)

    assert model.requests[-1].prompt == model.requests[0].prompt


@pytest.mark.parametrize(
    ("status", "message", "allowed"),
    [
        (400, "max_tokens: {cap} > 4096, the maximum for big-3-5-20241022", 4096),
        (400, "The valid range of max_tokens is [1, 8192]", 8192),
        (400, "At most 8,192 tokens. You requested {total} (3000 in the messages, {cap} in the reply)", 5192),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 3000 and {cap}", 1096),
        (429, "Request too large on tokens per min (TPM): Limit 10000, Requested {total}.", 7000),
        (400, "max_tokens of {cap} is too many", 4000),
    ],
)
def test_the_cap_falls_to_what_the_server_allows(model, status, message, allowed):
    def limited(request):
        cap = request.body["max_tokens"]
        return (
            failing(status, message.format(cap=cap, total=cap + 3000))(request) if cap > allowed else "Fine"
        )

    session_for(model.says(propose=limited)).ask(Prompt("propose", "", "word " * 3000))

    assert model.requests[-1].body["max_tokens"] == allowed


def test_a_reply_that_the_balance_cuts_off_asks_for_credit(model):
    poor = failing(402, "You asked for up to 16000 tokens, but can only afford 700.")
    model.says(propose=[poor, lambda request: request.reply("Half", "length")])

    with pytest.raises(Failure, match="Add credit") as raised:
        session_for(model).ask(PROMPT)

    assert not isinstance(raised.value, LastingFailure)


@pytest.mark.parametrize("status", [200, 500])
def test_a_response_has_a_size_limit(model, monkeypatch, status):
    monkeypatch.setattr(connection, "MAX_RESPONSE_BYTES", 100_000)
    model.says(propose=lambda request: request.send(status, b"x" * 200_000))

    with pytest.raises(Failure, match="which no reply needs"):
        session_for(model).ask(PROMPT)

    assert len(model.requests) == 1


@pytest.mark.slow
def test_a_private_authority_is_trusted_once_it_is_named(model, tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    session_for(model.says(propose="Fine")).ask(PROMPT)

    with ThreadingHTTPServer(("127.0.0.1", 0), type(model.requests[0].handler)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

        def ask(authority):
            monkeypatch.setenv("LLM_CA_CERT", authority)
            return session_for(model, llm_base_url=f"https://127.0.0.1:{server.server_port}").ask(PROMPT).text

        with pytest.raises(Failure, match="set the variable LLM_CA_CERT"):
            ask("")
        with pytest.raises(Failure, match="LLM_CA_CERT gives no PEM certificate"):
            ask(str(tmp_path / "missing.pem"))
        assert [ask(str(certificate)), ask(certificate.read_text())] == ["Fine"] * 2
        server.shutdown()


def test_the_meter_streams_and_takes_a_repeated_bad_request_for_one_call(model, tmp_path):
    (tmp_path / "job.propose.reply.txt").write_text("Fine")
    meter = Meter(saving_prompts(replies_from(tmp_path, "job"), tmp_path, "job"))
    session = session_for(model.says(propose=meter, repair=meter))

    assert session.ask(PROMPT).text == "Fine"
    with pytest.raises(Failure, match=r"waiting for job\.repair\.reply"):
        session.ask(Prompt("repair", "System", "Mend it"))

    assert session.budget.receipt.tokens == meter.calls[0].billed
    assert not (tmp_path / "job.repair2.prompt.txt").exists()
