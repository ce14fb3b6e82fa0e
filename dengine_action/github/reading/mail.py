"""What a reply by e-mail drags along: its signature, and the mail that it quotes."""

import re
from functools import cache

from dengine_action.github.reading.visible import FENCED_CODE

# The library's patterns take long over long lines, and no header has one.
_LONGEST_HEADER_LINE = 200
_MOST_LINES = 300
_LONGEST_SIGNATURE_LINE = 60


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    """Headers, "Sent from my..." and farewells. The library's own cut would also take lists and indents."""
    from mailparser_reply.constants import MAIL_LANGUAGES
    from mailparser_reply.parser import EmailMessage

    languages = [*MAIL_LANGUAGES.values()]
    sent_from = "|".join(filter(None, (it.get("sent_from") for it in languages)))
    farewells = "|".join(word for it in languages for word in it.get("signatures", []) if word)
    return (
        EmailMessage("", [*MAIL_LANGUAGES]).HEADER_REGEX,
        re.compile(rf"(?:{sent_from})", re.IGNORECASE),
        re.compile(rf"(?:{farewells})\W*", re.IGNORECASE),
    )


def without_mail(comment: str) -> str:
    """A comment that shows no sign of being a mail stays as it is."""
    text = comment.replace("\r\n", "\n")
    if "\n" not in text.strip():
        return comment
    header, sent_from, farewell = _patterns()
    lines = text.split("\n")
    prose = FENCED_CODE.sub(lambda it: re.sub(r"[^\n]+", "code", it[0]), text).split("\n")
    searched = "\n".join(line[:_LONGEST_HEADER_LINE].rstrip() for line in prose[:_MOST_LINES])
    end, below = len(lines), list[str]()
    # "From: x" and "To: y" alone may be a request.
    if found := next((it for it in header.finditer(searched) if re.search("@|-{5}", it[0])), None):
        end = searched.count("\n", 0, found.end() - len(found[0].lstrip("\n")))
        after = lines[searched.count("\n", 0, found.end()) + 1 :]
        # Some people answer below the quote.
        is_quoted = "".join(after).lstrip().startswith(">")
        below = [line for line in after if not line.startswith(">")] if is_quoted else []
        if "".join(below).strip():
            return without_mail("\n".join([*lines[:end], *below]))
    signs = (
        row
        for row, line in enumerate(prose[:end])
        if line.rstrip() == "--" or (len(line) <= _LONGEST_SIGNATURE_LINE and sent_from.match(line))
    )
    end = next(signs, end)
    if end == len(lines):
        return comment
    end = next((row for row in range(1, end) if farewell.fullmatch(prose[row].strip())), end)
    return "\n".join(lines[:end]).rstrip("\n_- ")
