"""Finds code that loads a file by a glob or a computed path, where a move has no mention to rewrite."""

import posixpath
import re
from collections.abc import Iterator

from dengine_action.result import Refusal
from dengine_action.source.kinds import CODE, is_vendored, without_extension
from dengine_action.source.layout import Layout
from dengine_action.source.specifiers import Specifier, paths_in
from dengine_action.typescript.refactoring.conventions import is_config_script
from dengine_action.typescript.refactoring.mentions import is_prose_at
from dengine_action.workspace.paths import join

_LINES_WITH_A_PATTERN = r"""/[^ "'`]*(\*|\$\{|["'] *\+)"""
_EXTENSION = r"\.(?:[cm]?[jt]sx?|\{[cmjtsx,]+\})|\{[.cmjtsx,]+\}"
_STRING = re.compile(rf"""["'`]([^"'`\s!]*/[^"'`\s]*(?:{_EXTENSION}))["'`]""")
_OWN_FOLDER = r"(?:__dirname|import\.meta\.dirname)"


def check_patterns_still_match(old: str, new: str, layout: Layout) -> None:
    """A tool's config is left out: its globs say what a folder is for, and a move may mean to change that."""
    from dengine_action.plumbing.globs import matcher

    found = layout.snapshot.matching(_LINES_WITH_A_PATTERN)
    programs = (it for it in found if it.endswith(CODE) and not (is_vendored(it) or is_config_script(it)))
    for path, text in layout.snapshot.texts(it for it in programs if it != old):
        for written, globs, is_computed in _patterns_in(path, text, layout):
            matches = matcher(globs, anchored=True)
            is_lost = is_computed or not matches(without_extension(new))
            if (
                is_lost
                and matches(without_extension(old))
                and not is_prose_at(path, text, written.start + written.written.index("/"))
            ):
                raise Refusal(
                    f"{path} finds {old} by the pattern `{written.written}`, and would not at {new}. "
                    "Change that in the same request.",
                    path,
                )


def _patterns_in(path: str, text: str, layout: Layout) -> Iterator[tuple[Specifier, list[str], bool]]:
    """Each with the globs that it may mean, less their extension, and whether code fills in a part."""
    strings = (Specifier(it[1], it.start(1)) for it in _STRING.finditer(text))
    for found in dict.fromkeys([*paths_in(text), *strings]):
        pattern = re.sub(rf"^\$\{{{_OWN_FOLDER}\}}", ".", found.written)
        if re.search(rf"{_OWN_FOLDER}\s*[+,]\s*.\Z", text[max(found.start - 40, 0) : found.start]):
            pattern = f"./{pattern}"
        if rest := re.compile(r""".\s*\+[^"'`)\n]*(?:["']([^"'\n]*))?""").match(text, found.end):
            pattern += "${}" + (rest[1] or "")
        is_relative, is_computed = pattern.startswith(("./", "../")), "${" in pattern
        if is_relative if is_computed else "*" in pattern:
            glob = re.sub(rf"(?:{_EXTENSION}|\.\*)$", "", re.sub(r"\$\{[^}]*\}", "*", pattern))
            roots = [it.folder for it in layout.packages.above(path)[:1]]
            folders = [posixpath.dirname(path)] if is_relative else roots
            yield found, [join(folder, glob.lstrip("/")) for folder in folders], is_computed
