"""The passages of a changelog, a guide or a PR's body that bear on what an upgrade broke."""

import html
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from dengine_action.context.breakage import NAME
from dengine_action.node.requirements import Bump
from dengine_action.node.versions import is_newer, version_in

_BREAKING = re.compile(r"(?i)\bbreaking|\bmigrat|\bupgrad(?:e|ing) (?:from|to|guide)|\bmajor changes")
_REMOVAL = re.compile(r"(?i)\b(?:remov|renam|replac|deprecat|drop|no longer|instead|moved|now )")
_HEADING = re.compile(r"(#{1,6}) +(.*)|(\[?v?\d+\.\d+\.\d+.{0,60})")
_PASSAGE = re.compile(
    r"(?ms)^[ \t]*```.*?^[ \t]*```[^\n]*|^[^\n]*\S[^\n]*(?:\n(?![ \t]*(?:[*#-]|```))[^\n]*\S[^\n]*)*"
)
_LONGEST_PASSAGE = 700
_MOST_CHARS = 400_000
_LEAST_WORTH = 1.0


@dataclass(frozen=True)
class _Passage:
    heading: str
    text: str
    is_breaking: bool
    is_usage: bool
    """It tells how the new version is used, and not what changed."""


def matching_notes(texts: Mapping[str, str], bump: Bump, names: Mapping[str, float], room: int) -> str:
    """`texts` are by file name, and each name has a weight up to 1. The passages keep their order."""
    passages = [it for title, text in texts.items() for it in _passages(title, _plain(text), bump)]
    named = [names.keys() & NAME.findall(f"{it.text} {it.heading}") for it in passages]
    # A name that is everywhere tells little.
    weights = {name: names[name] * min(1, 6 / max(1, sum(name in it for it in named))) for name in names}

    def worth(at: int) -> float:
        passage, hits = passages[at], sum(weights[name] for name in named[at])
        if passage.is_usage:
            return 2 * hits if "```" in passage.text else hits
        tells_of_a_loss = bool(_REMOVAL.search(passage.text))
        return 2 * hits * (1 + tells_of_a_loss) + passage.is_breaking * (1 + tells_of_a_loss / 2)

    chosen = []
    for at in sorted(
        (it for it in range(len(passages)) if worth(it) >= _LEAST_WORTH), key=lambda it: -worth(it)
    ):
        if (cost := len(passages[at].heading + passages[at].text)) <= room:
            chosen.append(passages[at])
            room -= cost
    lines, heading = [], ""
    for passage in (it for it in dict.fromkeys(passages) if it in chosen):
        lines += [f"# {passage.heading}"] * (passage.heading != heading) + [passage.text]
        heading = passage.heading
    return "\n".join(lines)


def _plain(text: str) -> str:
    """Dependabot writes HTML. Links, and the numbers of commits and PRs, only cost tokens."""
    text = text[:_MOST_CHARS].replace("\r", "")
    if "</li>" in text or "</p>" in text:
        marks = {r"<h(\d)[^<>]*>": lambda it: f"\n\n{'#' * int(it[1])} ", "<li>\n?": lambda _: "\n- "}
        for pattern, mark in marks.items():
            text = re.sub(pattern, mark, text)
        text = re.sub(r"</?pre\b[^<>]*>", "\n```\n", text)
        tags = "a|p|ul|ol|li|code|em|strong|h\\d|details|summary|blockquote|br|img|div|span"
        text = html.unescape(re.sub(rf"</?(?:{tags})\b[^<>]*>", "", text))
    text = re.sub(r"!?\[([^\[\]\n]*)\]\([^()\s]*\)", r"\1", text)
    return re.sub(r" ?\((?:#\u200b?\d+|[0-9a-f]{7,40})\)|<!--[^<>]*-->|</?a\b[^<>]*>", "", text)


def _passages(title: str, text: str, bump: Bump) -> Iterator[_Passage]:
    above: dict[int, str] = {}
    is_readme, pending = title.lower().startswith("readme"), ""
    found = [it[0] for it in _PASSAGE.finditer(text)]
    for passage, following in zip(found, [*found[1:], ""], strict=False):
        first, _, rest = passage.partition("\n")
        if heading := _HEADING.fullmatch(first.strip()):
            # Changelogs put versions at any depth.
            level = 0 if version_in(first) else len(heading[1])
            above = {at: it for at, it in above.items() if at < level} | {level: heading[2] or heading[3]}
            passage = rest
        if passage and not pending and "```" not in passage and following.lstrip().startswith("```"):
            pending = f"{passage}\n"
            continue
        passage, pending = pending + passage, ""
        version = version_in(above.get(0, ""))
        if passage and (not version or (is_newer(version, bump.old) and not is_newer(version, bump.new))):
            is_breaking = bool(_BREAKING.search(" ".join([title, *above.values()])))
            is_breaking |= not is_readme and bool(_BREAKING.search(passage))
            place = " > ".join(
                dict.fromkeys([*filter(None, [version]), *[it for at, it in above.items() if at][-1:]])
            )
            yield _Passage(
                place[:100], passage[:_LONGEST_PASSAGE], is_breaking, is_readme and not is_breaking
            )
