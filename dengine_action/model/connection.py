"""One client for the process, so that calls share its certificates and connections."""

import asyncio
import threading
from functools import cache
from typing import Any

import openai

from dengine_action.model.prompts import Prompt
from dengine_action.settings import Settings

_CONNECT_SECONDS = 10
_connecting = threading.Lock()


def post(settings: Settings, prompt: Prompt, parameters: dict[str, Any]) -> str:
    """The raw body. Raises TimeoutError at llm_timeout."""
    with _connecting:
        client, loop = _connect(settings.llm_base_url, settings.llm_api_key.get_secret_value().strip())
    messages = [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}]
    # The typed resource is slow to import, and cannot type the error pages that some servers send with 200.
    request = client.post(
        "/chat/completions",
        cast_to=str,
        body={"model": settings.llm_model, "messages": messages, **parameters},
        options={"headers": {"X-Dengine-Call": prompt.kind}},
    )
    # The client's own timeout is for each read, which a trickle of blank lines defeats.
    return asyncio.run_coroutine_threadsafe(asyncio.wait_for(request, settings.llm_timeout), loop).result()


@cache
def _connect(url: str, key: str) -> tuple[openai.AsyncOpenAI, asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    client = openai.AsyncOpenAI(
        api_key=key,
        base_url=url.rstrip("/").removesuffix("/chat/completions"),
        max_retries=0,
        timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
    )
    return client, loop
