"""Files that a text names by path, stack frame or compiler error."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from dengine_action.context.query import UNSPACED
from dengine_action.source.kinds import is_vendored
from dengine_action.workspace.snapshot import Snapshot

_PATH = re.compile(
    r"(?<![\w@$./\\()\[\]+-])([\w@$./\\()\[\]+-]{1,300}\.[A-Za-z]\w{0,9})"
    r"(?:(?::|\(|#L|`?,? (?:at |on )?line )(\d{1,9})|#([\w$]+))?"
)
_ANY_FOLDER = (".", "..", "dist", "build", "out")
_MOST_MENTIONS = 100
_MOST_NAMESAKES = 4


class Mention(NamedTuple):
    path: str
    line: int = 0
    symbol: str = ""


def mentions_in(text: str, snapshot: Snapshot) -> Iterator[Mention]:
    found = dict.fromkeys(_PATH.findall(text) + _PATH.findall(re.sub(f"[{UNSPACED}]+", " ", text)))
    by_name, spaced = _index_of(snapshot) if found else ({}, [])
    yield from (Mention(path) for path in spaced if path in text)
    known = [it for it in found if "node_modules" not in it[0] and _namesakes(it[0], by_name)]
    for written, line, symbol in known[:_MOST_MENTIONS]:
        for path in _best_suffix_matches(re.split(r"[/\\]", written), _namesakes(written, by_name)):
            yield Mention(path, int(line or 0), symbol)


@lru_cache(maxsize=2)
def _index_of(snapshot: Snapshot) -> tuple[dict[str, list[str]], list[str]]:
    """The paths by file name, and those with a space. A sweep asks twice for each of its files."""
    by_name = defaultdict(list)
    for path in snapshot:
        by_name[path.rpartition("/")[2]].append(path)
    return by_name, [path for path in snapshot if " " in path]


def _namesakes(written: str, by_name: dict[str, list[str]]) -> list[str]:
    """A stack frame may name the compiled file."""
    name = re.split(r"[/\\]", written)[-1]
    bare = re.split(r"[(\[]", name)[-1]
    source = re.sub(r"\.([cm]?)js(x?)$", r".\1ts\2", bare)
    return next((by_name[it] for it in (name, bare, source, f"{source}x") if it in by_name), [])


def _best_suffix_matches(parts: list[str], paths: list[str]) -> list[str]:
    """A stack frame has more folders in front than the repo's path; a person gives fewer."""
    if len(parts) > 1 and "/".join(parts) in paths:
        return ["/".join(parts)]
    depths = {}
    for path in paths:
        folders = list(zip(reversed(path.split("/")[:-1]), reversed(parts[:-1]), strict=False))
        if all(_may_mean(said, real) for real, said in folders) and not is_vendored(path):
            depths[path] = len(folders)
    deepest = max(depths.values(), default=0)
    best = [path for path, depth in depths.items() if depth == deepest]
    return best if len(best) <= _MOST_NAMESAKES else []


def _may_mean(said: str, folder: str) -> bool:
    """A bracket that opens before a path is taken with it, since route folders have brackets too."""
    return said == folder or re.split(r"[(\[]", said)[-1] in (folder, *_ANY_FOLDER)
