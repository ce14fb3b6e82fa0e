"""A TypeScript 6 or older that is already loaded when the edit arrives. resident_js/ holds its code."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from dengine_action.typescript.compiler import OFFLINE, Compiler
from dengine_action.workspace.sandbox import Finished, kill_group
from dengine_action.workspace.worktree import Worktree

_SCRIPTS = ("bytecode", "checking", "service", "main")
_FEWER_COLLECTIONS = ("--min-semi-space-size=64", "--max-semi-space-size=64")
_MOST_RESIDENTS = 2


class Resident:
    """It serves one thread at a time."""

    def __init__(self, worktree: Worktree, compiler: Compiler) -> None:
        self.compiler = compiler
        self.config: str | None = None
        self._root = worktree.root
        self._sandbox = worktree.sandbox
        self._requests = 0
        self._ran_over = False
        # Passed as text, because the sandbox's uid may not be able to read this package.
        folder = Path(__file__).with_name("resident_js")
        script = "".join((folder / f"{name}.cjs").read_text() for name in _SCRIPTS)
        module = compiler.library / ("" if compiler.is_at_least(5, 5) else "lib/tsserverlibrary.js")
        command = ["node", *_FEWER_COLLECTIONS, "-e", script, str(module), _cache_folder()]
        self._process = self._sandbox.serve(command, worktree.root, OFFLINE)

    def take(self, config: str) -> None:
        """Makes it this project's checker. It works ahead on the project until the next request."""
        self.config = config
        with suppress(OSError, ValueError):
            self._send("take", {"config": str(self._root / config)})

    def check(self) -> Finished | None:
        """None if the process has died; tsc itself then gives the verdict."""
        return self._finished(self.ask("check"))

    def tsc(self, words: list[str]) -> Finished | None:
        """Any command line, with nothing reused but the loaded code."""
        return self._finished(self.ask("tsc", words=words))

    def _finished(self, answer: Any) -> Finished | None:
        if answer:
            return Finished(**answer)
        return Finished(1, "", self._sandbox.time_limit_passed) if self._ran_over else None

    def ask(self, command: str, **arguments: Any) -> Any:
        """None if the process has died, or ran over its time."""
        assert self._process.stdout
        self._ran_over = False
        timer = self._sandbox.deadline(self._give_up)
        try:
            self._send(command, arguments)
            mark = b"dengine-answer-%d " % self._requests
            answers = (line.removeprefix(mark) for line in self._process.stdout if line.startswith(mark))
            return json.loads(next(answers, b"null"))
        except (OSError, ValueError):
            return None
        finally:
            timer.cancel()

    def _send(self, command: str, arguments: dict[str, Any]) -> None:
        assert self._process.stdin
        self._requests += 1
        request = {"seq": self._requests, "type": "request", "command": command, "arguments": arguments}
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        self._process.stdin.flush()

    def _give_up(self) -> None:
        self._ran_over = True
        kill_group(self._process)

    def stop(self) -> None:
        # The kernel takes up to 0.1 s to free its heap.
        self._sandbox.stop(self._process, wait=False)


def _cache_folder() -> str:
    """A runner keeps nothing between jobs, so it gets none."""
    if os.environ.get("GITHUB_ACTIONS"):
        return ""
    return str(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dengine").absolute())


class Residents:
    """There are only a few, since each holds a project in memory."""

    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._running: list[Resident] = []

    def warm_up(self, config: str, compiler: Compiler) -> None:
        if not self.of(config, compiler) and (spare := self.of(None, compiler) or self._start(compiler)):
            spare.take(config)

    def of(self, config: str | None, compiler: Compiler) -> Resident | None:
        return next((it for it in self._running if (it.config, it.compiler) == (config, compiler)), None)

    def tsc(self, compiler: Compiler, words: list[str]) -> Finished:
        """Runs the command line in a resident, or by itself where there can be none."""
        resident = next((it for it in self._running if it.compiler == compiler), None) or self._start(
            compiler
        )
        return (resident and resident.tsc(words)) or compiler.run(self._worktree, words)

    def _start(self, compiler: Compiler) -> Resident | None:
        if len(self._running) == _MOST_RESIDENTS or not compiler.can_stay_resident:
            return None
        self._running.append(resident := Resident(self._worktree, compiler))
        return resident

    def stop(self) -> None:
        while self._running:
            self._running.pop().stop()
