"""The least that a shop task could take in Python, with these libraries: python -m benchmarks.floor"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.tasks import fresh_shop
from tests.support.repos import clean_environment

_ROUNDS = 11
_COMPILE = ["node", "node_modules/typescript/bin/tsc", "--noEmit"]
_TUNED = ["node", "--min-semi-space-size=64", "--max-semi-space-size=64", *_COMPILE[1:]]
_START = f"import subprocess; compiler = subprocess.Popen({_TUNED})"
_SETTINGS = "import click; from dengine_action.settings import Settings; Settings()"
_OTHERS = "import jinja2, rapidfuzz, tenacity, tree_sitter, dengine_action.model.connection, httpcore2"
_WAIT = "assert compiler.wait() == 0"


def _python(*steps: str) -> list[str]:
    return [sys.executable, "-c", "; ".join(["import gc, os; gc.disable()", *steps, "os._exit(0)"])]


_FLOORS = {
    "The bare compile": _COMPILE,
    "The compile with the heap that D-Engine gives it": _TUNED,
    "Python and the libraries": _python(_SETTINGS, _OTHERS),
    "The settings, then the compile beside the other libraries": _python(_SETTINGS, _START, _OTHERS, _WAIT),
    "The libraries, then the compile": _python(_SETTINGS, _OTHERS, _START, _WAIT),
}


def _seconds(command: list[str], shop: Path) -> float:
    env = clean_environment(PYTHONDONTWRITEBYTECODE=None, NODE_EXTRA_CA_CERTS=None)
    started = time.perf_counter()
    subprocess.run(command, cwd=shop, env=env, check=True)
    return time.perf_counter() - started


def main() -> None:
    with TemporaryDirectory() as scratch:
        shop = fresh_shop(Path(scratch) / "shop", {})
        rounds = [[_seconds(command, shop) for command in _FLOORS.values()] for _ in range(_ROUNDS)]
    for name, seconds in zip(_FLOORS, zip(*rounds, strict=True), strict=True):
        print(f"{name:60}{median(seconds):.2f} s")


if __name__ == "__main__":
    main()
