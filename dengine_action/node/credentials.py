"""What a package manager needs to reach the registry, and nothing else may see."""

import os
import re

from dengine_action.workspace.process import PROXY_VARIABLES

TOKENS = ("NODE_AUTH_TOKEN", "NPM_TOKEN")

_REGISTRY_SETTINGS = re.compile(
    r"(?i)p?npm_config_(?:registry|cache|cafile|userconfig|offline|prefer_offline)"
    r"|yarn_(?:registry|npm_registry_server)"
)
_URL_WITH_PASSWORD = re.compile(r"(?:\w+://)?[^/@]+@")


def registry_variables() -> dict[str, str]:
    """The only place where registry tokens reach a child."""
    passed = {
        name: value
        for name, value in os.environ.items()
        if name in (*TOKENS, *PROXY_VARIABLES) or _REGISTRY_SETTINGS.fullmatch(name)
    }
    token = passed.get("NODE_AUTH_TOKEN") or passed.get("NPM_TOKEN") or ""
    return passed | {name: passed.get(name) or token for name in TOKENS}


def holds_a_secret() -> bool:
    variables = registry_variables()
    return bool(variables[TOKENS[0]]) or any(map(_URL_WITH_PASSWORD.match, variables.values()))
