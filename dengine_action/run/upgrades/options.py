"""Opens a project's tsconfig to an upgrade, for those options only that say how packages are read."""

import json
from collections.abc import Sequence
from typing import Any

from dengine_action.context.upgrades import importers_of
from dengine_action.node.requirements import Bump, typed_by
from dengine_action.result import Refusal
from dengine_action.source.layout import Layout
from dengine_action.source.packages import mapping
from dengine_action.source.tsconfig import TsConfig, parse_jsonc
from dengine_action.typescript.projects import home_project, main_projects
from dengine_action.workspace.snapshot import Snapshot

_OPTIONS = ("lib", "target", "module", "moduleResolution", "esModuleInterop", "allowSyntheticDefaultImports")
_SHAPE_THE_OUTPUT = ("target", "module", "esModuleInterop")
_MOST_PROJECTS = 4


def projects_using(bumps: Sequence[Bump], layout: Layout) -> list[TsConfig]:
    importers = (path for it in bumps for path in sorted(importers_of(typed_by(it.name), layout.snapshot)))
    projects = [*dict.fromkeys(home_project(layout, path) for path in importers)]
    return (projects or main_projects(layout))[:_MOST_PROJECTS]


def offer(configs: Sequence[str], compiler: str) -> str:
    return (
        f"If the new declarations need other compiler options, change as few as you can in "
        f"{', '.join(configs)}, and only these: {', '.join(_OPTIONS)}. Keep what `lib` has or implies, and "
        f"the format of the emitted modules.{f' The compiler is TypeScript {compiler}.' if compiler else ''}"
    )


def check_options(config: str, base: Snapshot, snapshot: Snapshot) -> None:
    """Any other key could hide an error, as `skipLibCheck`, `paths` and `extends` can."""
    if others := [it for it in _changes(config, base, snapshot) if it not in _OPTIONS]:
        raise Refusal(
            f"An upgrade may not change {', '.join(others)} in {config}, only {', '.join(_OPTIONS)}. "
            "The file must stay valid."
        )


def account_of(config: str, base: Snapshot, snapshot: Snapshot) -> list[str]:
    """For the reviewer."""
    if not (changes := _changes(config, base, snapshot)):
        return []
    listed = "; ".join(f"{name} from {old} to {new}" for name, (old, new) in changes.items())
    lines = [f"Changes {config}, since the new versions do not compile under its old options: {listed}."]
    if shaping := [it for it in changes if it in _SHAPE_THE_OUTPUT]:
        lines.append(f"A change of {', '.join(shaping)} can change the emitted code, so check the build.")
    return lines


def _changes(config: str, base: Snapshot, snapshot: Snapshot) -> dict[str, tuple[str, str]]:
    before, after = parse_jsonc(base, config), parse_jsonc(snapshot, config)
    options = (mapping(it.get("compilerOptions")) for it in (before, after))
    rest = _differences(before, after)
    return _differences(*options) | {name: it for name, it in rest.items() if name != "compilerOptions"}


def _differences(old: dict[str, Any], new: dict[str, Any]) -> dict[str, tuple[str, str]]:
    def spelt(values: dict[str, Any], name: str) -> str:
        return json.dumps(values[name]) if name in values else "unset"

    return {it: (spelt(old, it), spelt(new, it)) for it in old | new if spelt(old, it) != spelt(new, it)}
