"""One ast-grep pattern and its replacement, applied to every match in many files."""

import re
from collections.abc import Collection, Iterator

from ast_grep_py import SgNode, SgRoot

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
# They bind less tightly than the `.` or the operator that a replacement may put beside them.
_LOOSE = {
    *(f"{it}_expression" for it in ("binary", "ternary", "await", "as", "satisfies", "unary", "assignment")),
    *("arrow_function", "yield_expression", "sequence_expression"),
}
_TIGHT = {f"{it}_expression" for it in ("member", "binary", "unary", "await", "non_null", "call", "as")}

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
        try:
            self.matches = (
                SgRoot(valid_unicode(text), self._language).root().find_all(pattern=rewrite.pattern)
            )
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
        start, kept = _span_of(match)[0], []
        indent = re.split(r"\S", self._text[self._text.rfind("\n", 0, start) + 1 : start])[0]
        template = self._template.replace("\n", line_end_of(self._text) + indent)

        def filled(slot: re.Match[str]) -> str:
            before, after = slot["before"] or "", slot["after"] or ""
            nodes = match.get_multiple_matches(slot["name"]) or list(
                filter(None, [match.get_match(slot["name"])])
            )
            while nodes and nodes[-1].kind() in (",", "comment"):
                nodes.pop()
            if not nodes:
                return before if after else ""
            kept.append(span := _span_of(*nodes))
            text = self.text_in(span, match)
            beside = template[: slot.start("mark")].rstrip()[-2:], template[slot.end("name") :].lstrip()[:1]
            stands_alone = (beside[0][-1:] in "([{,:=;n" or beside[0] == "=>") and beside[1] in ")]},;"
            return (
                before
                + (
                    f"({text})"
                    if nodes[0].kind() in _LOOSE and len(nodes) == 1 and not stands_alone
                    else text
                )
                + after
            )

        text = _SLOT.sub(filled, template)
        if (
            (parent := match.parent())
            and parent.kind() in _TIGHT
            and self._is_loose(text) > (match.kind() in _LOOSE)
        ):
            text = f"({text})"
        lost = (
            it for it in match.find_all(kind="comment") if not any(a <= _span_of(it)[0] < b for a, b in kept)
        )
        return text + "".join(f" {_as_a_block(it.text())}" for it in lost)

    def _is_loose(self, text: str) -> bool:
        statement = SgRoot(valid_unicode(text), self._language).root().child(0)
        return any(it.kind() in _LOOSE for it in (statement.children() if statement else [])[:1])


def _as_a_block(comment: str) -> str:
    """A line comment would swallow the code after it."""
    return comment if comment.startswith("/*") else f"/* {comment[2:].strip().replace('*/', '* /')} */"
