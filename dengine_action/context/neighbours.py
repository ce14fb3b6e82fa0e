"""Finds the existing tests that lie nearest to the picked code."""

import math
import re
from collections.abc import Sequence
from posixpath import basename, commonpath, dirname
from typing import NamedTuple

from dengine_action.context.excerpts import Source
from dengine_action.context.query import IDENTIFIER, Query
from dengine_action.context.scoring import bm25, rarities, relative, weighed
from dengine_action.source.kinds import DECLARATIONS, SCRIPTS, holds_secrets, is_test, is_vendored
from dengine_action.source.layout import Layout
from dengine_action.workspace.paths import is_within


class Signs(NamedTuple):
    """That a test is the one that a change would add to."""

    same_name: float
    shares_a_path_word: float
    imports_it: float
    imports_its_index: float
    uses_its_names: float
    bm25: float
    terms_in_path: float
    same_package: float
    shared_folders: float
    log_size: float


# Log-odds, from benchmarks/fit.py.
WEIGHTS = Signs(
    same_name=0.82,
    shares_a_path_word=1.16,
    imports_it=0.20,
    imports_its_index=0.56,
    uses_its_names=1.15,
    bm25=3.33,
    terms_in_path=1.81,
    same_package=0.51,
    shared_folders=0.61,
    log_size=0.27,
)

_MOST_TESTS_READ = 400
_LARGEST_TEST = 500_000
_NOT_A_UNIT_TEST = re.compile(
    r"(?:^|[/._-])(?:e2e|cypress|playwright|fixtures?|mocks?|snapshots?|bench(?:marks?)?|playgrounds?)_*/"
    r"|[._-](?:e2e|cy|bench|test-d|spec-d|tst)[.-]"
)
_HOLDS_A_CASE = re.compile(r"^[ \t]*(?:await )?(?:it|test|describe|suite)(?:\.\w+)*[(`<]", re.MULTILINE)
_CALLS_A_HELPER = re.compile(r"^(?:await )?[\w$.]+\(", re.MULTILINE)
_DRIVES_A_BROWSER = re.compile(r"""["'](?:@playwright/test|playwright|cypress|puppeteer|@wdio/globals)["']""")
_CHECKS_TYPES = re.compile(r"\b(?:expectTypeOf|expectType|assertType|expectAssignable)\b|\bExpect<")
_CHECKS_VALUES = re.compile(r"\bexpect[(.]|\bassert[(.]|\bt\.\w+\(|\.should\b")
_CHANGES_NO_BEHAVIOUR = re.compile(
    r"(?:please )?(?:docs?(?:\(.*?\))?:|document\b|rename \S+(?: in \S+)? to \S+(?: everywhere| in \S+)?$"
    r"|(?:fix|correct) (?:\w+ ){0,2}(?:typos?|spelling) in (?:\w+ ){0,2}(?:comments?|docs|readme)\b"
    r"|(?:add|write|update|fix|improve|remove|reword|correct) (?:(?:an?|the|missing|short|some) )*"
    r"(?:(?:[jt]sdocs?|doc comments?|docstrings?|documentation|docs|readme)(?: comments?)?"
    r"(?:$| (?:to|for|of|on|in|about|above)\b)|comments? (?:above|explaining|that (?:explains|says))\b))",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"\b(?:and|then|also) (?:make|fix|add|change|return|throw|handle)\b", re.IGNORECASE)
_SAYS_NOTHING = {"index", "src", "lib", "test", "tests", "spec", "packages", "main"}


def deserves_a_test(command: str) -> bool:
    """Only a plain case is ruled out, since a needless test costs less than a missing one."""
    command = command.strip().rstrip(".")
    return not _CHANGES_NO_BEHAVIOUR.match(command) or bool(_GOES_ON.search(command))


def is_runnable_test(path: str, text: str) -> bool:
    only_checks_types = _CHECKS_TYPES.search(text) and not _CHECKS_VALUES.search(text)
    # A table of cases may go to a helper, such as ESLint's RuleTester.
    is_table = is_test(basename(path)) and _CALLS_A_HELPER.search(text)
    return (
        _is_named_as_a_test(path)
        and bool(is_table or _HOLDS_A_CASE.search(text))
        and not (only_checks_types or _DRIVES_A_BROWSER.search(text) or "\0" in text)
    )


def nearest_tests(code: Sequence[Source], query: Query, layout: Layout) -> list[str]:
    """Nearest first. However well its words match, a test that reaches none of the code comes last."""
    signs = signs_of_tests(code, query, layout)
    return sorted(
        signs, key=lambda path: (not _reaches_the_code(signs[path]), -weighed(signs[path], WEIGHTS), path)
    )


def _reaches_the_code(signs: Signs) -> bool:
    return bool(signs.same_name or signs.imports_its_index or (signs.same_package and signs.uses_its_names))


def signs_of_tests(code: Sequence[Source], query: Query, layout: Layout) -> dict[str, Signs]:
    texts = _runnable_tests(code, query, layout)
    if not texts:
        return {}
    counts = [query.counts(text) for text in texts.values()]
    rarity, usual_size = rarities(counts), sum(map(len, texts.values())) / len(texts)
    matches = relative(
        [bm25(it, rarity, len(text) / usual_size) for it, text in zip(counts, texts.values(), strict=True)]
    )
    in_paths = [query.counts(path) for path in texts]
    path_rarity = rarities(in_paths)
    path_matches = relative([bm25(it, path_rarity) for it in in_paths])
    declared = {name for source in code for name in source.names_in_view}
    used = [dict.fromkeys(declared.intersection(IDENTIFIER.findall(text)), 1) for text in texts.values()]
    name_rarity = rarities(used)
    uses = relative([bm25(it, name_rarity) for it in used])
    homes = [source.path for source in code]
    packages = {package for home in homes for package in layout.packages.above(home)[:1]}
    signs = {}
    for number, (path, text) in enumerate(texts.items()):
        imports = layout.imports_of(path, text)
        signs[path] = Signs(
            same_name=any(_stem(path) == _stem(home) for home in homes),
            shares_a_path_word=_shared_words(path, homes),
            imports_it=any(home in imports for home in homes),
            imports_its_index=any(leads_to(target, home) for target in imports for home in homes),
            uses_its_names=uses[number],
            bm25=matches[number],
            terms_in_path=path_matches[number],
            same_package=bool(packages.intersection(layout.packages.above(path)[:1])),
            shared_folders=_shared_folders(path, homes),
            log_size=math.log(len(text)),
        )
    return signs


def leads_to(imported: str, home: str) -> bool:
    """Directly, or through an index file or a package that lies above it."""
    return imported == home or home.startswith(re.sub(r"index\.\w+$", "", imported).lstrip("/"))


def _runnable_tests(code: Sequence[Source], query: Query, layout: Layout) -> dict[str, str]:
    snapshot, homes = layout.snapshot, [source.path for source in code]
    paths = [
        path
        for path in layout.code_files
        if _is_named_as_a_test(path)
        and snapshot.entries[path].size <= _LARGEST_TEST
        and is_within(path, snapshot.repo.folder)
    ]
    if len(paths) > _MOST_TESTS_READ:
        paths.sort(
            key=lambda it: -_shared_words(it, homes) - _shared_folders(it, homes) - len(query.counts(it))
        )
    texts = snapshot.texts(paths[:_MOST_TESTS_READ])
    return {path: text for path, text in texts if is_runnable_test(path, text)}


def _is_named_as_a_test(path: str) -> bool:
    return (
        is_test(path)
        and path.endswith(SCRIPTS)
        and not (path.endswith(DECLARATIONS) or is_vendored(path) or holds_secrets(path))
        and not _NOT_A_UNIT_TEST.search(path)
    )


def _stem(path: str) -> str:
    """An index file goes by its folder's name."""
    names = (re.sub(r"[._-](?:test|spec)\..*|\.\w+$", "", name) for name in reversed(path.split("/")))
    return re.sub(r"[\W_]", "", next((it for it in names if it.strip("_") not in _SAYS_NOTHING), "")).lower()


def _path_words(path: str) -> set[str]:
    words = re.findall(r"[A-Z]?[a-z]{3,}", "/".join(path.rpartition(".")[0].split("/")[-2:]))
    return {word.lower().removesuffix("s") for word in words if word not in _SAYS_NOTHING}


def _shared_words(path: str, homes: Sequence[str]) -> float:
    own = _path_words(path)
    return max((len(own & it) / (len(own | it) or 1) for it in map(_path_words, homes)), default=0)


def _shared_folders(path: str, homes: Sequence[str]) -> float:
    """The share of the code's folders that the test lies in too."""
    shares = (len(commonpath([dirname(path), it])) / (len(it) or 1) for it in map(dirname, homes))
    return max(shares, default=0)
