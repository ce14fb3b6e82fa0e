"""Removes, sorts and adds imports. The service decides what; the file keeps its style."""

import re

from tree_sitter import Node

from dengine_action.source.kinds import SCRIPTS, may_hold_jsx
from dengine_action.source.layout import Layout
from dengine_action.source.syntax import find, parse, symbols, text_of
from dengine_action.typescript.projects import home_project
from dengine_action.typescript.refactoring import import_syntax as syntax
from dengine_action.typescript.refactoring.language_server import LanguageServer
from dengine_action.typescript.refactoring.requests import ImportAction
from dengine_action.typescript.refactoring.text_edits import line_end_of, with_edits
from dengine_action.workspace.snapshot import Snapshot

_JSX = "[(jsx_opening_element) (jsx_self_closing_element)] @found"
_MASK = "DengineKeptExport"
_PRAGMA = re.compile(r"@jsx(?:Frag)?\s+([\w$]+)")


class ImportFixer:
    def __init__(self, server: LanguageServer, layout: Layout) -> None:
        self._server = server
        self._layout = layout
        self._snapshot = layout.snapshot

    def fixed(self, texts: dict[str, str], action: ImportAction) -> dict[str, str]:
        if action == "add_missing":
            return {
                path: self._with_missing(path, texts[path], new) for path, new in self._ask(texts, action)
            }
        pruned = {
            path: self._pruned(path, texts[path], new) for path, new in self._ask(texts, "remove_unused")
        }
        if action == "remove_unused":
            return pruned
        bare = {path: syntax.without_directives(path, text) for path, text in (texts | pruned).items()}
        fenced = {path: _fenced(path, text) for path, (text, _) in bare.items()}
        masked = {path: _without_exports(path, text) for path, text in fenced.items()}
        for path, new in self._ask(masked, action):
            restyled = syntax.restyled(path, fenced[path], _with_exports(path, new, fenced[path]))
            pruned[path] = syntax.with_directives(path, _unfenced(path, restyled), bare[path][1])
        return pruned

    def _ask(self, texts: dict[str, str], action: ImportAction) -> list[tuple[str, str]]:
        """The service's version of each file in which it changes imports, and nothing else."""
        self._server.open(texts)
        answers = []
        for path, text in texts.items():
            new = with_edits(text, (it for it in self._server.fix_imports(path, action) if it.path == path))
            if new != text and _code(path, new) == _code(path, text):
                answers.append((path, new))
        return answers

    def _pruned(self, path: str, text: str, answer: str) -> str:
        unused = syntax.bindings(path, text).keys() - syntax.bindings(path, answer).keys()
        pruned = syntax.without_bindings(path, text, unused and unused - self._jsx_factories(path, text))
        return syntax.kept_a_module(path, text, pruned)

    def _jsx_factories(self, path: str, text: str) -> set[str]:
        """Where another tool compiles JSX, the service takes `React` for unused, and the code would crash."""
        if not may_hold_jsx(path) or not find(path, text, _JSX):
            return set()
        options = home_project(self._layout, path).options
        names = {*_PRAGMA.findall(text)}
        if not str(options.get("jsx")).lower().startswith("react-jsx"):
            factories = (options.get("jsxFactory", "React"), options.get("jsxFragmentFactory"))
            names |= {str(name).partition(".")[0] for name in factories}
        return names

    def _with_missing(self, path: str, text: str, answer: str) -> str:
        known = syntax.bindings(path, text)
        for name, source in syntax.bindings(path, answer).items():
            if name not in known and not self._is_expected(name, source, path):
                return text
        return syntax.restyled(path, text, answer)

    def _is_expected(self, name: str, source: str, path: str) -> bool:
        if _exporters(name, self._snapshot):
            return source.startswith(".") or bool(self._layout.resolve(path, source))
        return _usual_sources(name, self._snapshot) == {source}


def has_one_exporter(name: str, snapshot: Snapshot) -> bool:
    """One file of the repo declares it, or the repo only ever takes it from one package."""
    declared, sources = _exporters(name, snapshot), _usual_sources(name, snapshot)
    return len(declared) == 1 or (not declared and len(sources) == 1)


def _exporters(name: str, snapshot: Snapshot) -> list[str]:
    return [
        path
        for path, text in scripts_mentioning(name, snapshot).items()
        if any(it.name == name and not it.is_member for it in symbols(path, text))
    ]


def _usual_sources(name: str, snapshot: Snapshot) -> set[str]:
    found = (
        syntax.bindings(path, text).get(name) for path, text in scripts_mentioning(name, snapshot).items()
    )
    return set(filter(None, found))


def scripts_mentioning(name: str, snapshot: Snapshot) -> dict[str, str]:
    return dict(snapshot.texts(path for path in snapshot.mentioning(name) if path.endswith(SCRIPTS)))


def _code(path: str, text: str) -> list[str]:
    nodes = parse(path, text).named_children
    return [text_of(it) for it in nodes if it.type != "comment" and not syntax.is_import(it)]


def _export_lists(path: str, text: str) -> list[Node]:
    return [it for it in syntax.statements(path, text) if it.type == "export_statement"]


def _without_exports(path: str, text: str) -> str:
    """The service would sort these too, and a barrel's order can be all that breaks an import cycle."""
    lists = enumerate(_export_lists(path, text))
    return syntax.spliced(text, ((it.start_byte, it.end_byte, f"{_MASK}{number};") for number, it in lists))


def _with_exports(path: str, text: str, original: str) -> str:
    lists = _export_lists(path, original)
    return re.sub(rf"{_MASK}(\d+);", lambda it: text_of(lists[int(it[1])]), text)


def _fenced(path: str, text: str) -> str:
    """Nothing is sorted across a blank line, so side-effect imports and re-exports keep their place."""
    blank = line_end_of(text)
    lines = text.split("\n")
    for first, last in reversed(_loading_rows(path, text)):
        lines[first : last + 1] = [*[blank[:-1]] * bool(first), *lines[first : last + 1], blank[:-1]]
    return "\n".join(lines)


def _unfenced(path: str, text: str) -> str:
    lines = text.split("\n")
    for first, last in reversed(_loading_rows(path, text)):
        for row in (last + 1, first - 1):
            if 0 <= row < len(lines) and not lines[row].strip():
                del lines[row]
    return "\n".join(lines)


def _loading_rows(path: str, text: str) -> list[tuple[int, int]]:
    found = filter(syntax.only_loads, syntax.statements(path, text))
    return list(dict.fromkeys((it.start_point[0], it.end_point[0]) for it in found))
