"""Paths inside a repo: relative, with forward slashes, and the empty string for the root."""

import posixpath
from collections.abc import Iterator


def folders_above(path: str) -> Iterator[str]:
    """From the file's own folder up to the root."""
    while path:
        path = posixpath.dirname(path.lstrip("/"))
        yield path


def join(folder: str, relative: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else path


def relative(path: str, folder: str) -> str:
    return posixpath.relpath(path or ".", folder or ".")


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def inside(folder: str) -> str:
    """Stands for any file of the folder, where a question is about files."""
    return posixpath.join(folder, "_")
