"""The short list that the selector sees, and when it need not be asked."""

from dataclasses import dataclass

from dengine_action.context.picks import Pick, can_show, merged
from dengine_action.context.query import Query, bm25
from dengine_action.context.ranking import Ranked, Ranking
from dengine_action.source.kinds import CODE
from dengine_action.source.syntax import symbols
from dengine_action.workspace.snapshot import Snapshot

_LIST_CHARS = 4_400
_FILES_WITH_SYMBOLS = 12
_SYMBOLS_FOR_A_FILE = 6
_CHEAPER_THAN_ASKING_BYTES = 800
_CLEAR_LEAD = 2.0
_FALLBACK_FILES = 3


@dataclass(frozen=True)
class Candidate:
    path: str
    symbols: list[str]


def shortlist(ranking: Ranking, query: Query, snapshot: Snapshot, max_chars: int) -> list[Candidate]:
    files = [file.path for file in ranking.files if file.score or file.path.endswith(CODE)]
    snapshot.preload(files[:_FILES_WITH_SYMBOLS])
    candidates: list[Candidate] = []
    room = min(max_chars, _LIST_CHARS)
    for path in files:
        has_symbols = len(candidates) < _FILES_WITH_SYMBOLS and path.endswith(CODE)
        names = _telling_symbols(path, snapshot.text(path), query, ranking) if has_symbols else []
        room -= len(" ".join([path, *names])) + 1
        if room < 0:
            break
        candidates.append(Candidate(path, names))
    return candidates


def _telling_symbols(path: str, text: str, query: Query, ranking: Ranking) -> list[str]:
    """Those closest to the request, then the largest."""
    scores = {
        symbol.name: (
            bm25(query.counts(symbol.name), ranking.rarity),
            not symbol.is_member,
            len(symbol.lines),
        )
        for symbol in symbols(path, text)
    }
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:_SYMBOLS_FOR_A_FILE]
    return [name for name in best if scores[name][0] or scores[name][1]]


def obvious_picks(
    ranking: Ranking, query: Query, mentioned: list[Pick], snapshot: Snapshot
) -> list[Pick] | None:
    """The selection, where the request leaves no real choice."""
    code = [file.path for file in ranking.files if file.score or file.path.endswith(CODE)]
    if len(code) <= 1 or sum(snapshot.entries[path].size for path in code) <= _CHEAPER_THAN_ASKING_BYTES:
        return merged(
            [*mentioned, *(Pick(path, "the repo is tiny") for path in code if can_show(path, snapshot))]
        )
    named = {pick.path for pick in mentioned}
    others = [file for file in ranking.files if file.path not in named]
    best_named = max((file.score for file in ranking.files if file.path in named), default=0)
    wants_another = any(
        set(file.declares) & set(query.names) or _is_called_by_name(file, query) for file in others
    )
    if named and not wants_another and (not others or best_named >= _CLEAR_LEAD * others[0].score):
        return mentioned
    return None


def _is_called_by_name(file: Ranked, query: Query) -> bool:
    return file.path.endswith(CODE) and file.path.rpartition("/")[2].partition(".")[0] in query.words


def local_picks(ranking: Ranking, mentioned: list[Pick], snapshot: Snapshot) -> list[Pick]:
    """The selection without a selector."""
    best = ranking.files[:_FALLBACK_FILES]
    picks = [
        Pick(
            file.path, f"declares {', '.join(file.declares)}" if file.declares else f"ranked {place} locally"
        )
        for place, file in enumerate(best, 1)
        if file.score * _CLEAR_LEAD >= best[0].score and can_show(file.path, snapshot)
    ]
    return merged([*mentioned, *picks])
