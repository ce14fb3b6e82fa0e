"""A git tree as a value. Edits make new snapshots, and the gate checks out exactly what is committed."""

import posixpath
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from dengine_action.workspace.git import Git, Repo, decode, encode

MAX_FILE_BYTES = 4_000_000
FILE_MODE, EXECUTABLE_MODE, SUBMODULE_MODE = "100644", "100755", "160000"
_BATCH_BYTES = 4_000_000

Changes = Mapping[str, str | None]
"""New text by path; None deletes the file."""


class Entry(NamedTuple):
    mode: str
    oid: str
    size: int


class Snapshot:
    def __init__(self, repo: Repo, revision: str, entries: dict[str, Entry] | None = None) -> None:
        self.repo = repo
        self.revision = revision
        self.entries = dict(_listed(repo, revision)) if entries is None else entries
        self._texts: dict[str, str] = {}

    def __contains__(self, path: object) -> bool:
        return path in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def is_readable(self, path: str) -> bool:
        """A regular file within the size limit: no link and no submodule."""
        entry = self.entries.get(path)
        return (
            entry is not None and entry.mode in (FILE_MODE, EXECUTABLE_MODE) and entry.size <= MAX_FILE_BYTES
        )

    def oid(self, path: str) -> str:
        return self.entries[path].oid if path in self.entries else ""

    def read(self, path: str) -> bytes | None:
        return encode(self.text(path)) if self.is_readable(path) else None

    def text(self, path: str) -> str:
        self.preload([path])
        return self._texts[path]

    def preload(self, paths: Iterable[str]) -> None:
        self._texts.update(self.texts(path for path in paths if path not in self._texts))

    def texts(self, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Streams the readable ones in batches, so memory does not grow with the repo."""
        batch: list[str] = []
        size = 0
        for path in filter(self.is_readable, paths):
            batch.append(path)
            size += self.entries[path].size
            if size > _BATCH_BYTES:
                yield from self._read_batch(batch)
                batch, size = [], 0
        if batch:
            yield from self._read_batch(batch)

    def _read_batch(self, paths: list[str]) -> Iterator[tuple[str, str]]:
        wanted = "".join(f"{self.oid(path)}\n" for path in paths)
        output = self.repo.git.raw("cat-file", "--batch", "--buffer", stdin=wanted.encode())
        position = 0
        for path in paths:
            start = output.index(b"\n", position) + 1
            position = start + self.entries[path].size + 1
            yield path, decode(output[start : position - 1])

    def mentioning(self, word: str) -> list[str]:
        found = self.repo.git.attempt("grep", "-lzwFI", "--no-color", "-e", word, self.revision) or ""
        return [row.split(":", 1)[1] for row in found.split("\0")[:-1]]

    def changed(self, changes: Changes, origins: Mapping[str, str] = {}) -> "Snapshot":
        """`origins` maps a moved file to its old path, whose mode it keeps."""
        if not changes:
            return self
        written = {path: text for path, text in changes.items() if text is not None}
        # Unchanged entries are shared, so a sweep's many drafts stay small.
        entries = dict(self.entries)
        rows = [
            f"0 {entries.pop(path).oid}\t{path}\0" for path in changes if path in self and path not in written
        ]
        with self._index() as (git, scratch):
            files = [scratch / str(number) for number in range(len(written))]
            sizes = [
                file.write_bytes(encode(text)) for file, text in zip(files, written.values(), strict=True)
            ]
            oids = git("hash-object", "-w", "--no-filters", "--", *files).split()
            for path, oid, size in zip(written, oids, sizes, strict=True):
                old = self.entries.get(origins.get(path, path))
                entries[path] = Entry(old.mode if old else FILE_MODE, oid, size)
                rows.append(f"{entries[path].mode} {oid}\t{path}\0")
            git("update-index", "-z", "--index-info", stdin=encode("".join(rows)))
            snapshot = Snapshot(self.repo, git("write-tree"), entries)
        snapshot._texts.update(written)
        return snapshot

    def replayed(self, *steps: tuple[str, str]) -> "Snapshot | None":
        """This tree plus the change between each pair of revisions, or None on a conflict."""
        with self._index() as (git, _):
            patch = b"".join(git.raw("diff-tree", "-p", "--binary", "--full-index", *step) for step in steps)
            if git.attempt("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch) is None:
                return None
            return Snapshot(self.repo, git("write-tree"))

    @contextmanager
    def _index(self) -> Iterator[tuple[Git, Path]]:
        with tempfile.TemporaryDirectory(prefix="dengine-index-") as scratch:
            private = {"core.sparseCheckout": "false", "core.splitIndex": "false"}
            git = self.repo.git.with_(private, GIT_INDEX_FILE=f"{scratch}/index")
            git("read-tree", self.revision)
            yield git, Path(scratch)

    def differing(self, other: "Snapshot") -> list[str]:
        return sorted({path for path, _ in self.entries.items() ^ other.entries.items()})

    def origins_in(self, newer: "Snapshot") -> dict[str, str]:
        """The old path of each file that moved."""
        compare = (
            "diff-tree",
            "-r",
            "-z",
            "-M",
            "--diff-filter=R",
            "--name-status",
            self.revision,
            newer.revision,
        )
        fields = self.repo.git.paths(*compare)
        return dict(zip(fields[2::3], fields[1::3], strict=True))

    def diff(self, newer: "Snapshot", context: int = 3) -> str:
        return decode(
            self.repo.git.raw("diff-tree", "-p", "-M", f"-U{context}", self.revision, newer.revision)
        )


def _listed(repo: Repo, revision: str) -> Iterator[tuple[str, Entry]]:
    for row in repo.git.paths("ls-tree", "-r", "-l", "-z", "--full-tree", revision):
        facts, path = row.split("\t", 1)
        mode, _, oid, size = facts.split()
        yield path, Entry(mode, oid, int(size) if size.isdigit() else 0)


def folders_above(path: str) -> Iterator[str]:
    """From the file's own folder up to the root, which is the empty string."""
    while path:
        path = posixpath.dirname(path.lstrip("/"))
        yield path


def join(folder: str, relative: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else path


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")
