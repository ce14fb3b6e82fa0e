"""The code that a sweep's request is to replace. A file without it has nothing to do."""

import re

from dengine_action.source.kinds import TYPESCRIPT
from dengine_action.source.syntax import find, whole_name

_REPLACES = re.compile(
    r"(?i:replace|remove|convert|migrate|change|drop|delete|swap|eliminate|get rid of) "
    r"(?:(?:all|every|each|the|explicit|uses? of|usages? of|calls? to) )*"
    r"(?:`(?:as )?(?P<quoted>[\w$.@-]+)(?:\(\))?`"
    r"|(?P<plain>any|var|enum|[\w$]+(?:\.[\w$]+)+|[a-z]+[A-Z]\w*)(?:\(\))?)"
    r"(?: (?:type|call|cast|annotation|statement|usage|keyword|declaration|import|comment)s?)?"
    r"(?: (?:with|by|to|into|in|from|for) .*)?\.?"
)
_ASKS_FOR_MORE = re.compile(r"(?i)\b(?:and|also|then)\b|[;\n]|\. ")


def needle_in(request: str) -> str:
    """Empty unless the request is about that alone."""
    found = None if _ASKS_FOR_MORE.search(request) else _REPLACES.fullmatch(request.strip())
    return (found["quoted"] or found["plain"]) if found else ""


def may_match(needle: str, path: str, text: str) -> bool:
    if needle == "any" and needle in text and path.endswith(TYPESCRIPT):
        return bool(find(path, text, '((predefined_type) @found (#eq? @found "any"))'))
    # `Array.concat` stands for any array's.
    return bool(re.search(whole_name(needle.rpartition(".")[2] or needle), text))
