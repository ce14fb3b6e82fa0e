"""Which projects a change can break."""

import posixpath
from collections.abc import Collection, Iterable

from dengine_action.result import Failure
from dengine_action.source.kinds import CODE, TYPESCRIPT, is_test
from dengine_action.source.layout import Layout
from dengine_action.source.tsconfig import TsConfig
from dengine_action.workspace.paths import is_within


def main_projects(layout: Layout) -> list[TsConfig]:
    """Each tsconfig.json, and all that those reference, but no config that only points at others."""
    configs = layout.configs.values()
    found = [config for config in configs if posixpath.basename(config.path) == "tsconfig.json"]
    found = with_references(found or [config for config in configs if "tsconfig" in config.path], layout)
    if not found:
        raise Failure(
            "No tsconfig.json is committed, so there is nothing to gate on. Create one: npx tsc --init"
        )
    return [config for config in found if not _only_points_at_others(config, layout)] or found


def with_references(projects: Iterable[TsConfig], layout: Layout) -> list[TsConfig]:
    found = list(projects)
    for config in found:
        found += [it for path in config.references if (it := layout.configs.get(path)) and it not in found]
    return found


def _only_points_at_others(config: TsConfig, layout: Layout) -> bool:
    return config.is_solution and all(path in layout.configs for path in config.references)


def catch_alls(layout: Layout) -> list[TsConfig]:
    """A root config that other projects extend takes in their files only because it lists nothing."""
    projects = main_projects(layout)
    shared = {path for project in projects for path in project.extended}
    return [project for project in projects if project.path in shared and not project.lists_its_files]


def _variants(layout: Layout) -> list[TsConfig]:
    """Configs such as tsconfig.test.json, which nothing references or builds on."""
    projects = main_projects(layout)
    shared = {path for project in projects for path in project.extended}
    return [
        config
        for config in layout.configs.values()
        if config not in projects and config.path not in shared
        if config.lists_its_files or (config.extended and config.folder)
        if "lint" not in posixpath.basename(config.path) and "jsconfig" not in config.path
    ]


def unskipped(projects: list[TsConfig], skipped: list[str], touched: Collection[str]) -> list[TsConfig]:
    """`skipped` is the setting. A project that holds a touched file is never skipped."""
    if not skipped:
        return projects
    from dengine_action.plumbing.globs import matcher

    is_listed = matcher(skipped, anchored=True)
    return [it for it in projects if not is_listed(it.path) or any(map(it.owns, touched))]


def affected_projects(layout: Layout, touched: Collection[str]) -> list[TsConfig]:
    projects = main_projects(layout)
    if len(layout.configs) == 1:
        return projects
    reached = layout.reach_of(touched)
    last_resorts = catch_alls(layout)
    ordinary = [project for project in projects if project not in last_resorts]
    chosen = [it for it in ordinary if _is_reconfigured(it, touched, reached) or any(map(it.owns, reached))]
    unowned = {path for path in reached if not any(project.owns(path) for project in chosen)}
    for project in (*_variants(layout), *last_resorts):
        if files := set(filter(project.owns, unowned)):
            chosen.append(project)
            unowned -= files
    # An installed base config may turn allowJs on.
    scripts = (path for path in touched if path in unowned and not path.endswith(TYPESCRIPT))
    nearest = [nearest_project(layout, path) for path in scripts if path.endswith(CODE)]
    chosen += [project for project in ordinary if project in nearest and project not in chosen]
    # A reference can share declarations with no import.
    for project in [] if all(map(is_test, touched)) else chosen:
        chosen += [it for it in ordinary if project.path in it.references and it not in chosen]
    return chosen


def _is_reconfigured(project: TsConfig, touched: Collection[str], reached: Collection[str]) -> bool:
    """Or it may be affected in ways that its config does not show."""
    if project.path in reached or not set(project.extended).isdisjoint(touched):
        return True
    unlisted = [*project.type_roots, *([project.folder] if project.extends_generated_file else [])]
    if any(is_within(path, folder) for folder in unlisted for path in reached):
        return True
    manifests = (path for path in touched if posixpath.basename(path) == "package.json")
    return any(is_within(project.path, posixpath.dirname(path)) for path in manifests)


def nearest_project(layout: Layout, path: str) -> TsConfig | None:
    projects = main_projects(layout)
    above = [config for config in layout.configs_above(path) if config in projects]
    owners = (config for config in (*above, *projects, *_variants(layout)) if config.owns(path))
    return next(owners, above[0] if above else None)


def home_project(layout: Layout, path: str) -> TsConfig:
    """The project whose options and compiler a file is read with, even if none includes it."""
    return nearest_project(layout, path) or main_projects(layout)[0]
