"""Reads a completion, whether it came as a stream of events or as one object."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from dengine_action.model.budget import estimate_tokens
from dengine_action.model.complaints import Complaint, Passing
from dengine_action.result import Failure, LastingFailure
from dengine_action.settings import Settings

_CONTEXT_WINDOWS = (2048, 4096, 8192)
_ENDED_BY_ITSELF = ("", "stop", "stop_sequence", "eos", "eos_token", "end", "end_turn", "complete")
_SERVER_GAVE_UP = ("error", "abort", "insufficient_system_resource")
_EVENT_STREAM = re.compile(r"\s*(?:data|event|id|retry)?:")
_DONE = "[DONE]"


class BrokenOff(Exception):
    """A stream stopped with no sign that the reply had ended."""


@dataclass(frozen=True)
class Completion:
    text: str
    reasoning: str
    finish_reason: str
    usage: tuple[int, int, int] | None
    """Input, cached input and output tokens."""
    error: Any = None
    """What the server reported in place of the rest."""

    @property
    def is_whole(self) -> bool:
        return self.finish_reason in _ENDED_BY_ITSELF

    @property
    def output_tokens(self) -> int:
        return self.usage[2] if self.usage else estimate_tokens(self.text + self.reasoning)


def read_completion(raw: str, cap: int, settings: Settings) -> Completion:
    raw = raw.removeprefix("\ufeff")
    if not raw.strip():
        raise Passing(f"The model at {settings.llm_address} sent an empty response. Try again later.")
    try:
        completion = _streamed(raw) if _EVENT_STREAM.match(raw) else _joined([json.loads(raw)], "message")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Failure(
            f"{settings.llm_address} did not answer as a chat completions API. "
            "Check LLM_BASE_URL; it usually ends in /v1."
        ) from None
    if completion.error and not (completion.text or completion.reasoning):
        raise Complaint.within_a_success(completion.error)
    # Some servers say `stop`, or nothing, when they reach the cap.
    used = completion.output_tokens
    is_at_cap = bool(completion.usage) and used == cap if completion.finish_reason else used >= cap
    return replace(completion, finish_reason="length") if is_at_cap else completion


def _streamed(raw: str) -> Completion:
    events = re.sub(r"\r\n?", "\n", raw).split("\n\n")
    data = ["\n".join(re.findall(r"(?m)^data:(.*)", event)).strip() for event in events]
    try:
        chunks = [json.loads(it) for it in data if it not in ("", _DONE)]
        completion = _joined(chunks, "delta")
    except (ValueError, LookupError):
        raise BrokenOff from None
    if not (completion.finish_reason or completion.error or _DONE in data):
        raise BrokenOff
    return completion


def _joined(chunks: list[Any], field: str) -> Completion:
    choices = [choice for chunk in chunks for choice in (chunk.get("choices") or [])[:1]]
    parts = [choice.get(field) or choice.get("message") or {} for choice in choices]
    reason = str(_last(choices, "finish_reason") or "").lower()
    error = _last([*chunks, *choices], "error") or (reason in _SERVER_GAVE_UP and f"the reply met `{reason}`")
    if not error and not any(field in choice or "message" in choice for choice in choices):
        raise LookupError(field)
    return Completion(
        "".join(_text_in(part.get("content")) for part in parts),
        "".join(str(part.get("reasoning_content") or part.get("reasoning") or "") for part in parts),
        "refusal" if _last(parts, "refusal") else reason,
        _usage(_last([*(chunk.get("x_groq") or {} for chunk in chunks), *choices, *chunks], "usage")),
        error,
    )


def _last(objects: list[Any], key: str) -> Any:
    return next((it[key] for it in reversed(objects) if it.get(key)), None)


def _text_in(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")
    return str(content or "")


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
