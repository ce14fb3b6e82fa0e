"""Whether code needs brackets to stay whole where it is put. In doubt, it gets them."""

from ast_grep_py import SgNode

# The loosest first.
_OPERATORS = (
    *("??", "||", "&&", "|", "^", "&", "== != === !==", "< > <= >= in instanceof"),
    *("<< >> >>>", "+ -", "* / %", "**"),
)
_BINDING = {it: level for level, row in enumerate(_OPERATORS) for it in row.split()}
_PREFIXED = {"unary_expression", "await_expression", "update_expression", "type_assertion"}
_LOOSE = {
    *(f"{it}_expression" for it in ("binary", "ternary", "as", "satisfies", "yield", "sequence")),
    *("assignment_expression", "augmented_assignment_expression", "arrow_function", *_PREFIXED),
    *(f"{it}_type" for it in ("union", "intersection", "function", "constructor", "conditional", "readonly")),
    "index_type_query",
}
# All that these hold directly is an operand.
_OF_OPERANDS = {
    *(f"{it}_expression" for it in ("binary", "member", "call", "new", "non_null", "instantiation")),
    *(f"{it}_type" for it in ("array", "union", "intersection", "readonly", "optional")),
    *("index_type_query", "extends_clause", "ERROR", *_PREFIXED),
}
# In these, only what comes first is.
_OF_ONE_OPERAND = {
    *(f"{it}_expression" for it in ("subscript", "ternary", "as", "satisfies")),
    *("lookup_type", "conditional_type"),
}


def needs_brackets(code: SgNode, place: SgNode) -> bool:
    """`place` is the node that `code` replaces."""
    if (parent := place.parent()) is None:
        return False
    kind, outer = code.kind(), parent.kind()
    is_first = parent.range().start.index == place.range().start.index
    if kind == "sequence_expression":
        return outer not in ("parenthesized_expression", "expression_statement")
    if outer == "arrow_function" and kind != "statement_block" and code.text().startswith("{"):
        return not is_first
    if outer == "binary_expression" and kind in _LOOSE:
        return not _binds_tighter(code, _operator_of(parent), is_first)
    if outer == "ternary_expression" and kind in ("binary_expression", *_PREFIXED):
        return False
    if outer == "new_expression" and "(" in code.text():
        return kind not in ("parenthesized_expression", "arguments")
    if (outer, kind) == ("member_expression", "number"):
        return True
    is_loose = kind in _LOOSE or (kind == "new_expression" and code.field("arguments") is None)
    return is_loose and (outer in _OF_OPERANDS or (outer in _OF_ONE_OPERAND and is_first))


def _binds_tighter(code: SgNode, outer: str, is_first: bool) -> bool:
    if code.kind() in _PREFIXED:
        # `a -$B` must not become `a --b`.
        return outer not in ("**", code.text()[0])
    if code.kind() != "binary_expression":
        return False
    inner = _operator_of(code)
    if outer == "??" and inner in ("||", "&&"):
        return False
    return _BINDING[inner] > _BINDING[outer] or (inner == outer != "**" and is_first)


def _operator_of(binary: SgNode) -> str:
    return next(it.kind() for it in binary.children() if it.kind() in _BINDING)
