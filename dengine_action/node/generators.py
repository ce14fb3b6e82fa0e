"""What a fresh clone lacks until something generates it: by the repo's install scripts, or by a framework."""

from collections.abc import Iterator
from dataclasses import dataclass

from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.source.scripts.expanding import steps_of_script
from dengine_action.source.scripts.purposes import may_shape_types, speaks_of_building
from dengine_action.source.scripts.steps import Script, Step
from dengine_action.typescript.compiler import USUAL_PACKAGES, installed_package
from dengine_action.workspace.paths import is_within, join
from dengine_action.workspace.sandbox import Finished
from dengine_action.workspace.worktree import Worktree

# The package, the start of a file's name that marks an app, and the command.
_FRAMEWORKS = (
    ("nuxt", "nuxt.config.", ("nuxt", "prepare")),
    ("@sveltejs/kit", "", ("svelte-kit", "sync")),
    ("astro", "astro.config.", ("astro", "sync")),
    ("@react-router/dev", "", ("react-router", "typegen")),
)
_NEXT_ENV = '/// <reference types="next" />\n/// <reference types="next/image-types/global" />\n'


@dataclass(frozen=True)
class Mishap:
    """A step that was to generate something, and failed."""

    step: Step
    finished: Finished
    unseen: frozenset[str] = frozenset()
    """Files that would pass any check for lack of its output."""

    @property
    def said(self) -> str:
        return f"{self.step} {self.finished.ending}"


def install_scripts(package: Package, layout: Layout) -> tuple[list[Step], list[Step]]:
    """Its own `postinstall` and `prepare`: the steps that generate, and those that build, which can wait."""
    names = [name for name in ("postinstall", "prepare") if name in package.scripts]
    steps = [step for name in names for step in steps_of_script(Script(package.folder, name), layout)]
    steps = list(filter(may_shape_types, steps))
    builds = [
        step
        for step in steps
        if step.program in USUAL_PACKAGES
        or speaks_of_building(" ".join([step.text, *(script.name for script in step.trail)]))
    ]
    return [step for step in steps if step not in builds], builds


def build_of(package: Package, layout: Layout) -> list[Step]:
    return list(filter(may_shape_types, steps_of_script(Script(package.folder, "build"), layout)))


def framework_steps(package: Package, layout: Layout) -> Iterator[Step]:
    here = Step(package.folder)
    files = [
        path.removeprefix(package.folder).lstrip("/")
        for path in layout.snapshot
        if is_within(path, package.folder)
    ]
    needs = package.declared("dependencies", "devDependencies")
    for name, mark, words in _FRAMEWORKS:
        if name in needs and any(file.startswith(mark) for file in files):
            yield here.becoming(*words)
    if "next" in needs and any(file.removeprefix("src/").startswith(("app/", "pages/")) for file in files):
        yield here.becoming("next", "typegen")
    schemas = [file for file in files if file.endswith(".prisma")]
    if schemas and not {"prisma", "@prisma/client"}.isdisjoint(needs):
        is_found = any(
            file.startswith(("prisma/schema", "schema.prisma", "prisma.config.")) for file in files
        )
        named = [] if is_found or "prisma" in package.manifest else ["--schema", schemas[0]]
        yield here.becoming("prisma", "generate", *named)


def write_next_env(step: Step, worktree: Worktree) -> bool:
    """`next typegen` writes this file only if the app's config loads. False if that Next has no typegen."""
    path = join(step.folder, "next-env.d.ts")
    if not worktree.file(path).exists():
        worktree.write(path, _NEXT_ENV)
    installed = installed_package("next", worktree.root / step.folder, worktree.root)
    return installed is not None and (installed / "dist/cli/next-typegen.js").is_file()
