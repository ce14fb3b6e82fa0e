"""Any file and reply give exactly the intended bytes, or no change."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from dengine_action.edits.answers import parse_audit, parse_selection
from dengine_action.edits.document import Document
from dengine_action.edits.reply import parse_reply
from dengine_action.plumbing.safety import valid_unicode
from dengine_action.result import Refusal
from dengine_action.workspace.git import decode, encode
from tests.support.repos import block

PATH = "src/a.ts"
# A small vocabulary, so that lines repeat and contain one another.
STATEMENTS = st.sampled_from(
    [
        b"total += 1;",
        b"subtotal += 1;",
        b"}",
        b"",
        b"return total;",
        b"// caf\xe9",
        "☕();".encode(),
        b"DELETE src/a.ts",
    ]
)
INDENTS = st.sampled_from([b"", b"  ", b"    "])
LINES = st.builds(
    lambda indent, code, space: indent + code + space, INDENTS, STATEMENTS, st.sampled_from([b"", b"", b" "])
)
NEW_LINES = st.lists(st.sampled_from(["fresh();", "  const é = 1;", "NO_CHANGE", "```"]), max_size=3)
WRAPPERS = st.sampled_from(["{}", "```ts\n{}```", "<think>\nHm.\n</think>\nHere:\n\n{}\nDone."])


def apply(content, reply):
    document = Document(PATH, decode(content), range(10**6))
    for parsed in parse_reply(reply, {PATH}).blocks:
        document.apply(parsed)
    return encode(document.text)


def as_text(lines):
    return "".join(f"{valid_unicode(decode(line))}\n" for line in lines)


@given(
    st.lists(LINES, min_size=1, max_size=12),
    NEW_LINES,
    WRAPPERS,
    st.sampled_from([b"\n", b"\r\n"]),
    st.booleans(),
    st.booleans(),
    st.data(),
)
def test_an_exact_copy_lands_if_and_only_if_it_is_unique(
    lines, new, wrapper, end, has_bom, has_final_end, data
):
    lines = [*lines, b"export {};"]
    start = data.draw(st.integers(0, len(lines) - 1))
    stop = data.draw(st.integers(start + 1, len(lines)))
    keep = data.draw(st.integers(start, stop))
    search, replace = lines[start:stop], [*lines[start:keep], *(line.encode() for line in new)]

    def saved(rows):
        return b"\xef\xbb\xbf" * has_bom + end.join(rows) + end * (has_final_end and bool(rows))

    places = sum(lines[at : at + len(search)] == search for at in range(len(lines)))
    try:
        result = apply(saved(lines), wrapper.format(block(PATH, as_text(search), as_text(replace))))
    except Refusal:
        assert places > 1 or not b"".join(search).strip()
    else:
        assert (places, result) == (1, saved([*lines[:start], *replace, *lines[stop:]]))


@given(
    st.lists(st.integers(10, 99), min_size=3, max_size=9),
    st.sampled_from(["", "  ", "\t"]),
    st.sampled_from("\"'"),
    st.data(),
)
def test_a_sloppy_copy_never_writes_the_models_memory_back(values, indent, quote, data):
    names = ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india"]
    real = [
        f"  const {name} = measure('{name}', {value});" for name, value in zip(names, values, strict=False)
    ]
    wrong, target = (data.draw(st.integers(0, len(real) - 1)) for _ in range(2))
    search = [indent + line.strip().replace("'", quote) for line in real]
    search[wrong] = search[wrong].replace(str(values[wrong]), "100")

    def changed(rows):
        return [
            row.replace("measure", "weigh") if number == target else row for number, row in enumerate(rows)
        ]

    def saved(rows):
        return "\n".join(["function f() {", *rows, "}", ""]).encode()

    result = apply(saved(real), block(PATH, "\n".join(search) + "\n", "\n".join(changed(search)) + "\n"))

    assert result == saved(changed(real))


PIECES = st.sampled_from(
    [
        PATH,
        "<<<<<<< SEARCH",
        "=======",
        ">>>>>>> REPLACE",
        "```",
        "<think>",
        "</think>",
        "a",
        " a",
        "",
        "MOVE ",
        "RENAME #",
        "NEED",
        "OK",
    ]
)


@given(st.lists(PIECES | st.text(max_size=8), max_size=14).map("\n".join))
def test_any_reply_is_read_or_refused(reply):
    assert set(parse_selection(reply, {PATH})) <= {PATH}
    assert not parse_audit(reply).passed or "ok" in reply.lower()
    with suppress(Refusal):
        assert apply(b"a\nuntouched\n", reply).endswith(b"untouched\n")
