"""The openai package, loaded in a third of the usual time: most of it is API types that no call here uses."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any


def _defer(name: str) -> None:
    """Its modules can be imported one by one. Its __init__, which imports them all, runs if it is needed."""
    parent = name.rpartition(".")[0]
    above = sys.modules[parent].__spec__ if parent in sys.modules else find_spec(parent)
    spec = above and PathFinder.find_spec(name, above.submodule_search_locations)
    if name in sys.modules or not spec or not (loader := spec.loader):
        return
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> Any:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load


_defer("openai.types")
_defer("openai.types.responses")

import openai  # noqa: E402

__all__ = ["openai"]
