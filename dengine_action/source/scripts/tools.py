"""How a repo's scripts call one tool: with which options, and on which files."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache

from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.source.scripts.expanding import steps_of_script
from dengine_action.source.scripts.purposes import has_safe_variables
from dengine_action.source.scripts.steps import Script, Step
from dengine_action.workspace.paths import is_within, join


@dataclass(frozen=True)
class Syntax:
    valued: Collection[str]
    """The options whose value may be the next word."""
    unwanted: str
    """A pattern for the options that D-Engine leaves out, or sets itself."""


@dataclass(frozen=True)
class Use:
    step: Step
    """The program, and the options that are kept."""
    places: tuple[str, ...] = ()
    """The files, folders or patterns that it is given. With none, the tool chooses."""

    @classmethod
    def read(cls, step: Step, start: int, syntax: Syntax) -> "Use":
        """The tool's own arguments begin at `start`."""
        kept, places = list(step.tokens[:start]), []
        rest = iter(zip(step.tokens[start:], step.words[start:], strict=True))
        for token, word in rest:
            if not word.startswith("-"):
                places += [] if re.search(r"[<>$]", word) else [word]
                continue
            option = [token, *([next(rest, ("", ""))[0]] if word in syntax.valued else [])]
            kept += [] if re.fullmatch(f"--|{syntax.unwanted}", word.partition("=")[0]) else option
        return cls(replace(step, tokens=tuple(kept), within=()), tuple(places))

    def is_given(self, path: str) -> bool:
        from dengine_action.plumbing.globs import matcher

        places = [join(self.step.folder, it) for it in self.places or (".",)]
        return "" in places or matcher(places, anchored=True)(path)


def steps_around(path: str, layout: Layout, names: str) -> list[Step]:
    """Of the scripts with such names that run above a file. The nearest and plainest come first."""
    steps = (step for package in layout.packages.above(path) for step in _steps_of(package, layout, names))
    return [step for step in steps if is_within(path, step.folder)]


@lru_cache(maxsize=256)
def _steps_of(package: Package, layout: Layout, names: str) -> list[Step]:
    scripts = sorted(filter(re.compile(names).search, package.scripts), key=len)
    steps = (step for name in scripts for step in steps_of_script(Script(package.folder, name), layout))
    return list(filter(has_safe_variables, steps))
