"""Bug reports as people file them, less what would only cost tokens and sway the ranking."""

import re
from collections.abc import Iterator

_FENCE = re.compile(r"(?ms)^ {0,3}(`{3,}|~{3,})[^\n]*\n.*?(?:^ {0,3}\1[`~]*[ \t]*$|\Z)")
_HEADING = re.compile(r"(?m)^(?:#{1,6} +(.+)|\*\*([^*\n]+)\*\*:? *)$")
_BOILERPLATE = re.compile(
    r"(?i)\W*(?:(?:system|environment|env|platform)(?: info\w*| details)?|validations?"
    r"|(?:used |which )?package manager.*|.*checklist|code of conduct"
    r"|.*willing to.*|participation|contributions?"
    r"|your environment|prerequisites|before submitting.*|is there an existing issue.*)\W*"
)
_NOISE = re.compile(
    r"(?im)^ *[-*] \[[ x]\] (?:I(?:'ve|'m| have| am| agree| searched| checked| confirm)|Follow our|Read the"
    r"|Check that|Make sure this)\b.*$"
    r"|^_No response_$|</?(?:details|summary|img|br)\b[^>\n]*>|!\[[^\]\n]*\]\([^)\n]*\)"
)
_LONG_LINK = re.compile(r"(?:https?://|data:)[^\s)>]{120,}")
_SYSTEM_DUMP = re.compile(r"(?m)^\s*(?:System|Binaries|npmPackages):\s*$")
_LEFT_OUT = "[…]"


def cleaned(text: str) -> str:
    """What is inside a code fence stays as it is, unless it describes the reporter's machine."""
    sections: list[list[str]] = [[""]]
    for piece, is_code in _pieces(text):
        if is_code:
            sections[-1] += [] if len(_SYSTEM_DUMP.findall(piece)) > 1 else [piece]
            continue
        for line in _LONG_LINK.sub(_without_payload, _NOISE.sub("", piece)).split("\n"):
            if _HEADING.fullmatch(line):
                sections.append([line])
            elif line.strip() or sections[-1][-1].strip():
                sections[-1].append(line)
    kept = (it for it in sections if "".join(it[1:]).strip() and not _BOILERPLATE.fullmatch(it[0]))
    return "\n".join(line for section in kept for line in section).strip()


def shortened(text: str, room: int) -> str:
    """From the top. A fence is kept whole or left out, and prose is cut between paragraphs."""
    if len(text) <= room:
        return text
    kept: list[str] = []
    for piece, is_code in _pieces(text):
        for block in [piece] if is_code else filter(str.strip, piece.split("\n\n")):
            if len(block) + 2 <= room:
                kept.append(block.strip("\n"))
            elif not is_code and room > len(_LEFT_OUT) * 20:
                kept.append(f"{block[: room - len(_LEFT_OUT) - 3].rpartition(' ')[0]} {_LEFT_OUT}")
            elif kept[-1:] != [_LEFT_OUT]:
                kept.append(_LEFT_OUT)
            else:
                continue
            room -= len(kept[-1]) + 2
    return "\n\n".join(kept)


def sentences_of(text: str) -> list[str]:
    """Those outside code fences."""
    prose = "\n\n".join(piece for piece, is_code in _pieces(text) if not is_code)
    return re.split(r"(?<=[.!?])\s|\n\n", prose)


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    position = 0
    for fence in _FENCE.finditer(text):
        yield text[position : fence.start()].removesuffix("\n"), False
        yield fence[0], True
        position = fence.end()
    yield text[position:], False


def _without_payload(link: re.Match[str]) -> str:
    """A playground's link holds its whole program, encoded."""
    return re.split(r"[?#,]", link[0])[0][:100]
