"""What a proposal or a repair asks: the request, the findings, and the directives on offer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dengine_action.context.picks import Pick, merged
from dengine_action.context.view import View
from dengine_action.model.prompts import Prompt, build_prompt, usable_directives
from dengine_action.plumbing.turns import in_turns
from dengine_action.result import CallKind, Finding
from dengine_action.run.job import Job
from dengine_action.run.suspects import clues_in
from dengine_action.settings import ALLOWANCES, Settings
from dengine_action.workspace.snapshot import Snapshot

MOST_ERRORS = 25
_MOST_IN_ONE_FILE = 80
_ERRORS_THAT_NEED_THE_FILE = 10
_CHARS = {"types": 600, "lint": 400, "tests": 1_200}
_MOST_TESTS_IN_FULL = 4
_FILES_THAT_MAKE_A_PATTERN = 5


def edit_prompt(
    kind: CallKind, job: Job, view: View, settings: Settings, repairs_left: int, **values: object
) -> Prompt:
    request = job.request
    asked = f"Fix what the checks find.\n{request.background}".strip() if job.is_fix else request.text
    pointed = sum(bool(pick.uses or pick.lines) for pick in view.picks)
    directives = usable_directives(
        request.command,
        f"{request.background} {values['errors']}" if not job.is_fix else "",
        can_ask_for_more=repairs_left > 0,
        repeats=pointed >= _FILES_THAT_MAKE_A_PATTERN,
    )
    allowed = [it for it in settings.allow if it not in ALLOWANCES]
    if values.get("diff"):
        directives.discard("TITLE")
    return build_prompt(kind, view=view, request=asked, directives=directives, allowed=allowed, **values)


def foremost(findings: Sequence[Finding]) -> list[Finding]:
    """Those that one prompt shows: some of each cause, and the commonest causes first."""
    if len(findings) <= (_MOST_IN_ONE_FILE if len({it.file for it in findings}) == 1 else MOST_ERRORS):
        return list(findings)
    by_cause: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        by_cause.setdefault(_cause_of(finding), []).append(finding)
    causes = sorted(by_cause.values(), key=len, reverse=True)
    # Old lint errors may stay, so they must not crowd out the rest.
    chosen = set(sorted(in_turns(causes), key=lambda it: it.kind == "lint")[:MOST_ERRORS])
    return [finding for finding in findings if finding in chosen]


def _cause_of(finding: Finding) -> tuple[str, str]:
    return finding.tool, finding.code if finding.kind != "tests" else ""


def picks_at(findings: Sequence[Finding], snapshot: Snapshot) -> list[Pick]:
    places = ((it.file, it.line or 1) for it in foremost(findings) if it.file and it.file in snapshot)
    picks = merged(Pick(path, "has an error", lines=[range(line - 1, line)]) for path, line in places)
    picks = [replace(pick, whole=len(pick.lines) >= _ERRORS_THAT_NEED_THE_FILE) for pick in picks]
    failed = [it for it in foremost(findings) if it.kind == "tests"][:_MOST_TESTS_IN_FULL]
    return [*picks, *clues_in(failed, snapshot)]


def listed(findings: Sequence[Finding]) -> str:
    shown = foremost(findings)
    brief = [it for it in shown if it.kind == "tests"][_MOST_TESTS_IN_FULL:]
    lines = [str(it).partition("\n")[0][:300] if it in brief else str(it)[: _CHARS[it.kind]] for it in shown]
    hidden = [it for it in findings if it not in shown]
    for cause, count in Counter(map(_cause_of, hidden)).most_common(MOST_ERRORS):
        files = {it.file for it in hidden if _cause_of(it) == cause}
        lines.append(f"and {count} more of {cause[1] or cause[0]}, in {len(files)} files")
    return "\n".join(lines)
