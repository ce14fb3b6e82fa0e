"""The repo's own rules for the model: `conventions` and AGENTS.md, each rule whole or not at all."""

import re
from collections.abc import Sequence
from posixpath import dirname

from dengine_action.context.picks import can_show, not_shown, why_not_shown
from dengine_action.context.query import Query
from dengine_action.settings import Convention
from dengine_action.workspace.paths import folders_above, join
from dengine_action.workspace.snapshot import LINK_MODE, Snapshot

MAX_RULE_CHARS = 2_400
_LONGEST_GUIDE = 100_000
_INSTRUCTION = re.compile(
    r"\b(?:use|prefer|avoid|never|always|must|should|do not|don't|no|keep|only)\b", re.I
)
_ABOUT_TOOLS = re.compile(r"\b(?:p?npm|npx|yarn|git|run|commits?|PRs?|pull requests?|CI)\b")


def rules_for(
    paths: Sequence[str], conventions: Sequence[Convention], snapshot: Snapshot, query: Query
) -> tuple[str, list[str]]:
    """The rules, and a note for each guide that could not be used."""
    local = [path.removeprefix(f"{snapshot.repo.folder}/") for path in paths]
    rules = [f"- {rule}" for rule in matching_rules(conventions, [*paths, *local])]
    guides, notes = _read_guides(paths, snapshot)
    lines = list(dict.fromkeys(line for statements in guides.values() for line in statements))
    if len("\n".join(rules + lines)) > MAX_RULE_CHARS:
        # The model runs nothing, so only rules about code are kept, those nearest the request first.
        lines = [
            line for line in lines if _INSTRUCTION.search(line) and not _ABOUT_TOOLS.search(line)
        ] or lines
    kept, room = set(), MAX_RULE_CHARS - len("\n".join(rules))
    for line in sorted(lines, key=lambda line: -len(query.counts(line))):
        if len(line) < room:
            kept.add(line)
            room -= len(line) + 1
    no_room = f"has no rule about code that fits in the {MAX_RULE_CHARS:,} characters for rules"
    notes += [not_shown(path, no_room) for path, said in guides.items() if said and kept.isdisjoint(said)]
    return "\n".join([*rules, *(line for line in lines if line in kept)]), notes


def matching_rules(conventions: Sequence[Convention], paths: Sequence[str]) -> list[str]:
    if not conventions:
        return []
    from dengine_action.plumbing.globs import matcher

    return [item.rule for item in conventions if any(map(matcher(item.paths), paths))]


def _read_guides(paths: Sequence[str], snapshot: Snapshot) -> tuple[dict[str, list[str]], list[str]]:
    """The statements of each AGENTS.md above the paths, deepest first, and notes on what was not read."""
    folders = {"", *(folder for path in paths for folder in folders_above(path))}
    named = (join(it, "AGENTS.md") for it in sorted(folders, key=lambda folder: (-len(folder), folder)))
    guides, notes = {}, []
    for guide in filter(snapshot.__contains__, named):
        path = guide
        if snapshot.entries[guide].mode == LINK_MODE:
            # Many repos keep one guide under several tools' names.
            path = join(dirname(guide), snapshot.repo.git("cat-file", "blob", snapshot.oid(guide)))
        if path not in snapshot or not path.endswith(".md"):
            notes.append(not_shown(guide, "is a link that leads to no committed Markdown file"))
        elif not can_show(path, snapshot):
            notes.append(not_shown(path, why_not_shown(path, snapshot)))
        else:
            text = snapshot.text(path).removeprefix("\ufeff")
            guides[guide] = _statements(text[:_LONGEST_GUIDE])
            if len(text) > _LONGEST_GUIDE:
                guides[guide] = guides[guide][:-1]
                notes.append(f"Only the first {_LONGEST_GUIDE:,} characters of {guide} were read.")
    return guides, notes


def _statements(guide: str) -> list[str]:
    """Each is a whole rule: a paragraph or a bullet, with its steps, sub-points and examples."""
    from markdown_it import MarkdownIt

    lines = re.split(r"\r\n?|\n", guide)
    rules: list[str] = []
    takes_more = False
    for token in MarkdownIt().parse(guide):
        is_bullet = token.type == "list_item_open" and token.level == 1 and token.markup in "-*+"
        is_block = token.level == 0 and token.type not in ("bullet_list_open", "hr", "html_block")
        if token.map is None or not (is_bullet or is_block):
            takes_more &= token.type != "bullet_list_close" or token.level > 0
            continue
        text = "\n".join(lines[token.map[0] : token.map[1]]).rstrip()
        if token.type == "heading_open":
            takes_more = False
        elif rules and (takes_more or token.type in ("fence", "code_block")):
            rules[-1] += f"\n{text}"
            takes_more = is_bullet
        else:
            rules.append(text)
            takes_more = not is_bullet and text.endswith(":")
    return rules
