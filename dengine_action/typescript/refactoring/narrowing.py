"""Keeps the service from loading the files that have no bearing on a rename, which is most of its time."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from dengine_action.source.kinds import DECLARATIONS, SCRIPTS
from dengine_action.source.layout import Layout
from dengine_action.source.tsconfig import TsConfig, parse_jsonc
from dengine_action.workspace.paths import folders_above, relative
from dengine_action.workspace.worktree import Worktree


@contextmanager
def narrowed_to(paths: Collection[str], layout: Layout, worktree: Worktree) -> Iterator[None]:
    """Meanwhile the worktree's configs exclude the other files. Those that are imported still load."""
    configs, idle = _narrowable(layout), _idle_places(_needed_with(paths, layout), layout)
    try:
        for config in configs:
            places = [*config.lists.get("exclude", config.output_folders), *idle]
            excluded = {"exclude": [relative(place, config.folder) for place in places]}
            worktree.write(config.path, json.dumps(parse_jsonc(layout.snapshot, config.path) | excluded))
        yield
    finally:
        worktree.restore(config.path for config in configs)


def _narrowable(layout: Layout) -> list[TsConfig]:
    """A project finds the sources of one that it references by that one's list of files."""
    configs = layout.configs
    referenced = [
        configs.get(path) for it in configs.values() if not it.is_solution for path in it.references
    ]
    whole = {path for it in referenced if it for path in (it.path, *it.extended)}
    return [
        it for it in configs.values() if not (it.path in whole or it.is_solution or it.extends_generated_file)
    ]


def _needed_with(paths: Collection[str], layout: Layout) -> set[str]:
    """Also the declarations, which need no import, and the files that bring an unlisted one in."""
    named = [it for it in paths if it.endswith(SCRIPTS)]
    unlisted = [it for it in named if not any(config.owns(it) for config in layout.configs_above(it))]
    declarations = (it for it in layout.code_files if it.endswith(DECLARATIONS))
    return {*named, *declarations, *layout.dependents(unlisted)}


def _idle_places(needed: set[str], layout: Layout) -> list[str]:
    """The widest folders, and the single files, that hold nothing needed."""
    busy = {"", *needed, *(folder for path in needed for folder in folders_above(path))}
    places = (
        next((place for place in reversed([path, *folders_above(path)]) if place not in busy), "")
        for path in layout.code_files
    )
    return [place for place in dict.fromkeys(places) if place and "*" not in place and "?" not in place]
