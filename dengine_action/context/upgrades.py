"""What the model sees of an upgrade: the API that failed, the release notes, and where that API is used."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TypeVar

from dengine_action.context.api import Api, Difference
from dengine_action.context.breakage import (
    NAME,
    kinds_of,
    may_need_options,
    names_at,
    names_in,
    placed,
    rows_at,
)
from dengine_action.context.excerpts import Source
from dengine_action.context.picks import Pick, can_show, mentioned_picks
from dengine_action.context.release_notes import matching_notes
from dengine_action.context.request import Part
from dengine_action.node.installed import Installed
from dengine_action.node.requirements import Bump, typed_by
from dengine_action.plumbing.turns import in_turns
from dengine_action.result import Finding
from dengine_action.source.kinds import CODE, is_test, is_vendored
from dengine_action.source.layout import Layout
from dengine_action.source.packages import mapping
from dengine_action.source.specifiers import package_of, paths_in
from dengine_action.source.syntax import whole_name
from dengine_action.workspace.snapshot import Snapshot

_Item = TypeVar("_Item")
_MOST_KINDS = 12
_MOST_NAMES = 40
_MOST_IMPORTED_NAMES = 8
_MOST_ENTRY_POINTS = 30
_MOST_EXPORT_CHARS = 700
_FEW_FILES = 4
_FEW_PLACES = 15
_AROUND_A_USE = 2
_IMPORT_FAILED = re.compile(r"TS(?:1192|1259|1479|2305|2307|2459|2497|2613|2614|2724|7016)")
_EXPORT = re.compile(r"(?m)^\s*export (?:default [^;{\n]*|= [^;\n]*|(?:type )?[{*][^;]*)")


@dataclass(frozen=True, eq=False)
class Upgraded:
    bump: Bump
    old: Installed
    new: Installed

    @property
    def name(self) -> str:
        return typed_by(self.bump.name)

    @cached_property
    def difference(self) -> Difference:
        return Difference(
            Api(self.old.declarations), Api(self.new.declarations), Api(self.new.other_declarations)
        )


@dataclass(frozen=True)
class _Trace:
    """What leads from the findings into one package."""

    names: list[str]
    at_fault: list[str]
    """Those of the names that stand where a finding is, or that are gone."""
    changed: list[str]
    has_failed_import: bool

    @property
    def weights(self) -> dict[str, float]:
        return {it: 1 if it in self.at_fault else 0.4 for it in self.names}


def importers_of(name: str, snapshot: Snapshot) -> dict[str, list[str]]:
    """The specifiers with which each file imports or mocks the package."""
    paths = [it for it in snapshot.mentioning(name) if it.endswith(CODE) and not is_vendored(it)]
    found = {
        path: [it.written for it in paths_in(text) if package_of(it.written) == name]
        for path, text in snapshot.texts(paths)
    }
    return {path: written for path, written in found.items() if written}


class Breakage:
    def __init__(
        self, packages: Sequence[Upgraded], findings: Sequence[Finding], snapshot: Snapshot, layout: Layout
    ) -> None:
        self._packages = packages
        self._snapshot = snapshot
        self._layout = layout
        self._kinds = kinds_of(findings)
        self._may_need_options = may_need_options(findings)
        self._sources: dict[str, Source] = {}
        self._importers = {it: {*importers_of(it.name, snapshot)} for it in packages}
        self._examples = [kind[0] for kind in self._kinds[:_MOST_KINDS]]
        self._traces = {it: self._trace_in(it) for it in packages}
        self._is_explained = any(it.changed or it.has_failed_import for it in self._traces.values())

    def _trace_in(self, package: Upgraded) -> _Trace:
        """A finding in a file that imports only other packages of the upgrade is put down to those."""
        importers, known = self._importers[package], package.difference
        others = {path for it in self._importers.values() for path in it} - importers
        examples = [it for it in self._examples if it.file not in others]
        at_fault = _each_once(names_at(it, self._snapshot) for it in examples)
        named = _each_once([*names_at(it, self._snapshot), *names_in(it)] for it in examples)
        at_fault += [it for it in named if known.is_gone(it) and it not in at_fault]
        changed = [it for it in named if known.has_changed(it, named)]
        is_suspect = not changed and (examples or not self._examples)
        suspects = [it for it in self._suspects if it in importers and is_suspect]
        imported = _each_once(map(self._imported_in, suspects))[:_MOST_IMPORTED_NAMES]
        names = [*dict.fromkeys([*named, *imported])][:_MOST_NAMES]
        has_failed_import = any(_IMPORT_FAILED.fullmatch(it.code) for it in examples)
        return _Trace(names, at_fault, changed, has_failed_import)

    def declarations(self, room: int) -> list[Part]:
        sections: dict[tuple[Upgraded, bool], dict[str, list[str]]] = {}
        for package, is_new, path, line in _each_once(map(self._declarations_of, self._packages)):
            if (cost := len(path + line)) <= room:
                room -= cost
                sections.setdefault((package, is_new), {}).setdefault(path, []).append(line)
        return [
            _outside(
                f"declarations {'now installed' if is_new else 'that are gone or changed'}",
                f"{package.bump.name} {package.bump.new if is_new else package.bump.old}",
                "\n".join(line for path, lines in files.items() for line in [f"// {path}"] * is_new + lines),
            )
            for (package, is_new), files in sorted(sections.items(), key=lambda it: it[0][1])
        ]

    def _declarations_of(self, package: Upgraded) -> Iterator[tuple[Upgraded, bool, str, str]]:
        trace = self._traces[package]
        if self._may_need_options and (manifest := package.new.manifest.manifest):
            fields = json.dumps({it: manifest[it] for it in ("type", "types", "exports") if it in manifest})
            yield package, True, f"{package.bump.name}/package.json", fields[:_MOST_EXPORT_CHARS]
        if trace.has_failed_import or not self._is_explained:
            yield from ((package, True, path, line) for path, line in _way_in(package))
        for is_new, declared, line in package.difference.lines(trace.names):
            yield package, is_new, declared.path, line

    def notes(self, pull: Part | None, room: int) -> list[Part]:
        """`pull` is the body of the PR that made the upgrade."""
        parts = []
        if pull:
            # Its headings may give the versions of any of the packages.
            span = self._packages[0].bump if len(self._packages) == 1 else Bump("", "0.0.0", "99999.0.0")
            weights = {name: it for trace in self._traces.values() for name, it in trace.weights.items()}
            text = matching_notes({"": pull.text}, span, weights, room * 2 // 3)
            parts.append(_outside("release notes in the PR", pull.author or "its author", text))
        for package in self._packages:
            left = room - sum(len(it.text) for it in parts)
            text = matching_notes(package.new.notes, package.bump, self._traces[package].weights, left)
            parts.append(_outside("notes", f"{package.bump.name} {package.bump.new}", text))
        return [it for it in parts if it.text]

    def picks(self, room: int) -> list[Pick]:
        """A place of each kind first, then the others while `room` lasts, each with the package's imports."""
        findings = [*placed(in_turns(self._kinds), self._snapshot)]
        places = chain(
            ((path, "has an error", rows_at(it, self._snapshot)) for path, it in findings), self._other_uses()
        )
        picks: dict[str, Pick] = {}
        for path, why, rows in places:
            source = self._source(path)
            if room > 0 and (cost := source.show([*self._import_rows(path), *rows], room)):
                room -= cost + len(path) * (path not in picks)
                picks.setdefault(
                    path, Pick(path, why, uses=[*rows[len(rows) // 2 :][:1]], only_these_parts=True)
                ).kept = frozenset(source.seen)
        if len({path for path, _ in findings}) <= _FEW_FILES and len(findings) <= _FEW_PLACES:
            for path, finding in findings:
                pick = picks.setdefault(path, Pick(path, "has an error"))
                pick.lines.append(range((finding.line or 1) - 1, finding.line or 1))
                pick.only_these_parts = False
                pick.symbols = [] if is_test(path) else self._users_in(path)
        return list(picks.values())

    def _users_in(self, path: str) -> list[str]:
        """The declarations that use the package. An error often lies where their result is only read."""
        source = self._source(path)
        rows = {row for name in self._imported_in(path) for row in source.rows_with(name)}
        users = (it.owners[-1].name for it in source.chunks if it.owners and not rows.isdisjoint(it.lines))
        return [*dict.fromkeys(users)]

    def _other_uses(self) -> Iterator[tuple[str, str, range]]:
        """No check sees a call in JavaScript, or on `any`."""
        changed = (
            (it, name)
            for it, trace in self._traces.items()
            for name in trace.changed
            if name in trace.at_fault
        )
        for package, name in changed:
            is_member = all(it.owner for it in package.difference.old.of(name))
            use = re.compile(
                rf"(?:[.'\"]|^\s*(?={name}:)){whole_name(name)}" if is_member else whole_name(name)
            )
            # A plain word may mean anything in a file that does not import the package.
            is_distinct = package.difference.is_gone(name) or not name.islower()
            for path in self._snapshot.mentioning(name):
                is_code = path.endswith(CODE) and not is_vendored(path) and can_show(path, self._snapshot)
                if is_code and (path in self._importers[package] or (is_member and is_distinct)):
                    yield from self._uses(path, use, f"uses {name}")
        if not self._is_explained:
            for path in self._suspects:
                use = re.compile("|".join(map(whole_name, self._imported_in(path))) or "$^")
                yield from self._uses(path, use, "uses the upgraded package")

    def _uses(self, path: str, use: re.Pattern[str], why: str) -> Iterator[tuple[str, str, range]]:
        for row, line in enumerate(self._source(path).lines):
            if use.search(line) and not line.lstrip().startswith(("*", "//")):
                rows = rows_at(
                    Finding(path, row + 1, len(line) - len(line.lstrip()) + 1, "", ""), self._snapshot
                )
                yield (
                    path,
                    why,
                    rows if not self._is_explained else rows[: row - rows.start + 4 * _AROUND_A_USE],
                )

    @cached_property
    def _suspects(self) -> list[str]:
        """The package's importers, the nearest to a finding first. A test fails far from its cause."""
        examples = self._examples
        near = [pick.path for it in examples for pick in mentioned_picks(it.message, self._snapshot)]
        near += [path for path, _ in placed(examples, self._snapshot)]
        near += [
            it
            for path in dict.fromkeys(near)
            for it in self._layout.imports_of(path, self._snapshot.text(path))
        ]
        importers = {path for it in self._importers.values() for path in it}
        return [it for it in dict.fromkeys([*near, *sorted(importers)]) if it in importers]

    def _import_rows(self, path: str) -> list[int]:
        source, names = self._source(path), {it.name for it in self._packages}
        rows: list[int] = []
        for found in (it for it in paths_in(source.text) if package_of(it.written) in names):
            end = source.text.count("\n", 0, found.start)
            is_long = source.text_of([end]).lstrip().startswith("}")
            starts = (row for row in range(end, -1, -1) if not is_long or "{" in source.lines[row])
            rows += range(next(starts, end), end + 1)
        return rows

    def _imported_in(self, path: str) -> list[str]:
        code = re.sub(r"(['\"]).*?\1", "", self._source(path).text_of(self._import_rows(path)))
        keywords = ("import", "export", "from", "type", "as", "const", "require", "await")
        return [it for it in dict.fromkeys(NAME.findall(code)) if it not in keywords]

    def _source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = Source(path, self._snapshot.text(path))
        return self._sources[path]


def _way_in(package: Upgraded) -> Iterator[tuple[str, str]]:
    """How it is to be imported now."""
    old, new = package.old.manifest.manifest, package.new.manifest.manifest
    manifest = f"{package.bump.name}/package.json"
    if new.get("type") == "module" != old.get("type"):
        can_require = any("require" in conditions for conditions, _ in package.new.manifest.entry_points())
        yield manifest, f'"type": "module" is new{"" if can_require else ", with no export for require"}'
    if subpaths := [it for it in mapping(new.get("exports")) if it.startswith("./") and "json" not in it]:
        yield manifest, f"exports: {' '.join(subpaths[:_MOST_ENTRY_POINTS])}"[:_MOST_EXPORT_CHARS]
    for path, text in [*package.new.declarations.items()][:1]:
        exports = sorted(
            (" ".join(it.split()) for it in _EXPORT.findall(text)), key=lambda it: "default" not in it
        )
        if exports:
            yield path, "; ".join(exports)[:_MOST_EXPORT_CHARS]
    known = package.difference
    if added := [it for it in known.new.top_names() if not known.old.of(it)]:
        yield manifest, f"new names: {' '.join(added)}"[:_MOST_EXPORT_CHARS]


def _outside(kind: str, author: str, text: str) -> Part:
    return Part(text, author, is_vouched=False, kind=kind, names_the_code=False)


def _each_once(lists: Iterable[Iterable[_Item]]) -> list[_Item]:
    return [*dict.fromkeys(in_turns(lists))]
