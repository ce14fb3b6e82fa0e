"""The one way to start a child process."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dengine_action.plumbing.tracing import trace
from dengine_action.result import Failure

_HARMLESS_VARIABLES = (
    *("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "NODE_OPTIONS", "NO_PROXY", "no_proxy"),
    *("VOLTA_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR", "COREPACK_HOME"),
)
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")


def environment(*also: str) -> dict[str, str]:
    """An allow-listed environment. A proxy URL is left out when it holds a password, unless asked for."""
    proxies = [name for name in PROXY_VARIABLES if "@" not in os.environ.get(name, "")]
    return {name: os.environ[name] for name in (*_HARMLESS_VARIABLES, *proxies, *also) if name in os.environ}


def as_user(uid: int | None) -> dict[str, Any]:
    """Options for `start`."""
    return {} if uid is None else {"user": uid, "group": uid, "extra_groups": []}


def start(command: Sequence[str | Path], shown: str = "", **options: Any) -> "subprocess.Popen[bytes]":
    """Starts a process in a group of its own, out of reach of the terminal's Ctrl-C."""
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    trace.debug("$ %s", shown or shlex.join(map(str, command)))
    try:
        return subprocess.Popen(command, start_new_session=True, **(pipes | options))
    except FileNotFoundError as error:
        raise Failure(f"{error.filename} was not found. Install it, or put it on PATH.") from None
