"""Which checks a change needs: the repo's own, and one for each other project that it can break."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from dengine_action.gate.check import Check
from dengine_action.gate.checks import framework_check
from dengine_action.gate.checks.projects import LinkedProjects, Project
from dengine_action.gate.own_check import OwnCheck, distinct
from dengine_action.node.installs import install_root
from dengine_action.source.kinds import CODE
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.steps import Step
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.projects import affected_projects, main_projects, unskipped, with_references
from dengine_action.workspace.paths import is_within


@dataclass(frozen=True)
class Plan:
    checks: list[Check]
    skipped: list[str] = field(default_factory=list)
    """The projects that skip_projects leaves out."""

    def only(self, checks: list[Check]) -> "Plan":
        return replace(self, checks=checks)

    def projects_in(self, layout: Layout) -> list[TsConfig]:
        paths = dict.fromkeys(path for check in self.checks for path in check.configs)
        return [layout.configs[path] for path in paths if path in layout.configs]


def plan_for(
    paths: Collection[str],
    touched: Collection[str],
    layouts: tuple[Layout, Layout],
    own: OwnCheck,
    skip_projects: list[str],
) -> Plan:
    """`layouts` are the change's and the base's. Only the base shows who imported a file that is now gone."""
    layout, both = layouts[0], dict.fromkeys(layouts)
    reached = {path for it in both for path in it.reach_of(paths)} if len(layout.configs) > 1 else set(paths)
    affected = dict.fromkeys(project.path for it in both for project in affected_projects(it, paths))
    templates = [path for path in paths if path.endswith((".html", *CODE[-2:]))]
    affected |= {
        project.path: None
        for project in main_projects(layout)
        if any(is_within(path, project.folder) for path in templates) and framework_check(project, layout)
    }
    projects = [layout.configs[path] for path in affected if path in layout.configs]

    def is_needed(check: Check) -> bool:
        return check.is_reached(reached, layout) or not affected.keys().isdisjoint(check.configs)

    def is_skipped(configs: Collection[str]) -> bool:
        known = [layout.configs[path] for path in configs if path in layout.configs]
        return bool(known) and not unskipped(known, skip_projects, touched)

    checks = [check for check in own.checks if own.always_runs(check) or is_needed(check)]
    for project in projects:
        if not any(project.path in check.configs for check in checks):
            offered = (check for it in layout.packages.at(project.folder) for check in own.checks_of(it))
            checks = distinct([*checks, *filter(is_needed, offered)])
    left = [it for it in projects if not any(it.path in check.configs for check in checks)]
    skipped = [path for check in checks if is_skipped(check.configs) for path in check.configs]
    skipped += [project.path for project in left if is_skipped([project.path])]
    checks = [check for check in checks if not is_skipped(check.configs)]
    checks += _compiles([project for project in left if project.path not in skipped], layout, own)
    return Plan(checks, list(dict.fromkeys(skipped)))


def _compiles(projects: list[TsConfig], layout: Layout, own: OwnCheck) -> list[Check]:
    """Projects that reference others are built together, so that each shared one is built once."""
    frameworks = {project: check for project in projects if (check := framework_check(project, layout))}
    groups: dict[object, list[TsConfig]] = {}
    for project in projects:
        if project.references and project not in frameworks:
            roots = [install_root(it, layout) for it in layout.packages.at(project.folder)]
            groups.setdefault((*roots, own.is_implied(project)), []).append(project)
    built = with_references((project for group in groups.values() for project in group), layout)
    checks: list[Check] = [
        LinkedProjects(Step(group[0].folder), tuple(it.path for it in group), own.is_implied(group[0]))
        for group in groups.values()
    ]
    checks += [
        Project(Step(project.folder), (project.path,), own.is_implied(project))
        for project in projects
        if project not in frameworks
        and (project not in built or (own.is_implied(project) and not project.references))
    ]
    return [*checks, *(replace(check, is_own=own.is_implied(it)) for it, check in frameworks.items())]
