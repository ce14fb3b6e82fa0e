"""What a reader of Markdown can see."""

import re

FENCED_CODE = re.compile(r"(?ms)^ {0,3}(`{3,}|~{3,}).*?(?:^ {0,3}\1|\Z)")

_HIDDEN = re.compile(
    r"<!--.*?-->|^[ >*-]*<!--(?!.*-->).*|^ {0,3}\[[^\]\n]+\]: *(?:#|<>)[^\n]*", re.DOTALL | re.MULTILINE
)
_INVISIBLE = re.compile("[\u200b\u2060\ufeff\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]")


def visible_lines(markdown: str) -> list[tuple[str, bool]]:
    """Each line, and whether it is code. An HTML comment inside code is in plain sight."""
    from markdown_it import MarkdownIt

    text = _INVISIBLE.sub("", markdown.replace("\r\n", "\n").replace("\r", "\n").replace("\u00a0", " "))
    lines = text.split("\n")
    tokens = MarkdownIt().parse(text)
    blocks = [token.map for token in tokens if token.type in ("fence", "code_block") and token.map]
    spans = "\n".join(
        it.content for token in tokens for it in token.children or [] if it.type == "code_inline"
    )
    visible: list[tuple[str, bool]] = []
    position = 0
    for start, stop in [*blocks, [len(lines), len(lines)]]:
        if prose := lines[position:start]:
            shown = _HIDDEN.sub(lambda found: found[0] if found[0] in spans else "", "\n".join(prose))
            visible += [(line, False) for line in shown.split("\n")]
        visible += [(line, True) for line in lines[start:stop]]
        position = stop
    return visible


def visible_text(markdown: str) -> str:
    return "\n".join(line for line, _ in visible_lines(markdown))


def visible_topic(title: str, body: str) -> str:
    """A title is plain text, so nothing in it hides or unhides the body."""
    return f"{_INVISIBLE.sub('', title)}\n\n{visible_text(body)}".strip()
