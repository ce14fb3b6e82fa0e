"""One ast-grep pattern and its replacement, applied to every match in many files."""

import re
from collections.abc import Collection, Iterator

from ast_grep_py import SgNode, SgRoot

from dengine_action.edits.brackets import needs_brackets
from dengine_action.edits.paths import is_protected
from dengine_action.edits.reply import Rewrite
from dengine_action.plumbing.globs import matcher
from dengine_action.plumbing.safety import valid_unicode
from dengine_action.result import Refusal
from dengine_action.source.kinds import SCRIPTS, is_vendored, may_hold_jsx
from dengine_action.typescript.refactoring.text_edits import line_end_of
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.snapshot import Snapshot

_VARIABLE = re.compile(r"(\$(?:\$\$)?)([A-Z_][A-Z\d_]*)?(?![\w$])")
_SLOT = re.compile(
    r"(?P<before>,\s*)?(?P<mark>\$(?:\$\$)?)(?P<name>[A-Z][A-Z\d_]*)(?![\w$])(?P<after>\s*,\s*)?"
)

Span = tuple[int, int]


def rewritten(
    rewrite: Rewrite, snapshot: Snapshot, gate_files: Collection[str]
) -> Iterator[tuple[str, str, int]]:
    """Each file that changes, with its new text and its count of places."""
    known = {name for _, name in _VARIABLE.findall(rewrite.pattern)}
    if unknown := [it["name"] for it in _SLOT.finditer(rewrite.replacement) if it["name"] not in known]:
        raise Refusal(f"The replacement uses ${unknown[0]}, which its pattern does not have.")
    if not (fixed := _VARIABLE.sub(" ", rewrite.pattern).strip()):
        raise Refusal("A pattern of variables alone would match everything.")
    word, is_wanted = max(re.findall(r"\w+", fixed), key=len, default=""), matcher(rewrite.glob.split())
    paths = (it for it in snapshot if it.endswith(SCRIPTS) and is_within(it, snapshot.repo.folder))
    for path, text in snapshot.texts(
        it for it in paths if is_wanted(it) and not is_vendored(it) and not is_protected(it, gate_files)
    ):
        file = _File(path, text, rewrite) if word in text else None
        if file and (after := file.text_in((0, len(text)))) != text:
            yield path, after, len(file.matches)


def _span_of(*nodes: SgNode) -> Span:
    return nodes[0].range().start.index, nodes[-1].range().end.index


class _File:
    def __init__(self, path: str, text: str, rewrite: Rewrite) -> None:
        self._text = text
        self._language = "tsx" if may_hold_jsx(path) else "typescript"
        self._template = rewrite.replacement
        self._places = _slots_in(self._parsed(self._template))
        try:
            self.matches = self._parsed(text).find_all(pattern=rewrite.pattern)
        except RuntimeError:
            raise Refusal(
                f"`{rewrite.pattern}` is not one expression or statement, as a pattern must be."
            ) from None

    def text_in(self, span: Span, outer: SgNode | None = None) -> str:
        """With the matches inside it replaced."""
        parts, position = [], span[0]
        for match in self.matches:
            start, end = _span_of(match)
            if position <= start and end <= span[1] and match is not outer:
                parts += [self._text[position:start], self._replacement(match)]
                position = end
        return "".join(parts) + self._text[position : span[1]]

    def _replacement(self, match: SgNode) -> str:
        start = _span_of(match)[0]
        indent = re.split(r"\S", self._text[self._text.rfind("\n", 0, start) + 1 : start])[0]
        template = self._template.replace("\n", line_end_of(self._text) + indent)
        places, kept = iter(self._places), []

        def filled(slot: re.Match[str]) -> str:
            before, after, place = slot["before"] or "", slot["after"] or "", next(places)
            if not (nodes := _captured(match, slot["name"])):
                return before if after else ""
            kept.append(span := _span_of(*nodes))
            text = self.text_in(span, match)
            return before + (self._fitted(text, nodes[0], place) if len(nodes) == 1 else text) + after

        text = self._fitted(_SLOT.sub(filled, template), match, match)
        lost = (
            it for it in match.find_all(kind="comment") if not any(a <= _span_of(it)[0] < b for a, b in kept)
        )
        return text + "".join(f" {_as_a_block(it.text())}" for it in lost)

    def _fitted(self, text: str, origin: SgNode, place: SgNode) -> str:
        """`text` is what became of `origin`."""
        code: SgNode | None = origin
        if text != origin.text():
            is_a_statement = origin.kind().endswith(("statement", "statement_block", "declaration"))
            code = None if is_a_statement else self._expression(text)
        return f"({text})" if code and needs_brackets(code, place) else text

    def _expression(self, text: str) -> SgNode | None:
        brackets = self._parsed(f"({text}\n)").find(kind="parenthesized_expression")
        if brackets is None or _span_of(brackets)[0] != 0:
            return None
        return next((it for it in brackets.children()[1:] if it.kind() != "comment"), None)

    def _parsed(self, text: str) -> SgNode:
        return SgRoot(valid_unicode(text), self._language).root()


def _slots_in(template: SgNode) -> list[SgNode]:
    """The node at each, since `$NAME` parses as a name."""
    places = []
    for slot in _SLOT.finditer(template.text()):
        at, node = slot.start("mark"), template
        while inner := next((it for it in node.children() if at in range(*_span_of(it))), None):
            node = inner
        places.append(node)
    return places


def _captured(match: SgNode, name: str) -> list[SgNode]:
    nodes = match.get_multiple_matches(name) or list(filter(None, [match.get_match(name)]))
    while nodes and nodes[-1].kind() in (",", "comment"):
        nodes.pop()
    return nodes


def _as_a_block(comment: str) -> str:
    """A line comment would swallow the code after it."""
    return comment if comment.startswith("/*") else f"/* {comment[2:].strip().replace('*/', '* /')} */"
