"""Which members of a workspace a command means, and in which order."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from dengine_action.source.packages import Package, Packages
from dengine_action.workspace.paths import is_within, join

# `...` and `^` take in related members, and `[main]` those that changed. All of those count here.
_DECORATION = re.compile(r"\.\.\.\^?|\^\.\.\.|\[.*\]|[{}]")


def chosen_members(packages: Packages, folder: str, filters: Sequence[str]) -> list[Package]:
    """Each after those that it depends on. A filter is a name or a folder, and `!` leaves its matches out."""
    members = [it for here in packages.at(folder) for it in packages.members_of(packages.workspace_of(here))]
    wanted = [it for it in filters if not it.startswith("!")]
    unwanted = [it[1:] for it in filters if it.startswith("!") and "[" not in it]
    chosen = [it for it in members if not wanted or any(_matches(it, pattern, folder) for pattern in wanted)]
    # Taking in too many only checks more.
    if any(pattern.startswith("...") for pattern in wanted):
        chosen = members
    if any(pattern.endswith("...") for pattern in wanted):
        chosen = packages.with_those_used(chosen)
    return in_order(
        (it for it in chosen if not any(_matches(it, pattern, folder) for pattern in unwanted)), packages
    )


def _matches(member: Package, pattern: str, folder: str) -> bool:
    pattern = _DECORATION.sub("", pattern).removeprefix("directory:") or "*"
    names = (member.name, member.name.rpartition("/")[2])
    place = join(folder, pattern)
    return any(fnmatchcase(name, pattern) for name in names) or (
        fnmatchcase(member.folder, place) or is_within(member.folder, place)
    )


def in_order(members: Iterable[Package], packages: Packages) -> list[Package]:
    wanted, seen, ordered = dict.fromkeys(members), set(), []

    def visit(member: Package) -> None:
        if member not in seen:
            seen.add(member)
            for used in packages.used_by(member):
                visit(used)
            ordered.extend([member] if member in wanted else [])

    for member in wanted:
        visit(member)
    return ordered
