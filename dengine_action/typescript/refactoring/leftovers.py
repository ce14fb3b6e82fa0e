"""Finds what the service misses in a rename, where no compile would show it."""

import re

from dengine_action.source.kinds import CODE, SCRIPTS, is_test
from dengine_action.source.layout import Layout, package_node
from dengine_action.source.specifiers import QUOTED
from dengine_action.source.syntax import symbols, whole_name
from dengine_action.typescript.refactoring.conventions import role_of
from dengine_action.typescript.refactoring.mentions import mentions_of

_COMMENT_LINE = re.compile(r"(?ms)^[ \t]*(?://[^\n]*|/\*.*?\*/)")
_CALL = rf"(?:await\s+import|require)\s*\({QUOTED}\s*\)"
_NAMED = (
    re.compile(rf"\b(?:import|export)\b[\w\s,$]*\{{(?P<names>[^{{}}]*)\}}\s*from{QUOTED}"),
    re.compile(rf"\{{(?P<names>[^{{}}]*)\}}\s*=\s*{_CALL}"),
    re.compile(rf"{_CALL}\)?\.(?P<names>[\w$]+)"),
)
_WHOLE = (
    re.compile(rf"\*\s*as\s+(?P<name>[\w$]+)\s+from{QUOTED}"),
    re.compile(rf"(?P<name>(?<![\w$])[\w$]+)\s*=\s*{_CALL}"),
)
_EXPORTS_ALL = re.compile(rf"\bexport\s+(?:type\s+)?\*\s*from{QUOTED}")


def shadowing_barrel(layout: Layout, marked: dict[str, str], home: str, new: str, mark: str) -> str | None:
    """A barrel's own export silently wins over `export *`, and tsserver does not tell the two apart."""
    exporting = r"\bexport\s+(?:(?:type\s+)?\{[^}]*|(?!default\b)[\w\s*]*)"
    own = re.compile(rf"{exporting}{whole_name(new)}(?!\s+as\b)")
    barrels = layout.snapshot.texts(sorted(_exporters(layout, marked, home, new, mark) - {home}))
    return next((path for path, text in barrels if own.search(text)), None)


def missed_user(layout: Layout, texts: dict[str, str], home: str, old: str, mark: str) -> str | None:
    """`texts` holds each file that had the old name, with the renamed uses marked."""
    texts = {path: _COMMENT_LINE.sub("", text) for path, text in texts.items()}
    exporters = _exporters(layout, texts, home, old, mark)
    # Components may get the name through auto-imports or a template, so any mention counts.
    dependents = layout.dependents([home])
    for path, text in sorted(texts.items()):
        if not path.endswith(SCRIPTS) and path in dependents:
            return path
        if any(exporters.intersection(layout.resolve(path, source)) for source in _sources_of(old, text)):
            return path
    return None


def outside_reader(layout: Layout, marked: dict[str, str], home: str, old: str, mark: str) -> str | None:
    """A framework or a deploy config that takes the export by its name, with no import."""
    exporters = [path for path, text in marked.items() if _exports(mark, text, path == home)]
    configs = [it for it in layout.snapshot.mentioning(old) if not it.endswith((*CODE, "package.json"))]
    as_a_value = re.compile(rf"""(?m)(?:\w\.|[:=]\s*["']?){re.escape(old)}(?:["']|\s*$)""")
    naming = [(path, text) for path, text in layout.snapshot.texts(configs) if as_a_value.search(text)]
    for module in exporters:
        is_imported = any(it in marked and not is_test(it) for it in layout.importers.get(module, ()))
        if (role := role_of(module, layout)) and not is_imported:
            return role[0]
        for path, text in naming:
            if any(not it.is_prose for it in mentions_of(module, path, text, layout)):
                return path
    return None


def _exporters(layout: Layout, texts: dict[str, str], home: str, old: str, mark: str) -> set[str]:
    """The modules that no longer export the old name."""
    found = [path for path, text in texts.items() if _exports(mark, text, path == home)]
    namesakes = {
        package
        for path, text in texts.items()
        if path.endswith(SCRIPTS) and any(it.name == old and not it.is_member for it in symbols(path, text))
        for package in layout.packages.above(path)[:1]
    }
    for module in found:
        found += [
            node
            for package in layout.packages.above(module)[:1]
            if package not in namesakes and (node := package_node(package.folder)) not in found
        ]
        for path, text in layout.snapshot.texts(sorted(layout.importers.get(module, set()) - {*found})):
            if any(module in layout.resolve(path, it["source"]) for it in _EXPORTS_ALL.finditer(text)):
                found.append(path)
    return set(found)


def _exports(mark: str, text: str, is_home: bool) -> bool:
    listed = rf"\bexport\s+(?:type\s+)?\{{[^}}]*(?<!as )\b{mark}\s*[,}}]"
    declared = rf"\bexport\s+(?!default\b)[\w\s*]*\b{mark}\b"
    destructured = rf"\bexport\s+(?:const|let|var)\s*[{{\[][^=;]*\b{mark}\b"
    return bool(re.search(listed, text) or (is_home and re.search(f"{declared}|{destructured}", text)))


def _sources_of(name: str, text: str) -> list[str]:
    """The modules that the text takes this name from."""
    word = whole_name(name)
    listed = re.compile(rf"(?:^|,)\s*(?:type\s+)?{word}")
    sources = [it["source"] for form in _NAMED for it in form.finditer(text) if listed.search(it["names"])]
    for found in (it for form in _WHOLE for it in form.finditer(text)):
        if re.search(rf"(?<![\w$.]){re.escape(found['name'])}\.{word}", text):
            sources.append(found["source"])
    return sources
