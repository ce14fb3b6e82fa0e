"""A change that may edit the gate's own files must still pass by the rules that the base has."""

import json
import re
from collections.abc import Collection

from dengine_action.source.layout import Layout
from dengine_action.source.packages import mapping
from dengine_action.source.tsconfig import TsConfig, parse_jsonc
from dengine_action.workspace.paths import relative
from dengine_action.workspace.snapshot import Snapshot

_HOW_STRICT = re.compile(
    r"strict.*|no(?!Emit|Lib|Resolve).*|exactOptional.*|useUnknown.*|alwaysStrict|checkJs|allowUn.*"
    r"|skip.*LibCheck|suppress.*"
)


def under_base_rules(
    snapshot: Snapshot, layout: Layout, base: Layout, gate_files: Collection[str]
) -> Snapshot:
    """A tsconfig keeps its new paths, libraries and the like, which the change may need."""
    changes: dict[str, str] = {}
    for path in base.snapshot.differing(snapshot):
        if path in base.configs and path in layout.configs:
            changes |= _as_strict_as(base.configs[path], layout.configs[path], base.snapshot, snapshot)
        elif path in gate_files and base.snapshot.is_readable(path) and snapshot.is_readable(path):
            is_data = path.endswith(".json")
            changes |= (
                {path: base.snapshot.text(path)}
                if not is_data or "compilerOptions" in base.snapshot.text(path)
                else {}
            )
    return snapshot.changed(changes)


def _as_strict_as(old: TsConfig, new: TsConfig, base: Snapshot, snapshot: Snapshot) -> dict[str, str]:
    content = parse_jsonc(snapshot, new.path)
    options = {
        name: it
        for name, it in mapping(content.get("compilerOptions")).items()
        if not _HOW_STRICT.fullmatch(name)
    }
    options |= {name: it for name, it in old.options.items() if _HOW_STRICT.fullmatch(name)}
    dropped = [path for path in base if old.owns(path) and path in snapshot and not new.owns(path)]
    is_as_strict = all(
        old.options.get(it) == new.options.get(it)
        for it in filter(_HOW_STRICT.fullmatch, old.options | new.options)
    )
    if is_as_strict and not dropped:
        return {}
    content = content | {"compilerOptions": options}
    if dropped:
        files = [relative(path, new.folder) for path in (*new.lists.get("files", []), *dropped)]
        content |= {"files": files} | ({} if new.lists_its_files else {"include": ["**/*"]})
    return {new.path: json.dumps(content)}
