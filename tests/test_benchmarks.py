"""The benchmarks' own instruments: each must be able to say no."""

import sys
from dataclasses import replace

import pytest
import requests

from benchmarks.compare import matched_pairs
from benchmarks.exchange import replies_from, saving_prompts
from benchmarks.live import LiveModel
from benchmarks.meter import Call, Meter, completion
from benchmarks.runs import Run, run_task
from benchmarks.summary import summarise
from benchmarks.tasks import TASKS
from benchmarks.tokens import count_tokens
from benchmarks.tools import DEngine
from benchmarks.verdict import Rule, saving
from dengine_action.model.recorded import serving
from tests.support.repos import ROOT

RULE = Rule(drops=["EXTRA"])


def call(tokens, prompt="", kind="propose", **usage):
    return Call(kind, prompt, "", tokens, {"prompt_tokens": tokens, "completion_tokens": 0, **usage})


def run(task, *calls):
    return Run("tool", str(task), "green", "", 1.0, list(calls))


def pairs_costing(*bills, prompt="plain"):
    """The baseline pays 100 for each task."""
    return [(run(n, call(100, "EXTRA")), run(n, call(bill, prompt))) for n, bill in enumerate(bills)]


def ask(answer, kind="propose", **body):
    with serving(answer) as url:
        body = {"messages": [{"role": "user", "content": "Hello"}]} | body
        return requests.post(f"{url}/chat/completions", json=body, headers={"X-Dengine-Call": kind})


def test_a_steady_saving_passes_unless_the_rule_asks_for_more():
    pairs = pairs_costing(88, 90, 92, 89, 91)
    saved = saving(pairs)
    assert 0.08 < saved.low < saved.share == 0.1 < saved.high < 0.12
    assert saved == saving(pairs)
    assert RULE.failures(pairs) == []
    assert replace(RULE, least_saving=0.1).failures(pairs) == ["the saving is not proved"]


@pytest.mark.parametrize("bills", [(100, 100, 100), (110, 105, 120), (20, 104, 103, 105, 102)])
def test_no_saving_or_one_lucky_task_fails(bills):
    assert RULE.failures(pairs_costing(*bills)) == ["the saving is not proved"]


def test_repeats_do_not_narrow_the_interval():
    pairs = pairs_costing(20, 104, 103)
    assert saving(pairs * 20) == saving(pairs)
    assert RULE.failures(pairs_costing(50) * 20) == ["one task gives no interval"]


def test_a_saving_fails_if_the_mechanism_did_not_fire():
    assert RULE.failures(pairs_costing(80, 80, prompt="EXTRA")) == ["the mechanism did not fire"]
    for rule in (Rule(), Rule(drops=["EXTRA", "never sent"]), Rule(drops=["plain"]), Rule(adds=["EXTRA"])):
        assert rule.failures(pairs_costing(80, 80)) == ["the mechanism did not fire"]
    assert Rule(adds=["plain"]).failures(pairs_costing(80, 80)) == []


def test_a_saving_fails_if_it_costs_a_right_answer():
    (baseline, candidate), *rest = pairs_costing(80, 80, 80)
    assert RULE.failures([(baseline, replace(candidate, fault="wrong")), *rest]) == [
        "fewer answers are right"
    ]


def test_a_run_that_breaks_off_voids_the_comparison():
    first, *rest = pairs_costing(10, 80, 80)
    broken = tuple(replace(run, outcome="error", fault="error") for run in first)
    assert RULE.failures([broken, *rest]) == ["a run broke off"]


def test_the_bill_holds_cached_input_and_hidden_reasoning():
    assert call(100, prompt_tokens_details={"cached_tokens": 90}).billed == 100
    assert call(100, total_tokens=150).billed == 150


def test_the_audits_share_is_of_the_whole_bill():
    runs = [run("a", call(100), call(100, kind="audit")), run("b", call(600))]
    assert summarise(runs).audit_share == 100 / 800


def test_pairs_alternate_by_task_and_by_repeat():
    order = []

    def note(tool, task):
        order.append(tool.name)
        return tool.name

    pairs = list(matched_pairs(DEngine("a"), DEngine("b"), list(TASKS.values())[:2], 2, note))
    assert pairs == [("a", "b")] * 4
    assert "".join(order) == "ab" + "ba" + "ba" + "ab"


def test_the_send_all_baseline_sends_what_the_product_leaves_out():
    files = {".dengine.yml": (ROOT / "benchmarks/shop-conventions.yml").read_bytes()}
    tools = (DEngine(command=[sys.executable, "-m", "benchmarks.send_all"]), DEngine())
    pair = tuple(run_task(tool, TASKS["trap-already-there"], more_files=files) for tool in tools)
    assert [run.fault for run in pair] == ["", ""]
    assert list(Rule(drops=["MOVE old/path", "reuse a product's id"]).firings([pair]).values()) == [1, 1]


def test_a_prompt_must_hold_the_lines_that_the_reply_quotes():
    task = TASKS["operation-order"]
    assert task.is_answerable_from(task.edits[0].search)
    assert not task.is_answerable_from(task.request)


def test_the_meter_counts_tool_definitions_and_tool_calls():
    meter = Meter(lambda _: completion("", [{"function": {"name": "read", "arguments": "{}"}}]))
    assert ask(meter, tools=[{"name": "read"}], stream=True).text.endswith("data: [DONE]\n\n")
    assert meter.calls[0].tokens == count_tokens('[{"name":"read"}]\n\nHello') + count_tokens("read{}")


def test_a_folder_takes_the_prompt_and_waits_for_its_reply(tmp_path):
    def folder():
        return Meter(saving_prompts(replies_from(tmp_path, "job"), tmp_path, "job"))

    assert "waiting for job.repair.reply.txt" in ask(folder(), "repair").text
    assert (tmp_path / "job.repair.prompt.txt").read_text() == "Hello"
    (tmp_path / "job.repair.reply.txt").write_text("Mended")
    meter = folder()
    assert "Mended" in ask(meter, "repair").text
    assert "waiting for job.repair2.reply.txt" in ask(meter, "repair").text


def test_a_live_models_usage_and_refusals_pass_through(model, monkeypatch):
    for name, value in {"LLM_BASE_URL": model.url, "LLM_API_KEY": "key", "LLM_MODEL": "named"}.items():
        monkeypatch.setenv(name, value)
    model.answers[""] = [lambda it: it.reply("Hi", count=lambda _: 77), lambda it: it.send(429, {})]
    meter = Meter(LiveModel())
    assert [ask(meter).status_code, ask(meter).status_code] == [200, 429]
    assert [call.billed for call in meter.calls] == [154]
    assert model.requests[0].body["model"] == "named"
