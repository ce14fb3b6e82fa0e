"""Whether an edit weakens a test, as far as syntax tells."""

import re
from collections import Counter

from tree_sitter import Node

from dengine_action.result import Refusal
from dengine_action.source.kinds import SCRIPTS
from dengine_action.source.syntax import find, text_of

_TEST_CALL = re.compile(r"(?:it|test|describe|suite)\b")
_ASSERT_CALL = re.compile(r"(?:t\.)?(?:assert|strictEqual|deepEqual|deepStrictEqual|equal|ok)|t\.\w+$")
_SKIP = re.compile(r"^(?:x|f)(?:it|test|describe)$|\.(?:skip|only|todo|fails|failing|skipIf|runIf|fixme)$")
_LITERALS = ("number", "string", "template_string", "true", "false", "null", "undefined", "regex")


def check_test_keeps_its_strength(
    path: str, oldest: str, before: str, after: str | None, *, may_be_outdated: bool = False
) -> bool:
    """What was added since `oldest` may be corrected. True if an older value is no longer expected."""
    if after is None:
        raise Refusal(f"A repair may not delete the test file {path}.")
    if not path.endswith(SCRIPTS):
        raise Refusal(f"A repair may not change what the tests expect, as this does in {path}.")
    (old_claims, old_exits), (new_claims, new_exits) = _test_facts(path, before), _test_facts(path, after)
    binding = old_claims & _test_facts(path, oldest)[0]
    lost = binding - new_claims
    if (_kinds(binding) - _kinds(new_claims) if may_be_outdated else lost) or new_exits > old_exits:
        raise Refusal(
            f"A repair may not remove, skip or loosen a test, as this does in {path}. Mend the code."
        )
    return bool(lost)


def _kinds(claims: Counter[str]) -> Counter[str]:
    """The matchers, without their values."""
    return Counter(claim.partition("[")[0] for claim in claims.elements())


def _test_facts(path: str, text: str) -> tuple[Counter[str], int]:
    """What the file asserts, blind to renames and new arguments, and its ways of not asserting it."""
    claims: Counter[str] = Counter()
    exits = len(find(path, text, "[(return_statement) (catch_clause)] @found"))
    branches = find(path, text, "(if_statement) @found")
    exits += sum(bool(re.search(r"\b(?:expect|assert|it|test)\b[.(]", text_of(node))) for node in branches)
    claims["throw"] = len(find(path, text, "(throw_statement) @found"))
    for call in find(path, text, "(call_expression) @found"):
        callee = text_of(call.child_by_field_name("function"))
        listed = call.child_by_field_name("arguments")
        arguments = listed.named_children if listed else []
        if _SKIP.search(callee):
            exits += 1
        elif _TEST_CALL.match(callee):
            claims["test"] += 1
        elif callee in ("expect", "expectTypeOf"):
            claims["subject"] += any(argument.type not in _LITERALS for argument in arguments)
        elif callee.startswith("expect") and ")" in callee:
            claims[f"{''.join(callee.rpartition(')')[2].split())}{_values(arguments)}"] += 1
        elif _ASSERT_CALL.match(callee):
            claims[f"{callee}{_values(arguments)}"] += 1
    return claims, exits


def _values(nodes: list[Node]) -> list[str]:
    """The literals and operators that a claim rests on. Those in a call or an index are inputs."""
    values = []
    for node in nodes:
        if node.type in _LITERALS:
            values.append(text_of(node).strip("\"'`"))
        elif node.type in ("call_expression", "subscript_expression"):
            values.append("call")
        elif node.type != "comment":
            values += [text_of(node.child_by_field_name("operator")), *_values(node.named_children)]
    return [value for value in values if value]
