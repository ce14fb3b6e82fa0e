"""A changeset, in a repo that keeps them."""

import json
import zlib
from contextlib import suppress
from fnmatch import fnmatch

from dengine_action.plumbing.safety import inert
from dengine_action.run.titles import one_line, plain, type_of
from dengine_action.source.kinds import CODE, is_changeset, is_test
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package, mapping, strings
from dengine_action.workspace.snapshot import Snapshot

_FOLDER = ".changeset/"
_BUMPS = {"feat": "minor", "fix": "patch", "perf": "patch", "chore": "patch", "refactor": "patch"}


def path_for(request: str, base: Snapshot) -> str:
    return f"{_FOLDER}dengine-{zlib.crc32(ascii((request, base.revision)).encode()):08x}.md"


def changeset_for(title: str, base: Layout, snapshot: Snapshot) -> str:
    """Its text. None is due where no released package changes."""
    if (content := base.snapshot.read(f"{_FOLDER}config.json")) is None:
        return ""
    config = {}
    with suppress(ValueError):
        config = mapping(json.loads(content))
    files = [path for path in base.snapshot.differing(snapshot) if not is_changeset(path)]
    sources = (path for path in files if path.endswith(CODE) and not is_test(path))
    packages = {package for path in sources for package in base.packages.above(path)[:1]}
    names = sorted(it.name for it in packages if _is_released(it, base, strings(config.get("ignore"))))
    if not names or not (bump := _BUMPS.get(type_of(one_line(title), files))):
        return ""
    heading = "".join(f"{json.dumps(name)}: {bump}\n" for name in names)
    return f"---\n{heading}---\n\n{inert(plain(one_line(title)))}\n"


def _is_released(package: Package, layout: Layout, ignored: list[str]) -> bool:
    is_the_workspace = len(layout.packages.members_of(package)) > 1
    is_public = "version" in package.manifest and not package.manifest.get("private")
    return is_public and not is_the_workspace and not any(fnmatch(package.name, it) for it in ignored)
