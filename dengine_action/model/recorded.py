"""A loopback server that speaks the chat completions API from a script, for the demo and for tests."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from dengine_action.model.budget import estimate_tokens


@dataclass(frozen=True)
class Incoming:
    handler: BaseHTTPRequestHandler
    body: Any

    @property
    def kind(self) -> str:
        return self.handler.headers.get("X-Dengine-Call", "")

    @property
    def prompt(self) -> str:
        return "\n\n".join(str(message.get("content") or "") for message in self.body["messages"])

    def reply(
        self, text: str, finish_reason: str = "stop", count: Callable[[str], int] = estimate_tokens
    ) -> None:
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "finish_reason": finish_reason,
        }
        usage = {"prompt_tokens": count(self.prompt), "completion_tokens": count(text)}
        self.complete({"choices": [choice], "usage": usage})

    def complete(self, completion: dict[str, Any]) -> None:
        """As a stream, if the request asks for one."""
        if not self.body.get("stream"):
            self.send(200, completion)
            return
        choice = completion["choices"][0]
        delta = choice["message"]
        if calls := delta.get("tool_calls"):
            delta = delta | {"tool_calls": [call | {"index": index} for index, call in enumerate(calls)]}
        piece = {"index": 0, "delta": delta, "finish_reason": choice.get("finish_reason")}
        chunk = completion | {"object": "chat.completion.chunk", "choices": [piece]}
        events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        self.send(200, events.encode(), {"Content-Type": "text/event-stream"})

    def send(self, status: int, body: object, headers: dict[str, str] | None = None) -> None:
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.handler.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": str(len(content)),
            **(headers or {}),
        }.items():
            self.handler.send_header(name, value)
        self.handler.end_headers()
        self.handler.wfile.write(content)


@contextmanager
def serving(answer: Callable[[Incoming], None]) -> Iterator[str]:
    """Yields the base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            with suppress(ConnectionError):
                answer(Incoming(self, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
