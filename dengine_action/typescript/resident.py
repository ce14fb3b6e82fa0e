"""A TypeScript 6 or older that is already loaded when the edit arrives. resident_js/ holds its code."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from dengine_action.typescript.compiler import OFFLINE, Compiler
from dengine_action.workspace.process import Finished, kill_group
from dengine_action.workspace.worktree import Worktree

_SCRIPTS = ("bytecode", "checking", "service", "main")
_FEWER_COLLECTIONS = ("--min-semi-space-size=64", "--max-semi-space-size=64")
_MOST_RESIDENTS = 2


class Resident:
    def __init__(self, worktree: Worktree, compiler: Compiler, config: str | None) -> None:
        """With no config, it only hosts the language service."""
        self.compiler = compiler
        self._sandbox = worktree.sandbox
        self._ran_over = False
        # Passed as text, because the sandbox's uid may not be able to read this package.
        folder = Path(__file__).with_name("resident_js")
        script = "".join((folder / f"{name}.cjs").read_text() for name in _SCRIPTS)
        module = compiler.library / ("" if compiler.is_at_least(5, 5) else "lib/tsserverlibrary.js")
        arguments = [str(module), str(worktree.root / config) if config else "", _cache_folder()]
        command = ["node", *_FEWER_COLLECTIONS, "-e", script, *arguments]
        self._process = self._sandbox.start(command, worktree.root, OFFLINE, stderr=subprocess.DEVNULL)

    def check(self) -> Finished | None:
        """None if the process has died; tsc itself then gives the verdict."""
        return self._finished(self.ask("check"))

    def tsc(self, arguments: list[str]) -> Finished | None:
        """Any command line, with nothing reused but the loaded code."""
        return self._finished(self.ask("tsc", words=arguments))

    def _finished(self, answer: Any) -> Finished | None:
        if answer:
            return Finished(**answer)
        return Finished(1, "", self._sandbox.time_limit_passed) if self._ran_over else None

    def ask(self, command: str, **arguments: Any) -> Any:
        """None if the process has died, or ran over its time."""
        assert self._process.stdin and self._process.stdout
        request = {"seq": 1, "type": "request", "command": command, "arguments": arguments}
        self._ran_over = False
        timer = self._sandbox.deadline(self._give_up)
        try:
            with suppress(OSError, ValueError):
                self._process.stdin.write(json.dumps(request).encode() + b"\n")
                self._process.stdin.flush()
                return json.loads(self._process.stdout.readline())
            return None
        finally:
            timer.cancel()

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
    """One for each of the first few projects, since each holds its program in memory."""

    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._by_config: dict[str, Resident] = {}

    def start(self, config: str, compiler: Compiler) -> None:
        has_room = len(self._by_config) < _MOST_RESIDENTS and config not in self._by_config
        if has_room and compiler.can_stay_resident:
            self._by_config[config] = Resident(self._worktree, compiler, config)

    def of(self, config: str, compiler: Compiler) -> Resident | None:
        resident = self._by_config.get(config)
        return resident if resident and resident.compiler == compiler else None

    def any_with(self, compiler: Compiler) -> Resident | None:
        return next((it for it in self._by_config.values() if it.compiler == compiler), None)

    def stop(self) -> None:
        while self._by_config:
            self._by_config.popitem()[1].stop()
