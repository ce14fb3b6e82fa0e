"""Temporary folders that go away on every path: at once, or with the next run after a SIGKILL."""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import rmtree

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
    rmtree(folder, ignore_errors=True)
    if folder.exists():
        # The repo's code may leave read-only folders behind.
        for parent, children, _ in os.walk(folder):
            for child in (Path(parent, name) for name in children):
                if not child.is_symlink():
                    child.chmod(0o700)
        rmtree(folder, ignore_errors=True)
