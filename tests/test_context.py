"""What the model sees: selection, slices, NEED, the repo's rules, and what is never sent."""

import re
import time

import pytest

from dengine_action.context.conventions import MAX_RULE_CHARS
from dengine_action.context.excerpts import Source
from dengine_action.context.query import Query
from dengine_action.context.relevance import chunk_chances
from dengine_action.context.request import MAX_REQUEST_CHARS, Request
from dengine_action.edits.answers import parse_selection
from dengine_action.model.budget import estimate_prompt
from dengine_action.model.session import Session
from dengine_action.result import Failure
from dengine_action.run.briefing import Briefing, picks_needed
from dengine_action.run.job import Job
from dengine_action.run.planning import plan
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot
from tests.support.repos import API_KEY, LIMIT, RAISE, block, make_repo, run, shop_files


def steps(numbers):
    return "".join(
        f"export function step{n}(value: number): number {{\n"
        f"  const scaled = value * {n};\n  const floor = 0;\n  return Math.max(floor, scaled);\n}}\n\n"
        for n in numbers
    )


LEDGER = {
    "src/money.ts": "export interface Money {\n  cents: number;\n}\n\n"
    "export function toMoney(cents: number): Money {\n  return { cents: Math.round(cents) };\n}\n",
    "src/ledger.ts": 'import { type Money, toMoney } from "./money.js";\n\n'
    "interface Invoice {\n  amountDue: number;\n}\n\n"
    + steps(range(200))
    + "export function settleInvoice(invoice: Invoice): Money {\n"
    "  const floor = 0;\n  return toMoney(Math.max(floor, step7(invoice.amountDue)));\n}\n\n"
    + steps(range(200, 400)),
    "src/report.ts": 'import { settleInvoice } from "./ledger.js";\n\n'
    + steps(range(400, 500))
    + "export const due = settleInvoice({ amountDue: 3 });\n",
    "src/stranger.ts": "const settleInvoice = 1;\nexport default settleInvoice;\n",
}
CROWD = {f"src/area{n}/widget{n}.ts": f"export const widget{n} = 'total price {n}';\n" for n in range(300)}
SECRET = "hunter2-do-not-send"


def snapshot_of(folder, files, **options):
    repo = Repo.containing(make_repo(folder, files, compiler=None, **options))
    return Snapshot(repo, repo.head())


def planned(base, model, request, *files, **settings):
    llm = {"llm_base_url": model.url, "llm_api_key": API_KEY, "llm_model": "scripted"}
    return plan(Job(Request(request), files), base, Settings(**llm, **settings))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return snapshot_of(tmp_path_factory.mktemp("shop"), shop_files())


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    routes = {"src/app/(shop)/[id]/page.tsx": LIMIT, "src/my notes.ts": LIMIT}
    return snapshot_of(tmp_path_factory.mktemp("large"), LEDGER | CROWD | routes)


@pytest.mark.parametrize(
    ("words", "path", "line"),
    [
        ("see src/money.ts", "src/money.ts", "cents: number"),
        ("see `money.ts`.", "src/money.ts", "cents: number"),
        ("see [this](src/money.ts)", "src/money.ts", "cents: number"),
        ("修改src/money.ts的价格", "src/money.ts", "cents: number"),
        ("see src/app/(shop)/[id]/page.tsx", "src/app/(shop)/[id]/page.tsx", LIMIT),
        ("see src/my notes.ts", "src/my notes.ts", LIMIT),
        ("see src/ledger.ts#step333", "src/ledger.ts", "value * 333;"),
        ("see ledger.ts line 608", "src/ledger.ts", "value * 100;"),
        ("as toMoney does", "src/money.ts", "Math.round(cents)"),
        ("像toMoney一样", "src/money.ts", "Math.round(cents)"),
        ("TypeError\n    at run (/home/ci/app/src/ledger.ts:608:9)", "src/ledger.ts", "value * 100;"),
        ("at file:///srv/dist/ledger.js:608:9", "src/ledger.ts", "value * 100;"),
        (r"at run (C:\app\src\ledger.ts:608:9)", "src/ledger.ts", "value * 100;"),
        ("src/ledger.ts(608,9): error TS2322: Wrong.", "src/ledger.ts", "value * 100;"),
        ("src/ledger.ts:608:9 - error TS2322: Wrong.", "src/ledger.ts", "value * 100;"),
    ],
)
def test_what_the_request_points_at_is_shown_whatever_the_selector_says(large, model, words, path, line):
    result = planned(large, model.says(select="src/area1/widget1.ts"), f"Mend the total price, {words}")
    assert path in result.change.files
    assert line in result.forecast.prompt


def test_a_frame_in_a_dependency_names_no_file(large, model):
    request = "Mend the total price\n    at x (/app/node_modules/lib/src/money.ts:1:1)"
    assert planned(large, model.says(select="src/area1/widget1.ts"), request).change.files == [
        "src/area1/widget1.ts"
    ]


def test_the_selector_sees_a_short_list_with_symbols(large, model):
    planned(large, model, "Round the cents in toMoney down")
    lines = model.prompt("select").splitlines()
    listed = [line for line in lines if line.startswith("src/")]
    assert listed[0].startswith("src/money.ts: ")
    assert "toMoney" in listed[0]
    assert len(listed) <= 40


def test_even_a_vague_request_does_not_list_the_whole_tree(large, model):
    planned(large, model, "Make it better")
    assert 10 < len(parse_selection(model.prompt("select"), CROWD)) <= len(CROWD) / 2


@pytest.mark.parametrize(
    ("words", "files"),
    [("Add a formatDate function to src/utils.ts", ()), ("Add a formatDate function", ("src/utils.ts",))],
)
def test_the_selector_is_skipped_when_the_file_is_named(shop, model, words, files):
    assert planned(shop, model, words, *files).change.files == ["src/utils.ts"]
    assert model.kinds == []


def test_the_selector_is_skipped_in_a_repo_of_one_file(tmp_path, model):
    assert planned(snapshot_of(tmp_path, None), model, "Double it").change.files == ["src/a.ts"]
    assert model.kinds == []


def test_the_selector_is_asked_when_a_named_file_is_not_the_whole_story(shop, model):
    planned(shop, model, "In src/utils.ts, add a helper that formats the result of checkoutTotal")
    assert model.kinds == ["select"]


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "I cannot tell.",
        "src/missing.ts\n../outside.ts\n/etc/hosts",
        lambda request: request.reply("src/utils.ts", "length"),
    ],
)
def test_an_unusable_selection_falls_back_to_the_ranking(shop, model, answer):
    result = planned(shop, model.says(select=answer), "Take the voucher off before tax")
    assert model.kinds == ["select"]
    assert result.change.files[0] == "src/pricing.ts"


def test_a_text_file_is_listed_when_it_holds_the_words(tmp_path, model):
    base = snapshot_of(tmp_path, CROWD | {"locales/en.json": '{"cta": "Proceed to checkout"}\n'})
    planned(base, model, 'Change "Proceed to checkout" to "Pay"')
    assert "locales/en.json" in model.prompt("select")


def test_a_small_file_is_shown_whole(shop, model):
    prompt = planned(shop, model, "Check the quantity", "src/cart.ts#addToCart").forecast.prompt
    assert shop.text("src/cart.ts") in prompt
    assert "⋮" not in prompt


@pytest.mark.parametrize(
    ("words", "file"),
    [
        ("Let it go below zero", "src/ledger.ts#settleInvoice"),
        ("Let settleInvoice go below zero", "src/ledger.ts"),
    ],
)
def test_a_slice_has_imports_an_outline_and_what_it_uses(large, model, words, file):
    prompt = planned(large, model, words, file).forecast.prompt
    assert "return toMoney(Math.max(floor, step7(invoice.amountDue)));" in prompt
    assert 'import { type Money, toMoney } from "./money.js";' in prompt
    assert any(line.startswith("⋮ lines") and "step" in line for line in prompt.splitlines())
    for used in (
        "amountDue: number;",
        "step7(value: number)",
        "toMoney(cents: number): Money",
        "  cents: number;",
    ):
        assert used in prompt
    assert len(prompt) < len(LEDGER["src/ledger.ts"]) / 6


def test_the_body_of_a_called_function_is_shown_unless_it_outweighs_the_prompt(tmp_path, model):
    caller = 'import { toMoney } from "./money.js";\nexport const due = toMoney(3);\n'
    files = {
        "src/money.ts": LEDGER["src/money.ts"],
        "src/a.ts": caller,
        "src/b.ts": caller + steps(range(20)),
    }
    base = snapshot_of(tmp_path, files)
    small, larger = (planned(base, model, "Charge", it).forecast.prompt for it in ("src/a.ts", "src/b.ts"))
    assert "toMoney(cents: number)" in small
    assert "Math.round(cents)" not in small
    assert "Math.round(cents)" in larger


def test_the_rest_of_the_list_is_a_tree_that_a_reply_may_copy(tmp_path, model):
    odd = ["src/ui/a b.ts", "src/ui/z,{z}.ts", "src/ui/deep/down/View.tsx", "src/ui/deep/down/env.d.ts"]
    files = {f"src/parts/p{n:02}.ts": steps([n, n + 50]) for n in range(18)} | dict.fromkeys(odd, "\n")
    model.says(select="src/\n parts/ p12 p13#step13\nsrc/ui/View.tsx")
    result = planned(snapshot_of(tmp_path, files), model, "Make it better")
    prompt = model.prompt("select")
    assert re.search(
        r"^src/\n parts/( p\d\d){8}\n ui/ z,\{z\}\n  deep/down/ View.tsx env.d.ts$", prompt, re.M
    )
    assert sorted(parse_selection(prompt, files)) == sorted(files)
    assert result.change.files == ["src/parts/p12.ts", "src/parts/p13.ts", "src/ui/deep/down/View.tsx"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("src/a/b/cart", ["src/a/b/cart.ts"]),
        ("b/cart.ts#add", ["src/a/b/cart.ts#add"]),
        ("src/cart.ts", ["src/a/b/cart.ts"]),
        ("src/c/cart.ts", []),
        ("src/index.ts", []),
        ("cart", []),
    ],
)
def test_a_path_with_folders_left_out_counts_if_only_one_fits(written, meant):
    listed = ["src/a/b/cart.ts", "src/a/index.ts", "src/b/index.ts"]
    assert parse_selection(written, listed, listed) == meant


def test_a_rare_name_leads_from_the_match_in_one_file_to_its_place_in_another():
    match = "export function refund() {\n  return ledgerQuirk;\n}\n"
    tied = "export function zed() {\n  return ledgerQuirk;\n}\n"
    decoy = "export function yod() {\n  return otherThing;\n}\n"
    first = Source("a.ts", match + steps(range(20)) + decoy.replace("yod", "wye"))
    second = Source("b.ts", decoy + steps(range(50, 60)) + tied + steps(range(60, 70)))
    chances = chunk_chances([first, second], Query("Round a refund"))["b.ts"]
    assert "ledgerQuirk" in second.text_of(second.chunks[chances.index(max(chances))].lines)


def test_a_wide_change_is_shown_more_of_each_file(tmp_path, model):
    files = {f"src/f{n}.ts": steps(range(100 * n, 100 * n + 99)) for n in range(4)}
    base = snapshot_of(tmp_path, files)
    narrow, wide = (
        planned(base, model, "Mend it", *[*files][:count], max_tokens=60_000).forecast.prompt
        for count in (3, 4)
    )
    assert "⋮" in narrow
    assert "⋮" not in wide


def test_a_long_report_is_shown_all_of_the_first_file_to_change(tmp_path, model):
    base = snapshot_of(
        tmp_path, {f"src/f{n}.ts": steps(range(200 * n, 200 * n + 140 - 20 * n)) for n in range(3)}
    )
    report = " ".join(f"{a}{b}ork" for a in "bcdfgh" for b in "aeiouy")

    def shown(request):
        model.says(select="src/f0.ts\nsrc/f1.ts\nsrc/f2.ts")
        return set(map(int, re.findall(r"value \* (\d+);", planned(base, model, request).forecast.prompt)))

    assert shown(report).issuperset(range(140))
    assert not shown("Mend it").issuperset(range(140))


@pytest.mark.parametrize("divider", ["READ\n", "\n**READ:**\n", "READ "])
def test_files_to_be_read_are_shown_briefly_and_make_no_change_wide(tmp_path, model, divider):
    base = snapshot_of(tmp_path, {f"src/f{n}.ts": steps(range(100 * n, 100 * n + 99)) for n in range(4)})
    model.says(select=f"src/f0.ts\n{divider}src/f1.ts#step150\nsrc/f2.ts\nsrc/f3.ts")
    result = planned(base, model, "Mend it", max_tokens=60_000)
    shown = [int(it) // 100 for it in re.findall(r"value \* (\d+);", result.forecast.prompt)]
    assert "READ" in model.prompt("select")
    assert "value * 150;" in result.forecast.prompt
    assert shown.count(0) > 3 * (len(shown) - shown.count(0))


def test_a_test_that_the_selector_adds_to_source_code_is_shown_in_a_few_cases(tmp_path, model):
    cases = "".join(
        f'it("scales by {n}", () => {{\n  expect(step{n}(1)).toBe({n});\n}});\n' for n in range(99)
    )
    base = snapshot_of(tmp_path, CROWD | {"src/a.ts": steps(range(9)), "src/a.test.ts": cases})
    second, first = (
        planned(base, model.says(select=it), "Mend it").forecast.prompt.count("expect(")
        for it in ("src/a.ts\nsrc/a.test.ts", "src/a.test.ts\nsrc/a.ts")
    )
    assert 0 < second < first / 3


def test_a_huge_function_that_the_selector_names_is_sliced_by_the_request(tmp_path, model):
    inner = (steps(range(600)) + "function refund() {\n  return 41;\n}\n").replace("export ", "")
    base = snapshot_of(tmp_path, CROWD | {"src/a.ts": f"export function create() {{\n{inner}}}\n"})
    prompt = planned(base, model.says(select="src/a.ts#create"), "Round the refund").forecast.prompt
    assert "return 41;" in prompt
    assert len(prompt) < 12_000


def test_a_type_is_found_behind_an_index_file(tmp_path, model):
    files = {
        "src/a.ts": 'import type { Money } from "./lib/index.js";\nexport let free: Money;\n',
        "src/lib/index.ts": 'export * from "./money.js";\n',
        "src/lib/money.ts": LEDGER["src/money.ts"],
    }
    assert (
        "interface Money"
        in planned(snapshot_of(tmp_path, files), model, "Charge", "src/a.ts").forecast.prompt
    )


def test_a_request_about_every_function_shows_them_all(large, model):
    assert (
        "⋮" not in planned(large, model, "Document every exported function", "src/report.ts").forecast.prompt
    )


def test_callers_are_shown_when_a_signature_is_to_change(large, model):
    result = planned(large, model, "Add a currency parameter to settleInvoice", "src/ledger.ts")
    assert result.change.files == ["src/ledger.ts", "src/report.ts"]
    assert "export const due = settleInvoice({ amountDue: 3 });" in result.forecast.prompt
    assert "value * 450;" not in result.forecast.prompt
    for request in (
        "Log in settleInvoice",
        "Log in settleInvoice, as lib/async/take.ts does",
        "Log in settleInvoice\n\nIt takes ages. I call it so:\n```\nasync () => settleInvoice(a)\n```",
    ):
        assert planned(large, model, request, "src/ledger.ts").change.files == ["src/ledger.ts"]


def test_a_search_that_is_unique_in_the_slice_lands_there(tmp_path, model):
    repo = make_repo(tmp_path / "repo", LEDGER)
    model.says(propose=block("src/ledger.ts", "  const floor = 0;\n", "  const floor = 5;\n"))
    assert run(repo, model, "--file", "src/ledger.ts#step300").outcome == "green"
    assert model.kinds == ["propose"]
    assert "value * 300;\n  const floor = 5;" in (repo / "src/ledger.ts").read_text()


@pytest.mark.parametrize(
    ("need", "shown", "hidden"),
    [
        ("src/report.ts", LEDGER["src/report.ts"], "⋮"),
        ("src/ledger.ts#step333", "value * 333;", "value * 100;"),
        ("src/ledger.ts#608-610", "value * 100;", "value * 333;"),
        ("src/ledger.ts#amountDue", "step7(invoice.amountDue)", "value * 333;"),
        ("src/ledger.ts#99999-999999999", "import {", "value * 333;"),
    ],
    ids=["path", "symbol", "lines", "undeclared name", "lines past the end"],
)
def test_need_brings_in_what_was_missed(large, need, shown, hidden):
    briefing = Briefing(Job(Request("Make the change")), Layout(large), Settings(), Session(Settings()))
    [excerpt, *_] = briefing.view(picks_needed([need], large), large).excerpts
    assert shown.strip() in excerpt.text
    assert hidden not in excerpt.text


def test_need_is_answered_in_the_repair_call_and_never_with_a_secret(tmp_path, model):
    repo = make_repo(tmp_path / "repo", LEDGER | {"src/a.ts": LIMIT, ".env": f"TOKEN={SECRET}\n"})
    model.says(propose="NEED src/ledger.ts#step333\nNEED .env\nNEED .env#1-2", repair=RAISE)
    assert run(repo, model, "--file", "src/a.ts").outcome == "green"
    assert "value * 333;" in model.prompt("repair")
    assert LIMIT in model.prompt("repair")
    assert SECRET not in model.prompt("repair")


def test_a_convention_is_sent_only_when_a_selected_file_matches(shop, model):
    conventions = [
        {"paths": ["src/cart.ts"], "rule": "Never mutate."},
        {"paths": ["api/**"], "rule": "Use zod."},
    ]
    prompt = planned(shop, model, "Check it", "src/cart.ts", conventions=conventions).forecast.prompt
    assert "Never mutate." in prompt
    assert "Use zod." not in prompt


def test_agents_md_shares_the_cap_with_conventions(tmp_path, model):
    tools = "".join(f"- Always run `pnpm check{n}` before you commit.\n" for n in range(200))
    filler = "".join(f"- Prefer the style numbered {n} in all new code.\n" for n in range(200))
    files = {
        "AGENTS.md": f"# Guide\n\n{tools}{filler}- Never raise a limit above 9.\n",
        "src/AGENTS.md": "Use tabs here.\n",
        "other/AGENTS.md": "Use spaces there.\n",
        "src/a.ts": LIMIT,
    }
    base = snapshot_of(tmp_path, files)
    prompt = planned(
        base, model, "Raise the limit", "src/a.ts", conventions=[{"rule": "Be brief."}]
    ).forecast.prompt
    rules = prompt.partition("Rules of this repo:\n")[2].partition("\n\n")[0]
    assert rules.startswith("- Be brief.")
    assert "Never raise a limit" in rules
    assert "Use tabs here." in rules
    assert "pnpm" not in rules
    assert "Use spaces there." not in rules
    assert len(rules) <= MAX_RULE_CHARS


def test_agents_md_may_be_a_link_within_the_repo(tmp_path, model):
    base = snapshot_of(
        tmp_path, {"src/a.ts": LIMIT, "GUIDE.md": "Use tabs.\n"}, links={"AGENTS.md": "GUIDE.md"}
    )
    assert "Use tabs." in planned(base, model, "Raise it").forecast.prompt


@pytest.mark.parametrize("path", [".env", "src/.env.ts", "keys/server.pem", "src/secrets.json", ".npmrc"])
def test_a_secret_file_is_sent_by_no_route(tmp_path, model, path):
    files = CROWD | {
        path: f'import {{ login }} from "./a.js";\nexport const apiToken = login("{SECRET}");\n',
        "src/a.ts": f'import {{ apiToken }} from "../{path}";\nexport const login = () => apiToken;\n',
    }
    base = snapshot_of(tmp_path, files, links={"AGENTS.md": path, "src/link.ts": f"../{path}"})
    model.says(select=f"{path}\n{path}#apiToken\nsrc/link.ts\nsrc/a.ts")
    request = f"Add a parameter to login, for the apiToken in {path}:2 and src/link.ts"
    result = planned(base, model, request)
    assert result.change.files == ["src/a.ts"]
    assert SECRET not in "".join([result.forecast.prompt, *(it.prompt for it in model.requests)])
    for given in (path, "src/link.ts"):
        with pytest.raises(Failure):
            planned(base, model, request, given)


def test_the_instructions_come_first_and_do_not_vary_with_the_files(shop, large, model):
    small = planned(shop, model, "Check it", "src/cart.ts").forecast.prompt
    sliced = planned(large, model, "Log it", "src/ledger.ts").forecast.prompt
    assert sliced.startswith(small.partition("src/cart.ts")[0])


ODD_FILES = {
    "long": steps(range(8_400)),
    "one line": f"export const table = [{'1,' * 1_500_000}];\n",
    "one long line among others": f"export const icon = '{'M0 1' * 700_000}';\n{steps(range(3))}",
    "empty": "",
    "blank": "\n" * 50_000,
    "nested": f"export const deep = {'[' * 5_000}{']' * 5_000};\n{steps(range(50))}",
    "broken": "export function (((\n" * 2_000,
    "declarators": "export const " + ",\n".join(f"a{n} = {n}" for n in range(5_000)) + ";\n",
    "chinese": "".join(f"export const text{n} = '{'价格总计' * 20}';\n" for n in range(2_000)),
}


@pytest.mark.parametrize("name", ODD_FILES)
def test_an_odd_file_gives_a_prompt_within_the_budget(tmp_path, model, name):
    base = snapshot_of(tmp_path, {"src/odd.ts": ODD_FILES[name], "src/a.ts": LIMIT})
    started = time.process_time()
    result = planned(base, model.says(select="src/odd.ts"), "Document every function of the 价格 table")
    assert "src/odd.ts" in result.change.files
    assert estimate_prompt(result.forecast.prompt) < Settings().max_tokens * 0.7
    assert time.process_time() - started < 10


@pytest.mark.parametrize(
    "piece", ["a", "(", "a/", "a.", "`", "a-", "aB", " ", "all ", "价", "page.tsx:1 ", "$"]
)
def test_the_longest_request_is_read_quickly(large, model, piece):
    started = time.process_time()
    planned(large, model, ("x" + piece * MAX_REQUEST_CHARS)[:MAX_REQUEST_CHARS])
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    "words", ["Redondea el número de envío", "Округли стоимость доставки", "修改运费计算"]
)
def test_a_request_in_another_language_finds_its_words(tmp_path, model, words):
    comment = "// número de envío, стоимость доставки, 计算运费\n"
    base = snapshot_of(tmp_path, CROWD | {"src/z.ts": comment + LIMIT})
    assert planned(base, model, words).change.files[0] == "src/z.ts"


def test_line_ends_and_a_byte_order_mark_are_not_shown(tmp_path, model):
    plain = snapshot_of(tmp_path / "plain", LEDGER)
    windows = snapshot_of(
        tmp_path / "windows", {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in LEDGER.items()}
    )
    prompts = {
        planned(base, model, "Log it", "src/ledger.ts#settleInvoice").forecast.prompt
        for base in (plain, windows)
    }
    assert len(prompts) == 1


def test_need_adds_to_what_was_shown(tmp_path, model):
    parts = (
        f"export function step{n}(value: number): number {{\n  return value * {n};\n}}\n" for n in range(900)
    )
    repo = make_repo(tmp_path / "repo", {"src/steps.ts": "".join(parts)})
    model.says(propose="NEED src/steps.ts#step777", repair="NO_CHANGE It is so.")

    run(repo, model, "--file=src/steps.ts", request="Round the value that each step gives back")

    first, second = (set(re.findall(r"value \* \d+;", model.prompt(it))) for it in ("propose", "repair"))
    assert len(first) > 10 and "value * 777;" not in first
    assert second >= first | {"value * 777;"}
