"""One client for the process, so that calls share its certificates."""

import asyncio
import os
import ssl
import threading
from collections.abc import AsyncIterator
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2

from dengine_action.model.complaints import Complaint, Passing
from dengine_action.model.responses import BrokenOff
from dengine_action.model.session import endpoint_of
from dengine_action.plumbing.deferring import defer
from dengine_action.plumbing.retrying import seconds_in
from dengine_action.result import CallKind, Failure
from dengine_action.settings import Settings

# The classes for each of the API's objects are three quarters of the library's import.
defer("openai.types", "openai.types.responses")
import openai  # noqa: E402

MAX_RESPONSE_BYTES = 64_000_000
"""A stream wraps each token in some 300 bytes."""
_CONNECT_SECONDS = 10
_NEVER_SENT = (
    *(httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError),
    *(httpx2.UnsupportedProtocol, httpx2.LocalProtocolError),
)
_DOCKER_HOST = "172.17.0.1"
_FOR_OPENAI_ALONE = ("OPENAI_CUSTOM_HEADERS", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID")
"""The library makes headers of these variables, for any server."""
_connecting = threading.Lock()


class Unreachable(Passing):
    pass


class Oversized(Exception):
    pass


def post(settings: Settings, kind: CallKind, body: dict[str, Any]) -> str:
    """The raw response. Raises TimeoutError at llm_timeout."""
    key, authority = settings.llm_api_key.get_secret_value().strip(), os.environ.get("LLM_CA_CERT", "")
    with _connecting:
        for name in () if urlsplit(settings.llm_base_url).hostname == "api.openai.com" else _FOR_OPENAI_ALONE:
            os.environ.pop(name, None)
        client, loop = _connect(key, authority.strip())
    # The typed resource is slow to import, and cannot type the error pages that some servers send with 200.
    request = client.post(
        endpoint_of(settings),
        cast_to=str,
        body=body,
        # A proxy that compresses holds a stream back.
        options={"headers": {"X-Dengine-Call": kind, "Accept-Encoding": "identity"}},
    )
    try:
        # The client's own timeout is for each read, which a trickle of blank lines defeats.
        limited = asyncio.wait_for(request, settings.llm_timeout)
        return asyncio.run_coroutine_threadsafe(limited, loop).result()
    except openai.APIStatusError as error:
        wait = seconds_in(error.response.headers.get("retry-after", ""))
        raise Complaint(error.status_code, error.body, wait) from None
    except (openai.APIConnectionError, httpx2.RequestError) as error:
        if isinstance(error.__cause__, _NEVER_SENT):
            raise _not_reached(error.__cause__, settings) from None
        raise BrokenOff from None


def _not_reached(error: BaseException, settings: Settings) -> Failure:
    said = f"Cannot reach the model at {settings.llm_address} ({str(error) or 'no answer'})."
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        return Failure(
            f"{said} If a private authority signed its certificate, "
            "set the variable LLM_CA_CERT to that authority's certificate, as PEM text or a path."
        )
    url = urlsplit(settings.llm_address)
    if url.hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0") and "DENGINE_SANDBOX_UID" in os.environ:
        runner = url._replace(netloc=_DOCKER_HOST + (f":{url.port}" if url.port else "")).geturl()
        return Unreachable(
            f"{said} In the action's container, {url.hostname} is not the runner. Set LLM_BASE_URL to "
            f"{runner} and have the server listen on that address, or name a service container as the host."
        )
    return Unreachable(f"{said} Check LLM_BASE_URL.")


class _Bounded(httpx2.AsyncByteStream):
    """Ends at the size limit, or at a stream's last event, after which some servers keep the line open."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size, tail = 0, b""
        async for chunk in self._stream:
            size, tail = size + len(chunk), (tail + chunk)[-32:]
            if size > MAX_RESPONSE_BYTES:
                raise Oversized
            yield chunk
            if tail.rstrip().endswith((b"\ndata: [DONE]", b"\ndata:[DONE]")):
                return

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _bound(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Bounded(response.stream)


def _trusting(authority: str) -> ssl.SSLContext:
    variable = "SSL_CERT_FILE"
    try:
        context = httpx2.create_ssl_context()
        variable = "LLM_CA_CERT"
        if "-----BEGIN" in authority:
            context.load_verify_locations(cadata=authority.encode("ascii", "ignore").decode())
        elif authority:
            context.load_verify_locations(cafile=authority)
    except OSError as error:
        raise Failure(f"{variable} gives no PEM certificate ({error.strerror or error}).") from None
    return context


@cache
def _connect(key: str, authority: str) -> tuple[openai.AsyncOpenAI, asyncio.AbstractEventLoop]:
    http = openai.DefaultAsyncHttpxClient(verify=_trusting(authority), event_hooks={"response": [_bound]})
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    timeout = openai.Timeout(None, connect=_CONNECT_SECONDS)
    return openai.AsyncOpenAI(api_key=key, max_retries=0, timeout=timeout, http_client=http), loop
