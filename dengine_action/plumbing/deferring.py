"""For a library whose packages import hundreds of modules that we never use."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any


def defer(*packages: str) -> None:
    """Each one's `__init__` waits until a name of its own is asked for. Its modules load without it."""
    for name in packages:
        if name not in sys.modules:
            _defer(name)


def _defer(name: str) -> None:
    parent, _, child = name.rpartition(".")
    # Asked for a dotted name, `find_spec` would import the parent.
    above = find_spec(parent) if parent else None
    spec = PathFinder.find_spec(name, above.submodule_search_locations if above else None)
    if spec is None or (loader := spec.loader) is None:
        return
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> Any:
        del package.__getattr__
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load
    if parent in sys.modules:
        setattr(sys.modules[parent], child, package)
