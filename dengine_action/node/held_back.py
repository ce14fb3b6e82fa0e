"""The packages that a repo has said are not to move, to D-Engine or to another bot."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from dengine_action.plumbing.globs import matcher
from dengine_action.settings import Settings
from dengine_action.source.packages import mapping, strings
from dengine_action.source.tsconfig import parse_jsonc
from dengine_action.workspace.snapshot import Snapshot

_DEPENDABOT = (".github/dependabot.yml", ".github/dependabot.yaml")
_RENOVATE = [
    f"{stem}{ending}"
    for stem in ("renovate", ".github/renovate", ".renovaterc")
    for ending in (".json", ".json5", "")
]


def held_back(snapshot: Snapshot, settings: Settings) -> Callable[[str], bool]:
    """A rule for some versions of a package counts for all."""
    refused = (it[1:] for task in settings.tasks.values() for it in task.upgrade if it.startswith("!"))
    is_refused = matcher(refused, anchored=True)
    ignored = [*_by_dependabot(snapshot), *_by_renovate(snapshot)]
    return lambda name: is_refused(name) or any(fnmatchcase(name, it) for it in ignored)


def _by_dependabot(snapshot: Snapshot) -> Iterator[str]:
    import yaml

    for path in filter(snapshot.is_readable, _DEPENDABOT):
        with suppress(yaml.YAMLError):
            for update in _entries(mapping(yaml.load(snapshot.text(path), yaml.BaseLoader)), "updates"):
                for rule in _entries(update, "ignore") if update.get("package-ecosystem") == "npm" else []:
                    yield from strings(rule.get("dependency-name"))


def _by_renovate(snapshot: Snapshot) -> Iterator[str]:
    for config in (parse_jsonc(snapshot, path) for path in _RENOVATE):
        yield from strings(config.get("ignoreDeps"))
        for rule in _entries(config, "packageRules"):
            if rule.get("enabled") is False or "allowedVersions" in rule:
                yield from (*strings(rule.get("matchPackageNames")), *strings(rule.get("matchDepNames")))


def _entries(config: dict[str, Any], key: str) -> list[dict[str, Any]]:
    listed = config.get(key)
    return [*map(mapping, listed)] if isinstance(listed, list) else []
