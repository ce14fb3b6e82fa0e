"""A process that keeps one compiler loaded."""

import json
import shlex
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from dengine_action.plumbing.tracing import trace
from dengine_action.typescript.compiler import OFFLINE, Compiler
from dengine_action.workspace.sandbox import Finished, kill_group
from dengine_action.workspace.worktree import Worktree

_FEWER_COLLECTIONS = ("--min-semi-space-size=64", "--max-semi-space-size=64")


@dataclass(frozen=True)
class Glance:
    """Asks for a quick compile, whose errors are real but may not be all."""

    configs: tuple[str, ...]
    changed: tuple[str, ...]
    """These are checked with the files that import them."""
    suspects: tuple[str, ...]
    """These are checked alone."""


class Resident:
    """It serves one thread at a time."""

    def __init__(self, worktree: Worktree, compiler: Compiler) -> None:
        self.compiler = compiler
        self.last_command: list[str] = []
        self._root = worktree.root
        self._sandbox = worktree.sandbox
        self._requests = 0
        # Passed as text, because the sandbox's uid may not be able to read this package.
        script = Path(__file__).with_suffix(".cjs").read_text()
        command = ["node", *_FEWER_COLLECTIONS, "-e", script, str(compiler.library)]
        self._process = self._sandbox.serve(command, worktree.root, OFFLINE)

    def rehearse(self, config: str) -> None:
        self._send(config=str(self._root / config), folder=str(self._root))

    def run(self, words: list[str], folder: str, glance: Glance | None = None) -> Finished | None:
        """None if the process has died."""
        assert self._process.stdout
        self.last_command = [folder, *words]
        how = "a glance" if glance else "resident"
        trace.debug("$ tsc %s  (%s, in %s)", shlex.join(words), how, self._root / folder)
        ran_over = threading.Event()

        def give_up() -> None:
            ran_over.set()
            kill_group(self._process)

        timer = self._sandbox.deadline(give_up)
        try:
            self._send(
                words=words, folder=str(self._root / folder), **(self._spelt(glance) if glance else {})
            )
            mark = b"dengine-answer-%d " % self._requests
            answers = (line.removeprefix(mark) for line in self._process.stdout if line.startswith(mark))
            return Finished(**json.loads(next(answers, b"")))
        except (OSError, ValueError):
            return Finished(1, "", self._sandbox.time_limit_passed) if ran_over.is_set() else None
        finally:
            timer.cancel()

    def _spelt(self, glance: Glance) -> dict[str, object]:
        return {name: [str(self._root / it) for it in paths] for name, paths in asdict(glance).items()}

    def _send(self, **request: object) -> None:
        assert self._process.stdin
        self._requests += 1
        with suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()

    def stop(self) -> None:
        # The kernel takes up to 0.1 s to free its heap.
        self._sandbox.stop(self._process, wait=False)
