import importlib
import sys

from dengine_action.plumbing.deferring import defer
from tests.support.repos import write


def test_a_deferred_package_loads_only_what_is_asked_for(tmp_path, monkeypatch):
    files = {
        "hefty/__init__.py": "from . import kinds\nfrom .kinds.small import SMALL\n",
        "hefty/kinds/__init__.py": "from .large import LARGE\n",
        "hefty/kinds/small.py": "SMALL = 1\n",
        "hefty/kinds/large.py": "LARGE = 2\n",
    }
    write(tmp_path, files)
    monkeypatch.syspath_prepend(tmp_path)

    defer("hefty.kinds", "hefty.gone")
    hefty = importlib.import_module("hefty")

    assert (hefty.SMALL, "hefty.kinds.large" in sys.modules) == (1, False)
    assert hefty.kinds.LARGE == 2
    assert not hasattr(hefty.kinds, "OTHER")
