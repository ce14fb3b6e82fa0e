"""Spares a run the parts of its libraries that it never uses, which are most of their loading time."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

# openai's API types are two thirds of its 0.33 s. PyGithub needs jwt only to sign in as an app.
_UNUSED = ("openai.types", "openai.types.responses", "jwt")


def defer_unused_packages() -> None:
    for name in _UNUSED:
        if name not in sys.modules:
            _defer(name)


def _defer(name: str) -> None:
    """Its modules can be imported one by one. Its __init__ runs only when a name in it is asked for."""
    parent = name.rpartition(".")[0]
    # find_spec would import the parent of a dotted name.
    above = find_spec(parent) if parent else None
    spec = PathFinder.find_spec(name, above.submodule_search_locations if above else None)
    if not spec or not (loader := spec.loader):
        return
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> Any:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load
