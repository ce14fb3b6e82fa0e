"""One file for each checker. A file is found by lying here, and offers any of:

check_in(step, layout)      the check that a script's step makes, or None
check_for(project, layout)  its check of a project that no script names, or None
CONFIGS                     globs for the names of the files that set it up, which are protected
"""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from dengine_action.gate.check import Check
from dengine_action.source.layout import Layout
from dengine_action.source.scripts.steps import Step
from dengine_action.source.tsconfig import TsConfig


@cache
def _offered(name: str) -> list[Any]:
    modules = (import_module(f"{__name__}.{it.name}") for it in iter_modules(__path__))
    return [getattr(module, name) for module in modules if hasattr(module, name)]


def check_made_by(step: Step, layout: Layout) -> Check | None:
    return next(filter(None, (check_in(step, layout) for check_in in _offered("check_in"))), None)


def framework_check(project: TsConfig, layout: Layout) -> Check | None:
    return next(filter(None, (check_for(project, layout) for check_for in _offered("check_for"))), None)


def config_globs() -> Iterator[str]:
    return (pattern for patterns in _offered("CONFIGS") for pattern in patterns)
