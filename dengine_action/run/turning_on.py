"""The last step of a burn-down: the option or the rule goes into the repo's config."""

from dataclasses import replace
from fnmatch import fnmatch

from dengine_action.context.request import Request
from dengine_action.gate import goals
from dengine_action.gate.check import Check
from dengine_action.gate.checks.lint import Lint
from dengine_action.gate.gate import Gate
from dengine_action.result import Match, Receipt, Result
from dengine_action.run.batch import Green
from dengine_action.run.draft import Draft
from dengine_action.run.drafting import Drafter
from dengine_action.run.job import Job, Observer
from dengine_action.run.pipeline import settle
from dengine_action.run.stages import Stages
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.workspace.paths import folders_above, inside, join
from dengine_action.workspace.snapshot import Snapshot


def turned_on(
    goal: str, green: Green | None, checks: list[Check], gate: Gate, settings: Settings
) -> tuple[Green | None, Receipt]:
    """If that fails, the mended files are still delivered, with a note."""
    draft, receipt = green[1] if green else Draft(gate.base), Receipt()
    linters = [check for check in checks if isinstance(check, Lint)]
    if goal in (goals.ERRORS, goals.DEPRECATED) or not checks:
        return green, receipt
    if not linters:
        drafter = Drafter(gate, settings)
        verdict, draft = drafter.judged(drafter.mended(_with_option(goal, draft, settings)))
        problem = verdict.problem or (
            "Its config was not understood." if goals.lacking(goal, Layout(draft.snapshot), settings) else ""
        )
        on = verdict, draft
    elif not green or _is_enforced(linters, gate.base, gate):
        return green, receipt
    else:
        on, problem, receipt = _with_rule(linters, green, gate, settings)
    if not problem:
        return (on[0], replace(on[1], title=f"Turn on {goal.removeprefix(goals.LINT)}")), receipt
    note = f"No finding is left, but {goal} could not be turned on. {problem}"
    return green and (green[0], replace(green[1], notes=(*green[1].notes, note))), receipt


def mended_with_the_option_on(option: str, gate: Gate, settings: Settings) -> tuple[Green | None, Result]:
    """Until the option is on, a linter that knows types may refuse the very checks that it calls for."""
    draft = replace(_with_option(option, Draft(gate.base), settings), title=f"Turn on {option}")
    request = Request(f"Mend the errors that {option} brings. Keep the behaviour as it is.")
    stages = Stages(Job(request, start=draft, is_settled=True, unattended=True), gate, settings, Observer())
    attempt = settle(stages, replace(stages.begin(), repairs_left=settings.max_repairs + 1))
    green = (attempt.verdict, attempt.draft) if attempt.verdict and not attempt.ending else None
    return green, stages.result_of(attempt)


def _with_option(option: str, draft: Draft, settings: Settings) -> Draft:
    snapshot = goals.with_option(option, draft.snapshot, settings)
    matches = (Match(path, f"turns on {option}") for path in draft.snapshot.differing(snapshot))
    return replace(draft, snapshot=snapshot, matches=(*draft.matches, *matches))


def _with_rule(
    linters: list[Lint], green: Green, gate: Gate, settings: Settings
) -> tuple[Green, str, Receipt]:
    """A linter's config is a program, so the model edits it, and the old findings show that it took."""
    check, base = linters[0], gate.base
    names = (
        join(folder, it) for folder in folders_above(inside(check.folder)) for it in check.linter.configs
    )
    config = next((path for pattern in names for path in base if fnmatch(path, pattern)), None)
    if config is None:
        return green, "No config was found.", Receipt()
    request = Request(f"Turn on the lint rule {check.rule} as an error. Change nothing else.")
    allowing = settings.model_copy(update={"allow": [*settings.allow, config]})
    stages = Stages(Job(request, (config,), start=green[1], unattended=True), gate, allowing, Observer())
    attempt = settle(stages, stages.propose(stages.select(stages.begin())))
    receipt, after = stages.result_of(attempt).receipt, attempt.draft.snapshot
    if attempt.ending or not attempt.verdict:
        return green, attempt.ending.message if attempt.ending else "", receipt
    has_taken = _is_enforced(linters, base.changed({config: after.text(config)}), gate)
    return (attempt.verdict, attempt.draft), "" if has_taken else "The model's edit had no effect.", receipt


def _is_enforced(linters: list[Lint], with_findings: Snapshot, gate: Gate) -> bool:
    with gate.inspecting() as inspector:
        found = inspector.findings_of([replace(check, rule="") for check in linters], with_findings)
    return any(linters[0].linter.is_of(finding, linters[0].rule) for finding in found)
