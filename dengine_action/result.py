"""How a run ends: the outcome, its evidence and the receipt."""

import shlex
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

Outcome = Literal["green", "held", "no_change", "red", "rejected", "unclear", "error", "planned", "ignored"]
CheckKind = Literal["types", "lint", "tests"]
CallKind = Literal["select", "propose", "repair", "audit"]

EXIT_CODES: dict[Outcome, int] = {
    "green": 0,
    "held": 0,
    "no_change": 0,
    "planned": 0,
    "ignored": 0,
    "red": 1,
    "rejected": 1,
    "unclear": 1,
    "error": 2,
}


class Failure(Exception):
    """Set-up, provider, forge or budget trouble. The message names the cause and the remedy."""

    def __init__(self, message: str, log: str = "", *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.log = log
        self.retry_after = retry_after


class LastingFailure(Failure):
    """A failure that the same inputs would meet again, so a schedule does not pay to retry it."""


class Refusal(Exception):
    """A reply that cannot be applied safely. The message tells the repair call what to mend."""

    def __init__(self, message: str, unseen_path: str | None = None, log: str = "") -> None:
        super().__init__(message)
        self.log = log
        self.unseen_path = unseen_path


class Unallowed(Refusal):
    """A refusal that `--allow` with this value lifts."""

    def __init__(self, message: str, allowance: str) -> None:
        super().__init__(message)
        self.allowance = allowance


@dataclass(frozen=True)
class Finding:
    """One complaint of any tool."""

    file: str | None
    line: int | None
    column: int | None
    code: str
    message: str
    tool: str = field(default="tsc", compare=False)
    kind: CheckKind = field(default="types", compare=False)
    """For a failed test, `code` is the test's name."""

    def __str__(self) -> str:
        place = f"{self.file}({self.line},{self.column}): " if self.file else ""
        what = f'failed test "{self.code}"' if self.kind == "tests" else f"error {self.code}"
        return f"{place}{what}: {self.message}"


@dataclass(frozen=True)
class Call:
    kind: CallKind
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    seconds: float
    estimated: bool = False


@dataclass(frozen=True)
class Match:
    """How one edit found its place: a step of the cascade, or what was done to the file."""

    file: str
    how: str

    @classmethod
    def by_compiler(cls, file: str, edit: str) -> "Match":
        return cls(file, f"compiler: {edit}")


@dataclass(frozen=True)
class Change:
    """What was changed, or tried."""

    title: str = ""
    summary: str = ""
    """The model's account, one remark a line."""
    files: list[str] = field(default_factory=list)
    diff: str = ""
    matches: list[Match] = field(default_factory=list)
    base: str | None = None
    commit: str | None = None
    """Set only for a change that passed the gate."""
    lacks: list[str] = field(default_factory=list)
    """The allowances with which `apply` would finish a rejected change."""
    wishes: list[str] = field(default_factory=list)
    """What that change would install or remove."""

    @property
    def missing_options(self) -> str:
        return " ".join(f"--allow {shlex.quote(it)}" for it in self.lacks)


@dataclass(frozen=True)
class Evidence:
    """What the gate saw."""

    findings: list[Finding] = field(default_factory=list)
    was_already_red: bool = False
    checks: list[str] = field(default_factory=list)
    side_checks: list[str] = field(default_factory=list)
    """Those of `checks` that are of projects beside the repo's own check."""
    ran_tests: bool = False
    proven: list[str] = field(default_factory=list)
    """The new or changed tests that fail without the rest of the change, and pass with it."""
    unproven: str = ""
    """Why no test proves it, where one could have."""
    findings_before: int | None = None
    findings_after: int | None = None
    """For a burn-down, in the whole repo."""
    unchecked: list[str] = field(default_factory=list)
    """Touched files that no compiler checks."""
    skipped: list[str] = field(default_factory=list)
    """Projects that skip_projects leaves out."""
    gaps: list[str] = field(default_factory=list)
    """What else could not be checked, and why."""


@dataclass(frozen=True)
class Receipt:
    calls: list[Call] = field(default_factory=list)
    cost: float | None = None
    seconds: float = 0.0

    @classmethod
    def total(cls, receipts: "list[Receipt]") -> "Receipt":
        costs = [it.cost for it in receipts if it.cost is not None]
        return cls([call for it in receipts for call in it.calls], round(sum(costs), 6) if costs else None)

    @property
    def tokens(self) -> int:
        return sum(call.input_tokens + call.output_tokens for call in self.calls)

    def __str__(self) -> str:
        kinds = ", ".join(dict.fromkeys(call.kind for call in self.calls))
        about = "up to " if any(call.estimated for call in self.calls) else ""
        parts = [
            counted(len(self.calls), "model call") + (f" ({kinds})" if kinds else ""),
            f"{about}{self.tokens:,} tokens",
            f"{self.seconds:.1f} s",
        ]
        if self.cost is not None:
            parts.append(f"${self.cost:.4f}")
        return " · ".join(parts)


@dataclass(frozen=True)
class Delivery:
    """Where the change is."""

    branch: str | None = None
    pr_url: str | None = None
    pr_number: int | None = None


@dataclass(frozen=True)
class Forecast:
    """What `plan` says that a run would select, send and cost."""

    reasons: dict[str, str] = field(default_factory=dict)
    picks: list[str] = field(default_factory=list)
    prompt: str = ""
    max_tokens: int | None = None


_SECTIONS = ("change", "evidence", "receipt", "delivery", "forecast")


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    message: str
    log: str = ""
    notes: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    """The files that the model saw."""
    retryable: bool = False
    was_interrupted: bool = False
    change: Change = field(default_factory=Change)
    evidence: Evidence = field(default_factory=Evidence)
    receipt: Receipt = field(default_factory=Receipt)
    delivery: Delivery = field(default_factory=Delivery)
    forecast: Forecast = field(default_factory=Forecast)

    @classmethod
    def of_failure(cls, failure: Failure) -> "Result":
        return cls("error", str(failure), failure.log, retryable=not isinstance(failure, LastingFailure))

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.outcome]

    def free(self) -> "Result":
        """The same result, for a run that took it over without paying."""
        return replace(self, receipt=Receipt(seconds=self.receipt.seconds))

    def since(self, started: float) -> "Result":
        return replace(self, receipt=replace(self.receipt, seconds=round(time.monotonic() - started, 3)))

    def noting(self, *notes: str) -> "Result":
        return replace(self, notes=[*self.notes, *notes])

    def at(self, commit: str | None) -> "Result":
        return replace(self, change=replace(self.change, commit=commit))

    def on(self, branch: str | None) -> "Result":
        return replace(self, delivery=replace(self.delivery, branch=branch))

    def as_json(self) -> dict[str, Any]:
        """Flat, as `--json` prints it and as records store it."""
        flat = asdict(self)
        for section in _SECTIONS:
            flat |= flat.pop(section)
        flat["diagnostics"] = flat.pop("findings")
        return {**flat, "tokens": self.receipt.tokens}

    @staticmethod
    def sections_of(flat: Mapping[str, Any]) -> dict[str, Any]:
        """What `as_json` gave, in the shape of this class, for a validator that passes over unknown keys."""
        # Records from before `ran_tests` tell it only by this line.
        ran_tests = any(line.startswith("test_command") for line in flat.get("checks", []))
        whole = {"ran_tests": ran_tests, **flat, "findings": flat.get("diagnostics", [])}
        return whole | dict.fromkeys(_SECTIONS, whole)


def tallied(findings: Iterable[Finding]) -> str:
    nouns = {"types": "type error", "lint": "lint error", "tests": "failed test"}
    counts = Counter(finding.kind for finding in findings)
    return " and ".join(counted(count, nouns[kind]) for kind, count in counts.items())


def named(names: Sequence[str], most: int = 10) -> str:
    return "; ".join(names[:most]) + (f"; and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
