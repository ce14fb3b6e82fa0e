"""Keeps secrets out of outgoing text, and keeps text from acting as a command."""

import os
import re
from base64 import b64encode
from typing import Any

MASK = "[secret removed]"
WORD_JOINER = "\u2060"

_SECRET_VARIABLES = (
    "LLM_API_KEY",
    "INPUT_LLM_API_KEY",
    "GITHUB_TOKEN",
    "INPUT_GITHUB_TOKEN",
    "NODE_AUTH_TOKEN",
    "NPM_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
)
# Local servers take any word as a key, and masking such a word would mangle ordinary code.
_SHORTEST_SECRET = 8
_STAND_INS = ("placeholder", "anything", "whatever", "password", "localhost", "undefined", "optional")
_CREDENTIAL = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=:,\"'\\]|-(?!----)){40,8000}-----END [A-Z ]*KEY-----"
    r"|\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,}|npm_[A-Za-z0-9]{36}|AKIA[A-Z0-9]{16}"
    r"|sk-(?:proj-|ant-)[\w-]{40,}|sk-[A-Za-z0-9]{32,}|[sr]k_live_\w{20,}|xox[abpr]-[\w-]{20,})"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_FORGE_TRIGGER = re.compile(
    r"(?<![A-Za-z0-9])@(?=\w)|#(?=\d)|\bGH-(?=\d)|/(?=(?:issues|pull)/\d)"
    r"|\[(?=(?:skip ci|ci skip|no ci|skip actions|actions skip)\])",
    re.IGNORECASE,
)


def basic_credentials(token: str) -> str:
    return b64encode(f"x-access-token:{token}".encode()).decode()


def redact(text: str) -> str:
    """Text that may leave the process: valid Unicode, with no secret of ours or the repo's."""
    for name in _SECRET_VARIABLES:
        secret = os.environ.get(name, "").strip()
        if len(secret) >= _SHORTEST_SECRET and secret.lower() not in _STAND_INS:
            text = text.replace(basic_credentials(secret), MASK).replace(secret, MASK)
    return _CREDENTIAL.sub(MASK, valid_unicode(text))


def redact_all(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: redact_all(item) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_all(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def valid_unicode(text: str) -> str:
    """Shows each byte that was not UTF-8 as U+FFFD."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def printable(text: str) -> str:
    return _CONTROL.sub("", without_colour(redact(text)))


def without_trailers(text: str) -> str:
    """Reads the same, but no line is a commit's trailer, such as `skip-checks: true`."""
    return re.sub(r"(?m)^([\w-]+|BREAKING CHANGE)(?=[ \t]*:(?!//))", rf"\1{WORD_JOINER}", text)


def inert(text: str) -> str:
    """Reads the same, but mentions nobody, closes no issue and skips no CI on a forge."""
    return _FORGE_TRIGGER.sub(lambda found: found[0] + WORD_JOINER, printable(text))
