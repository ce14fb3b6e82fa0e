"""Cuts a file into runs of lines along its syntax."""

from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from dengine_action.source.kinds import SCRIPTS
from dengine_action.source.syntax import Symbol, parse, rows_of

C = dict(lines=16)
_DEEPEST = 40


@dataclass(frozen=True)
class Chunk:
    lines: range
    owners: tuple[Symbol, ...]
    is_import: bool = False


def cut(path: str, text: str, line_count: int, symbols: list[Symbol]) -> list[Chunk]:
    """Every line is in one chunk. A declaration starts a new one, and a long one is cut between statements."""
    firm = {
        0,
        line_count,
        *(edge for s in symbols if _stands_alone(s) for edge in (s.lines.start, s.lines.stop)),
    }
    imports: set[int] = set()
    possible = set(range(line_count))
    if path.endswith(SCRIPTS):
        root = parse(path, text)
        imports = {
            row for node in root.named_children if node.type == "import_statement" for row in rows_of(node)
        }
        firm |= {row + side for row in imports for side in (0, 1) if row + 2 * side - 1 not in imports}
        possible = set(_cut_points(root, 0))
    owners: list[tuple[Symbol, ...]] = [()] * (line_count + 1)
    for symbol in filter(_stands_alone, symbols):
        for row in symbol.lines:
            owners[min(row, line_count)] += (symbol,)
    chunks = []
    start = 0
    for row in range(1, line_count + 1):
        length = row - start
        if row in firm or (length >= C["lines"] // 2 and row in possible) or length >= 2 * C["lines"]:
            chunks.append(Chunk(range(start, row), owners[start][:2], start in imports))
            start = row
    return chunks


def _stands_alone(symbol: Symbol) -> bool:
    return not symbol.is_member or len(symbol.lines) > 3


def _cut_points(node: Node, depth: int) -> Iterator[int]:
    follows_comment = False
    for child in node.named_children:
        rows = rows_of(child)
        if not follows_comment and rows.start > node.start_point[0]:
            yield rows.start
        follows_comment = child.type == "comment"
        if len(rows) > C["lines"] and depth < _DEEPEST:
            yield from _cut_points(child, depth + 1)
