"""What a green verdict rests on, and what it does not cover."""

from collections.abc import Collection

from dengine_action.gate.check import Check, Report
from dengine_action.gate.masking import is_type_checked
from dengine_action.gate.plan import Plan
from dengine_action.gate.survey import Survey
from dengine_action.result import Evidence, Failure, LastingFailure, counted
from dengine_action.source.layout import Layout
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.snapshot import Snapshot


def evidence_of(
    survey: Survey,
    masked: Collection[Check],
    plan: Plan,
    snapshot: Snapshot,
    layout: Layout,
    touched: list[str],
) -> Evidence:
    """Raises Failure if the repo's own check, or the only check of a touched file, could see nothing."""
    blind: dict[Check, Failure] = {
        **survey.uninstalled,
        **{it: _masking(survey.reports[it]) for it in masked},
    }
    for check, report in survey.reports.items():
        if finished := report.breakdown:
            blind[check] = Failure(f"`{check.step.text or 'tsc'}` {finished.ending}.", finished.tail)
    reports = {check: report for check, report in survey.reports.items() if check not in blind}
    listed = {path for report in reports.values() for path in report.listed}
    for check, failure in blind.items():
        projects = plan.only([check]).projects_in(layout)
        is_touched = any(
            any(project.owns(path) for project in projects)
            or (check.folder and is_within(path, check.folder))
            or path in survey.reports.get(check, Report("")).listed
            for path in touched
            if path in snapshot and path not in listed and not path.endswith(".md")
        )
        if check.is_compiler and (is_touched or (check.is_own and check in masked)):
            raise failure
    configs = list(layout.configs.values())
    checked = {
        path
        for path, text in snapshot.texts(listed.intersection(touched))
        if is_type_checked(path, text, configs)
    }
    lines = {
        check: _line_for(check, report) for check, report in reports.items() if not report.had_nothing_to_do
    }
    has_own = any(check.is_own for check in lines)
    return Evidence(
        checks=[*lines.values()],
        side_checks=[
            it for check, it in lines.items() if has_own and not check.is_own and check.kind == "types"
        ],
        unchecked=[path for path in touched if path in snapshot and path not in checked],
        skipped=plan.skipped,
        gaps=[
            *(f"{check.subject}: {' '.join(str(failure).split())[:300]}" for check, failure in blind.items()),
            *(
                f"What it generates, since {mishap.said}, also without the change"
                for mishap in survey.mishaps
            ),
        ],
    )


def _masking(report: Report) -> Failure:
    return LastingFailure(
        "An older error stops the compiler from checking types, so the gate cannot tell what is new. "
        f"Fix it first: {str(report.findings[0]).splitlines()[0]}"
    )


def _line_for(check: Check, report: Report) -> str:
    line = check.described(report.checker)
    if check.is_own:
        line = f"The repo's own check of {line}" + ("" if check.step.source else ", as it has no scripts")
    if not report.findings:
        return line
    line += f". No new errors; {counted(len(report.findings), 'older error')} left as before"
    is_allowed = check.is_own and report.binding_findings
    why = "`gate: no-new-errors` allows them" if is_allowed else "the repo's own check never reports them"
    return line if check.kind == "lint" else f"{line}, since {why}"
