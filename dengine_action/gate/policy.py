"""Findings before and after in, a verdict out. It runs nothing, and it alone knows what "old" means."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from dengine_action.gate.check import MISSING, NOT_FOUND, Check, Report
from dengine_action.gate.survey import Survey
from dengine_action.node.generators import Mishap
from dengine_action.result import Evidence, Failure, Finding, counted, tallied
from dengine_action.source.scripts.steps import Step

_REMEDY = "Fix the old ones, or use `--gate no-new-errors` to let only new errors count."


@dataclass(frozen=True)
class Before:
    reports: Mapping[Check, Report] = field(default_factory=dict)
    failing: Collection[Step] = ()
    """The generators that fail without the change."""
    origins: Mapping[str, str] = field(default_factory=dict)
    """The old path of each file that the change moves."""


@dataclass(frozen=True)
class Verdict:
    problem: str = ""
    """Empty when the gate is green."""
    evidence: Evidence = field(default_factory=Evidence)
    log: str = ""

    @classmethod
    def of(cls, findings: list[Finding]) -> "Verdict":
        if all(finding.kind == "types" for finding in findings):
            problem = f"The change does not compile: {counted(len(findings), 'error')}."
        else:
            problem = f"The change does not pass the checks: {tallied(findings)}."
        return cls(problem, Evidence(findings))

    def joined(self, tested: "Verdict") -> "Verdict":
        """With the tests' verdict on the same tree."""
        ours, theirs = self.evidence, tested.evidence
        if self.problem or tested.problem:
            if ours.findings and theirs.findings:
                return Verdict.of([*ours.findings, *theirs.findings])
            return self if self.problem else tested
        checks, gaps = [*ours.checks, *theirs.checks], [*ours.gaps, *theirs.gaps]
        both = replace(ours, checks=checks, gaps=gaps, ran_tests=theirs.ran_tests)
        return Verdict(evidence=replace(both, proven=theirs.proven, unproven=theirs.unproven))

    @property
    def compiles(self) -> bool:
        findings = self.evidence.findings
        return not self.problem or (bool(findings) and all(it.kind != "types" for it in findings))


@dataclass(frozen=True)
class Policy:
    is_strict: bool
    mending: Collection[Finding] = ()
    """What the run was asked to fix. These are never excused as old."""

    def new_in(self, check: Check, report: Report, before: Before) -> list[Finding]:
        excused = before.reports[check].findings if check in before.reports else []
        # How a message spells a type depends on what the compiler has checked before.
        return newly(
            report.findings, newly(excused, self.mending, {}), before.origins, loosely=bool(check.glance)
        )

    def old_own_trouble(self, after: Survey, before: Before) -> list[Check]:
        """The repo's own checks that fail with or without the change."""
        was = {check: report for check, report in before.reports.items() if check.is_own}
        return [it for it in after.troubled if it in was and (was[it].binding_findings or was[it].breakdown)]

    def weigh(self, after: Survey, before: Before, touched: Collection[str]) -> Verdict:
        """Raises Failure where there can be no verdict."""
        new = {check: self.new_in(check, after.reports[check], before) for check in after.troubled}
        all_new = _distinct(new.values())
        for mishap in after.mishaps:
            if mishap.step not in before.failing and not all_new:
                return Verdict(f"After the change, {mishap.said}.", log=mishap.finished.tail)
            if mishap.step in before.failing and not mishap.unseen.isdisjoint(touched):
                raise cannot_generate(mishap)
        blocking = _distinct(
            [it for it in report.binding_findings if it not in new[check]]
            for check, report in after.reports.items()
            if check in new and check.is_own and self.is_strict
        )
        if blocking:
            check_generators(blocking, [it for it in after.mishaps if it.step in before.failing])
            problem = f"{counted(len(blocking), 'error')} from before the change, and {len(all_new)} new"
            evidence = Evidence(_distinct([all_new, blocking]), was_already_red=True)
            return Verdict(f"The repo was already red: {problem}. {_REMEDY}", evidence)
        if all_new:
            return Verdict.of(all_new)
        breakdowns = (self._of_breakdown(check, after.reports[check], before) for check in after.troubled)
        return next(filter(None, breakdowns), Verdict())

    def _of_breakdown(self, check: Check, report: Report, before: Before) -> Verdict | None:
        if (finished := report.breakdown) is None:
            return None
        is_old = check in before.reports and before.reports[check].breakdown is not None
        name = str(check.step) if check.step.tokens else f"The compile of {check.subject}"
        if check.is_compiler and (check.is_own or not is_old):
            raise Failure(f"{name} {finished.ending}, so there is no verdict.", finished.tail)
        if not is_old:
            return Verdict(f"After the change, {name} {finished.ending}.", log=finished.tail)
        if check.is_own and self.is_strict and (finished.status != NOT_FOUND or not check.step.trail):
            problem = (
                f"The repo was already red: {name} {finished.ending}, also without the change. {_REMEDY}"
            )
            return Verdict(problem, Evidence(was_already_red=True), finished.tail)
        return None


def check_generators(findings: Iterable[Finding], mishaps: list[Mishap]) -> None:
    """Errors that a failed generator would explain are not the repo's, nor the model's to mend."""
    if mishaps and any(finding.code in MISSING for finding in findings):
        raise cannot_generate(mishaps[0])


def cannot_generate(mishap: Mishap) -> Failure:
    return Failure(
        f"{mishap.said}, so the check lacks what it generates. The repo's scripts get no secrets. "
        "If it needs one, or a server that is out of reach, generate the files before D-Engine runs.",
        mishap.finished.tail,
    )


def newly(
    findings: Iterable[Finding],
    before: Iterable[Finding],
    origins: Mapping[str, str],
    *,
    loosely: bool = False,
) -> list[Finding]:
    """A multiset difference that ignores line numbers, which any edit shifts."""
    allowance = Counter((it.file, it.code, "" if loosely else _gist(it)) for it in before)
    new = []
    for finding in findings:
        key = (origins.get(finding.file or "", finding.file), finding.code, "" if loosely else _gist(finding))
        allowance[key] -= 1
        if allowance[key] < 0:
            new.append(finding)
    return new


def _gist(finding: Finding) -> str:
    """A linter's message may count lines or branches, and a test's may hold the time."""
    if finding.kind == "lint":
        return re.sub(r"(?s)\d+|\n.*", "", finding.message)
    return finding.message if finding.kind == "types" else ""


def _distinct(lists: Iterable[list[Finding]]) -> list[Finding]:
    return list(dict.fromkeys(finding for findings in lists for finding in findings))
