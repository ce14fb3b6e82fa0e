"""Finds a file's path in any tracked text, outside the imports: configs, scripts, strings and prose."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from dengine_action.source.kinds import CODE, LOCK_FILES, SCRIPTS, is_vendored, without_extension
from dengine_action.source.layout import Layout, relative_specifier
from dengine_action.source.specifiers import Specifier, paths_in
from dengine_action.source.syntax import is_parsable, parse, symbols
from dengine_action.typescript.refactoring.conventions import is_config_script
from dengine_action.workspace.git import encode
from dengine_action.workspace.paths import folders_above, is_within, join, relative

_PROSE = re.compile(
    r"\.(?:md|markdown|txt|rst|adoc|log|patch|diff|map|snap|svg|po|lock|tsbuildinfo|mdc)$"
    r"|(?:^|/)(?:README|CHANGELOG|CHANGES|LICEN[CS]E|NOTICE|\.\w+rules)$"
)
_MARKUP = (*CODE, ".mdx", ".html")
_FENCED = re.compile(r"(?ms)^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)")
_PATH_SO_FAR = re.compile(r"(?:[\w.@$~+/-]|\[[\w.\[\]-]+\]|\([\w.-]+\)(?=/))*\Z")
_BUILT = re.compile(r"(?:dist|build|lib|out|esm|cjs)/(?:(?:esm?|cjs|types)/)?(.*)")
_LONGEST_PATH = 300


@dataclass(frozen=True)
class Mention:
    file: str
    text: Specifier
    is_prose: bool
    base: str | None
    """The folder that the path starts from. None if it may mean the file, but cannot safely be rewritten."""

    def spelling(self, old: str, new: str) -> str | None:
        written = self.text.written
        if self.base is None:
            return None
        name = posixpath.basename(without_extension(old))
        target = without_extension(new) + ending_for(written.rpartition("/")[2].removeprefix(name), old, new)
        if written.startswith("/"):
            return f"/{relative(target, self.base)}" if is_within(target, self.base) else None
        dotted = relative_specifier(target, join(self.base, "_"))
        return dotted if written.startswith(("./", "../")) else dotted.removeprefix("./")


def ending_for(ending: str, old: str, new: str) -> str:
    """The file's own extension follows it. Any other, such as `.js` for `.ts`, stays."""
    return new.removeprefix(without_extension(new)) if ending and old.endswith(ending) else ending


def without_examples(path: str, text: str) -> str:
    """Blanks an MDX page's code fences, and keeps every offset."""
    return _FENCED.sub(lambda it: " " * len(it[0]), text) if path.endswith(".mdx") else text


def files_that_may_mention(target: str, layout: Layout) -> list[str]:
    found = layout.snapshot.mentioning(posixpath.basename(without_extension(target)))
    return [it for it in found if it != target and not is_vendored(it) and not it.endswith(LOCK_FILES)]


def mentions_of(target: str, path: str, text: str, layout: Layout) -> Iterator[Mention]:
    name = posixpath.basename(without_extension(target))
    imports = {it.end for it in paths_in(without_examples(path, text))} if path.endswith(_MARKUP) else set()
    for found in re.finditer(rf"(?<![\w.@$~+-]){re.escape(name)}((?:\.\w+)*)(?![\w/*-])", text):
        before = _line_before(text, found.start())
        folder = _PATH_SO_FAR.search(before) if before.endswith("/") else None
        if folder is None and not found[1]:
            continue
        lead = before[: folder.start()] if folder else before
        token = Specifier(before[len(lead) :] + found[0], found.start() - len(before) + len(lead))
        reading = _Reading(target, path, token.written.removesuffix(found[1]), found[1], lead, layout)
        if reading.is_its_output():
            yield Mention(path, token, is_prose_at(path, text, token.start), None)
        elif token.end not in imports and not _is_public_name(path, text, token) and reading.may_mean_it():
            yield Mention(path, token, is_prose_at(path, text, token.start), reading.safe_base())


def _line_before(text: str, offset: int) -> str:
    return text[max(offset - _LONGEST_PATH, 0) : offset].rpartition("\n")[2]


def _is_public_name(path: str, text: str, token: Specifier) -> bool:
    """A key of `exports`."""
    return path.endswith("package.json") and text.startswith('":', token.end) and token.written[:2] == "./"


def is_prose_at(path: str, text: str, start: int) -> bool:
    lead = _line_before(text, start)
    if _PROSE.search(path) or (lead.endswith(":") and text.startswith("//", start)):
        return True
    if is_parsable(path, text):
        offset = len(encode(text[:start]))
        node = parse(path, text).descendant_for_byte_range(offset, offset + 1)
        return node is None or node.type not in ("string_fragment", "string", "template_string")
    if re.match(r"\s*(?:#(?!!)|//|/?\*\s|/\*|<!--)", lead) or re.search(r"\s(?:#|//) ", lead):
        return True
    if path.endswith(".mdx"):
        return not (re.search(r"\bsrc=.\Z", lead) and without_examples(path, text)[start] != " ")
    return path.endswith(_MARKUP) and not any(lead.count(quote) % 2 for quote in "\"'`")


@dataclass(frozen=True)
class _Reading:
    """What one path-like word in `file` means. `lead` is what stands before it on its line."""

    target: str
    file: str
    stem: str
    ending: str
    lead: str
    layout: Layout

    @property
    def _is_relative(self) -> bool:
        return self.stem.startswith(("./", "../"))

    @property
    def _is_program(self) -> bool:
        """A program's strings may be routes or data, and its working folder is not known."""
        is_attribute = re.search(r"\bsrc=.\Z", self.lead) and not self.file.endswith(SCRIPTS)
        return self.file.endswith(CODE) and not is_config_script(self.file) and not is_attribute

    @property
    def _may_end_a_path(self) -> bool:
        """Of a bare file name: it follows a variable, an escaped slash, or the other parts of a join."""
        if self.stem.startswith("/"):
            return self.lead.endswith(("'", '"', "`", "}", "\\"))
        return not self._is_program or bool(re.search(r"""[,(]\s*["'`]\Z""", self.lead))

    @property
    def _has_extension(self) -> bool:
        return bool(self.ending) and not without_extension(self.ending)

    def _bases(self) -> list[str]:
        packages = [package.folder for package in self.layout.packages.above(self.file)[:1]]
        return list(dict.fromkeys([posixpath.dirname(self.file), *packages, ""]))

    def _nearest(self, is_there: Callable[[str], object]) -> tuple[str, str] | None:
        """The first base from which the word leads somewhere, and where to."""
        places = ((base, join(base, self.stem.lstrip("/"))) for base in self._bases())
        return next((it for it in places if is_there(it[1])), None)

    def _found(self) -> tuple[str, bool] | None:
        """The base from which the word names something tracked, and whether that is the target."""
        layout = self.layout

        def is_literal(place: str) -> bool:
            return place + self.ending in layout.snapshot or place + self.ending in layout.folders

        if (near := self._nearest(lambda place: is_literal(place) or layout.files_at(place))) is None:
            return None
        base, place = near
        if is_literal(place):
            return base, place + self.ending == self.target
        return base, place == without_extension(self.target)

    def _ending_fits(self) -> bool:
        if self._has_extension:
            return self.target.endswith(self.ending) or ("js" in self.ending and "/" in self.stem)
        if self.ending:
            # A handler, as `src/greet.handler`.
            names = (it.name for it in symbols(self.target, self.layout.snapshot.text(self.target)))
            is_export = self.ending[1:] in ("default", "handler", *names)
            is_value = "/" in self.stem or not self.file.endswith(_MARKUP)
            return is_export and is_value and (self._is_relative or not self._is_program)
        is_route = self.stem.startswith("/") and not self.lead.endswith((">", "}"))
        return not is_route and (self._is_relative or not self._is_program)

    def may_mean_it(self) -> bool:
        if not self._ending_fits():
            return False
        found = self._found()
        return found[1] if found else self._has_extension and self._ends_alike()

    def _ends_alike(self) -> bool:
        """It may start from a folder that only its reader knows: a job's, or a container's."""
        written, packages = self.stem.removeprefix("./").lstrip("/") + self.ending, self.layout.packages
        if "node_modules/" in written or self.lead.endswith("*"):
            return False
        if not all(is_within(self.target, it.folder) for it in packages.above(self.file)[:1]):
            return False
        if "/" not in written:
            namesakes = [it for it in self.layout.snapshot if posixpath.basename(it) == written]
            return namesakes == [self.target] and self._may_end_a_path
        inner = (relative(self.target, it.folder) for it in packages.above(self.target))
        is_below = any("/" in it and written.endswith(f"/{it}") for it in inner)
        is_tracked = any(it.endswith(f"/{written}") and it != self.target for it in self.layout.snapshot)
        return (is_below and not written.startswith("../")) or (
            self.target.endswith(f"/{written}") and not is_tracked
        )

    def safe_base(self) -> str | None:
        found = self._found()
        if found is None or not self._is_program:
            return found[0] if found else None
        is_plain = self._is_relative and self._has_extension and found[0] == posixpath.dirname(self.file)
        return found[0] if is_plain else None

    def is_its_output(self) -> bool:
        """Where a build will put the file after a move, only the build knows."""
        if not self._has_extension or "/" not in self.stem or self._found():
            return False
        stem = without_extension(self.target)
        for package in self.layout.packages.above(self.target)[:1]:
            sources = {
                relative(stem, it) for it in folders_above(stem) if _is_source_root(it, package.folder)
            }
            for base in self._bases()[:2]:
                built = _BUILT.fullmatch(relative(join(base, self.stem.lstrip("/")), package.folder))
                if built and built[1] in sources and self._is_in_reach(base):
                    return True
        return False

    def _is_in_reach(self, base: str) -> bool:
        """Another package's `dist` is its own."""
        return all(is_within(base, it.folder) for it in self.layout.packages.above(self.file)[:1])


def _is_source_root(folder: str, package: str) -> bool:
    return package in (folder, posixpath.dirname(folder))
