"""Moves a file, and leaves no path behind that the compiler would not notice."""

import posixpath
import re

from dengine_action.result import Refusal
from dengine_action.source.kinds import CODE, SCRIPTS, without_extension
from dengine_action.source.layout import Layout, relative_specifier
from dengine_action.source.specifiers import paths_in, respelt
from dengine_action.typescript.refactoring.language_server import LanguageServer
from dengine_action.typescript.refactoring.text_edits import edited_files
from dengine_action.workspace.paths import is_within, join
from dengine_action.workspace.snapshot import Snapshot

_POINTS_AT_FILES = (".html", "package.json")


def move(server: LanguageServer, layout: Layout, old: str, new: str) -> Snapshot:
    snapshot = layout.snapshot
    _check_not_an_entry_point(snapshot, old)
    mentions = (path for path in snapshot.mentioning(_name_in_paths(old)) if path.endswith(CODE))
    texts = dict(snapshot.texts({old, *mentions, *layout.importers.get(old, ())}))
    users = {
        path for path, text in texts.items() if path.endswith(CODE) and _leading_to(old, path, text, layout)
    }
    server.open({path: texts[path] for path in sorted({old, *users}) if path.endswith(SCRIPTS)})
    edits = [edit for edit in server.move(old, new) if snapshot.is_readable(edit.path)]
    changed = edited_files(dict(snapshot.texts({edit.path for edit in edits})), edits)
    for path in users - {old}:
        changed[path] = _following(changed.get(path, texts[path]), path, layout, old, new)
    moved = _rebased(changed.pop(old, texts[old]), texts[old], layout, old, new)
    after = snapshot.changed({**changed, old: None, new: moved}, origins={new: old})
    _check_none_is_left(
        Layout(after), {path: _leading_to(old, path, texts[path], layout) for path in users}, new
    )
    return after


def _name_in_paths(path: str) -> str:
    folder, _, name = without_extension(path).rpartition("/")
    return posixpath.basename(folder) or name if name == "index" else name


def _leading_to(target: str, path: str, text: str, layout: Layout) -> set[str]:
    return {it.written for it in paths_in(text) if target in layout.resolve(path, it.written)}


def _following(text: str, path: str, layout: Layout, old: str, new: str) -> str:
    """Rewrites the paths to `old` that the service has left, in the way that each was spelt."""
    quoted = _leading_to(old, path, layout.snapshot.text(path), layout)
    left = (it for it in paths_in(text) if it.written in quoted and layout.resolve(path, it.written) == [old])
    return respelt(text, {it: _spelling(it.written, path, old, new) for it in left})


def _spelling(written: str, importer: str, old: str, new: str) -> str:
    stem, target = without_extension(written), without_extension(new)
    ending = written.removeprefix(stem)
    if old.endswith(ending) and ending:
        ending = new.removeprefix(target)
    elif not ending and posixpath.basename(target) == "index" and posixpath.basename(stem) != "index":
        target = posixpath.dirname(target)
    if written.startswith("."):
        return relative_specifier(target, importer) + ending
    # An alias stands for a folder: the part of the old path that the rest of the specifier leaves.
    alias, _, rest = stem.partition("/")
    folder = (
        without_extension(old).removesuffix("" if rest.endswith("index") else "/index").removesuffix(rest)
    )
    is_under_alias = rest and folder.endswith("/") and target.startswith(folder)
    return f"{alias}/{target.removeprefix(folder)}{ending}" if is_under_alias else written


def _rebased(text: str, original: str, layout: Layout, old: str, new: str) -> str:
    """Rewrites the moved file's own relative paths, where the service has not."""
    before, now = paths_in(original), paths_in(text)
    if posixpath.dirname(old) == posixpath.dirname(new) or len(before) != len(now):
        return text
    spellings = {}
    for was, found in zip(before, now, strict=True):
        place = join(posixpath.dirname(old), was.written)
        is_left = was.written == found.written and was.written.startswith(("./", "../"))
        if is_left and layout.files_at(place) != [old]:
            spellings[found] = relative_specifier(place, new) + ("/" if was.written.endswith("/") else "")
    return respelt(text, spellings)


def _check_none_is_left(after: Layout, old_paths: dict[str, set[str]], new: str) -> None:
    for path, text in after.snapshot.texts(sorted(old_paths)):
        for written in old_paths[path].intersection(it.written for it in paths_in(text)):
            if not after.resolve(path, written):
                raise Refusal(
                    f"{path} reaches the file as `{written}`, which cannot be turned to {new}.", path
                )


def _check_not_an_entry_point(snapshot: Snapshot, old: str) -> None:
    pointers = (
        path for path in snapshot.mentioning(posixpath.basename(old)) if path.endswith(_POINTS_AT_FILES)
    )
    for path, text in snapshot.texts(pointers):
        folder = posixpath.dirname(path)
        inner = re.escape(old.removeprefix(folder).lstrip("/"))
        if is_within(old, folder) and re.search(rf"""["'\s=](?:\.?/)?{inner}\b""", text):
            raise Refusal(f"{path} names {old}, and the compiler cannot edit it. Change that first.", path)
