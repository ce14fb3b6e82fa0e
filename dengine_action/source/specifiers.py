"""The paths and package names that a file's text refers to. Patterns, since a parse of every file is slow."""

import re
from typing import NamedTuple

QUOTED = r"""\s*(?:/\*[^*]{0,200}\*/\s*|//[^\n]*\n\s*){0,5}["'`](?P<source>[^"'`\n]+)["'`]"""
"""A specifier, after any comments that stand before it."""

# Separate patterns, because a literal prefix makes each several times faster than one alternation.
_IMPORTS = [
    re.compile(lead + QUOTED)
    for lead in ("from", r"import\s*\(?", r"require\s*\(", r"<reference\s+\w+\s*=", "declare module")
]
# Mocks, workers and assets: paths that the compiler does not follow.
_OTHER_PATHS = re.compile(
    r"\b(?:(?:import|require)\w+(?:<[^>\n]*>)?|\w*[mM]ock\w*|new URL|import\.meta\.(?:glob|resolve)"
    rf"|require\.resolve)\s*\({QUOTED}"
)
_STATEMENT = re.compile(r"\s*(?:(?:import|export)\b[^'\"`]*|[\w\s,]*\}\s*from\s*)['\"]")
_CALL = re.compile(r"""(?![ \t]*(?:/?\*|//))[^'"`]*\b(?:import|require)\s*\([^'"`]*['"`]""")
_LONGEST_LEAD_IN = 2_000


class Specifier(NamedTuple):
    written: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.written)

    def is_code_in(self, text: str) -> bool:
        """Not a doc comment's example, or prose that has `from` before a quote."""
        above = text[max(self.start - _LONGEST_LEAD_IN, 0) : self.start].rsplit("\n", 2)[-2:]
        starts = (above[-1], "\n".join(above)) if not above[-1][:-1].strip() else (above[-1],)
        return any(_STATEMENT.fullmatch(lead) or _CALL.fullmatch(lead) for lead in starts)


def package_of(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def specifiers_in(text: str) -> list[Specifier]:
    """What the compiler follows. Errs towards too many: a match in a comment only adds an edge."""
    return _found_by(_IMPORTS, text)


def paths_in(text: str) -> list[Specifier]:
    """Also what only a bundler or a test runner follows."""
    return _found_by([*_IMPORTS, _OTHER_PATHS], text)


def _found_by(patterns: list[re.Pattern[str]], text: str) -> list[Specifier]:
    places = {it.start("source"): it["source"] for pattern in patterns for it in pattern.finditer(text)}
    return [Specifier(written.partition("?")[0], start) for start, written in sorted(places.items())]


def respelt(text: str, spellings: dict[Specifier, str]) -> str:
    for specifier in sorted(spellings, key=lambda it: -it.start):
        text = text[: specifier.start] + spellings[specifier] + text[specifier.end :]
    return text
