"""What a path says about a file."""

import re

TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
SCRIPTS = (*TYPESCRIPT, ".js", ".jsx", ".mjs", ".cjs")
CODE = (*SCRIPTS, ".vue", ".svelte", ".astro")
DECLARATIONS = (".d.ts", ".d.mts", ".d.cts")
LOCK_FILES = (
    "pnpm-lock.yaml",
    "yarn.lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "bun.lock",
    "bun.lockb",
)
INSTALL_SETTINGS = (
    *("pnpm-workspace.yaml", ".pnpmfile.cjs", ".pnpmfile.mjs"),
    *(".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml"),
)
TEST_CONFIGS = ("vitest.config.", "vitest.workspace.", "jest.config.")

_TEST = re.compile(r"(?:^|/)(?:__tests?\w*__|tests?|specs?|e2e)/|[._-](?:test|spec)(?:-d)?\.\w+$")
_TSCONFIG = re.compile(r"(?:^|/)[tj]sconfig[^/]*\.json$", re.IGNORECASE)
_SECRET = re.compile(
    r"(?:^|/)(?:\.env(?:rc|[._-][^/]*)?|\.dev\.vars|\.npmrc|\.yarnrc(?:\.yml)?|\.netrc|\.pgpass|\.git-credentials"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*|credentials"
    r"|[^/]*(?:secrets?|credentials?|service[-_]?account[^/]*)\.(?:json|ya?ml|toml|ini|txt))$"
    r"|\.(?:env|pem|key|p8|p12|pfx|jks|keystore|tfvars|tfstate)$|(?:^|/)\.(?:ssh|aws)/",
    re.IGNORECASE,
)


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_type_test(path: str) -> bool:
    return is_test(path) and path.rpartition(".")[0].endswith("-d")


def is_changeset(path: str) -> bool:
    return path.startswith(".changeset/") and path.endswith(".md") and path != ".changeset/README.md"


def is_tsconfig(path: str) -> bool:
    return bool(_TSCONFIG.search(path))


def may_hold_jsx(path: str) -> bool:
    return not path.endswith((".ts", ".mts", ".cts"))


def holds_secrets(path: str) -> bool:
    return bool(_SECRET.search(path))


def is_vendored(path: str) -> bool:
    return "/node_modules/" in f"/{path}" or "/.yarn/" in f"/{path}"


def without_extension(path: str) -> str:
    return re.sub(r"(?:\.d)?\.[cm]?[jt]sx?$", "", path)


def split_lines(text: str) -> list[str]:
    """Without their line feeds. Unlike str.splitlines, a form feed or U+2028 ends no line."""
    return text.removesuffix("\n").split("\n") if text else []
