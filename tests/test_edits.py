"""Reading replies and placing blocks. No git and no compiler: these stages take values and return values."""

import pytest

from dengine_action.edits import rules
from dengine_action.edits.answers import parse_audit, parse_selection
from dengine_action.edits.document import Document
from dengine_action.edits.reply import MAX_REPLY_CHARS, Move, Rename, parse_reply
from dengine_action.edits.weakening import check_test_keeps_its_strength
from dengine_action.result import Refusal
from tests.support.repos import block

KNOWN = {"src/a.ts", "src/b.ts", "src/my page.ts", "Makefile"}
BARE = "<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n"


def read(text):
    return [(it.path, *it.split_at(it.dividers[0])) for it in parse_reply(text, KNOWN).blocks]


def edited(text, *pairs, seen=range(10**6), path="src/a.ts"):
    document = Document(path, text, seen)
    for parsed in parse_reply("".join(block(path, *pair) for pair in pairs), {path}).blocks:
        document.apply(parsed)
    return document.text


@pytest.mark.parametrize(
    "reply",
    [
        f"src/a.ts\n{BARE}".replace("\n", "\r\n"),
        f"```ts\nsrc/a.ts\n{BARE}```",
        f"```ts\n// src/a.ts\n{BARE}```",
        f'```ts title="src/a.ts"\n{BARE}```',
        f"```typescript:src/a.ts\n{BARE}```",
        f"### `./src/a.ts`\n\n{BARE}",
        f"**File:** src/a.ts\n{BARE}",
        f"Here is the change to `src/a.ts`:\n\n~~~\n{BARE}~~~\nDELETE requests now need a token.",
        f"src/a.ts\n{BARE}NEED I say more?",
        "src/a.ts\n<<<<<< search\nold\n=====\nnew\n>>>>>>>> REPLACE ",
        "<<<<<<< SEARCH src/a.ts\nold\n=======\nnew\n>>>>>>> REPLACE",
        "1. src/a.ts\n" + "".join(f"   {line}\n" for line in BARE.splitlines()),
        f"src/b.ts\n{BARE}</think>\nsrc/a.ts\n{BARE}",
        f"Sure.\n<thinking>\nsrc/b.ts\n{BARE}DELETE src/b.ts\n</thinking>\nsrc/a.ts\n{BARE}",
        f"src/a.ts\n{BARE}src/a.ts\n{BARE}",
    ],
)
def test_replies_as_models_write_them(reply):
    assert read(reply) == [("src/a.ts", ["old"], ["new"])]
    assert parse_reply(reply, KNOWN).deletions == []


def test_a_path_given_once_holds_until_another():
    other = BARE.replace("old", "older")

    paths = [path for path, _, _ in read(f"src/my page.ts\n{BARE}\nAnd then:\n{other}Makefile\n{BARE}")]

    assert paths == ["src/my page.ts", "src/my page.ts", "Makefile"]


def test_marker_and_directive_lines_inside_a_block_are_code():
    code = ["DELETE src/b.ts", "NO_CHANGE", "<think>", "</think>", "```", *BARE.splitlines()]

    reply = block("src/a.ts", "old\n", "\n".join(code) + "\n")

    assert read(reply) == [("src/a.ts", ["old"], code)] and not parse_reply(reply, KNOWN).deletions


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (BARE, "no path"),
        (f"src/a.ts\n{BARE}Unlike src/b.ts, this one is simple\n{BARE}", "no path"),
        (f"src/a.ts\n<<<<<<< SEARCH\nold\n=======\nnew\nsrc/b.ts\n{BARE}", "never closed"),
        ("src/a.ts\n<<<<<<< SEARCH\nold\n>>>>>>> REPLACE", "no `=======`"),
        (f"src/a.ts\n{BARE}old\n=======\nnew\n>>>>>>> REPLACE", "no `<<<<<<< SEARCH`"),
        (f"src/a.ts\n{BARE}src/b.ts\n<<<<<<< SEA", "cut off"),
        (f"<think>\nsrc/a.ts\n{BARE}", "inside its reasoning"),
        (f"NO_CHANGE fine\nsrc/a.ts\n{BARE}", "both"),
        ("", "no SEARCH/REPLACE"),
        ("x" * (MAX_REPLY_CHARS + 1), "over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_replies_that_are_refused(reply, said):
    with pytest.raises(Refusal, match=said):
        parse_reply(reply, KNOWN)


def test_directives():
    reply = parse_reply(
        "**TITLE:** Tidy up\nDELETE `src/b.ts`\nRENAME src/a.ts#a -> b\nMOVE src/my page.ts src/our page.ts",
        KNOWN,
    )

    assert (reply.title, reply.deletions) == ("Tidy up", ["src/b.ts"])
    assert reply.refactorings == [Rename("src/a.ts", "a", "b"), Move("src/my page.ts", "src/our page.ts")]
    assert parse_reply("`NO_CHANGE`\n\nclamp does it.", KNOWN).no_change == "clamp does it."


@pytest.mark.parametrize(
    ("text", "pairs", "expected"),
    [
        ("a\nb\n", [("b\n", "B\n"), ("a\n", "A\n")], "A\nB\n"),
        ("x = 1\ny = 2\n", [("x = 1\n", "y = 2\n"), ("y = 2\n", "x = 1\n")], "y = 2\nx = 1\n"),
        ("a\n", [("a\n", "b\n"), ("b\n", "c\n")], "c\n"),
        ("a\r\nb\nc\r\n", [("a\nb\nc\n", "a\nB\nc\nd\n")], "a\r\nB\nc\r\nd\r\n"),
        ("a\nb", [("b\n", "b\nc\n")], "a\nb\nc"),
        ("// caf\udce9\na\n", [("// caf\ufffd\na\n", "// caf\ufffd\nb\n")], "// caf\udce9\nb\n"),
        ("a\x0cb\u2028c\nd\n", [("d\n", "e\n")], "a\x0cb\u2028c\ne\n"),
        ("keep  \nold\n", [("keep\nold\n", "keep\nnew\n")], "keep  \nnew\n"),
        ("a\n", [("\na\n\n", "\nb\n\n")], "b\n"),
        (
            "f() {\n\tg();\n}\n",
            [("  g();\n", "  if (x) {\n    g();\n  }\n")],
            "f() {\n\tif (x) {\n\t\tg();\n\t}\n}\n",
        ),
        (
            "f() {\n    g();\n}\n",
            [("f() {\n  g();\n", "f() {\n  if (x) {\n    g();\n  }\n")],
            "f() {\n    if (x) {\n        g();\n    }\n}\n",
        ),
        ("f() {\n  g();\n}\n", [("g();\n", "  h();\n")], "f() {\n  h();\n}\n"),
        (
            "f() {\n  g();\n}\n",
            [("g();\n", "/**\n * Why.\n */\ng();\n")],
            "f() {\n  /**\n   * Why.\n   */\n  g();\n}\n",
        ),
        (
            "const fee = amount * 0.029;\n",
            [("const fee = amount * 0.025;\n", "const fee = round(amount * 0.025);\n")],
            "const fee = round(amount * 0.029);\n",
        ),
        (
            "export const limit = 1;\n",
            [("export const limit = 1\n", "export const limit = 2\n")],
            "export const limit = 2;\n",
        ),
        (
            "function total(lines) {\n  // Net.\n  const sum = add(lines);\n  return round(sum);\n}\n",
            [
                (
                    "function total(lines) {\n  const sum = add(lines);\n  return round(sum);\n}\n",
                    "function total(lines) {\n  const sum = add(lines);\n  return floor(sum);\n}\n",
                )
            ],
            "function total(lines) {\n  // Net.\n  const sum = add(lines);\n  return floor(sum);\n}\n",
        ),
        (
            "function total(lines) {\n  return sumOfAll(lines);\n}\n",
            [
                (
                    "function total(lines) {\n  return sumOfAl(lines);\n}\n",
                    "function total(lines) {\n  return lines.length;\n}\n",
                )
            ],
            "function total(lines) {\n  return lines.length;\n}\n",
        ),
    ],
)
def test_an_edit_gives_exactly_the_intended_text(text, pairs, expected):
    assert edited(text, *pairs) == expected


RATES = "function net(amount) {\n  const rate = 0.029;\n  log(amount);\n  return amount * rate;\n}\n"


@pytest.mark.parametrize(
    ("text", "search", "replace", "said"),
    [
        ("a\r\nb\na\n", "a\n", "c\n", "fits 2 places"),
        (
            "const timeoutForReads = 5000;\n",
            "const timeoutForWrites = 5000;\n",
            "const timeoutForWrites = 9;\n",
            "timeoutForReads",
        ),
        (RATES + RATES.replace("net", "vat"), RATES.replace("net", "sum"), "", "fits 2 places"),
        (
            RATES,
            RATES.replace("29", "25"),
            RATES.replace("29", "25").replace("}", "  const rate = 0.025;\n}"),
            "0.029",
        ),
        (RATES, RATES.replace("29", "25"), RATES.replace("29", "25").replace("* rate", "* 0.025"), "0.029"),
        ("a = 1; // caf\udce9\n", "a = 1; // caf\ufffd\n", "a = 2; // caf\ufffd\n", "not UTF-8"),
        ("a\n", "a\n", "b\n=======\n", "second"),
    ],
)
def test_an_edit_that_could_be_wrong_is_refused(text, search, replace, said):
    with pytest.raises(Refusal, match=said):
        edited(text, (search, replace))


def test_a_search_that_is_unique_in_what_was_shown_lands_there():
    assert edited("a\nb\na\n", ("a\n", "c\n"), seen={1, 2}) == "a\nb\nc\n"


@pytest.mark.parametrize(
    ("line", "is_placeholder"),
    [
        *(
            (line, True)
            for line in (
                "// ...",
                "/* ... existing code ... */",
                "{/* rest of the component */}",
                "// remaining methods unchanged",
                "// (same as before)",
                "...",
                "⋮ lines 3-9",
            )
        ),
        *(
            (line, False)
            for line in (
                "// Returns the cart unchanged when it is empty.",
                "// The rest of the cents go to the last line.",
                "f(...rest);",
                "// Loading...",
                "// ...but only once",
            )
        ),
    ],
)
def test_placeholders(line, is_placeholder):
    try:
        rules.check_no_placeholder("a.ts", "work();\n", f"{line}\n")
    except Refusal:
        assert is_placeholder
    else:
        assert not is_placeholder


@pytest.mark.parametrize(
    ("before", "after", "added"),
    [
        ("a();\n", "/* @ts-expect-error */\na();\n", "@ts-expect-error"),
        ("a();\n", "/// @TS-NOCHECK\na();\n", "@TS-NOCHECK"),
        ("// @ts-ignore\na();\nb();\nc();\n", "a();\nb();\n// @ts-ignore\nc();\n", "@ts-ignore"),
        ("// @ts-ignore\na();\nb();\n", "// @ts-ignore\nb();\n", None),
        ("// @ts-ignore old\na();\n", "// @ts-ignore new\na(1);\n", None),
        ("a();\n", "a('// @ts-ignore');\n", None),
    ],
)
def test_suppressions(before, after, added):
    assert rules.added_suppression("a.ts", before, after) == added


@pytest.mark.parametrize(
    "after",
    [
        "f(x as any);",
        "f(<any>x);",
        "let y: any[] = x;",
        "f(x as unknown as T);",
        "f((x as unknown) as T);",
        "f(x as never);",
    ],
)
def test_type_escapes(after):
    rules.check_no_type_escape("a.ts", "f(x);", "f(x as T); // any value\nPromise.any(['any']);")
    with pytest.raises(Refusal):
        rules.check_no_type_escape("a.ts", "f(x);", after)


TEST = "it('adds', () => {\n  expect(add(1, 2)).toBe(3);\n  assert.equal(add(0, 0), 0);\n});\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("it(", "it.skip("),
        ("it(", "xit("),
        ("toBe(3)", "toBe(4)"),
        (".toBe(3)", ".toBeDefined()"),
        (".toBe", ".not.toBe"),
        ("add(1, 2)", "3"),
        ("  expect", "  // expect"),
        ("  expect", "  return;\n  expect"),
        ("), 0)", "), 1)"),
    ],
)
def test_weakened_tests(old, new):
    check_test_keeps_its_strength("a.test.ts", TEST, TEST, TEST.replace("add(", "sum('EUR', "))
    with pytest.raises(Refusal):
        check_test_keeps_its_strength("a.test.ts", TEST, TEST, TEST.replace(old, new))


@pytest.mark.parametrize(
    ("reply", "passed"),
    [
        *(
            (it, True)
            for it in (
                "OK",
                "ok.",
                "**OK**\nNothing would FAIL.",
                "Verdict: OK_WITH_OBSERVATIONS - fine",
                "<think>FAIL?</think>OK",
                "```\nOK\n```",
                "OK\nFAIL cases are handled well.",
            )
        ),
        *(
            (it, False)
            for it in (
                "FAIL",
                "",
                "Looks good",
                "OKAY",
                "NOT OK",
                "OK or FAIL",
                "OK, let me see.\nFAIL: it is wrong",
                "<think>OK",
                "OK/FAIL",
            )
        ),
    ],
)
def test_verdicts(reply, passed):
    assert parse_audit(reply).passed is passed


def test_a_selection_keeps_only_real_paths():
    reply = "Sure:\n```\n1. `src/a.ts#add`\n- ./src/my page.ts: the page\nsrc/nope.ts\n```"

    assert parse_selection(reply, KNOWN) == ["src/a.ts#add", "src/my page.ts"]


@pytest.mark.parametrize(
    "heading",
    ["src/a.ts\nUse the Node.js API:", "src/a.ts#add", "src/a.ts:12", "Update `src/a.ts` to retry more:"],
)
def test_looser_headings(heading):
    assert read(f"{heading}\n{BARE}NO_CHANGE src/b.ts is fine.") == [("src/a.ts", ["old"], ["new"])]


def test_directives_among_prose():
    assert parse_reply(f"src/a.ts\n{BARE}- `DELETE /users/:id`", KNOWN).deletions == []
    assert parse_reply("NEED src/a.ts#add src/b.ts", KNOWN).needs == ["src/a.ts#add", "src/b.ts"]
    assert parse_reply("UNCLEAR Which:\n- this\n- that", KNOWN).unclear == "Which:\n- this\n- that"
    with pytest.raises(Refusal, match="nothing else"):
        parse_reply(f"src/a.ts\n{BARE}- DELETE src/b.ts once nothing imports it", KNOWN)


PRICE = "function addTax(total) {\n  const unit = 'EUR';\n"
PRICE += "  log(total, 'USD');\n  return format(total, unit);\n}\n"


@pytest.mark.parametrize(
    ("search", "change"),
    [
        (
            PRICE.replace("EUR", "USD"),
            lambda it: it.replace("  const unit = 'USD';\n", "").replace("unit)", "'USD')"),
        ),
        (PRICE.replace("addTax", "addTip"), lambda it: it.replace("format", "round")),
        (PRICE.replace("addTax", "addTip"), lambda it: ""),
    ],
)
def test_a_fuzzy_match_takes_neither_a_look_alike_nor_a_remembered_value(search, change):
    with pytest.raises(Refusal, match="nearest real lines"):
        edited(PRICE, (search, change(search)))


def test_a_guard_that_throws_weakens_no_test_and_an_untyped_module_is_an_escape():
    check_test_keeps_its_strength(
        "a.test.ts", TEST, TEST, TEST.replace("  exp", "  if (!a) throw new Error();\n  exp")
    )
    with pytest.raises(Refusal):
        check_test_keeps_its_strength("a.test.ts", TEST, TEST, TEST.replace("  exp", "  if (a) exp"))
    with pytest.raises(Refusal):
        rules.check_no_type_escape("a.d.ts", "", "declare module 'nope';\n")


def test_a_verdict_that_comes_after_an_ok():
    assert not parse_audit("Ok, the diff removes the check, so it is a FAIL.").passed
    assert parse_audit("OK\nFAIL: none").passed


def test_text_that_is_far_from_parsing_is_refused_not_searched():
    with pytest.raises(Refusal, match="too far from valid"):
        rules.added_suppression("a.ts", "", "// @ts-ignore\nconst a: string " + "(" * 400_000)


def test_a_suppression_may_move_with_its_line_but_not_to_another():
    before = "// @ts-expect-error\nbad();\none();\ntwo();\nthree();\n"
    assert not rules.added_suppression(
        "a.ts", before, "one();\ntwo();\nthree();\n  // @ts-expect-error\nbad();\n"
    )
    assert rules.added_suppression("a.ts", before, "bad();\none();\ntwo();\n// @ts-expect-error\nthree();\n")


@pytest.mark.parametrize("path", ["a.ts", "a.tsx", "a.js", "a.mts"])
def test_an_escape_is_seen_in_every_kind_of_script(path):
    rules.check_no_type_escape(path, "", "let a = 1;\n")
    with pytest.raises(Refusal):
        rules.check_no_type_escape(path, "", "let a: any = 1;\n")


def test_a_test_may_read_the_same_value_in_a_new_way():
    before = "assert.equal(response.headers['type'], 'html');"
    check_test_keeps_its_strength("a.test.ts", before, before, before.replace("['type']", ".get('type')"))
