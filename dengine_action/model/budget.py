"""The token budget: checked before each call, so the most a run can cost is known before it starts."""

import re

from dengine_action.result import Call, CallKind, LastingFailure, Receipt
from dengine_action.settings import Settings

# Each piece is at most one token in common tokenizers, bar rare words, which the margin covers.
_PIECE = re.compile(r" ?[A-Z]?[a-z]{1,5}| ?[A-Z]{1,2}|\d{1,2}|\n[ \t]{0,8}| {2,8}| ?[!-~]|.", re.DOTALL)
_MARGIN = 1.1
_CHAT_FRAMING = 40
_SMALLEST_REPLY = 64
# Room for a reasoning model to think. Only what it uses is charged.
_OUTPUT_CAPS: dict[CallKind, int] = {"select": 3_000, "propose": 16_000, "repair": 16_000, "audit": 8_000}


def estimate_tokens(text: str) -> int:
    """Cautious: meant to be no lower than a real tokenizer's count."""
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return round((len(_PIECE.findall(text)) + extra_bytes / 2) * _MARGIN)


def estimate_prompt(text: str) -> int:
    return estimate_tokens(text) + _CHAT_FRAMING


class OverBudget(LastingFailure):
    pass


class Budget:
    def __init__(self, settings: Settings) -> None:
        self.calls: list[Call] = []
        self._settings = settings

    @property
    def left(self) -> int:
        return self._settings.max_tokens - sum(call.input_tokens + call.output_tokens for call in self.calls)

    @property
    def receipt(self) -> Receipt:
        return Receipt(self.calls, cost_of(self.calls, self._settings))

    def output_cap(self, kind: CallKind, input_tokens: int) -> int:
        room = self.left - input_tokens
        if room < _SMALLEST_REPLY:
            raise OverBudget(
                f"The {kind} call needs about {input_tokens + _SMALLEST_REPLY:,} tokens, and "
                f"{max(self.left, 0):,} of {self._settings.max_tokens:,} are left. "
                "Raise max_tokens, or ask for less."
            )
        if kind == "select":
            # A selector that rambles must not starve the proposal.
            room = min(max(room // 6, _SMALLEST_REPLY), _OUTPUT_CAPS[kind])
        usual = max(_OUTPUT_CAPS[kind], room * 2 // 3)
        return min(room, self._settings.max_output_tokens or usual)


def cost_of(calls: list[Call], settings: Settings) -> float | None:
    if settings.price_input is None or settings.price_output is None:
        return None
    cached_price = settings.price_input if settings.price_cached is None else settings.price_cached
    dollars = sum(
        (call.input_tokens - call.cached_tokens) * settings.price_input
        + call.cached_tokens * cached_price
        + call.output_tokens * settings.price_output
        for call in calls
    )
    return round(dollars / 1e6, 6)
