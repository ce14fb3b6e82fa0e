"""Moves a file. Whatever code or config names its old path is rewritten, or else the move is refused."""

import posixpath
import re
from collections.abc import Iterator

from dengine_action.result import Refusal, counted
from dengine_action.source.kinds import CODE, SCRIPTS, is_vendored, without_extension
from dengine_action.source.layout import Layout, relative_specifier
from dengine_action.source.packages import mapping
from dengine_action.source.specifiers import Specifier, paths_in, respelt
from dengine_action.typescript.refactoring.conventions import companions, is_config_script, role_of
from dengine_action.typescript.refactoring.language_server import LanguageServer
from dengine_action.typescript.refactoring.mentions import (
    files_that_may_mention,
    mentions_of,
    without_examples,
)
from dengine_action.typescript.refactoring.patterns import check_patterns_still_match
from dengine_action.typescript.refactoring.spellings import leads_to, spelling
from dengine_action.typescript.refactoring.text_edits import edited_files
from dengine_action.workspace.paths import join, relative
from dengine_action.workspace.snapshot import Snapshot

_FROM_ITS_FOLDER = re.compile(
    r"""(?:\b__dirname|import\.meta\.dirname)\s*,\s*["'`]([^"'`\n$/][^"'`\n$]*)["'`]"""
)
_MOST_LISTED = 10


def move(server: LanguageServer, layout: Layout, old: str, new: str) -> Snapshot:
    if (role := role_of(old, layout)) and role != role_of(new, layout):
        raise Refusal(f"{role[0]} finds {old} by its place alone, and would not find it at {new}.")
    check_patterns_still_match(old, new, layout)
    after = _moved(server, layout, old, new)
    for companion, place in companions(old, new, layout).items():
        if place in after and place != companion:
            raise Refusal(f"{companion} must move with {old}, but {place} already exists.")
        if place != companion and after.is_readable(companion):
            after = _moved(None, Layout(after), companion, place)
    return after


def notes_on_move(layout: Layout, old: str) -> list[str]:
    """`layout` is from before the move."""
    if not layout.snapshot.is_readable(old):
        return []
    prose = [
        path
        for path, text in layout.snapshot.texts(files_that_may_mention(old, layout))
        if any(it.is_prose for it in mentions_of(old, path, text, layout))
    ]
    more = f" and {counted(len(prose) - _MOST_LISTED, 'other file')}" if prose[_MOST_LISTED:] else ""
    return [f"Prose or comments still name {old}: {', '.join(prose[:_MOST_LISTED])}{more}."] if prose else []


def _moved(server: LanguageServer | None, layout: Layout, old: str, new: str) -> Snapshot:
    snapshot = layout.snapshot
    importing = (it for it in snapshot.mentioning(_name_in_paths(old)) if it.endswith((*CODE, ".mdx")))
    texts = dict(snapshot.texts({old, *importing, *layout.importers.get(old, ())}))
    users = {
        path
        for path, text in texts.items()
        if path.endswith((*CODE, ".mdx")) and not is_vendored(path) and _leading_to(old, path, text, layout)
    }
    changed = {}
    if server:
        server.open({path: texts[path] for path in sorted({old, *users}) if path.endswith(SCRIPTS)})
        edits = [edit for edit in server.move(old, new) if snapshot.is_readable(edit.path)]
        changed = edited_files(dict(snapshot.texts({edit.path for edit in edits})), edits)
    for path in sorted(users - {old}):
        changed[path] = _following(changed.get(path, texts[path]), path, layout, old, new)
    moved = _rebased(changed.pop(old, texts[old]), texts[old], layout, old, new)
    changed |= dict(_with_mentions_rewritten(changed, layout, old, new))
    if is_config_script(old) and not changed and without_extension(old) != without_extension(new):
        raise Refusal(f"Nothing names {old}, so its tool finds it by its place, and would not at {new}.")
    return snapshot.changed({**changed, old: None, new: moved}, origins={new: old})


def _name_in_paths(path: str) -> str:
    folder, _, name = without_extension(path).rpartition("/")
    return posixpath.basename(folder) or name if name == "index" else name


def _leading_to(target: str, path: str, text: str, layout: Layout) -> list[Specifier]:
    found = [
        it for it in paths_in(without_examples(path, text)) if leads_to(target, path, it.written, layout)
    ]
    return [it for it in found if it.is_code_in(text)] if path.endswith(".mdx") else found


def _following(text: str, path: str, layout: Layout, old: str, new: str) -> str:
    """Rewrites the imports of `old` that the service has left."""
    quoted = {it.written for it in _leading_to(old, path, layout.snapshot.text(path), layout)}
    spellings = {}
    for found in _leading_to(old, path, text, layout):
        rivals = {it for it in layout.resolve(path, found.written) if it != old and not it.endswith("/")}
        if found.written not in quoted or rivals - companions(old, new, layout).keys():
            continue
        if respelling := spelling(found.written, path, old, new, layout):
            spellings[found] = respelling
        elif not _is_its_own_alias(found.written, path, layout):
            raise _cannot_turn(path, found.written, new)
    return respelt(text, spellings)


def _is_its_own_alias(written: str, path: str, layout: Layout) -> bool:
    """A name that a tsconfig gives to the one file is turned in that config."""
    return any(written in mapping(it.options.get("paths")) for it in layout.configs_above(path))


def _with_mentions_rewritten(
    changed: dict[str, str], layout: Layout, old: str, new: str
) -> Iterator[tuple[str, str]]:
    for path, original in layout.snapshot.texts(files_that_may_mention(old, layout)):
        text, spellings = changed.get(path, original), {}
        for mention in mentions_of(old, path, text, layout):
            # The service may have written the new path, whose end can look like the old one's.
            if mention.is_prose or mention.text.written not in original:
                continue
            if (respelling := mention.spelling(old, new)) is None:
                raise _cannot_turn(path, mention.text.written, new)
            spellings[mention.text] = respelling
        if spellings:
            yield path, respelt(text, spellings)


def _cannot_turn(path: str, written: str, new: str) -> Refusal:
    return Refusal(
        f"{path} names the file as `{written}`, which cannot safely be turned to {new}. "
        "Change that in the same request.",
        path,
    )


def _rebased(text: str, original: str, layout: Layout, old: str, new: str) -> str:
    """Rewrites the moved file's own relative paths, where the service has not."""
    here, there = posixpath.dirname(old), posixpath.dirname(new)
    before, now = paths_in(original), paths_in(text)
    if here == there or len(before) != len(now) or not old.endswith(CODE):
        return text
    spellings = {
        Specifier(it[1], it.start(1)): relative(join(here, it[1]), there) + "/" * it[1].endswith("/")
        for it in _FROM_ITS_FOLDER.finditer(text)
    }
    for was, found in zip(before, now, strict=True):
        place = join(here, was.written)
        is_left = was.written == found.written and was.written.startswith(("./", "../"))
        if is_left and layout.files_at(place) != [old]:
            spellings[found] = relative_specifier(place, new) + ("/" if was.written.endswith("/") else "")
    return respelt(text, spellings)
