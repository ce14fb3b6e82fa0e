"""How root reads and writes among a sandbox's files, while the repo's code may be swapping them for links.

A path is opened once, the owner of what it led to is checked, and the work is done through that descriptor.
So root does only what the sandbox's uid could do itself. With no such uid, these are the plain operations.
"""

import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import rmtree

from dengine_action.result import Failure


class OwnedFiles:
    def __init__(self, uid: int | None) -> None:
        self._uid = uid
        self._making = threading.RLock()

    @contextmanager
    def pinned(self, path: Path, *, or_public: bool = False) -> Iterator[Path]:
        """A name that nothing can redirect. In a folder, follow no entry: any may be a link."""
        if self._uid is None:
            yield path
            return
        descriptor = os.open(path, os.O_PATH)
        try:
            name = Path(f"/proc/self/fd/{descriptor}")
            if os.fstat(descriptor).st_uid != self._uid and not (or_public and _is_public(name)):
                raise Failure(f"{path} leads out of the worktree, to something that is not the repo's.")
            yield name
        finally:
            os.close(descriptor)

    @contextmanager
    def vacancy(self, path: Path) -> Iterator[Path]:
        """The name in its pinned folder, which is made if need be."""
        self._make_folder(path.parent)
        with self.pinned(path.parent) as folder:
            yield folder / path.name

    def read(self, file: Path, limit: int = -1) -> bytes:
        with self.pinned(file, or_public=True) as name:
            if name.is_fifo():
                raise Failure(f"{file} is a pipe, where a file was expected.")
            with name.open("rb") as opened:
                return opened.read(limit)

    def write(self, file: Path, content: bytes) -> None:
        with self.vacancy(file) as name:
            if self._uid is None:
                name.write_bytes(content)
                return
            name.unlink(missing_ok=True)
            with name.open("xb") as opened:
                os.fchown(opened.fileno(), self._uid, self._uid)
                opened.write(content)

    def remove(self, path: Path) -> None:
        """A file, a link or a whole folder, if it is there."""
        with suppress(FileNotFoundError, NotADirectoryError), self.pinned(path.parent) as folder:
            name = folder / path.name
            if stat.S_ISDIR(name.lstat().st_mode):
                # It works by descriptors too, and follows no link.
                rmtree(name, ignore_errors=True)
            else:
                name.unlink()

    def hand_over(self, folder: Path) -> None:
        """For a tree that the sandbox cannot yet change. Each folder is given after all that it holds."""
        if self._uid is None:
            return
        for _, folders, files, parent in os.fwalk(folder, topdown=False):
            for name in folders + files:
                facts = os.lstat(name, dir_fd=parent)
                # Whoever owns one hard link to a file may write to all.
                if facts.st_nlink == 1 or stat.S_ISDIR(facts.st_mode):
                    os.chown(name, self._uid, self._uid, dir_fd=parent, follow_symlinks=False)
        os.lchown(folder, self._uid, self._uid)

    def _make_folder(self, folder: Path) -> None:
        # Another thread would find a new folder that is still root's.
        with self._making:
            if folder.exists():
                return
            with self.vacancy(folder) as name, suppress(FileExistsError):
                name.mkdir()
                if self._uid is not None:
                    descriptor = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW)
                    os.fchown(descriptor, self._uid, self._uid)
                    os.close(descriptor)


def _is_public(file: Path) -> bool:
    """As a package is that was linked from elsewhere on the machine."""
    real = file.readlink()
    is_reached = all(folder.stat().st_mode & stat.S_IXOTH for folder in real.parents)
    return is_reached and file.is_file() and bool(file.stat().st_mode & stat.S_IROTH)
