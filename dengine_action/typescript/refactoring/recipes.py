"""Recognises requests that are exactly one compiler edit, and unambiguous."""

import posixpath
import re
from collections.abc import Sequence

from dengine_action.source.kinds import CODE, SCRIPTS, is_vendored
from dengine_action.typescript.refactoring.renaming import declarations_of
from dengine_action.typescript.refactoring.requests import FixImports, Move, Recipe, Rename
from dengine_action.workspace.paths import is_within, join
from dengine_action.workspace.snapshot import Snapshot

_KIND = (
    r"(?:the )?(?:exported )?"
    r"(?:(?:function|const|constant|variable|class|component|type|interface|enum|symbol|file) )?"
)
_EVERYWHERE = r"(?: everywhere| (?:across|throughout|in) the (?:repo|repository|codebase|project))?"
_RENAME = re.compile(
    rf"rename {_KIND}(?:(?P<at>\S+)#)?(?P<old>[\w$]+)(?:\(\))?"
    r"(?: (?:function|constant|variable|class|component|type|interface|enum))?"
    rf"(?: in (?P<before>\S+))? (?:to|as|->|→) (?P<new>[\w$]+)(?:\(\))?(?: in (?P<after>\S+))?{_EVERYWHERE}",
    re.IGNORECASE,
)
_MOVE = re.compile(
    rf"(move|rename) {_KIND}(\S+) (?:to|into|->|→) (\S+)(?: and update (?:the |all |its )?imports)?", re.I
)
_IMPORTS = re.compile(
    r"(?:(?P<remove>remove|delete|drop|clean up) (?:all |the |any )*unused|organi[sz]e(?: all| the)*) imports"
    rf"(?: (?:in|from|under) (?P<place>\S+))?{_EVERYWHERE}",
    re.IGNORECASE,
)


def recipe_for(request: str, files: Sequence[str], snapshot: Snapshot) -> Recipe | None:
    """`files` are the paths that the user gave, if any."""
    text = re.sub(r"^please |[`\"'“”]|[.!]$", "", " ".join(request.split()), flags=re.IGNORECASE)
    if found := _IMPORTS.fullmatch(text):
        paths = tuple(path for path in _scope(found["place"], files, snapshot) if path.endswith(SCRIPTS))
        return FixImports("remove_unused" if found["remove"] else "organise", paths) if paths else None
    if found := _RENAME.fullmatch(text):
        scope = _scope(found["at"] or found["before"] or found["after"], files, snapshot)
        return _rename(found["old"], found["new"], scope, snapshot)
    if (found := _MOVE.fullmatch(text)) and found[2].endswith(SCRIPTS):
        sources = _paths_at(found[2], snapshot)
        return _move(sources[0], found[2], found[3], snapshot) if len(sources) == 1 else None
    return None


def _scope(place: str | None, files: Sequence[str], snapshot: Snapshot) -> Sequence[str]:
    return _paths_at(place, snapshot) if place else files or _paths_at("", snapshot)


def _rename(old: str, new: str, scope: Sequence[str], snapshot: Snapshot) -> Rename | None:
    users = snapshot.mentioning(old)
    if any(path.endswith(CODE) and not path.endswith(SCRIPTS) for path in users):
        # The service cannot edit Vue, Svelte or Astro files, but the model can.
        return None
    texts = snapshot.texts(sorted(set(scope).intersection(users)))
    homes = [path for path, text in texts if declarations_of(old, path, text)]
    return Rename(homes[0], old, new) if len(homes) == 1 else None


def _move(old: str, as_typed: str, target: str, snapshot: Snapshot) -> Move | None:
    # The target is spelt from the same folder as the source; a bare file name stays beside it.
    origin = old.removesuffix(as_typed.removeprefix("./"))
    start = target.removeprefix("./").split("/")[0]
    if target.endswith(SCRIPTS) and "/" not in target:
        origin = posixpath.dirname(old)
    elif not _exists(join(origin, start), snapshot):
        roots = (snapshot.repo.folder, "")
        origin = next((root for root in roots if _exists(join(root, start), snapshot)), origin)
    if target.endswith(SCRIPTS):
        return Move(old, join(origin, target))
    is_folder = "/" in target and "." not in posixpath.basename(target)
    return Move(old, join(origin, posixpath.join(target, posixpath.basename(old)))) if is_folder else None


def _exists(folder: str, snapshot: Snapshot) -> bool:
    return any(is_within(path, folder) for path in snapshot)


def _paths_at(place: str, snapshot: Snapshot) -> list[str]:
    """A file or folder, by its path from the working folder or the root, or by its last parts."""
    code = [path for path in snapshot if path.endswith(CODE) and not is_vendored(path)]
    for folder in (snapshot.repo.folder, ""):
        if found := [path for path in code if is_within(path, join(folder, place))]:
            return found
    return [path for path in code if path.endswith(f"/{place}")]
