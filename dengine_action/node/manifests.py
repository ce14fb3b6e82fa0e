"""Changes ranges in package.json and in catalogs, and leaves every other byte as it is."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dengine_action.source.packages import PNPM_WORKSPACE, Package, mapping
from dengine_action.workspace.paths import join
from dengine_action.workspace.snapshot import Snapshot

_KEY = re.compile(r'[{,]\s*("(?:[^"\\]|\\.)*")\s*:\s*|\s+(?=,)')


@dataclass(frozen=True)
class Entry:
    """Where one range is written."""

    path: str
    keys: tuple[str, ...]
    wanted: str

    @property
    def is_peer(self) -> bool:
        return self.keys[0] == "peerDependencies"


def entry_of(package: Package, field: str, name: str, root: Package, snapshot: Snapshot) -> Entry:
    """The catalog's, where the manifest points to one."""
    wanted = str(package.declared(field)[name])
    own = Entry(join(package.folder, "package.json"), (field, name), wanted)
    if not wanted.startswith("catalog:"):
        return own
    return catalog_entry(wanted.removeprefix("catalog:") or "default", name, root, snapshot) or own


def catalog_entry(catalog: str, name: str, root: Package, snapshot: Snapshot) -> Entry | None:
    """pnpm, Yarn and Bun each keep theirs in another file."""
    import yaml

    places = [("catalogs", catalog, name), *([("catalog", name)] if catalog == "default" else [])]
    for path in (join(root.folder, it) for it in (PNPM_WORKSPACE, ".yarnrc.yml", "package.json")):
        try:
            is_json = path.endswith(".json")
            content = root.manifest if is_json else yaml.load(snapshot.read(path) or b"", yaml.BaseLoader)
        except yaml.YAMLError:
            continue
        for keys in (*places, *(("workspaces", *it) for it in places)):
            value: Any = content
            for key in keys:
                value = mapping(value).get(key)
            if isinstance(value, str):
                return Entry(path, keys, value)
    return None


def with_range(text: str, entry: Entry, wanted: str) -> str:
    if entry.path.endswith(".json"):
        start, end = _span(text, entry.keys)
        return text[:start] + json.dumps(wanted) + text[end:]
    import yaml

    node: Any = yaml.compose(text)
    for key in entry.keys:
        node = next(value for name, value in node.value if name.value == key)
    # The node's span starts with its anchor, if it has one.
    end = node.end_mark.index
    start = text.rindex(node.value, 0, end)
    return text[:start] + wanted + text[start + len(node.value) :]


def with_field(text: str, field: str, ranges: dict[str, Any]) -> str:
    """Sorted, as package managers write it. An empty field goes."""
    layout = re.search(r'\{\s*?(\r?\n)([ \t]*)"', text)
    newline, indent = layout.groups() if layout else ("", "")
    value = json.dumps(dict(sorted(ranges.items())), indent=indent if layout else None, ensure_ascii=False)
    value = value.replace("\n", newline + indent)
    opening = text.index("{")
    members = list(_members(text, opening))
    for name, before, start, end in members:
        if name == field and (ranges or before == opening):
            return text[:start] + value + text[end:]
        if name == field:
            return text[:before] + text[end:]
    end = members[-1][3] if members else opening + 1
    return f'{text[:end]}{"," if members else ""}{newline}{indent}"{field}": {value}{text[end:]}'


def _span(text: str, keys: Sequence[str]) -> tuple[int, int]:
    span = text.index("{"), len(text)
    for key in keys:
        span = {name: (start, end) for name, _, start, end in _members(text, span[0])}[key]
    return span


def _members(text: str, position: int) -> Iterator[tuple[str, int, int, int]]:
    """Of the object that starts there: each key, the brace or comma before it, and its value's span."""
    while found := _KEY.match(text, position):
        position = found.end()
        if found[1]:
            _, position = json.JSONDecoder().raw_decode(text, position)
            yield json.loads(found[1]), found.start(), found.end(), position
