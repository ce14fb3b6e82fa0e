"""Shows that types are being checked. Some errors stop that, and then before and after look alike."""

import re

from dengine_action.gate.check import Check
from dengine_action.gate.checks.projects import LooseFiles, Project
from dengine_action.gate.plan import Plan
from dengine_action.gate.survey import Survey, Surveyor
from dengine_action.source.kinds import DECLARATIONS, SCRIPTS, TYPESCRIPT
from dengine_action.source.layout import Layout
from dengine_action.source.tsconfig import TsConfig
from dengine_action.workspace.snapshot import Snapshot

_NO_CHECK = re.compile(r"(?im)^[^\w\n]*@ts-nocheck")
_COMPONENT_IN_TYPESCRIPT = re.compile(r"""<script[^>]*\blang=["']ts""")
_MARK = "dengineCanary"
# The same type error in TypeScript and in checked JavaScript. The empty statement takes any `@ts-ignore`.
_CANARY = f"\n;\n(0).{_MARK};\n"


def is_type_checked(path: str, text: str, projects: list[TsConfig]) -> bool:
    """For a file that a check has listed."""
    if _NO_CHECK.search(text) or path.endswith(".json"):
        return False
    if not path.endswith((*SCRIPTS, ".vue", ".svelte")) or path.endswith(TYPESCRIPT):
        return True
    if "@ts-check" in text or _COMPONENT_IN_TYPESCRIPT.search(text):
        return True
    return any(project.options.get("checkJs") for project in projects if project.owns(path))


def masked_checks(
    surveyor: Surveyor, snapshot: Snapshot, layout: Layout, plan: Plan, survey: Survey
) -> list[Check]:
    """Plants a type error in every checked file. Error codes are no guide to which ones mask."""
    doubted = {
        check: report for check, report in survey.reports.items() if report.findings and report.may_hide_more
    }
    if not doubted:
        return []
    projects = list(layout.configs.values())
    listed = {path for report in doubted.values() for path in report.listed}
    texts = snapshot.texts(
        path for path in listed if path.endswith(SCRIPTS) and not path.endswith(DECLARATIONS)
    )
    planted = {path: text + _CANARY for path, text in texts if is_type_checked(path, text, projects)}
    everything = plan.only([*plan.checks, *(check for check in doubted if check not in plan.checks)])
    again = surveyor.survey(snapshot.changed(planted), everything, only=doubted).reports

    def is_masked(check: Check) -> bool:
        read = doubted[check].listed
        carriers = planted.keys() & read
        caught = {finding.file for finding in again[check].findings if _MARK in finding.message}
        built = plan.only([check]).projects_in(layout) if len(check.configs) > 1 else []
        was_skipped = any(any(map(it.owns, snapshot)) and not any(map(it.owns, read)) for it in built)
        return was_skipped or not carriers or bool(carriers - caught)

    return list(filter(is_masked, doubted))


def narrowed(plan: Plan, masked: list[Check], layout: Layout, touched: list[str]) -> Plan:
    """An old error elsewhere in a side project need not hide the files that the change reaches."""

    def narrow(check: Check) -> Check:
        if check not in masked or check.is_own or type(check) is not Project:
            return check
        files = tuple(sorted(filter(layout.configs[check.configs[0]].owns, layout.dependents(touched))))
        return LooseFiles(check.step, check.configs, files=files) if files else check

    return plan.only(list(map(narrow, plan.checks)))
