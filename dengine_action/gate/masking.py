"""Shows that types are being checked. Some errors stop that, and then before and after look alike."""

import re
from collections.abc import Callable

from dengine_action.result import LastingFailure
from dengine_action.source.kinds import DECLARATIONS, SCRIPTS, TYPESCRIPT
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.compiler import Report
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import Worktree

_NO_CHECK = re.compile(r"(?im)^[^\w\n]*@ts-nocheck")
_VUE_TYPESCRIPT = re.compile(r"""<script[^>]*\blang=["']ts""")
_MARK = "dengineCanary"
# The same type error in TypeScript and in checked JavaScript. The empty statement takes any `@ts-ignore`.
_CANARY = f"\n;\n(0).{_MARK};\n"


def is_type_checked(path: str, text: str, projects: list[TsConfig]) -> bool:
    """For a file that the compiler listed."""
    if _NO_CHECK.search(text) or not path.endswith((*SCRIPTS, ".vue")):
        return False
    if path.endswith(TYPESCRIPT) or "@ts-check" in text or _VUE_TYPESCRIPT.search(text):
        return True
    return any(project.options.get("checkJs") for project in projects if project.owns(path))


def prove_types_are_checked(
    worktree: Worktree,
    snapshot: Snapshot,
    projects: list[TsConfig],
    report: Report,
    compile_again: Callable[[], Report],
) -> None:
    """Plants a type error in every checked file. Error codes are no guide to which ones mask."""
    candidates = (
        path for path in report.listed if path.endswith(SCRIPTS) and not path.endswith(DECLARATIONS)
    )
    texts = {path: worktree.read(path) for path in candidates if snapshot.is_readable(path)}
    carriers = {path: text for path, text in texts.items() if is_type_checked(path, text, projects)}
    for path, text in carriers.items():
        worktree.write(path, text + _CANARY)
    try:
        caught = {error.file for error in compile_again().diagnostics if _MARK in error.message}
    finally:
        for path, text in carriers.items():
            worktree.write(path, text)
    was_skipped = any(
        any(map(project.owns, snapshot)) and not any(map(project.owns, report.listed)) for project in projects
    )
    if was_skipped or not carriers or carriers.keys() - caught:
        raise LastingFailure(
            "An older error stops the compiler from checking types, so the gate cannot tell what is new. "
            f"Fix it first: {str(report.diagnostics[0]).splitlines()[0]}"
        )
