"""Files that tools find by their name alone, so that no search for a path can show what needs them."""

import posixpath
import re

from dengine_action.source.kinds import SCRIPTS, without_extension
from dengine_action.source.layout import Layout
from dengine_action.source.packages import strings
from dengine_action.workspace.paths import join, relative

_PLATFORMS = (".ios", ".android", ".native", ".web", ".windows", ".macos")
_NEXT_ROLES = (
    "page|route|layout|template|default|loading|(?:global-)?(?:error|not-found)|forbidden|unauthorized"
    r"|sitemap|robots|manifest|(?:apple-)?icon\d?|(?:opengraph|twitter)-image"
)
_REMIX = r"app/(root|routes|entry\.client|entry\.server)"
# By dependency. A pattern is for the path in the package, and its group is the part that the file plays.
_FRAMEWORKS = {
    "next": (
        "Next",
        r"(?:src/)?(?:middleware|proxy|(instrumentation(?:-client)?|mdx-components)"
        rf"|app/(?:.*/)?({_NEXT_ROLES})|(pages)/.*)",
    ),
    "@sveltejs/kit": (
        "SvelteKit",
        r"src/(?:routes/(?:.*/)?(\+.*)|(hooks(?:\.client|\.server)?|service-worker)(?:/index)?|(params)/[^/]*)",
    ),
    "astro": ("Astro", r"src/(?:(pages)/(?!(?:.*/)?_).*|(middleware|actions|content[./]config)(?:/index)?)"),
    "nuxt": (
        "Nuxt",
        r"(?:app/)?(?:(pages|layouts|middleware|plugins)|server/(api|routes|middleware|plugins))/.*",
    ),
    "@remix-run/dev": ("Remix", rf"{_REMIX}|app/(routes)/[^/]*(?:/route)?"),
    "@react-router/dev": ("React Router", _REMIX),
    "expo-router": ("Expo Router", r"(?:src/)?(app)/.*"),
}
_CONFIG = re.compile(r"(?:^|/)(?:[^/]*[.-](?:config|conf|workspace)(?:\.\w+)?|\.[^/]*|gulpfile|knip)$", re.I)


def is_config_script(path: str) -> bool:
    return path.endswith(SCRIPTS) and bool(_CONFIG.search(without_extension(path)))


def role_of(path: str, layout: Layout) -> tuple[str, ...]:
    """The framework that finds a file at this path, and as what. Empty if none does."""
    for package in layout.packages.above(path)[:1]:
        inner = relative(without_extension(path), package.folder)
        for dependency, (name, pattern) in _FRAMEWORKS.items():
            if dependency in package.dependencies and (found := re.fullmatch(pattern, inner)):
                return (name, *filter(None, found.groups()))
    return ()


def companions(old: str, new: str, layout: Layout) -> dict[str, str]:
    """The files that stand in for `old` or go with it, each with its place beside `new`."""
    configured = (strings(it.options.get("moduleSuffixes")) for it in layout.configs_above(old))
    suffixes = [*_PLATFORMS, *(suffix for listed in configured for suffix in listed if suffix), ""]
    stem, target = without_extension(old), without_extension(new)
    own = next(suffix for suffix in suffixes if stem.endswith(suffix))
    if not target.endswith(own):
        return {}
    stem, target = stem.removesuffix(own), target.removesuffix(own)
    places = {stem + suffix: target + suffix for suffix in suffixes}
    places[_under("__mocks__", stem)] = _under("__mocks__", target)
    found = {
        path: there + path.removeprefix(here)
        for here, there in places.items()
        for path in layout.files_at(here)
        if path != old and path.endswith(SCRIPTS) and without_extension(path) == here
    }
    if (recorded := _under("__snapshots__", f"{old}.snap")) in layout.snapshot:
        found[recorded] = _under("__snapshots__", f"{new}.snap")
    return found


def _under(folder: str, path: str) -> str:
    return join(posixpath.dirname(path), f"{folder}/{posixpath.basename(path)}")
