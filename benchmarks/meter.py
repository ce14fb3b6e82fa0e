"""Stands between a tool and its model, so that every tool's tokens are counted in the same way."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.tokens import count_tokens
from dengine_action.model.recorded import Incoming

Json = dict[str, Any]
Model = Callable[[Incoming], Json]
"""Gives the body of a chat completion, or raises NoAnswer."""


class NoAnswer(Exception):
    def __init__(self, status: int, body: object) -> None:
        self.status = status
        self.body = body


@dataclass(frozen=True)
class Call:
    kind: str
    prompt: str
    reply: str
    tokens: int
    """In and out, by o200k."""
    usage: Json
    """The server's own figures, which include reasoning that it does not show."""

    @property
    def billed(self) -> int:
        """Cached tokens are part of `prompt_tokens`, so they count as input."""
        parts = self.usage["prompt_tokens"] + self.usage["completion_tokens"]
        return max(parts, self.usage.get("total_tokens") or 0)


def completion(text: str, tool_calls: list[Json] | None = None) -> Json:
    message = {"role": "assistant", "content": text} | ({"tool_calls": tool_calls} if tool_calls else {})
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if tool_calls else "stop"}
    return {"id": "scripted", "object": "chat.completion", "choices": [choice]}


def prompt_of(request: Incoming) -> str:
    """All that the model reads: the messages, and the definitions of any tools."""
    tools = [_compact(request.body["tools"])] if request.body.get("tools") else []
    return "\n\n".join([*tools, *map(_text_of, request.body["messages"])])


def unstreamed(request: Incoming) -> Json:
    """The meter needs the whole reply, and streams it on to the tools that asked for a stream."""
    return {name: value for name, value in request.body.items() if not name.startswith("stream")}


def _text_of(message: Json) -> str:
    content = message.get("content") or ""
    parts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
    calls = [it["function"]["name"] + it["function"]["arguments"] for it in message.get("tool_calls") or []]
    return "\n".join(filter(None, [message.get("reasoning_content"), *parts, *calls]))


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


class Meter:
    def __init__(self, model: Model) -> None:
        self.calls: list[Call] = []
        self._model = model
        self._bad_requests: dict[str, NoAnswer] = {}

    def __call__(self, request: Incoming) -> None:
        try:
            body = self._answer(request)
        except NoAnswer as refusal:
            request.send(refusal.status, refusal.body)
            return
        prompt, reply = prompt_of(request), _text_of(body["choices"][0]["message"])
        sent, received = count_tokens(prompt), count_tokens(reply)
        body["usage"] = body.get("usage") or {"prompt_tokens": sent, "completion_tokens": received}
        self.calls.append(Call(request.kind, prompt, reply, sent + received, body["usage"]))
        request.complete(body)

    def _answer(self, request: Incoming) -> Json:
        """A client repeats a bad request without streaming, which to the model is the same call."""
        call = _compact(unstreamed(request))
        if call in self._bad_requests:
            raise self._bad_requests[call]
        try:
            return self._model(request)
        except NoAnswer as refusal:
            if refusal.status == 400:
                self._bad_requests[call] = refusal
            raise
