"""Calls an OpenAI-compatible server, within the budget and a true deadline."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dengine_action.model.budget import Budget, estimate_prompt
from dengine_action.model.complaints import Complaint, Passing, diagnosis
from dengine_action.model.connection import MAX_RESPONSE_BYTES, Oversized, Unreachable, post
from dengine_action.model.dialect import Dialect, smaller_cap
from dengine_action.model.prompts import Prompt
from dengine_action.model.responses import BrokenOff, Completion, check_prompt_was_read, read_completion
from dengine_action.plumbing.retrying import BRIEF, PATIENT, retrying
from dengine_action.result import Call, Failure, LastingFailure
from dengine_action.settings import Settings

_MOST_LOWERINGS = 6


class _Adapted(Exception):
    """The server refused the request, which has been changed to suit it."""


@dataclass(frozen=True)
class _Ceiling:
    """The most output that the server allows."""

    tokens: int
    suits_any_prompt: bool
    complaint: Complaint


class Model:
    def __init__(self, settings: Settings, budget: Budget, *, is_patient: bool) -> None:
        self._settings = settings
        self._budget = budget
        self._dialect = Dialect(settings)
        self._pauses: Sequence[float] = PATIENT if is_patient else BRIEF
        self._ceilings: list[_Ceiling] = []
        self._has_answered = False
        self._misses = 0

    def ask(self, prompt: Prompt) -> Completion:
        self._ceilings = [it for it in self._ceilings if it.suits_any_prompt][-1:]
        while True:
            try:
                return retrying(self._may_pass, self._pauses)(self._attempt, prompt)
            except _Adapted:
                continue

    def _may_pass(self, failure: Failure) -> bool:
        if isinstance(failure, Unreachable) and not self._has_answered:
            # An address that has never answered is more likely wrong than down.
            self._misses += 1
            return self._misses <= len(BRIEF)
        return isinstance(failure, Passing)

    def _attempt(self, prompt: Prompt) -> Completion:
        estimate = estimate_prompt(prompt.text)
        cap = min([self._budget.output_cap(prompt.kind, estimate), *(it.tokens for it in self._ceilings)])
        try:
            completion = self._paid_for(prompt, estimate, cap)
        except Complaint as complaint:
            self._has_answered = True
            raise self._answer_to(complaint, prompt, estimate, cap) from None
        self._has_answered = True
        check_prompt_was_read(prompt.text, completion)
        ceiling = next((it for it in self._ceilings if it.tokens == cap), None)
        if ceiling is None or completion.finish_reason != "length":
            return completion
        if ceiling.complaint.is_about_credit and (spent := diagnosis(ceiling.complaint, self._settings)):
            raise spent
        return replace(completion, finish_reason=f"the server allows only {cap:,} tokens of output")

    def _answer_to(self, complaint: Complaint, prompt: Prompt, estimate: int, cap: int) -> Exception:
        if len(self._ceilings) < _MOST_LOWERINGS and (smaller := smaller_cap(complaint, cap, estimate)):
            self._ceilings.append(_Ceiling(*smaller, complaint))
            return _Adapted()
        if self._dialect.adapt(complaint, prompt):
            return _Adapted()
        if failure := diagnosis(complaint, self._settings):
            return failure
        # A server that cannot stream may not say so.
        if self._dialect.stop_streaming():
            return _Adapted()
        return LastingFailure(
            f"The model's provider refused the request ({complaint}). Check LLM_MODEL and llm_extra_body."
        )

    def _paid_for(self, prompt: Prompt, estimate: int, cap: int) -> Completion:
        settings, started = self._settings, time.monotonic()

        def charge(usage: tuple[int, int, int], *, estimated: bool) -> None:
            self._budget.calls.append(
                Call(prompt.kind, *usage, round(time.monotonic() - started, 3), estimated)
            )

        try:
            raw = post(settings, prompt.kind, self._dialect.body(prompt, cap))
            completion = read_completion(raw, cap, settings)
        except (TimeoutError, BrokenOff, Oversized) as error:
            # The provider may bill for a reply that never arrived, so the worst case is charged.
            charge((estimate, 0, cap), estimated=True)
            raise self._loss(error, prompt, has_room=self._budget.left > 2 * estimate) from None
        guess = (estimate, 0, min(cap, completion.output_tokens))
        charge(completion.usage or guess, estimated=completion.usage is None)
        if completion.error:
            raise Complaint.within_a_success(completion.error)
        return completion

    def _loss(self, error: Exception, prompt: Prompt, *, has_room: bool) -> Failure:
        if isinstance(error, Oversized):
            return Failure(
                f"{self._settings.llm_address} sent more than {MAX_RESPONSE_BYTES:,} bytes, "
                "which no reply needs. Check LLM_BASE_URL."
            )
        is_late = isinstance(error, TimeoutError)
        what = f"timed out after {self._settings.llm_timeout:g} s" if is_late else "broke off"
        return (Passing if has_room else Failure)(
            f"The {prompt.kind} call {what}, which counts against max_tokens. "
            f"Try again{', or raise llm_timeout' if is_late else ''}."
        )
