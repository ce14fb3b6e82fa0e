"""Ranks a repo's files for a request, with no model and no state but the commit."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from dengine_action.context.query import Query, bm25, rarities
from dengine_action.source.kinds import (
    CODE,
    LOCK_FILES,
    TYPESCRIPT,
    holds_secrets,
    is_test,
    is_vendored,
    without_extension,
)
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import is_within

_OTHER_TEXT = (
    ".md",
    ".mdx",
    ".json",
    ".css",
    ".scss",
    ".html",
    ".yml",
    ".yaml",
    ".graphql",
    ".prisma",
    ".sql",
)
_GENERATED = re.compile(r"\.min\.|\.map$|CHANGELOG|(?:^|/)(?:dist|vendor|compiled)/")
_SIDE_FOLDER = re.compile(
    r"(?:^|/)(?:examples?|playgrounds?|samples?|demos?|\w*fixtures?\w*|templates?[\w-]*|docs?)/"
)
_DECLARED = re.compile(
    r"\n(?:export )?(?:default |declare |abstract |async )*(?:function\*? |const |let |class |interface |type |enum )([\w$]+)"
)
_LARGEST_OTHER_FILE = 100_000
_FINALISTS = 150
_LEADERS = 10

W = dict(
    length=0.4,
    path=1.0,
    name=0.6,
    declares=1.0,
    declared=0.5,
    spread=0.15,
    back=0.1,
    test=0.4,
    side=0.5,
    other=0.3,
    js=0.8,
    near=0.1,
)


@dataclass
class Ranked:
    path: str
    score: float
    declares: list[str] = field(default_factory=list)
    """The request's words that this file declares."""


@dataclass(frozen=True)
class Ranking:
    files: list[Ranked]
    rarity: dict[str, float]


def rank(query: Query, layout: Layout, first: Collection[str]) -> Ranking:
    """The paths in `first` lead the list, whatever they score."""
    snapshot = layout.snapshot
    paths = [path for path in snapshot if _is_candidate(path, layout)]
    bodies = {path: query.counts(text) for path, text in snapshot.texts(paths)}
    places = {path: query.counts(path) for path in bodies}
    rarity = rarities([counts + places[path] for path, counts in bodies.items()])
    path_rarity = rarities(list(places.values()))
    usual_size = sum(snapshot.entries[path].size for path in bodies) / max(len(bodies), 1) or 1
    scores = {
        path: bm25(counts, rarity, snapshot.entries[path].size / usual_size, W["length"])
        + W["path"] * bm25(+Counter(dict.fromkeys(places[path], 1)), path_rarity)
        + W["name"] * bm25(query.counts(without_extension(posixpath.basename(path))), path_rarity)
        for path, counts in bodies.items()
    }
    files = _best_first([Ranked(path, score * _prior(path, query)) for path, score in scores.items()])
    _add_declarations_and_imports(files, query, layout, rarity)
    named = {path for path in first if snapshot.is_readable(path) and not holds_secrets(path)}
    files += [Ranked(path, 0) for path in sorted(named - scores.keys())]
    return Ranking(sorted(_best_first(files), key=lambda file: file.path not in named), rarity)


def _best_first(files: list[Ranked]) -> list[Ranked]:
    return sorted(files, key=lambda file: (-file.score, not file.path.endswith(TYPESCRIPT), file.path))


def _add_declarations_and_imports(
    files: list[Ranked], query: Query, layout: Layout, rarity: dict[str, float]
) -> None:
    """A second look at the best files: what they declare, and what they are linked to."""
    by_path = {file.path: file for file in files}
    imports: dict[str, set[str]] = {}
    for path, text in layout.snapshot.texts(
        file.path for file in files[:_FINALISTS] if file.path.endswith(CODE)
    ):
        file = by_path[path]
        declared = list(dict.fromkeys(_DECLARED.findall("\n" + text)))
        file.declares = [name for name in declared if name in query.words]
        exact = sum(rarity.get(name.lower(), 0) for name in file.declares)
        closest = max((bm25(query.counts(name), rarity) for name in declared), default=0)
        file.score += (W["declares"] * exact + W["declared"] * closest) * _prior(path, query)
        imports[path] = set(layout.imports_of(path, text))
    bonuses: dict[str, float] = {}
    for leader in _best_first(files)[:_LEADERS]:
        folder = posixpath.dirname(leader.path)
        links = [(path, W["spread"]) for path in imports.get(leader.path, ())]
        links += [(path, W["back"]) for path, targets in imports.items() if leader.path in targets]
        links += [(path, W["near"]) for path in by_path if path.rpartition("/")[0] == folder]
        for path, share in links:
            bonuses[path] = max(bonuses.get(path, 0), share * leader.score)
    for path, bonus in bonuses.items():
        if path in by_path:
            by_path[path].score += bonus * _prior(path, query)


def _is_candidate(path: str, layout: Layout) -> bool:
    snapshot = layout.snapshot
    is_text = path.endswith(CODE) or (
        path.endswith(_OTHER_TEXT) and snapshot.entries[path].size < _LARGEST_OTHER_FILE
    )
    unwanted = (
        path.endswith(LOCK_FILES) or _GENERATED.search(path) or is_vendored(path) or holds_secrets(path)
    )
    return is_text and not unwanted and is_within(path, snapshot.repo.folder)


def _prior(path: str, query: Query) -> float:
    """Most requests are about source code, unless they say otherwise."""
    prior = 1.0 if path.endswith(TYPESCRIPT) else W["js"] if path.endswith(CODE) else W["other"]
    if is_test(path) and not {"test", "spec"} & set(query.terms):
        prior *= W["test"]
    if (side := _SIDE_FOLDER.search(path)) and not query.counts(side[0]):
        prior *= W["side"]
    return prior
