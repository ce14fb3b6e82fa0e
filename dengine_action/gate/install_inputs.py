"""The repo's tools may run the model's code, so they may not choose what an install fetches, or from where.

No `--allow` lifts this: the next install may hold a registry token, and the checks ran on the last one.
"""

import json
import posixpath
from contextlib import suppress

from dengine_action.node.installs import INSTALL_FIELDS, shapes_an_install
from dengine_action.result import Refusal
from dengine_action.source.packages import mapping
from dengine_action.workspace.snapshot import Snapshot

# A generated client's manifest gets a new name with each schema.
_CHOOSING_FIELDS = {*INSTALL_FIELDS, "engines", "devEngines"} - {"name", "version"}


def check_install_is_kept(before: Snapshot, after: Snapshot, writer: str) -> None:
    for path in filter(shapes_an_install, before.differing(after)):
        if _meaning(path, before) != _meaning(path, after):
            raise Refusal(
                f"{writer} wrote to {path}, which decides what is installed and from where. "
                "That is never taken from the repo's tools. If it is wanted, make the change by hand."
            )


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
