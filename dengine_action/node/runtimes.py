"""The Node that a repo pins, from the Node project's own downloads."""

import hashlib
import io
import json
import os
import platform
import re
import sys
import tarfile
from pathlib import Path
from typing import Any

from dengine_action.result import Failure
from dengine_action.source.layout import Layout
from dengine_action.source.packages import mapping
from dengine_action.typescript.compiler import ARCHITECTURES
from dengine_action.workspace.paths import folders_above, inside, join
from dengine_action.workspace.worktree import Worktree

_DOWNLOADS = "https://nodejs.org/dist"
_TIMEOUT_SECONDS = 30
_ALONE_ON_A_LINE = r"^\s*v?([\w./*-]+)\s*(?:#|$)"
_IN_A_FILE = {
    ".nvmrc": _ALONE_ON_A_LINE,
    ".node-version": _ALONE_ON_A_LINE,
    ".tool-versions": r"^\s*node(?:js)?[ \t]+v?(\S+)",
}


class Runtimes:
    def __init__(self, worktree: Worktree) -> None:
        self.gaps: list[str] = []
        self._worktree = worktree
        self._folders: dict[str, Path | None] = {"": None}

    def folder_for(self, folder: str, layout: Layout) -> Path | None:
        """To put first on PATH. None if the Node that is there will do, or must."""
        if (wanted := _pinned(folder, layout)) not in self._folders:
            try:
                self._folders[wanted] = _provided(wanted, self._worktree)
            except Failure as failure:
                self._folders[wanted] = None
                self.gaps.append(f"The tests on Node {wanted}, which the repo pins. {failure}")
        return self._folders[wanted]


def _pinned(folder: str, layout: Layout) -> str:
    """A range, or `lts/NAME`. Any release of a pinned major will do."""
    for place in folders_above(inside(folder)):
        for name, pattern in _IN_A_FILE.items():
            content = layout.snapshot.read(join(place, name)) or b""
            # PowerShell's `node -v > .nvmrc` writes UTF-16.
            text = content.decode(json.detect_encoding(content), "replace").lower()
            if found := re.search(pattern, text, re.MULTILINE):
                return found[1].partition(".")[0]
    for manifest in (package.manifest for package in layout.packages.around(folder)):
        if exact := mapping(manifest.get("volta")).get("node"):
            return str(exact).partition(".")[0]
        if wanted := mapping(manifest.get("engines")).get("node"):
            return str(wanted)
    return ""


def _provided(wanted: str, worktree: Worktree) -> Path | None:
    from dengine_action.node.versions import fits

    # These name no release for long: `node`, `stable`, `lts/*`, `lts/-1`.
    if not re.fullmatch(r"lts/[a-z]+|(?!lts/).*\d.*", wanted):
        return None
    present = worktree.sandbox.run(
        ["node", "-p", "`${process.version} lts/${process.release.lts}`"], worktree.root
    )
    version, _, line = present.tail.lower().partition(" ")
    if wanted == line or fits(version, wanted):
        return None
    releases = _fetched("index.json").json()
    fitting = (
        it["version"]
        for it in releases
        if wanted == f"lts/{it['lts']}".lower() or fits(it["version"], wanted)
    )
    if (release := next(fitting, None)) is None:
        raise Failure(f"No release of Node fits {wanted}.")
    name = f"node-{release}-{sys.platform}-{ARCHITECTURES.get(platform.machine(), platform.machine())}"
    archive = _fetched(f"{release}/{name}.tar.gz").content
    if (
        f"{hashlib.sha256(archive).hexdigest()}  {name}.tar.gz"
        not in _fetched(f"{release}/SHASUMS256.txt").text
    ):
        raise Failure(f"The download of Node {release} does not match its checksum.")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extract(f"{name}/bin/node", worktree.scratch, filter="data")
    return worktree.scratch / name / "bin"


def _fetched(path: str) -> Any:
    import requests

    mirror = os.environ.get("NODEJS_ORG_MIRROR") or _DOWNLOADS
    try:
        response = requests.get(f"{mirror.rstrip('/')}/{path}", timeout=_TIMEOUT_SECONDS)
        response.raise_for_status()
    except requests.RequestException as error:
        raise Failure(f"It could not be downloaded ({type(error).__name__}).") from None
    return response
