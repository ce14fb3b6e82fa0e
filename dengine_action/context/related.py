"""Code outside the picked lines that an edit depends on: what they use, and what calls them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from dengine_action.context.excerpts import Source
from dengine_action.context.neighbours import leads_to
from dengine_action.context.picks import Pick, can_show
from dengine_action.context.query import IDENTIFIER, Query
from dengine_action.context.reports import sentences_of
from dengine_action.source.kinds import CODE, SCRIPTS, without_extension
from dengine_action.source.layout import Layout
from dengine_action.source.syntax import declared_names
from dengine_action.workspace.snapshot import Snapshot

# Not as part of a path, such as operators/take.ts.
_SIGNATURE_CHANGE = re.compile(
    r"(?<![\w/])(?:signatures?|par[aá]m(?:eter|etro)?s?|arg(?:ument|umento)?s?|callers?|call sites?|async"
    r"|return type|returns? an?|takes?|accepts?|required|rename)(?![\w/]|\.\w)",
    re.IGNORECASE,
)
_CALLED = re.compile(r"(?<![\w$])([\w$]+)(?:<[^()\n]{0,80}>)?\(")
_LONGEST_SIGNATURE = 20
_MOST_IMPORTS_READ = 40
_MOST_IMPORTS_PARSED = 5
_MOST_CALLERS = 20
_MOST_CALLS_IN_A_FILE = 20
_MOST_CHANGING_SYMBOLS = 3

# A sweep's files mostly import the same few large ones.
_names_in = lru_cache(maxsize=512)(declared_names)


def callers(sources: list[Source], picks: list[Pick], query: Query, layout: Layout) -> list[Pick]:
    """Where a symbol whose signature is to change is used."""
    # A long report has such a word somewhere, and so has any sample of code.
    headline, _, rest = query.request.partition("\n")
    said = [it for it in (headline, *sentences_of(rest)) if _SIGNATURE_CHANGE.search(it)]
    if not said:
        return []
    query = Query("\n".join(said))
    certain = {*query.names, *(name for pick in picks if headline in said for name in pick.symbols)}
    changing = dict.fromkeys(
        (source.path, symbol.name)
        for source in sources
        for symbol in source.symbols
        if symbol.name in certain or (symbol.name in query.words and not symbol.is_member)
    )
    found = (
        pick for home, name in [*changing][:_MOST_CHANGING_SYMBOLS] for pick in _uses(name, home, layout)
    )
    return list(islice(found, _MOST_CALLERS))


def _uses(name: str, home: str, layout: Layout) -> Iterator[Pick]:
    snapshot = layout.snapshot
    for path, text in snapshot.texts(path for path in snapshot.mentioning(name) if path.endswith(CODE)):
        may_import = path == home or any(leads_to(it, home) for it in layout.imports_of(path, text))
        if may_import and can_show(path, snapshot):
            rows = Source(path, text).rows_with(name)[:_MOST_CALLS_IN_A_FILE]
            yield Pick(path, f"uses {name}", uses=rows, only_these_parts=True)


def used_declarations(
    users: list[Source],
    sources: list[Source],
    query: Query,
    snapshot: Snapshot,
    layout: Layout,
    room: int,
    room_for_bodies: int,
) -> list[Source]:
    """Signatures and types that the shown lines of `users` use, and the bodies of what they call.

    Those in `sources` are added in place.
    """
    homes = {source.path: source for source in sources}
    shown = "\n".join(source.text_of(source.seen) for source in users)
    wanted = [item for source in users for item in _used_names(source, snapshot, layout)]
    called = set(_CALLED.findall(shown))
    # What the request speaks of comes first.
    for _, path, name in sorted(wanted, key=lambda item: (-len(query.counts(item[2])), item)):
        if path not in homes and len(homes) < len(sources) + _MOST_IMPORTS_PARSED:
            homes[path] = Source(path, snapshot.text(path))
        for symbol in homes[path].symbols if path in homes else ():
            if symbol.name == name and name in called:
                body = range(symbol.signature.start, symbol.lines.stop)
                room_for_bodies -= homes[path].show(body, room_for_bodies)
            if symbol.name == name and not symbol.is_member and len(symbol.signature) <= _LONGEST_SIGNATURE:
                room -= homes[path].show(symbol.signature, room)
        if room + room_for_bodies < _LONGEST_SIGNATURE:
            break
    return [source for source in homes.values() if source.seen and source not in sources]


def _used_names(source: Source, snapshot: Snapshot, layout: Layout) -> Iterator[tuple[int, str, str]]:
    """Each with its place in the order of need, and its file. The lines chosen first need theirs most."""
    imports = {row for chunk in source.chunks if chunk.is_import for row in chunk.lines}
    used = dict.fromkeys(IDENTIFIER.findall(source.text_of(row for row in source.seen if row not in imports)))
    imported = used.keys() & set(IDENTIFIER.findall(source.text_of(imports)))
    homes = {} if source.is_whole else {symbol.name: source.path for symbol in source.symbols}
    for path in _imported_files(source, snapshot, layout) if imported else ():
        for name in imported.intersection(_names_in(snapshot.text(path))):
            homes.setdefault(name, path)
    return ((place, homes[name], name) for place, name in enumerate(used) if name in homes)


def _imported_files(source: Source, snapshot: Snapshot, layout: Layout) -> list[str]:
    """With those behind an index file."""
    paths = layout.imports_of(source.path, source.text)[:_MOST_IMPORTS_READ]
    snapshot.preload(paths)
    indexes = [
        path for path in paths if without_extension(path).endswith("/index") and can_show(path, snapshot)
    ]
    paths += [target for index in indexes for target in layout.imports_of(index, snapshot.text(index))]
    paths = [path for path in dict.fromkeys(paths) if path.endswith(SCRIPTS)][:_MOST_IMPORTS_READ]
    snapshot.preload(paths)
    return [path for path in paths if can_show(path, snapshot)]
