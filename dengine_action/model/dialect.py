"""What one server takes. Its refusals cost nothing, and each changes the request to suit it."""

import re
from typing import Any
from urllib.parse import urlsplit

from dengine_action.model.complaints import Complaint
from dengine_action.model.prompts import Prompt
from dengine_action.settings import Settings

_CAP_NAMES = ("max_tokens", "max_completion_tokens")
_STREAMING = {"stream": True, "stream_options": {"include_usage": True}}
_BAD_REQUEST = (400, 422, 501)
_SMALLEST_CAP = 256
# Not a part of a model's name, a version or a price.
_NUMBER = re.compile(r"(?<![\w.$/-])(?:\d{1,3}(?:,\d{3})+|\d{1,9})(?![\w-]|\.\d)")


class Dialect:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # DeepSeek and Ollama silently ignore the newer name; OpenAI refuses the older one out loud.
        host = urlsplit(settings.llm_base_url).hostname or ""
        is_openai = host.endswith((".openai.com", ".openai.azure.com"))
        self._cap_names = list(reversed(_CAP_NAMES) if is_openai else _CAP_NAMES)
        self._dropped: set[str] = set()
        self._has_system_role = True

    def body(self, prompt: Prompt, cap: int) -> dict[str, Any]:
        messages = [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}]
        return {
            "model": self._settings.llm_model,
            "messages": messages if self._has_system_role else [{"role": "user", "content": prompt.text}],
            **self._options(prompt),
            self._cap_names[0]: cap,
        }

    def _options(self, prompt: Prompt) -> dict[str, Any]:
        options = _STREAMING | self._settings.llm_extra_body
        if prompt.kind == "select" and self._settings.llm_model.startswith("deepseek"):
            # Its default thinking would spend the selector's whole cap before the first path.
            options.setdefault("thinking", {"type": "disabled"})
        return {name: value for name, value in options.items() if name not in self._dropped}

    def adapt(self, complaint: Complaint, prompt: Prompt) -> bool:
        """Goes without what the complaint names, for the rest of the run."""
        if complaint.status not in _BAD_REQUEST:
            return complaint.status == 500 and complaint.says(r"\bstream(ing)?\b") and self.stop_streaming()
        # With figures, it is the cap's size that is refused, and the other name might go unheeded.
        is_about_the_name = complaint.says(rf"\b{self._cap_names[0]}\b") and not _figures_in(complaint)
        if is_about_the_name and len(self._cap_names) > 1:
            self._cap_names.pop(0)
            return True
        if self._has_system_role and complaint.says(r"\bsystem\W+role|\brole\b.*\bsystem|developer instr"):
            self._has_system_role = False
            return True
        refused = {name for name in self._options(prompt) if complaint.says(rf"\b{re.escape(name)}\b")}
        self._dropped |= refused.union(_STREAMING) if "stream" in refused else refused
        return bool(refused)

    def stop_streaming(self) -> bool:
        was_streaming = "stream" not in self._dropped
        self._dropped.update(_STREAMING)
        return was_streaming


def _figures_in(complaint: Complaint) -> set[int]:
    return {int(it.replace(",", "")) for it in _NUMBER.findall(complaint.text)} - {complaint.status}


def smaller_cap(complaint: Complaint, cap: int, estimate: int) -> tuple[int, bool] | None:
    """The output cap that the complaint's figures allow, and whether it holds for any prompt.

    Servers word this in many ways, so figures are told apart by size, against the prompt's `estimate`.
    """
    is_final = complaint.status in (*_BAD_REQUEST, 402, 413) or complaint.says("too large")
    if not is_final or not complaint.says("token"):
        return None
    figures = _figures_in(complaint)
    others = figures - {cap}
    # A figure may be the prompt's size, or that and the cap together.
    sizes = [(it, size) for it in others for size in (it, it - cap) if estimate / 5 <= size <= estimate * 1.5]
    rooms = [limit - size for it, size in sizes for limit in others - {it} if 0 < limit - size < cap]
    if rooms:
        return (min(rooms), False) if min(rooms) >= _SMALLEST_CAP else None
    if limits := [it for it in others if _SMALLEST_CAP <= it < cap]:
        return max(limits), True
    is_about_the_cap = cap in figures and not complaint.is_about_credit
    return (cap // 2, False) if is_about_the_cap and cap // 2 >= _SMALLEST_CAP else None
