"""What a step is for, by its words and by the names of the scripts that lead to it."""

import re
from dataclasses import replace

from dengine_action.source.scripts.invocations import MANAGERS
from dengine_action.source.scripts.steps import Step


def _any_word(words: str) -> re.Pattern[str]:
    """Also as a part of a camelCase name."""
    return re.compile(rf"(?:(?<![A-Za-z])|(?=[A-Z]))(?i:{'|'.join(words.split())})(?![a-z])")


_REACHES_OUT = _any_word("deploy publish release upload push migrate seed watch")
_ACTS_OR_STAYS = re.compile(
    r"(?:^|[\s'\"(])(?:dev|start|serve|preview|studio|-w|login|sudo|docker|ssh|scp|rsync|vercel|netlify|gh|aws"
    r"|changeset|nodemon|(?:npm|pnpm|yarn|bun) (?:install|i|ci|add|rebuild))(?![\w.:/-])"
)
_TURNED_OFF = re.compile(r"--no-\w+|--\w+[= ]false")
_BESIDE_THE_POINT = {
    *("eslint", "eslint_d", "oxlint", "xo", "standard", "stylelint", "markdownlint", "cspell", "knip"),
    *("prettier", "biome", "oxfmt", "dprint", "ultracite", "publint", "attw", "sherif", "manypkg"),
    *("jest", "vitest", "mocha", "ava", "tap", "uvu", "karma", "c8", "nyc", "playwright", "cypress"),
    *("husky", "simple-git-hooks", "lefthook", "lint-staged", "is-ci", "pinst", "only-allow"),
    *("git", "echo", "node-gyp", "electron-builder", "electron-rebuild"),
}
_BUILDS = re.compile(
    _any_word("build bundle compile tsup tsdown unbuild obuild rollup rolldown webpack esbuild swc").pattern
    + r"|\b(?:bunchee|microbundle|pkgroll|tshy|zshy|typedoc|svelte-package|nux[ti] generate)\b"
)
_GENERATES = _any_word(r"generate gen codegen typegen prepare kit\ssync astro\ssync")
_TESTS = _any_word(r"tests? e2e lint format fmt coverage bench\w* size docs?")


def is_safe(step: Step) -> bool:
    """It does not deploy, publish, change a database, install, or stay running."""
    names = " ".join(script.name for script in step.trail)
    text = _TURNED_OFF.sub("", step.shell)
    is_a_server = any(script.name in ("dev", "start", "serve", "server", "preview") for script in step.trail)
    acts = is_a_server or _REACHES_OUT.search(f"{names} {text}") or _ACTS_OR_STAYS.search(text)
    return not acts and all(map(is_safe, step.within))


def has_safe_variables(step: Step) -> bool:
    return "$(" not in step.shell or is_safe(replace(step, trail=()))


def may_shape_types(step: Step) -> bool:
    """It is safe, and no linter, test runner, hook installer or package manager."""
    if step.words[1:] == ["--version"] or step.starts_with("tsc", "-v") or step.starts_with("node", "-v"):
        return False
    is_managers = step.program in MANAGERS and not any("." in word for word in step.words[1:3])
    is_hook_installer = "husky" in step.text or step.has("--test", "lint")
    return is_safe(step) and not (step.program in _BESIDE_THE_POINT or is_managers or is_hook_installer)


def only_removes(step: Step) -> bool:
    return step.program in ("rm", "rimraf", "del", "del-cli", "premove") or step.starts_with("shx", "rm")


def speaks_of_building(text: str) -> bool:
    return bool(_BUILDS.search(text))


def speaks_of_generating(text: str) -> bool:
    return bool(_GENERATES.search(text))


def speaks_of_testing(text: str) -> bool:
    return bool(_TESTS.search(text))
