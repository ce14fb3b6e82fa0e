"""What a front door asks of the pipeline, and how it follows along."""

import re
from dataclasses import dataclass

from dengine_action.result import Failure

MAX_REQUEST_CHARS = 20_000
TITLE_LENGTH = 72
_FIX = re.compile(
    r"(?:/dengine )?fix(?: (?:all )?(?:the )?(?:compiler?|type|typescript|tsc) errors)?\.?", re.I
)
_ABOUT_ERRORS = re.compile(
    r"\bTS\d{4,5}\b|\b(?:compil\w+|type|typescript|tsc|build) errors?\b|\bcompile\b", re.I
)


@dataclass(frozen=True)
class Job:
    request: str
    files: tuple[str, ...] = ()
    """Each `path`, `path#Symbol` or `path#10-20`. They take the selector's place."""
    background: str = ""
    """What the model should know besides the request, such as the request that opened this PR."""
    nearby: tuple[str, ...] = ()
    """The files of the PR that the request is about."""
    target: str | None = None
    """The commit that this PR would merge into."""
    unattended: bool = False
    """Makes sure of the install before paying for a call, since a schedule would pay every night."""

    def __post_init__(self) -> None:
        if not self.request.strip():
            raise Failure('The request is empty. Say what to change, such as "add a formatDate helper".')
        if len(self.request) > MAX_REQUEST_CHARS:
            raise Failure(f"The request is over the limit of {MAX_REQUEST_CHARS:,} characters. Shorten it.")

    @property
    def is_fix(self) -> bool:
        return bool(_FIX.fullmatch(self.request.strip()))

    @property
    def is_about_errors(self) -> bool:
        return self.is_fix or bool(_ABOUT_ERRORS.search(self.request))

    @property
    def briefing(self) -> str:
        return f"{self.request.strip()}\n\n{self.background}".strip()


class Observer:
    """Says nothing and agrees to everything."""

    def step(self, doing: str) -> None:
        pass

    def approve(self, selection: dict[str, str]) -> bool:
        """`selection` holds the reason for each path."""
        return True
