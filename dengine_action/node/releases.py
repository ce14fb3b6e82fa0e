"""What the repo's registry has, as the repo's own package manager sees it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dengine_action.node.installing import Installer
from dengine_action.node.managers import managers_of
from dengine_action.node.versions import fits, is_newer, line_of, newest, order, version_in
from dengine_action.result import Refusal
from dengine_action.source.packages import Package, mapping, strings
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import Worktree

# Yarn 1 has only its words for it.
_NO_SUCH_PACKAGE = re.compile(r"E404|FETCH_404|\b404 \(?Not Found|invalid response from npm")


class NoSuchRelease(Refusal):
    pass


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    peers: dict[str, str]
    repository: str
    is_deprecated: bool
    versions: tuple[str, ...]
    """All of the package's."""
    node: str = ""
    """The range of Node that it runs on."""


class Releases:
    """The worktree holds the snapshot."""

    def __init__(self, worktree: Worktree, root: Package, snapshot: Snapshot) -> None:
        self._installer = Installer(worktree, root, snapshot)
        self._manager = managers_of(root, snapshot)[0]
        self._known: dict[str, dict[str, Any]] = {}

    def best(self, name: str, wanted: str = "") -> Release:
        """As for an install: the latest release if it fits, or else the newest that does."""
        listing = self._ask(name)
        latest, tags = str(listing["version"]), mapping(listing.get("dist-tags"))
        if not wanted or wanted == "latest" or fits(latest, wanted):
            return self.exactly(name, latest)
        if version := version_in(tags.get(wanted)) or newest(self.exactly(name, latest).versions, wanted):
            return self.exactly(name, version)
        raise NoSuchRelease(f"{name} has no release that fits {wanted}. Its latest is {latest}.")

    def exactly(self, name: str, version: str) -> Release:
        found = self._known.get(name, {})
        if found.get("version") != version:
            found = self._ask(f"{name}@{version}")
        repository = found.get("repository") or ""
        return Release(
            name,
            version,
            {peer: str(it) for peer, it in mapping(found.get("peerDependencies")).items()},
            str(mapping(repository).get("url", repository)),
            bool(found.get("deprecated")),
            tuple(it for it in strings(found.get("versions")) if it == version_in(it)),
            str(mapping(found.get("engines")).get("node", "")),
        )

    def after(self, name: str, version: str) -> Iterator[str]:
        """The newest of each later line up to the latest, the nearest first."""
        latest = self.best(name)
        later = [it for it in latest.versions if fits(it, f">{version}") and not is_newer(it, latest.version)]
        yield from {line_of(it): it for it in sorted(later, key=order)}.values()

    def _ask(self, spelling: str) -> dict[str, Any]:
        if spelling not in self._known:
            finished = self._installer.view(self._manager, spelling)
            found = next((it for it in _objects(finished.output) if version_in(it.get("version"))), None)
            if found is None and (_NO_SUCH_PACKAGE.search(finished.output)):
                raise NoSuchRelease(f"The registry has no package {spelling}, or it is private.")
            if found is None:
                raise self._installer.failure(self._manager, finished, f"view {spelling}")
            self._known[spelling] = found
        return self._known[spelling]


def _objects(output: str) -> Iterator[dict[str, Any]]:
    """Warnings stand between them, and Yarn 1 wraps each."""
    for start in re.finditer(r"(?m)^[{\[]", output):
        with suppress(ValueError):
            value, _ = json.JSONDecoder().raw_decode(output, start.start())
            value = mapping(value[-1] if isinstance(value, list) and value else value)
            yield mapping(value.get("data")) if value.get("type") == "inspect" else value
