"""Finds what the service misses in a rename, where no compile would show it."""

import re
from collections import defaultdict

from dengine_action.source.kinds import CODE, SCRIPTS, is_test
from dengine_action.source.layout import Layout, package_node
from dengine_action.source.specifiers import QUOTED
from dengine_action.source.syntax import symbols, whole_name
from dengine_action.typescript.refactoring.conventions import role_of
from dengine_action.typescript.refactoring.mentions import mentions_of

_COMMENT_LINE = re.compile(r"(?ms)^[ \t]*(?://[^\n]*|/\*.*?\*/)")
_LOADS = r"(?:await\s+(?:vi\.)?import|(?:jest\.)?require)(?:Actual|Mock)?"
_CALL = rf"{_LOADS}\s*\({QUOTED}\s*\)"
_NAMED = (
    re.compile(rf"\b(?:import|export)\b[\w\s,$]*\{{(?P<names>[^{{}}]*)\}}\s*from{QUOTED}"),
    re.compile(rf"\{{(?P<names>[^{{}}]*)\}}\s*=\s*{_CALL}"),
    re.compile(rf"{_CALL}\)?\.(?P<names>[\w$]+)"),
)
_WHOLE = (
    re.compile(rf"\*\s*as\s+(?P<name>[\w$]+)\s+from{QUOTED}"),
    re.compile(rf"(?P<name>(?<![\w$])[\w$]+)\s*=\s*{_CALL}"),
)
_MAY_EXPORT_ALL = r"export[[:space:]]*(type[[:space:]]*)?\*"
_EXPORTS_ALL = re.compile(rf"\bexport\s+(?:type\s+)?\*\s*from{QUOTED}")


def shadowing_barrel(layout: Layout, marked: dict[str, str], home: str, new: str, mark: str) -> str | None:
    """A barrel's own export silently wins over `export *`, and tsserver does not tell the two apart."""
    exporting = r"\bexport\s+(?:(?:type\s+)?\{[^}]*|(?!default\b)[\w\s*]*)"
    own = re.compile(rf"{exporting}{whole_name(new)}(?!\s+as\b)")
    barrels = layout.snapshot.texts(sorted(exporters_of(layout, marked, home, new, mark) - {home}))
    return next((path for path, text in barrels if own.search(text)), None)


def missed_user(layout: Layout, texts: dict[str, str], home: str, old: str, mark: str) -> str | None:
    """`texts` holds each file that had the old name, with the renamed uses marked."""
    texts = {path: _COMMENT_LINE.sub("", text) for path, text in texts.items()}
    exporters = exporters_of(layout, texts, home, old, mark)
    for path, text in sorted(texts.items()):
        # Components may get the name through auto-imports or a template, so any mention counts.
        if not path.endswith(SCRIPTS) and path in layout.dependents([home]):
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
        role = role_of(module, layout)
        if role and not any(it in marked and not is_test(it) for it in layout.importers.get(module, ())):
            return role[0]
        for path, text in naming:
            if any(not it.is_prose for it in mentions_of(module, path, text, layout)):
                return path
    return None


def exporters_of(layout: Layout, texts: dict[str, str], home: str, old: str, mark: str) -> set[str]:
    """The modules that no longer export the old name."""
    found = [path for path, text in texts.items() if _exports(mark, text, path == home)]
    namesakes = {
        package
        for path, text in texts.items()
        if path.endswith(SCRIPTS) and any(it.name == old and not it.is_member for it in symbols(path, text))
        for package in layout.packages.above(path)[:1]
    }
    barrels = _barrels(layout)
    for module in found:
        found += [
            node
            for package in layout.packages.above(module)[:1]
            if package not in namesakes and (node := package_node(package.folder)) not in found
        ]
        found += [path for path in barrels.get(module, ()) if path not in found]
    return set(found)


def _barrels(layout: Layout) -> dict[str, set[str]]:
    """For each module, the files that export all of it."""
    barrels = defaultdict(set)
    code = set(layout.code_files).intersection(layout.snapshot.matching(_MAY_EXPORT_ALL))
    for path, text in layout.snapshot.texts(code):
        for found in _EXPORTS_ALL.finditer(text):
            for module in layout.resolve(path, found["source"]):
                barrels[module].add(path)
    return barrels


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
    for module, source in whole_imports(text):
        if re.search(rf"(?<![\w$.]){re.escape(module)}\.{word}", text):
            sources.append(source)
    return sources


def whole_imports(text: str) -> list[tuple[str, str]]:
    """Each name that stands for a whole module, and that module."""
    return [(it["name"], it["source"]) for form in _WHOLE for it in form.finditer(text)]
