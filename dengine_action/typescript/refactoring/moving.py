"""Moves a file, and leaves no path behind that the compiler would not notice."""

import posixpath
import re

from dengine_action.result import Refusal
from dengine_action.source.kinds import CODE, SCRIPTS, without_extension
from dengine_action.source.layout import Layout, relative_specifier, specifiers_in
from dengine_action.typescript.refactoring.language_server import LanguageServer
from dengine_action.typescript.refactoring.text_edits import edited_files
from dengine_action.workspace.paths import is_within, join
from dengine_action.workspace.snapshot import Snapshot

# The service passes over stylesheets, assets, mocks and workers, and the gate would too.
_PATH = re.compile(
    r"""((?:\bfrom|\b(?:import|require)\w*(?:<[^>\n]*>)?\s*\(?|\b(?:\w*[mM]ock\w*|new URL)\s*\(|"""
    r"""import\.meta\.(?:glob|resolve)\s*\(|require\.resolve\s*\()\s*["'`])([^"'`\n?$]+)"""
)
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


def _paths_in(text: str) -> list[str]:
    return [*specifiers_in(text), *(found[2] for found in _PATH.finditer(text))]


def _leading_to(target: str, path: str, text: str, layout: Layout) -> set[str]:
    return {written for written in _paths_in(text) if target in layout.resolve(path, written)}


def _following(text: str, path: str, layout: Layout, old: str, new: str) -> str:
    """Rewrites the paths to `old` that the service has left, in the way that each was spelt."""
    quoted = _leading_to(old, path, layout.snapshot.text(path), layout)

    def follow(found: re.Match[str]) -> str:
        written = found[2]
        if written not in quoted or layout.resolve(path, written) != [old]:
            return found[0]
        return found[1] + _respelt(written, path, old, new)

    return _PATH.sub(follow, text)


def _respelt(written: str, importer: str, old: str, new: str) -> str:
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
    before, now = list(_PATH.finditer(original)), list(_PATH.finditer(text))
    if posixpath.dirname(old) == posixpath.dirname(new) or len(before) != len(now):
        return text
    for was, found in reversed(list(zip(before, now, strict=True))):
        if was[2] == found[2] and was[2].startswith(("./", "../")):
            place = join(posixpath.dirname(old), was[2])
            if layout.files_at(place) != [old]:
                written = relative_specifier(place, new) + ("/" if was[2].endswith("/") else "")
                text = text[: found.start(2)] + written + text[found.end(2) :]
    return text


def _check_none_is_left(after: Layout, old_paths: dict[str, set[str]], new: str) -> None:
    for path, text in after.snapshot.texts(sorted(old_paths)):
        for written in old_paths[path].intersection(found[2] for found in _PATH.finditer(text)):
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
