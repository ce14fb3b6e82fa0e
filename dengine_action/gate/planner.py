"""The plans of one run, by its settings."""

from collections.abc import Collection
from functools import cache

from dengine_action.gate.check import Check
from dengine_action.gate.checks.lint import lint_checks
from dengine_action.gate.own_check import OwnCheck
from dengine_action.gate.plan import Plan, plan_for
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout


class Planner:
    def __init__(self, base: Layout, settings: Settings) -> None:
        self._base = base
        self._settings = settings
        self.own_check = cache(lambda layout: OwnCheck(layout, settings.check_command))

    def plan(self, paths: Collection[str], layout: Layout, touched: Collection[str] = ()) -> Plan:
        layouts = (layout, self._base)
        plan = plan_for(paths, touched, layouts, self.own_check(layout), self._settings.skip_projects)
        return plan.only([*plan.checks, *self.lint(touched, layout)])

    def lint(self, paths: Collection[str], layout: Layout, *, whole: bool = False) -> list[Check]:
        if not paths or not self._settings.runs("lint"):
            return []
        return lint_checks(paths, layout, self._settings.lint_command, whole=whole, with_importers=not whole)
