"""Git does not undo a merge that fails half way, as on a full disk. This does, and needs no free space."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from dengine_action.workspace.git import GitFailure, encode
from dengine_action.workspace.repo import Repo


@contextmanager
def files_restored_on_failure(repo: Repo, head: str, paths: Sequence[str]) -> Iterator[None]:
    """Git replaces a file and never writes into it, so a hard link keeps the old one. It needs the lock."""
    folder = repo.git_dir / "dengine-merge"
    files = [repo.checkout / path for path in paths]
    new = [file for file in files if not _is_a_file(file)]
    links = {file: folder / str(number) for number, file in enumerate(files) if _is_a_file(file)}
    shutil.rmtree(folder, ignore_errors=True)
    for file, link in links.items():
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
            os.link(file, link, follow_symlinks=False)
    try:
        yield
    except GitFailure:
        if repo.head() == head:
            _restore(repo, head, paths, new, links)
        raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _restore(repo: Repo, head: str, paths: Sequence[str], new: list[Path], links: dict[Path, Path]) -> None:
    for file in filter(_is_a_file, new):
        file.unlink()
        with suppress(OSError):
            os.removedirs(file.parent)
    unlinked = []
    for file, link in links.items():
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            link.replace(file)
        except OSError:
            unlinked.append(str(file.relative_to(repo.checkout)))
    git = repo.git.with_(GIT_LITERAL_PATHSPECS="1")
    # The index may have moved on without HEAD. And not every file system has hard links.
    with suppress(GitFailure):
        git("reset", "--quiet", head, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=_listed(paths))
    with suppress(GitFailure):
        git("checkout-index", "--force", "--quiet", "-z", "--stdin", stdin=_listed(unlinked))


def _is_a_file(file: Path) -> bool:
    return file.is_symlink() or file.is_file()


def _listed(paths: Sequence[str]) -> bytes:
    return encode("".join(f"{path}\0" for path in paths))
