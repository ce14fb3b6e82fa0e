"""Calls an OpenAI-compatible server, within the budget and a true deadline."""

import json
import re
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import openai

from dengine_action.model.budget import Budget, estimate_prompt, estimate_tokens
from dengine_action.model.connection import post
from dengine_action.model.prompts import Prompt
from dengine_action.model.responses import (
    Completion,
    Passing,
    check_prompt_was_read,
    explain,
    read_completion,
)
from dengine_action.plumbing.retrying import retrying
from dengine_action.result import Call, Failure
from dengine_action.settings import Settings

_CAP_NAMES = ("max_tokens", "max_completion_tokens")
_NEVER_SENT = ("ConnectError", "ConnectTimeout", "UnsupportedProtocol", "LocalProtocolError", "ProxyError")


class _Adapted(Exception):
    """The server refused a parameter, and the request has been changed to suit it."""


@dataclass
class _Dialect:
    """What this server takes. Each refusal changes it once, for the rest of the run."""

    cap_names: list[str]
    cap_limit: int | None = None
    dropped: frozenset[str] = frozenset()

    def adapt(self, complaint: str, body: dict[str, Any]) -> bool:
        def names(parameter: str) -> bool:
            return bool(re.search(rf"\b{re.escape(parameter)}\b", complaint))

        cap_name = self.cap_names[0]
        if any(map(names, _CAP_NAMES)):
            limits = [int(number) for number in re.findall(r"\b\d{3,}\b", complaint)]
            limits = [limit for limit in limits if 512 <= limit < body[cap_name]]
            if limits and self.cap_limit is None:
                self.cap_limit = min(limits)
                return True
            if names(cap_name) and len(self.cap_names) > 1:
                self.cap_names.pop(0)
                return True
        refused = {name for name in body if name not in _CAP_NAMES and names(name)}
        self.dropped |= refused
        return bool(refused)


class Model:
    def __init__(self, settings: Settings, budget: Budget) -> None:
        self._settings = settings
        self._budget = budget
        # DeepSeek and Ollama silently ignore the newer name; OpenAI refuses the older one out loud.
        host = urlsplit(settings.llm_base_url).hostname or ""
        is_openai = host.endswith((".openai.com", ".openai.azure.com"))
        self._dialect = _Dialect(list(reversed(_CAP_NAMES) if is_openai else _CAP_NAMES))

    def ask(self, prompt: Prompt) -> Completion:
        while True:
            try:
                return retrying(lambda failure: isinstance(failure, Passing))(self._attempt, prompt)
            except _Adapted:
                continue

    def _attempt(self, prompt: Prompt) -> Completion:
        estimate = estimate_prompt(prompt.text)
        cap = self._budget.output_cap(prompt.kind, estimate)
        cap = min(cap, self._dialect.cap_limit or cap)
        body = self._body(prompt, cap)
        started = time.monotonic()

        def charge(usage: tuple[int, int, int], *, estimated: bool) -> None:
            self._budget.calls.append(
                Call(prompt.kind, *usage, round(time.monotonic() - started, 3), estimated)
            )

        try:
            completion = read_completion(post(self._settings, prompt, body), self._settings)
        except openai.APIStatusError as error:
            if error.status_code in (400, 422) and self._dialect.adapt(json.dumps(error.body), body):
                raise _Adapted from None
            raise explain(error, self._settings) from None
        except (TimeoutError, openai.APIConnectionError) as error:
            if type(error.__cause__).__name__ in _NEVER_SENT:
                raise Passing(
                    f"Cannot reach the model at {self._settings.llm_address} ({error.__cause__}). "
                    "Check LLM_BASE_URL."
                ) from None
            # The provider may bill for a reply that never arrived, so the worst case is charged.
            charge((estimate, 0, cap), estimated=True)
            what = (
                f"timed out after {self._settings.llm_timeout:g} s"
                if isinstance(error, TimeoutError)
                else "broke off"
            )
            has_room = self._budget.left > 2 * estimate
            raise (Passing if has_room else Failure)(
                f"The {prompt.kind} call {what}, which counts against max_tokens. "
                "Try again, or raise llm_timeout."
            ) from None
        guess = (estimate, 0, min(cap, estimate_tokens(completion.text + completion.reasoning)))
        charge(completion.usage or guess, estimated=completion.usage is None)
        check_prompt_was_read(prompt.text, completion)
        return completion

    def _body(self, prompt: Prompt, cap: int) -> dict[str, Any]:
        body = dict(self._settings.llm_extra_body)
        if prompt.kind == "select" and self._settings.llm_model.startswith("deepseek"):
            # Its default thinking would spend the selector's whole cap before the first path.
            body.setdefault("thinking", {"type": "disabled"})
        kept = {name: value for name, value in body.items() if name not in self._dialect.dropped}
        return kept | {self._dialect.cap_names[0]: cap}
