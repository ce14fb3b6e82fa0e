"""How a run ends: the outcome, its evidence and the receipt."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

Outcome = Literal["green", "held", "no_change", "red", "rejected", "unclear", "error", "planned", "ignored"]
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

    def __init__(self, message: str, unseen_path: str | None = None) -> None:
        super().__init__(message)
        self.unseen_path = unseen_path


@dataclass(frozen=True)
class Diagnostic:
    file: str | None
    line: int | None
    column: int | None
    code: str
    message: str

    def __str__(self) -> str:
        place = f"{self.file}({self.line},{self.column}): " if self.file else ""
        return f"{place}error {self.code}: {self.message}"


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


@dataclass
class Result:
    outcome: Outcome
    message: str
    title: str = ""
    files: list[str] = field(default_factory=list)
    diff: str = ""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    log: str = ""
    matches: list[Match] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    cost: float | None = None
    seconds: float = 0.0
    base: str | None = None
    commit: str | None = None
    branch: str | None = None
    pr_url: str | None = None
    pr_number: int | None = None
    retryable: bool = False
    was_already_red: bool = False
    reasons: dict[str, str] = field(default_factory=dict)
    picks: list[str] = field(default_factory=list)
    prompt: str = ""
    max_tokens: int | None = None

    @classmethod
    def of_failure(cls, failure: Failure) -> "Result":
        retryable = not isinstance(failure, LastingFailure)
        return cls("error", str(failure), log=failure.log, retryable=retryable)

    @property
    def tokens(self) -> int:
        return sum(call.input_tokens + call.output_tokens for call in self.calls)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.outcome]

    @property
    def receipt(self) -> str:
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

    def free(self) -> "Result":
        """The same result, for a run that took it over without paying."""
        return replace(self, calls=[], cost=None)

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "tokens": self.tokens}


class Ended(Exception):
    """An attempt is over, with nothing more to gate or to mend."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        self.result = Result(outcome, message)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
