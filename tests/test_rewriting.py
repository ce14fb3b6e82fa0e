import pytest

from dengine_action.edits.applying import Licence, apply_reply
from dengine_action.edits.reply import parse_reply
from dengine_action.result import Refusal
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot
from tests.support.repos import block, commit, run

WARN = "log.warn($MESSAGE, $ERROR)", "log.warn({ err: $ERROR }, $MESSAGE)"


def rule(pattern, replacement, glob="src/**"):
    return block(f"REWRITE {glob}", f"{pattern}\n", f"{replacement}\n")


def applied(repo, files, reply):
    base = Snapshot(Repo.containing(repo), "HEAD").changed(files)
    return apply_reply(parse_reply(reply, base), base, {}, Licence())


@pytest.mark.parametrize(
    ("how", "before", "after"),
    [
        (WARN, 'é = "😀"; log.warn("a", e);', 'é = "😀"; log.warn({ err: e }, "a");'),
        (WARN, "log.warn(m, // why\n  e);", "log.warn({ err: e }, m) /* why */;"),
        (WARN, "log.warn(f(/* in */ 1), e);", "log.warn({ err: e }, f(/* in */ 1));"),
        (WARN, "log.warn(log.warn(a, b), c);", "log.warn({ err: c }, log.warn({ err: b }, a));"),
        (
            WARN,
            "\ufeff// log.warn(a, b)\nlog.warn(a, b);",
            "\ufeff// log.warn(a, b)\nlog.warn({ err: b }, a);",
        ),
        (("f($$$ALL)", "f(ctx, $$$ALL)"), "f(); f(1, 2,);", "f(ctx); f(ctx, 1, 2);"),
        (("size($A)", "$A.length"), "size(a || b); size(a.b);", "(a || b).length; a.b.length;"),
        (("twice($A)", "$A * 2"), "twice(a + 1).toFixed();", "((a + 1) * 2).toFixed();"),
        (("is($A, $B)", "$A === $B"), "is(x, a || b);", "x === (a || b);"),
        (("has($A, $B)", "$A in $B"), "has(k, a ?? b);", "k in (a ?? b);"),
        (("give($A)", "() => { return $A; }"), "give(a || b);", "() => { return a || b; };"),
        (("$A == $B", "$A === $B"), "a + 1 == b && c;", "a + 1 === b && c;"),
        (("$A == $B", "!$A || $B"), "a == b && c;", "(!a || b) && c;"),
        (("less($A, $B)", "$A - $B"), "less(a - b, c - d); less(a, -b);", "a - b - (c - d); a - (-b);"),
        (("or($A, $B)", "$A ?? $B"), "or(a && b, c);", "(a && b) ?? c;"),
        (("or($A, $B)", "$A || $B"), "or(a, b)[0]; c[or(a, b)];", "(a || b)[0]; c[a || b];"),
        (("pick($A)", "$A ? 1 : $A"), "pick(a ? b : c);", "(a ? b : c) ? 1 : a ? b : c;"),
        (("lazy($A)", "() => $A"), "lazy({ a: 1 });", "() => ({ a: 1 });"),
        (("box($A)", "{ a: $A }"), "f(() => box(1));", "f(() => ({ a: 1 }));"),
        (("make($A)", "new $A()"), "make(kind()); make(A.B);", "new (kind())(); new A.B();"),
        (("size($A)", "$A.length"), "size(size(-a)); size(1);", "(-a).length.length; (1).length;"),
        (("size($A)", "$A.length"), "size(new A);", "(new A).length;"),
        (("twice($A)", "$A * 2"), "twice(twice(a)) + 1;", "a * 2 * 2 + 1;"),
        (("$A as Array<$T>", "$A as $T[]"), "a as Array<B | C>;", "a as (B | C)[];"),
        (
            ("f($A)", "f({\n  a: $A,\n})"),
            "{\r\n\tf(1);\r\n}\r\n",
            "{\r\n\tf({\r\n\t  a: 1,\r\n\t});\r\n}\r\n",
        ),
    ],
)
def test_a_rule_keeps_the_meaning_and_the_text_around_it(repo, how, before, after):
    assert applied(repo, {"src/b.ts": before}, rule(*how)).changes == {"src/b.ts": after}


def test_protected_files_and_those_outside_the_glob_stay(repo):
    files = dict.fromkeys(("src/b.tsx", ".github/b.ts", "lib/b.ts"), "log.warn(a, b);")
    assert [*applied(repo, files, rule(*WARN, glob="** !lib/**")).changes] == ["src/b.tsx"]


@pytest.mark.parametrize(
    ("how", "said"),
    [
        (("log.info($A)", "say($A)"), "matches nothing"),
        (("log.warn($A, $B)", "say($C)"), r"uses \$C"),
        (("$A", "1"), "everything"),
        (("log.warn($A, $B); log.warn($A)", "f()"), "not one expression"),
        (("log.warn($A, $B)", "// @ts-ignore\nsay($A)"), "suppressions"),
    ],
)
def test_a_bad_rule_is_refused(repo, how, said):
    with pytest.raises(Refusal, match=said):
        applied(repo, {"src/b.ts": "log.warn(a, b);"}, rule(*how))


@pytest.mark.slow
def test_a_signature_with_200_callers_takes_one_proposal(repo, model):
    old = "export function price(cents: number, code: string): string {\n"
    new = "export function price({ cents, code }: { cents: number; code: string }): string {\n"
    callers = {
        f"src/pages/page{n}.ts": f'import {{ price }} from "../price.js";\n'
        f'export const label = price({n}, "EUR");\n'
        for n in range(200)
    }
    commit(repo, callers | {"src/price.ts": old + "  return `${cents} ${code}`;\n}\n"})
    reply = block("src/price.ts", old, new) + rule("price($A, $B)", "price({ cents: $A, code: $B })")
    model.says(select="src/price.ts", propose=reply)

    result = run(
        repo, model, request="Make `price` take one options object in place of its two parameters"
    ).result

    assert (result["outcome"], len(result["files"]), model.kinds[-1]) == ("green", 201, "propose")
    assert "REWRITE" in model.prompt("propose")
    assert "200 places in 200 files" in result["notes"][0]
    assert sum(len(it.prompt) for it in model.requests) < 12_000
