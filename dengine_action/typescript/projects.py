"""Which projects a change can break."""

import posixpath
from collections.abc import Collection

from dengine_action.result import Failure
from dengine_action.source.kinds import TYPESCRIPT
from dengine_action.source.layout import Layout
from dengine_action.source.tsconfig import TsConfig
from dengine_action.workspace.snapshot import is_within


def main_projects(layout: Layout) -> list[TsConfig]:
    """Each tsconfig.json, and all that those reference, but no config that only points at others."""
    found = [
        config for config in layout.configs.values() if posixpath.basename(config.path) == "tsconfig.json"
    ]
    found = found or [config for config in layout.configs.values() if "tsconfig" in config.path]
    for config in found:
        found += [it for path in config.references if (it := layout.configs.get(path)) and it not in found]
    if not found:
        raise Failure(
            "No tsconfig.json is committed, so there is nothing to gate on. Create one: npx tsc --init"
        )
    return [config for config in found if not _only_points_at_others(config, layout)] or found


def _only_points_at_others(config: TsConfig, layout: Layout) -> bool:
    return config.is_solution and all(path in layout.configs for path in config.references)


def all_projects(layout: Layout) -> list[TsConfig]:
    return affected_projects(
        layout, [path for path in layout.code_files if is_within(path, layout.snapshot.repo.folder)]
    )


def affected_projects(layout: Layout, touched: Collection[str]) -> list[TsConfig]:
    projects = main_projects(layout)
    if len(layout.configs) == 1:
        return projects
    reached = layout.dependents(touched)
    chosen = [project for project in projects if _is_reconfigured(project, touched, reached)]
    shared = {path for project in projects for path in project.extended}
    # A root config that packages extend takes in the whole repo only because it lists nothing.
    catch_alls = [project for project in projects if project.path in shared and not project.lists_its_files]
    owned: set[str] = set()
    for project in (project for project in projects if project not in catch_alls):
        if files := set(filter(project.owns, reached)):
            chosen.append(project)
            owned |= files
    variants = [
        config
        for config in layout.configs.values()
        if config not in projects
        and config.lists_its_files
        and config.path not in shared
        and "lint" not in config.path
    ]
    for project in (*catch_alls, *variants):
        if files := set(filter(project.owns, reached - owned)):
            chosen.append(project)
            owned |= files
    if not chosen and not any(path.endswith(TYPESCRIPT) for path in touched):
        chosen = [
            nearest
            for path in touched
            if (nearest := nearest_project(layout, path)) and nearest not in catch_alls
        ]
    return list(dict.fromkeys(chosen))


def _is_reconfigured(project: TsConfig, touched: Collection[str], reached: Collection[str]) -> bool:
    """Or it may be affected in ways that its config does not show."""
    if project.path in reached or not set(project.extended).isdisjoint(touched):
        return True
    if project.extends_generated_file and any(is_within(path, project.folder) for path in reached):
        return True
    manifests = (path for path in touched if posixpath.basename(path) == "package.json")
    return any(is_within(project.path, posixpath.dirname(path)) for path in manifests)


def nearest_project(layout: Layout, path: str) -> TsConfig | None:
    projects = main_projects(layout)
    above = [config for config in layout.configs_above(path) if config in projects]
    return next((config for config in above if config.owns(path)), above[0] if above else None)
