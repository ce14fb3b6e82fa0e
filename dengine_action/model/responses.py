"""What providers send back, good or bad."""

import json
import re
from dataclasses import dataclass
from typing import Any

import openai

from dengine_action.plumbing.retrying import seconds_in
from dengine_action.result import Failure, LastingFailure
from dengine_action.settings import Settings

_SPENT = re.compile(
    "insufficient_quota|credit_balance_exhausted|spend_limit_exceeded|usage_limit_exceeded|billing_not_active"
)
_CONTEXT_WINDOWS = (2048, 4096, 8192)


class Passing(Failure):
    """Trouble that another attempt may not meet."""


@dataclass(frozen=True)
class Completion:
    text: str
    reasoning: str
    finish_reason: str
    usage: tuple[int, int, int] | None
    """Input, cached input and output tokens."""

    @property
    def is_whole(self) -> bool:
        return self.finish_reason == "stop"


def read_completion(raw: str, settings: Settings) -> Completion:
    if not raw.strip():
        raise Passing(f"The model at {settings.llm_address} sent an empty response. Try again later.")
    try:
        body = json.loads(raw)
        if body.get("error") and not body.get("choices"):
            raise _of_error_body(body["error"])
        choice = body["choices"][0]
        message = choice["message"]
        content = message.get("content") or ""
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
        reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
        return Completion(
            str(content), str(reasoning), str(choice.get("finish_reason")), _usage(body.get("usage"))
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Failure(
            f"{settings.llm_address} did not answer as a chat completions API. "
            "Check LLM_BASE_URL; it usually ends in /v1."
        ) from None


def _usage(usage: Any) -> tuple[int, int, int] | None:
    if (
        not isinstance(usage, dict)
        or not usage.get("prompt_tokens")
        or usage.get("completion_tokens") is None
    ):
        return None
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or usage.get(
        "prompt_cache_hit_tokens"
    )
    sent = int(usage["prompt_tokens"])
    # Some providers count reasoning in the total alone.
    received = max(int(usage["completion_tokens"]), int(usage.get("total_tokens") or 0) - sent)
    return sent, int(cached or 0), received


def _of_error_body(error: Any) -> Failure:
    if _SPENT.search(json.dumps(error)):
        return _out_of_credit(error)
    return Passing(f"The model's provider reported an error: {_gist(error)}. Try again later.")


def _out_of_credit(body: Any) -> Failure:
    return Failure(
        f"The model account's quota or balance is spent ({_gist(body)}). Add credit, then try again."
    )


def explain(error: openai.APIStatusError, settings: Settings) -> Failure:
    status = error.status_code
    said = f"HTTP {status}: {_gist(error.body)}"
    if status == 402 or _SPENT.search(json.dumps(error.body)):
        return _out_of_credit(error.body)
    if status in (401, 403):
        return Failure(f"{settings.llm_address} refused the key ({said}). Check LLM_API_KEY.")
    if status in (404, 405):
        return Failure(
            f"No model {settings.llm_model!r} at {settings.llm_address} ({said}). "
            "Check LLM_BASE_URL and LLM_MODEL."
        )
    if status in (408, 409, 429) or status >= 500:
        wait = seconds_in(error.response.headers.get("retry-after", ""))
        return Passing(
            f"The model's provider is busy or failing ({said}). Try again later.", retry_after=wait
        )
    return LastingFailure(
        f"The model's provider refused the request ({said}). Check LLM_MODEL and llm_extra_body."
    )


def _gist(body: Any) -> str:
    said = body.get("message", body) if isinstance(body, dict) else body
    return " ".join(re.sub(r"<[^>]*>", " ", str(said or "no detail")[:2000]).split())[:200].rstrip(".")


def check_prompt_was_read(prompt: str, completion: Completion) -> None:
    """Ollama cuts a prompt to its context window and says so only in its own log."""
    read = completion.usage[0] if completion.usage else 0
    ink = len("".join(prompt.split()))
    fills_a_window = any(0 <= window - read <= 8 for window in _CONTEXT_WINDOWS)
    if (read > 1_000 and read < ink / 7) or (fills_a_window and read < ink / 4):
        raise LastingFailure(
            f"The server read only {read:,} tokens of a longer prompt. "
            "Raise its context window (for Ollama, OLLAMA_CONTEXT_LENGTH)."
        )
