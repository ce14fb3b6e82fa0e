"""A git tree as a value. Edits make new snapshots, and the gate checks out exactly what is committed."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dengine_action.workspace.git import Git, GitFailure, decode, encode
from dengine_action.workspace.repo import Repo

MAX_FILE_BYTES = 4_000_000
FILE_MODE, EXECUTABLE_MODE, LINK_MODE, SUBMODULE_MODE = "100644", "100755", "120000", "160000"
_BATCH_BYTES = 4_000_000
_SHA256_DIGITS = 64

Changes = Mapping[str, str | None]
"""New text by path; None deletes the file."""


class Entry(NamedTuple):
    mode: str
    oid: str
    size: int


class Snapshot:
    def __init__(self, repo: Repo, revision: str) -> None:
        self.repo = repo
        self.entries = dict(_listed(repo, revision))
        self._revision = revision
        self._texts: dict[str, str] = {}

    @property
    def revision(self) -> str:
        return self._revision

    @property
    def _unstored(self) -> tuple["Snapshot", Changes]:
        """The snapshot that git holds, and the changes since."""
        return self, {}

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
        _, edits = self._unstored
        wanted = "".join(f"{self.oid(path)}\n" for path in paths if path not in edits).encode()
        output = wanted and self.repo.git.raw("cat-file", "--batch", "--buffer", stdin=wanted)
        position = 0
        for path in paths:
            if (text := edits.get(path)) is None:
                start = output.index(b"\n", position) + 1
                position = start + self.entries[path].size + 1
                text = decode(output[start : position - 1])
            yield path, text

    def mentioning(self, word: str) -> list[str]:
        return self._searched("-wF", word)

    def matching(self, pattern: str) -> list[str]:
        """The files with a line that matches a POSIX extended pattern."""
        return self._searched("-E", pattern)

    @cached_property
    def _searches(self) -> dict[tuple[str, str], str]:
        return {}

    def _searched(self, how: str, text: str) -> list[str]:
        if (how, text) not in self._searches:
            search = ("grep", "-lzI", how, "--no-color", "-e", text, self.revision)
            self._searches[how, text] = self.repo.git.ask(*search) or ""
        return [row.split(":", 1)[1] for row in self._searches[how, text].split("\0")[:-1]]

    def changed(self, changes: Changes, origins: Mapping[str, str] = {}) -> "Snapshot":
        """`origins` maps a moved file to its old path, whose mode it keeps."""
        if not changes:
            return self
        # Unchanged entries are shared, so a sweep's many drafts stay small.
        entries = dict(self.entries)
        for path, text in changes.items():
            if text is None:
                entries.pop(path, None)
            else:
                old = self.entries.get(origins.get(path, path))
                entries[path] = self._entry_for(encode(text), old.mode if old else FILE_MODE)
        stored, edits = self._unstored
        return _Edited(stored, entries, {**edits, **changes})

    @property
    def hash_name(self) -> str:
        is_sha256 = any(len(entry.oid) == _SHA256_DIGITS for entry in islice(self.entries.values(), 1))
        return "sha256" if is_sha256 else "sha1"

    def _entry_for(self, content: bytes, mode: str) -> Entry:
        blob = hashlib.new(self.hash_name, b"blob %d\0%b" % (len(content), content))
        return Entry(mode, blob.hexdigest(), len(content))

    def replayed(self, before: str, after: str) -> "Snapshot | None":
        """This tree plus the change between two revisions, or None on a conflict."""
        return self.patched(self.repo.git.raw("diff-tree", "-p", "--binary", "--full-index", before, after))

    def patched(self, patch: bytes) -> "Snapshot | None":
        with _index_of(self) as (git, _):
            try:
                git("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch)
            except GitFailure as failure:
                # A file in a folder's place is a conflict too, though its status is that of a fatal error.
                if failure.is_fatal:
                    raise
                return None
            return Snapshot(self.repo, git("write-tree"))

    def merged(self, base: "Snapshot", draft: "Snapshot") -> "Snapshot | None":
        """As `replayed`, but with no work for git where the draft rewrites files that are as in `base`."""
        paths = base.differing(draft)
        if all(
            self.entries.get(path) == base.entries.get(path)
            and base.is_readable(path)
            and draft.is_readable(path)
            and draft.entries[path].mode == base.entries[path].mode
            for path in paths
        ):
            return self.changed(dict(draft.texts(paths)))
        return self.replayed(base.revision, draft.revision)

    def differing(self, other: "Snapshot") -> list[str]:
        (ours, our_edits), (theirs, their_edits) = self._unstored, other._unstored
        paths = {*our_edits, *their_edits} if ours is theirs else {*self.entries, *other.entries}
        return sorted(path for path in paths if self.entries.get(path) != other.entries.get(path))

    def origins_in(self, newer: "Snapshot") -> dict[str, str]:
        """The old path of each file that moved."""
        renames = ("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status")
        fields = self.repo.git.paths(*renames, self.revision, newer.revision)
        return dict(zip(fields[2::3], fields[1::3], strict=True))

    def diff(self, newer: "Snapshot", context: int = 3, leaving_out: Iterable[str] = ()) -> str:
        """`leaving_out` holds file names."""
        others = [f":(top,glob,exclude)**/{name}" for name in leaving_out]
        command = ("diff-tree", "-p", "-M", f"-U{context}", self.revision, newer.revision, "--", *others)
        return decode(self.repo.git.raw(*command))


class _Edited(Snapshot):
    """It reaches git only when its revision is asked for, which most of a sweep's drafts never are."""

    def __init__(self, stored: Snapshot, entries: dict[str, Entry], edits: Changes) -> None:
        self.repo = stored.repo
        self.entries = entries
        self._stored = stored
        self._edits = edits
        self._texts = {path: text for path, text in edits.items() if text is not None}

    @property
    def _unstored(self) -> tuple[Snapshot, Changes]:
        return self._stored, self._edits

    @cached_property
    def revision(self) -> str:
        texts = [text for text in self._edits.values() if text is not None]
        gone = [path for path in self._edits if path in self._stored and path not in self]
        rows = [f"0 {self._stored.oid(path)}\t{path}\0" for path in gone]
        rows += [f"{self.entries[it].mode} {self.oid(it)}\t{it}\0" for it in self._edits if it in self]
        with _index_of(self._stored) as (git, scratch):
            files = [scratch / str(number) for number in range(len(texts))]
            for file, text in zip(files, texts, strict=True):
                file.write_bytes(encode(text))
            git("hash-object", "-w", "--no-filters", "--", *files)
            git("update-index", "-z", "--index-info", stdin=encode("".join(rows)))
            return git("write-tree")


@contextmanager
def _index_of(snapshot: Snapshot) -> Iterator[tuple[Git, Path]]:
    with tempfile.TemporaryDirectory(prefix="dengine-index-") as scratch:
        private = {"core.sparseCheckout": "false", "core.splitIndex": "false"}
        git = snapshot.repo.git.with_(private, GIT_INDEX_FILE=f"{scratch}/index")
        git("read-tree", snapshot.revision)
        yield git, Path(scratch)


def _listed(repo: Repo, revision: str) -> Iterator[tuple[str, Entry]]:
    for row in repo.git.paths("ls-tree", "-r", "-l", "-z", "--full-tree", revision):
        facts, path = row.split("\t", 1)
        mode, _, oid, size = facts.split()
        yield path, Entry(mode, oid, int(size) if size.isdigit() else 0)
