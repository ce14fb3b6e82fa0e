"""Which paths a change may write."""

import json
import posixpath
import re
from collections.abc import Collection, Sequence

from dengine_action.node.requirements import is_registry_name, is_registry_range
from dengine_action.result import Refusal, Unallowed
from dengine_action.settings import SETTINGS_FILES
from dengine_action.source.kinds import INSTALL_SETTINGS, LOCK_FILES, holds_secrets, is_tsconfig
from dengine_action.source.packages import DEPENDENCY_FIELDS, mapping
from dengine_action.workspace.paths import folders_above
from dengine_action.workspace.snapshot import Snapshot

_PROTECTED_NAMES = {
    *("package.json", ".gitattributes", ".gitmodules", ".github", ".yarn"),
    *INSTALL_SETTINGS,
    *LOCK_FILES,
    *SETTINGS_FILES,
}
# Also as macOS and Windows would read the name.
_GIT_FOLDER = re.compile(r"\.git[. ]*|git~1", re.IGNORECASE)
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\\\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff\ud800-\udfff]")
_LONGEST_NAME_BYTES = 255


def check_location(path: str, snapshot: Snapshot) -> None:
    parts = path.split("/")
    if path in snapshot:
        if not snapshot.is_readable(path):
            raise Refusal(f"{path} is a link, a submodule or too large, so it cannot be edited.")
        return
    if {"", ".", ".."} & set(parts) or _UNPRINTABLE.search(path) or re.match(r"[A-Za-z]:|~/", path):
        raise Refusal(f"{path} is not a plain path inside the repo.")
    if any(len(part.encode()) > _LONGEST_NAME_BYTES for part in parts):
        raise Refusal(f"{path[:100]}... is too long for a file name.")
    if any(_GIT_FOLDER.fullmatch(part) or part == "node_modules" for part in parts):
        raise Refusal(f"{path} is inside .git or node_modules.")
    if blocker := next((folder for folder in folders_above(path) if folder in snapshot), None):
        raise Refusal(f"{path} would be written through {blocker}, which is a file, a link or a submodule.")
    folded = path.casefold()
    for other in snapshot:
        if other.casefold() == folded or other.startswith(path + "/"):
            raise Refusal(f"{path} cannot be created, because {other} exists.")


def check_permission(paths: Collection[str], allow: Sequence[str], configs: Collection[str]) -> list[str]:
    """`configs` are the files that make up the gate. Returns a note for each allowance that was used."""
    notes = []
    for path in paths:
        if not is_protected(path, configs):
            continue
        from dengine_action.plumbing.globs import matcher

        if not matcher(allow, anchored=True)(path):
            raise Unallowed(
                f"{path} is protected. Leave it as it is, unless the user passes `--allow {path}`.", path
            )
        notes.append(f"This changes the protected file {path}, as --allow permits.")
    return notes


def is_protected(path: str, configs: Collection[str]) -> bool:
    named = not _PROTECTED_NAMES.isdisjoint(path.lower().split("/"))
    return named or is_tsconfig(path) or path in configs or _is_live_secret(path)


def changes_only_dependencies(path: str, before: Snapshot, after: Snapshot) -> bool:
    """In a package.json, and to versions from the registry."""
    if posixpath.basename(path) != "package.json":
        return False
    try:
        old, new = (mapping(json.loads(it.read(path) or b"")) for it in (before, after))
    except ValueError:
        return False
    added = (
        (name, wanted)
        for field in DEPENDENCY_FIELDS
        for name, wanted in mapping(new.get(field)).items()
        if mapping(old.get(field)).get(name) != wanted
    )
    is_rest_the_same = all(
        old.get(it) == new.get(it) for it in (old.keys() | new.keys()) - {*DEPENDENCY_FIELDS}
    )
    return is_rest_the_same and all(
        is_registry_name(name) and is_registry_range(str(it)) for name, it in added
    )


def _is_live_secret(path: str) -> bool:
    return holds_secrets(path) and posixpath.splitext(path)[1] not in (".example", ".sample", ".template")
