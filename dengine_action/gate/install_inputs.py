"""The repo's tools may run the model's code, so they may not choose what an install fetches, or from where.

No `--allow` lifts this: the next install may hold a registry token, and the checks ran on the last one.
"""

import json
import posixpath
from contextlib import suppress

from dengine_action.node.installs import INSTALL_FIELDS, shapes_an_install
from dengine_action.result import Refusal
from dengine_action.source.packages import mapping
from dengine_action.workspace.git import encode
from dengine_action.workspace.snapshot import LINK_MODE, Snapshot

# A generated client's manifest gets a new name with each schema.
_CHOOSING_FIELDS = {*INSTALL_FIELDS, "engines", "devEngines"} - {"name", "version"}


def check_install_is_kept(before: Snapshot, after: Snapshot, writer: str) -> None:
    written = filter(shapes_an_install, before.differing(after))
    altered = [path for path in written if _meaning(path, before) != _meaning(path, after)]
    for path in (*altered, *changed_through_links(before, after)):
        raise Refusal(
            f"{writer} wrote to {path}, which decides what is installed and from where. "
            "That is never taken from the repo's tools. If it is wanted, make the change by hand."
        )


def changed_through_links(before: Snapshot, after: Snapshot) -> list[str]:
    """An install's inputs that are links, to a file that has changed."""
    links = (path for path, entry in before.entries.items() if entry.mode == LINK_MODE)
    return [it for it in filter(shapes_an_install, links) if _target(it, before) != _target(it, after)]


def _target(link: str, snapshot: Snapshot) -> str:
    """Its id, or git's word for why there is none."""
    asked = encode(f"{snapshot.revision}:{link}\n")
    return snapshot.repo.git("cat-file", "--batch-check", "--follow-symlinks", stdin=asked).split()[0]


def _meaning(path: str, snapshot: Snapshot) -> object:
    """What a formatter leaves as it is."""
    if path in snapshot and not snapshot.is_readable(path):
        return snapshot.oid(path)
    content = snapshot.read(path)
    if posixpath.basename(path) == "package.json":
        with suppress(ValueError):
            manifest = mapping(json.loads(content or b"{}"))
            return {name: manifest.get(name) for name in _CHOOSING_FIELDS}
    elif content and path.endswith((".yaml", ".yml")):
        import yaml

        with suppress(yaml.YAMLError):
            return yaml.safe_load(content)
    return content
