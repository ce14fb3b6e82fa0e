"""What both kinds of job work with: the forge, the clone, the records and the settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from dengine_action.github import runner
from dengine_action.github.background import meanwhile
from dengine_action.github.forge import Forge
from dengine_action.github.remote import Cause, PushRefused, Remote, open_remote
from dengine_action.result import Failure
from dengine_action.run.history import MOST_COMMITS
from dengine_action.run.job import Observer
from dengine_action.run.records import NAMESPACE, Record, Records
from dengine_action.settings import FLAT_SETTINGS, Settings, load_settings
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.snapshot import Snapshot

_snapshot_at = lru_cache(maxsize=2)(Snapshot)


class Overtaken(Failure):
    def __init__(self) -> None:
        super().__init__("Another job is doing the same work, and got there first.")


class LogObserver(Observer):
    def step(self, doing: str) -> None:
        runner.log(f"{doing}...")

    def approve(self, selection: dict[str, str]) -> bool:
        for path, why in selection.items():
            runner.log(f"  {path} ({why})")
        return True


@dataclass(frozen=True)
class Site:
    forge: Forge
    remote: Remote
    records: Records
    default_branch: str
    _leases: dict[str, str | None] = field(default_factory=dict)
    """Where this job last knew each record that it writes to be."""

    def snapshot(self, branch: str) -> Snapshot:
        snapshot = _snapshot_at(self.remote.repo, str(self.remote.tip(branch)))
        if (folder := snapshot.repo.folder) and not any(is_within(path, folder) for path in snapshot):
            raise Failure(f"working_directory {folder!r} holds no committed file on {branch}.")
        return snapshot

    def settings(self, flags: dict[str, Any]) -> Settings:
        """From the default branch: a PR must not choose its own gate or commands."""
        inputs = {name: runner.given(name) for name in FLAT_SETTINGS}
        return load_settings(inputs | flags, self.snapshot(self.default_branch).read, self.remote.repo.folder)

    def keep(self, key: str, record: Record) -> PushRefused | None:
        """Returns the refusal, if any: the result matters more than its record."""
        ref, repo = NAMESPACE + key, self.remote.repo
        self.records.write(key, record)
        try:
            self.remote.push_record(ref, replacing=self._leases[key])
        except PushRefused as refusal:
            if refusal.cause is Cause.MOVED:
                raise Overtaken from None
            runner.log(f"The record of this run was not saved. {refusal}\n{refusal.log}")
            return refusal
        self._leases[key] = repo.commit_of(ref)
        return None

    def hold(self, key: str) -> None:
        """From now on `keep` replaces the record only as it was last fetched. Else it raises Overtaken."""
        self._leases[key] = self.remote.repo.commit_of(NAMESPACE + key)

    def fetch_change(self, key: str) -> None:
        self.remote.fetch_history(NAMESPACE + key)

    def fetch_thread(self, number: int | str) -> None:
        self.remote.fetch(records=f"{NAMESPACE}{number}-")


@contextmanager
def open_site(forge: Forge, event: dict[str, Any]) -> Iterator[Site]:
    default_branch = (event.get("repository") or {}).get("default_branch") or forge.get("")["default_branch"]
    log = meanwhile(lambda: forge.log_of(default_branch, MOST_COMMITS))
    workspace, folder = Path(runner.variable("GITHUB_WORKSPACE")), runner.given("working_directory")
    with open_remote(workspace, folder, runner.repo_url(), runner.token(), log.result) as remote:
        yield Site(forge, remote, Records(remote.repo), default_branch)
