"""A provider's errors, and the remedy for each. Providers share no error codes, so their words count too."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dengine_action.result import Failure, LastingFailure
from dengine_action.settings import Settings

_SPENT = (
    r"insufficient[_ ](?:quota|balance|credit|fund)|credit[_ ]balance|(?:spend(?:ing)?|usage)[_ ]limit"
    r"|billing[_ ](?:not_active|hard)|blocked_api_access|arrearage"
)
_BAD_KEY = r"(?:invalid|incorrect)[_ ]api[_ ]key|api[_ ]key[_ ](?:invalid|not valid|expired)"
_BARRED = (
    r"\b(?:account|organi[sz]ation|project)(?:\b[^.]{0,40}|_)"
    r"(?:disabled|deactivated|suspended|restricted|verified)|FAILED_PRECONDITION|unsupported_country"
)
_NO_CHAT = (
    r"not a chat model|only supported in v1/|(?:not support|unsupported)[^.]{0,30}\bchat|chat template"
    r"|chatCompletion operation"
)
_NO_MODEL = r"model[_ ](?:not[_ ](?:found|exist)|decommissioned)|(?:invalid|unknown|not a valid)[_ ]model"
_TOO_LONG = r"context[_ ](?:length|size|window|limit)|prompt is too long|request too large"


class Passing(Failure):
    """Trouble that another attempt may not meet."""


@dataclass
class Complaint(Exception):
    status: int
    body: Any
    retry_after: float | None = None

    @classmethod
    def within_a_success(cls, error: Any) -> "Complaint":
        """Once a stream has begun, its status can no longer tell."""
        code = str(error.get("code")) if isinstance(error, dict) else ""
        return cls(int(code) if re.fullmatch(r"[45]\d\d", code) else 502, error)

    @cached_property
    def text(self) -> str:
        return "\n".join(_strings_in(self.body))[:10_000]

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text, re.IGNORECASE))

    @property
    def is_about_credit(self) -> bool:
        return self.status == 402 or self.says(_SPENT)

    def __str__(self) -> str:
        said = self.body.get("message") if isinstance(self.body, dict) else None
        plain = re.sub(r"</?[!a-zA-Z][^>]*>", " ", said[:2000] if isinstance(said, str) else self.text[:2000])
        return f"HTTP {self.status}: {' '.join(plain.split())[:300].rstrip('.') or 'no detail'}"


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        # Validators echo the request under `input`.
        yield from _strings_in([inner for key, inner in value.items() if key != "input"])
    elif isinstance(value, list):
        for inner in value:
            yield from _strings_in(inner)


def diagnosis(said: Complaint, settings: Settings) -> Failure | None:
    """Only what the prompt causes is lasting: a fault of the account or the set-up uses up no task."""
    status, address, model = said.status, settings.llm_address, repr(settings.llm_model)
    if said.is_about_credit:
        return Failure(f"The model account's quota or balance is spent ({said}). Add credit, then try again.")
    if said.says(_NO_CHAT):
        return Failure(f"{model} has no chat completions endpoint ({said}). Set LLM_MODEL to a chat model.")
    if said.says(_BARRED):
        return Failure(f"The provider bars this account ({said}). Settle that with it, then try again.")
    if status in (401, 403) or said.says(_BAD_KEY):
        return Failure(f"{address} refused the key ({said}). Check LLM_API_KEY.")
    if status in (404, 405) or said.says(_NO_MODEL):
        return Failure(f"No model {model} at {address} ({said}). Check LLM_BASE_URL and LLM_MODEL.")
    if status == 413 or said.says(_TOO_LONG):
        return LastingFailure(
            f"The prompt is too long for this model or plan ({said}). "
            "Lower max_tokens, which sizes the prompt, or raise the server's limit."
        )
    # Groq sends 498 when it lacks capacity.
    if status in (408, 409, 429, 498) or (status >= 500 and status != 501):
        return Passing(
            f"The model's provider is busy or failing ({said}). Try again later.",
            retry_after=said.retry_after,
        )
    return None
