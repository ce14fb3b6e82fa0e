"""The messages of a repo's latest commits, also where the clone holds only one."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot

MOST_COMMITS = 40

Log = list[tuple[str, str]]
"""Each commit's author and message, newest first."""


@dataclass(frozen=True)
class ShallowRepo(Repo):
    log_from_the_forge: Callable[[], Log] = list


def recent_messages(snapshot: Snapshot) -> list[str]:
    """People's, newest first. A merge holds the PR's title in its body."""
    repo = snapshot.repo
    log = (repo.log_from_the_forge() if isinstance(repo, ShallowRepo) else []) or _log_of(snapshot)
    said = (re.sub(r"\AMerge .*\s*", "", message) for author, message in log if "[bot]" not in author)
    return [message for message in said if message.strip()]


def _log_of(snapshot: Snapshot) -> Log:
    log = ("log", "-z", f"-{MOST_COMMITS}", "--no-show-signature", "--format=%an%n%B")
    rows = (it.partition("\n") for it in snapshot.repo.git.paths(*log, snapshot.revision, "--"))
    return [(author, message) for author, _, message in rows]
