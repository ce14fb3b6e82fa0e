"""The scripts that turbo, nx or lerna would run. Run one by one, they meet no cache and no `affected`."""

import re
from collections.abc import Iterator
from typing import Any

from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package, mapping, strings
from dengine_action.source.scripts.members import chosen_members
from dengine_action.source.scripts.steps import Script, Step
from dengine_action.source.tsconfig import parse_jsonc
from dengine_action.workspace.paths import join

TASK_RUNNERS = ("turbo", "nx", "lerna")
TASK_CONFIGS = ("turbo.json", "turbo.jsonc", "nx.json", "project.json", "lerna.json")

_KEYWORDS = ("run", "run-many", "affected")


def scripts_run_by(step: Step, layout: Layout) -> list[Script]:
    names, filters = _nx_request(step) if step.program == "nx" else _turbo_request(step)
    packages = layout.packages
    members = chosen_members(packages, step.folder, filters)
    roots = [packages.workspace_of(it) for it in packages.at(step.folder)]
    graph = _Graph(layout, roots[0].folder if roots else "")
    for name in names:
        for member in members:
            if member not in roots or graph.has_root_task(name):
                graph.add(member, name)
    return graph.scripts


def _plain_words(words: list[str]) -> Iterator[str]:
    """Those up to the first option."""
    for word in words:
        if word.startswith("-"):
            return
        yield word


def _turbo_request(step: Step) -> tuple[list[str], list[str]]:
    filters = step.values_of("--filter", "-F", "--scope") + [f"!{it}" for it in step.values_of("--ignore")]
    words = step.words[1 : [*step.words, "--"].index("--")]
    named = [word for word in words if not word.startswith("-") and word not in (*_KEYWORDS, *filters)]
    owners = [word.partition("#")[0] for word in named if "#" in word]
    return [word.rpartition("#")[2] for word in named], filters + owners


def _nx_request(step: Step) -> tuple[list[str], list[str]]:
    def listed(*options: str) -> list[str]:
        values = step.values_of(*options)
        for number, word in enumerate(step.words):
            values += _plain_words(step.words[number + 1 :]) if word in options else []
        return re.findall(r"[^,\s]+", " ".join(values))

    first, second, *_ = [*_plain_words(step.words[1:]), "", ""]
    if first == "run":
        project, _, target = second.partition(":")
        return [target], [project]
    if first not in _KEYWORDS:
        return [first], [second] if second else []
    filters = listed("-p", "--projects") + [f"!{it}" for it in listed("--exclude")]
    return listed("-t", "--target", "--targets"), filters


class _Graph:
    def __init__(self, layout: Layout, root: str) -> None:
        self.scripts: list[Script] = []
        self._layout = layout
        self._root = root
        self._seen: set[Script] = set()

    def add(self, member: Package, name: str) -> None:
        if (script := Script(member.folder, name)) in self._seen:
            return
        self._seen.add(script)
        packages = self._layout.packages
        for need in self._needs_of(member, name):
            owner, _, task = need.rpartition("#")
            if need.startswith("^"):
                owners = packages.used_by(member)
            else:
                owners = [it for it, _ in packages.named_by(owner)] if owner else [member]
            for other in packages.at(self._root) if owner == "//" else owners:
                self.add(other, task.removeprefix("^"))
        self.scripts.append(script)

    def has_root_task(self, name: str) -> bool:
        return f"//#{name}" in self._tasks_in(self._root)

    def _needs_of(self, member: Package, name: str) -> list[str]:
        own, shared = self._tasks_in(member.folder), self._tasks_in(self._root)
        tasks = (own.get(name), shared.get(f"{member.name}#{name}"), shared.get(name))
        return next((strings(it["dependsOn"]) for it in tasks if "dependsOn" in mapping(it) and it), [])

    def _tasks_in(self, folder: str) -> dict[str, Any]:
        files = [parse_jsonc(self._layout.snapshot, join(folder, name)) for name in TASK_CONFIGS]
        sections = (it.get(key) for it in files for key in ("tasks", "pipeline", "targetDefaults", "targets"))
        return {name: task for section in sections for name, task in mapping(section).items()}


def nx_command(script: Script, layout: Layout) -> str:
    """The shell text of a target in project.json, for one that is a plain command."""
    targets = mapping(parse_jsonc(layout.snapshot, join(script.folder, "project.json")).get("targets"))
    target = mapping(targets.get(script.name))
    options = mapping(target.get("options"))
    commands = strings(target.get("command") or options.get("command") or options.get("commands"))
    root = "../" * len(script.folder.split("/"))
    text = " && ".join([f"cd {root}{options.get('cwd', '')}", *commands]) if commands else ""
    return text.replace("{projectRoot}", script.folder).replace("{workspaceRoot}", ".")
