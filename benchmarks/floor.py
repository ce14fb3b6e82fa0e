"""What a run in Python cannot do without, each timed as a whole process: python -m benchmarks.floor"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.speed import SWEEP_FILES, generated_files
from benchmarks.tasks import fresh_shop
from dengine_action.model.recorded import serving
from tests.support.repos import API_KEY, clean_environment, commit, git, make_repo

_ROUNDS = 7
_LARGE_PROJECT = 10_000
_COMPILE = ["node", "node_modules/typescript/bin/tsc", "--noEmit"]
_NODE = ["node", "--min-semi-space-size=64", "--max-semi-space-size=64"]
_LOAD_THEN_COMPILE = (
    "const ts = require('typescript'); require('fs').readFileSync(0);"
    "ts.executeCommandLine(ts.sys, () => {}, ['--noEmit'])"
)
_START = f"import subprocess as p; compiler = p.Popen({[*_NODE, '-e', _LOAD_THEN_COMPILE]}, stdin=p.PIPE)"
# There is no change to compile before the libraries have fetched a reply.
_WAIT = "compiler.communicate(); assert compiler.returncode == 0"
_SETTINGS = "import click, dengine_action.settings as s; settings = s.load_settings({}, lambda _: None)"
_OTHERS = "import jinja2, rapidfuzz, tenacity, tree_sitter, httpcore2, dengine_action.model.connection as c"
_CALLS = f"[c.post(settings, 'propose', dict(messages=[])) for _ in range({SWEEP_FILES})]"
# The second time, git hashes each file that it wrote in the same second as its index.
_CHECKOUT = 'export GIT_WORK_TREE=$(mktemp -d); GIT_INDEX_FILE=$GIT_WORK_TREE.index sh -c "$0; $0"'


def _python(*steps: str) -> list[str]:
    return [sys.executable, "-c", "; ".join(["import gc, os; gc.disable()", *steps, "os._exit(0)"])]


_ON_THE_SHOP = {
    "The bare compile": _COMPILE,
    "The compile with the heap that D-Engine gives it": [*_NODE, *_COMPILE[1:]],
    "Python and the libraries": _python(_SETTINGS, _OTHERS),
    "The libraries while the compiler loads, then the compile": _python(_SETTINGS, _START, _OTHERS, _WAIT),
}
_ON_A_LARGE_PROJECT = {
    f"Checking out {_LARGE_PROJECT:,} files, then a change": [
        "sh",
        "-c",
        _CHECKOUT,
        "git read-tree --reset -u @",
    ],
    f"The libraries, and {SWEEP_FILES} calls to an instant model": _python(_SETTINGS, _OTHERS, _CALLS),
}


def _show(floors: dict[str, list[str]], folder: Path, url: str) -> None:
    model = {"LLM_BASE_URL": url, "LLM_API_KEY": API_KEY}
    env = clean_environment(
        PYTHONDONTWRITEBYTECODE=None, NODE_EXTRA_CA_CERTS=None, TMPDIR=folder.parent, **model
    )

    def seconds(command: list[str]) -> float:
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, env=env, check=True)
        return time.perf_counter() - started

    rounds = [[*map(seconds, floors.values())] for _ in range(_ROUNDS)]
    for name, times in zip(floors, zip(*rounds, strict=True), strict=True):
        print(f"{name:60}{median(times):.2f} s")


def main() -> None:
    with TemporaryDirectory() as scratch, serving(lambda request: request.reply("OK")) as url:
        _show(_ON_THE_SHOP, fresh_shop(Path(scratch) / "shop", {}), url)
        large = make_repo(Path(scratch) / "large")
        git(large, "config", "gc.autoDetach", "false")
        commit(large, generated_files(_LARGE_PROJECT))
        _show(_ON_A_LARGE_PROJECT, large, url)


if __name__ == "__main__":
    main()
