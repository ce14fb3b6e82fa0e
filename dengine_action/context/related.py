"""Code outside the picked lines that an edit depends on: what they use, and what calls them."""

import re

from dengine_action.context.picks import Pick, can_show
from dengine_action.context.query import Query
from dengine_action.context.slicing import Source
from dengine_action.source.kinds import SCRIPTS
from dengine_action.source.layout import Layout

_SIGNATURE_CHANGE = re.compile(
    r"\b(?:signatures?|param(?:eter)?s?|arg(?:ument)?s?|callers?|call sites?|async|return type|returns? an?"
    r"|takes?|accepts?|required|rename)\b",
    re.IGNORECASE,
)
_LONGEST_SIGNATURE = 14
_MOST_IMPORTS_READ = 12
_MOST_CALLERS = 12
_MOST_CHANGING_SYMBOLS = 3


def callers(sources: list[Source], picks: list[Pick], query: Query, layout: Layout) -> list[Pick]:
    """Where a symbol whose signature is to change is used."""
    if not _SIGNATURE_CHANGE.search(query.request):
        return []
    asked = {*query.words, *(name for pick in picks for name in pick.symbols)}
    changing = [
        (source.path, symbol.name)
        for source in sources
        for symbol in source.symbols
        if symbol.name in asked and (not symbol.is_member or symbol.name in query.names)
    ]
    found: list[Pick] = []
    for home, name in list(dict.fromkeys(changing))[:_MOST_CHANGING_SYMBOLS]:
        word = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
        users = [path for path in layout.snapshot.mentioning(name) if path.endswith(SCRIPTS)]
        for path, text in layout.snapshot.texts(users):
            if len(found) < _MOST_CALLERS and (path == home or _may_import(path, text, home, layout)):
                rows = [range(row, row + 1) for row, line in enumerate(text.split("\n")) if word.search(line)]
                found.append(Pick(path, f"uses {name}", lines=rows, only_these_parts=True))
    return [pick for pick in found if can_show(pick.path, layout.snapshot)]


def _may_import(path: str, text: str, home: str, layout: Layout) -> bool:
    """Directly, or through an index file or a package that lies above it."""
    targets = layout.imports_of(path, text)
    return any(target == home or home.startswith(re.sub(r"index\.\w+$", "", target)) for target in targets)


def used_declarations(sources: list[Source], layout: Layout, query: Query, room: int) -> list[Source]:
    """Signatures and types that the shown lines use. Those in the same files are added in place."""
    snapshot = layout.snapshot
    shown = {source.path for source in sources}
    elsewhere: dict[str, Source] = {}
    wanted: list[tuple[int, Source, range]] = []
    for source in (source for source in sources if source.path.endswith(SCRIPTS)):
        code = source.text_of(
            row for chunk in source.chunks if not chunk.is_import for row in chunk.lines if row in source.seen
        )
        used = set(re.findall(r"[\w$]+", code))
        imported = used & set(
            re.findall(r"[\w$]+", source.text_of(r for c in source.chunks if c.is_import for r in c.lines))
        )
        targets = layout.imports_of(source.path, source.text)
        targets = [path for path in targets if path.endswith(SCRIPTS) and path not in shown][
            :_MOST_IMPORTS_READ
        ]
        snapshot.preload(targets)
        homes = [(source, used)]
        for path in targets:
            if can_show(path, snapshot):
                homes.append((elsewhere.setdefault(path, Source(path, snapshot.text(path))), imported))
        for home, names in homes:
            for symbol in home.symbols:
                if (
                    symbol.name in names
                    and not symbol.is_member
                    and len(symbol.signature) <= _LONGEST_SIGNATURE
                ):
                    wanted.append((len(query.counts(home.text_of(symbol.signature))), home, symbol.signature))
    for _, home, rows in sorted(wanted, key=lambda item: -item[0]):
        room = home.show(rows, room)
    return [source for source in elsewhere.values() if source.seen]
