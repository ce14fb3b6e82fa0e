"""A package's declarations by name, and how those of two versions differ."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from rapidfuzz import fuzz
from tree_sitter import Node

from dengine_action.context.breakage import NAME
from dengine_action.source.syntax import parse, text_of

_CONTAINERS = {
    *("class_declaration", "abstract_class_declaration", "interface_declaration", "type_alias_declaration"),
    *("internal_module", "variable_declarator"),
}
_LEAVES = {
    *("function_signature", "enum_declaration", "method_signature", "abstract_method_signature"),
    *("property_signature", "public_field_definition"),
}
_COMMENT = re.compile(r"/\*.*?\*/|(?<!\S)//[^\n]*", re.DOTALL)
_LONGEST_DECLARATION = 450
_LONGEST_COMMENT = 260
_MOST_OF_A_NAME = 3
_MOST_MEMBERS = 8
_MOST_LISTED = 50
_SIMILAR = 80


@dataclass(frozen=True, eq=False)
class Declared:
    path: str
    owner: str
    name: str
    node: Node
    comment: str
    members: list["Declared"] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        return " ".join(_COMMENT.sub("", text_of(self.node)).split())

    @property
    def remark(self) -> str:
        """Why it is deprecated, or else how its comment starts."""
        words = " ".join(re.sub(r"(?m)^\s*/?\*+/?|\*/$|^//", "", self.comment).split())
        found = re.search(r"@deprecated.*?(?= @(?!link)|$)", words) or re.match(r"[^@].*?(?:\. |$)", words)
        return found[0].strip()[:_LONGEST_COMMENT] if found else ""

    def written(self, text: str = "") -> str:
        text = text or self.text[:_LONGEST_DECLARATION] + "…" * (len(self.text) > _LONGEST_DECLARATION)
        text = f"{self.owner} {{ {text} }}" if self.owner else text
        return f"{text} // {self.remark}" if self.remark else text


class Api:
    def __init__(self, files: Mapping[str, str]) -> None:
        self.named: dict[str, list[Declared]] = {}
        for path, text in files.items():
            # A union of thousands is nested as deep.
            with suppress(RecursionError):
                self._collect(path, parse(path, text), None)

    def _collect(self, path: str, parent: Node, owner: Declared | None, comment: str = "") -> None:
        for node in parent.named_children:
            if node.type == "comment":
                comment = text_of(node)
                continue
            name = text_of(node.child_by_field_name("name")).strip("'\"")
            if name and (node.type in _CONTAINERS or node.type in _LEAVES):
                if not text_of(node).startswith(("private ", "#")):
                    declared = Declared(path, owner.name if owner else "", name, node, comment)
                    self.named.setdefault(name, []).append(declared)
                    if owner:
                        owner.members.append(declared)
                    if node.type in _CONTAINERS:
                        self._collect(path, node, declared)
            elif node.type not in ("formal_parameters", "type_parameters", "import_statement"):
                self._collect(path, node, owner, comment)
            comment = ""

    def of(self, name: str) -> list[Declared]:
        return self.named.get(name, [])

    def top_names(self) -> list[str]:
        return [name for name, each in self.named.items() if any(not it.owner for it in each)]


class Difference:
    def __init__(self, old: Api, new: Api, elsewhere: Api) -> None:
        self.old = old
        self.new = new
        self._elsewhere = elsewhere

    def has_changed(self, name: str, beside: Sequence[str]) -> bool:
        """`beside` are the names around it, which may hold its owner's."""
        return bool(_likeliest(_missing(self.old.of(name), self.new.of(name)), beside))

    def is_gone(self, name: str) -> bool:
        return bool(self.old.of(name)) and not self.new.of(name)

    def lines(self, names: Sequence[str]) -> Iterator[tuple[bool, Declared, str]]:
        """The most telling first: whether each is of the new version, and how to show it."""
        referred: list[str] = []
        for name in names:
            old, new = self.old.of(name), self.new.of(name)
            gone = _likeliest(_missing(old, new), names)
            owners = {it.owner for it in gone}
            shown = [it for it in _missing(new, old) or new if it.owner in owners or it.owner in ("", *names)]
            if not shown and not any(it.owner in names for it in gone):
                moved = [it for it in self._elsewhere.of(name) if old and not it.owner]
                shown = _likeliest(_missing(new, old), names) or moved
            for it in shown[:_MOST_OF_A_NAME]:
                yield from ((True, each, self._in_brief(each, names)) for each in (it, *self._bases(it)))
                is_a_class = "class" in it.node.type
                referred += NAME.findall(
                    it.text.partition(" {")[0] if is_a_class else it.text[:_LONGEST_DECLARATION]
                )
            for it in gone:
                is_removed = not any(each.owner == it.owner for each in new)
                if is_removed or "@deprecated" in it.comment or (it is gone[0] and not it.members):
                    yield False, it, it.written()
                if is_removed:
                    yield from ((True, each, self._in_brief(each, names)) for each in self._successors(it))
        for name in dict.fromkeys(it for it in referred if it not in names and len(it) > 2):
            changed = [it for it in _missing(self.new.of(name), self.old.of(name)) if not it.owner]
            yield from ((True, it, self._in_brief(it, names)) for it in changed[:1])

    def _bases(self, declared: Declared) -> list[Declared]:
        """What it newly extends, which may hold the members that it has lost."""
        now, *before = (set(_extended(it)) for it in (declared, *self.old.of(declared.name)))
        return [it for name in sorted(now.difference(*before)) for it in self.new.of(name) if it.members][:1]

    def _successors(self, gone: Declared) -> list[Declared]:
        """What its deprecation names, and what has a similar name in the same place."""
        advised = NAME.findall(gone.remark) if "@deprecated" in gone.comment else []
        peers = (it for each in self.new.named.values() for it in each if it.owner == gone.owner)
        scores = {
            it: 100 * (it.name in advised)
            + fuzz.token_set_ratio(_words(it.name), _words(gone.name))
            + 15 * (not self.old.of(it.name))
            for it in peers
            if it.name[:1].isupper() == gone.name[:1].isupper() or it.name in advised
        }
        ranked = sorted((it for it in scores if scores[it] >= _SIMILAR), key=lambda it: -scores[it])
        return ranked[:_MOST_OF_A_NAME]

    def _in_brief(self, declared: Declared, names: Sequence[str]) -> str:
        """A long type gives its changed members in full, and only the names of the rest."""
        if len(declared.text) <= _LONGEST_DECLARATION or not declared.members:
            return declared.written()
        before = [it for each in self.old.of(declared.name) for it in each.members]
        changed = _missing(declared.members, before)
        changed.sort(key=lambda it: (it.name not in (*names, "constructor"), "?:" in it.text))
        full = changed[:_MOST_MEMBERS]
        rest = [*dict.fromkeys(it.name for it in (*changed, *declared.members) if it not in full)]
        others = [f"/* also: {', '.join(rest[:_MOST_LISTED])} */"] if rest else []
        body = "; ".join([*(it.text[: _LONGEST_DECLARATION // 2].rstrip(";") for it in full), *others])
        return declared.written(f"{declared.text.partition(' {')[0][:_LONGEST_DECLARATION]} {{ {body} }}")


def _missing(these: Sequence[Declared], there: Sequence[Declared]) -> list[Declared]:
    known = {(it.owner, it.text) for it in there}
    return list({(it.owner, it.text): it for it in these if (it.owner, it.text) not in known}.values())


def _likeliest(declared: Sequence[Declared], names: Sequence[str]) -> list[Declared]:
    """A member's name may be common, so its owner decides."""
    near = [it for it in declared if not it.owner or it.owner in names]
    return list(near or (declared if len(declared) <= 2 * _MOST_OF_A_NAME else []))[:_MOST_OF_A_NAME]


def _extended(declared: Declared) -> list[str]:
    heading = re.sub(r"<[^<>]*>", "", declared.text[:_LONGEST_DECLARATION].partition(" {")[0])
    return NAME.findall(heading.partition(" extends ")[2]) if declared.members else []


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]*[a-z\d]+|[A-Z]+", name)).lower()
