"""Runs compilers: in a process that is already loaded and warm, where the version allows."""

import hashlib
import threading

from dengine_action.typescript.compiler import OFFLINE, Compiler
from dengine_action.typescript.resident import Glance, Resident
from dengine_action.workspace.capacity import most_in_memory
from dengine_action.workspace.sandbox import Finished
from dengine_action.workspace.spare_work import is_spare
from dengine_action.workspace.worktree import Worktree


class Compilers:
    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._idle: list[Resident] = []
        """The one that was used last comes last."""
        self._lock = threading.Lock()

    def warm_up(self, compiler: Compiler, config: str) -> None:
        if compiler.can_stay_resident and not self._idle:
            resident = Resident(self._worktree, compiler)
            resident.rehearse(config)
            self._keep(resident)

    def run(
        self, compiler: Compiler, words: list[str], folder: str = "", glance: Glance | None = None
    ) -> Finished:
        # Spare work may be killed, which would cost a resident its warmth.
        if compiler.can_stay_resident and not is_spare():
            resident = self._take(compiler, [folder, *words])
            finished = resident.run(words, folder, glance)
            if finished and not finished.stopped_because:
                self._keep(resident)
            else:
                resident.stop()
            if finished:
                return finished
        elif glance:
            name = hashlib.sha256(repr((compiler, folder, words)).encode()).hexdigest()
            words = [
                *words,
                "--incremental",
                "--tsBuildInfoFile",
                f"{self._worktree.root}/.git/{name}.tsbuildinfo",
            ]
        return self._worktree.sandbox.run([*compiler.command, *words], self._worktree.root / folder, OFFLINE)

    def _take(self, compiler: Compiler, command: list[str]) -> Resident:
        with self._lock:
            fitting = [it for it in self._idle if it.compiler == compiler]
            for resident in sorted(fitting, key=lambda it: it.last_command == command)[-1:]:
                self._idle.remove(resident)
                return resident
        return Resident(self._worktree, compiler)

    def _keep(self, resident: Resident) -> None:
        with self._lock:
            self._idle.append(resident)
            if len(self._idle) > max(most_in_memory() - 1, 1):
                self._idle.pop(0).stop()

    def forget(self) -> None:
        """After an install, which may have replaced a compiler."""
        with self._lock:
            while self._idle:
                self._idle.pop().stop()
