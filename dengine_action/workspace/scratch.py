"""Temporary folders that go away on every path: just after the run, or with the next run after a SIGKILL."""

import fcntl
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dengine_action.workspace.process import start

PREFIX = "dengine-run-"
_SECONDS_TO_TAKE_THE_LOCK = 60


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _clear_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
    with folder_lock(folder):
        try:
            (folder / "locked").touch()
            yield folder
        finally:
            try:
                _remove(folder)
            except KeyboardInterrupt:
                _remove(folder)
                raise


@contextmanager
def folder_lock(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """The kernel drops this lock when its holder dies, so it also tells whether a run is alive."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def _clear_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(PREFIX + "*"):
        with suppress(OSError):
            facts = folder.lstat()
            settled = (folder / "locked").exists() or time.time() - facts.st_mtime > _SECONDS_TO_TAKE_THE_LOCK
            if settled and facts.st_uid == os.geteuid() and not folder.is_symlink():
                with folder_lock(folder, wait=False):
                    _remove(folder)


def _remove(folder: Path) -> None:
    """An install takes seconds to delete, which nobody need wait for."""
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    # The repo's code may leave read-only folders behind. They do not stop root, and chmod can be led astray.
    unlock = "true" if os.geteuid() == 0 else 'chmod -R u+rwx "$1"'
    script = f'(rm -rf "$1" || {{ {unlock}; rm -rf "$1"; }}) &'
    start(
        ["/bin/sh", "-c", script, "sh", folder], f"rm -rf {folder} &", env={"PATH": os.defpath}, **quiet
    ).wait()
