"""Which files to pick: by the selector's reply, or without one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dengine_action.context.excerpts import Source
from dengine_action.context.picks import Pick, can_show, merged
from dengine_action.context.query import Query
from dengine_action.context.ranking import Ranked, Ranking
from dengine_action.source.kinds import CODE, is_test
from dengine_action.workspace.snapshot import Snapshot

_CHEAPER_THAN_ASKING_BYTES = 800
_CHANCE_THAT_SETTLES_IT = 0.5
_FALLBACK_FILES = 3
_FALLBACK_SHARE_OF_THE_BEST = 0.1
_MOST_DECLARERS = 4
MOST_PICKS = 20
# A longer declaration says little about where to look, so it is sliced like any file.
_LONGEST_SYMBOL_TO_CHANGE = 300
_LONGEST_SYMBOL_TO_READ = 80


def selected_picks(to_change: Sequence[str], to_read: Sequence[str], snapshot: Snapshot) -> list[Pick]:
    """From the selector's spellings. A test that follows source code needs only a few of its cases shown."""
    picks = merged(
        replace(
            Pick.parse(spelling, why, snapshot), only_to_read=spelling not in to_change and bool(to_change)
        )
        for why, spellings in (("chosen by the selector", to_change), ("chosen to be read", to_read))
        for spelling in spellings
    )
    picks = [pick for pick in picks[:MOST_PICKS] if can_show(pick.path, snapshot)]
    for pick in picks:
        pick.only_to_read |= is_test(pick.path) and not is_test(picks[0].path)
        longest = _LONGEST_SYMBOL_TO_READ if pick.only_to_read else _LONGEST_SYMBOL_TO_CHANGE
        declared = Source(pick.path, snapshot.text(pick.path)).symbols if pick.symbols else []
        too_long = {symbol.name for symbol in declared if len(symbol.lines) > longest}
        pick.symbols = [name for name in pick.symbols if name not in too_long]
    return picks


def declaring_picks(ranking: Ranking, query: Query) -> list[Pick]:
    """The declaration of each identifier in the request that only one source file declares."""
    found = [
        (file.path, name)
        for file in ranking.files
        for name in file.declares
        if name in query.names and not is_test(file.path)
    ]
    declarers = Counter(name for _, name in found)
    picks = merged(
        Pick(path, f"declares {name}", only_these_parts=True) for path, name in found if declarers[name] == 1
    )
    return picks[:_MOST_DECLARERS]


def obvious_picks(
    ranking: Ranking, query: Query, mentioned: list[Pick], snapshot: Snapshot
) -> list[Pick] | None:
    """The selection, where the request leaves no real choice."""
    options = [file.path for file in ranking.files if file.matches or file.path.endswith(CODE)]
    size = sum(snapshot.entries[path].size for path in options)
    if len(options) <= 1 or size <= _CHEAPER_THAN_ASKING_BYTES:
        everything = (Pick(path, "there is little else") for path in options if can_show(path, snapshot))
        return merged([*mentioned, *everything])
    named = {pick.path for pick in mentioned}
    chance = sum(file.chance for file in ranking.files if file.path in named)
    wants_another = any(_is_pointed_at(file, query) for file in ranking.files if file.path not in named)
    return mentioned if chance >= _CHANCE_THAT_SETTLES_IT and not wants_another else None


def _is_pointed_at(file: Ranked, query: Query) -> bool:
    stem = file.path.rpartition("/")[2].partition(".")[0]
    is_called_by_name = file.path.endswith(CODE) and stem in query.words and f"{stem}." not in query.request
    return is_called_by_name or any(name in query.names for name in file.declares)


def ranked_picks(ranking: Ranking, snapshot: Snapshot) -> list[Pick]:
    """The best of the local ranking, for when the selector gives no usable answer."""
    best = ranking.files[:_FALLBACK_FILES]
    return [
        Pick(
            file.path, f"declares {', '.join(file.declares)}" if file.declares else f"ranked {place} locally"
        )
        for place, file in enumerate(best, 1)
        if file.chance >= _FALLBACK_SHARE_OF_THE_BEST * best[0].chance and can_show(file.path, snapshot)
    ]
