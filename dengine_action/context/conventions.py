"""The repo's own rules for the model: `conventions` and AGENTS.md, under one small cap."""

import re
from collections.abc import Iterator, Sequence

from dengine_action.context.picks import can_show
from dengine_action.context.query import Query
from dengine_action.settings import Convention
from dengine_action.workspace.paths import folders_above, join
from dengine_action.workspace.snapshot import LINK_MODE, Snapshot

MAX_RULE_CHARS = 1_200
_LONGEST_GUIDE = 100_000
_INSTRUCTION = re.compile(
    r"\b(?:use|prefer|avoid|never|always|must|should|do not|don't|no|keep|only)\b", re.I
)
_ABOUT_TOOLS = re.compile(r"\b(?:p?npm|npx|yarn|git|run|commits?|PRs?|pull requests?|CI)\b")


def rules_for(
    paths: Sequence[str], conventions: Sequence[Convention], snapshot: Snapshot, query: Query
) -> str:
    local = [path.removeprefix(f"{snapshot.repo.folder}/") for path in paths]
    rules = [f"- {rule}" for rule in matching_rules(conventions, [*paths, *local])]
    lines = list(dict.fromkeys(line for guide in _guides(paths, snapshot) for line in _statements(guide)))
    if len("\n".join(rules + lines)) > MAX_RULE_CHARS:
        # The model runs nothing, so only rules about code are kept, those nearest the request first.
        lines = [
            line for line in lines if _INSTRUCTION.search(line) and not _ABOUT_TOOLS.search(line)
        ] or lines
        lines.sort(key=lambda line: -len(query.counts(line)))
    kept: list[str] = []
    room = MAX_RULE_CHARS
    for line in (rule[:MAX_RULE_CHARS] for rule in rules + lines):
        if len(line) <= room:
            kept.append(line)
            room -= len(line) + 1
    return "\n".join(kept)


def matching_rules(conventions: Sequence[Convention], paths: Sequence[str]) -> list[str]:
    if not conventions:
        return []
    from dengine_action.plumbing.globs import matcher

    return [item.rule for item in conventions if any(map(matcher(item.paths), paths))]


def _guides(paths: Sequence[str], snapshot: Snapshot) -> Iterator[str]:
    """The text of each AGENTS.md above the paths, deepest first."""
    folders = {"", *(folder for path in paths for folder in folders_above(path))}
    for folder in sorted(folders, key=lambda folder: (-len(folder), folder)):
        path = join(folder, "AGENTS.md")
        if path in snapshot and snapshot.entries[path].mode == LINK_MODE:
            # Many repos keep one guide under several tools' names.
            path = join(folder, snapshot.repo.git("cat-file", "blob", snapshot.oid(path)))
        if path.endswith(".md") and can_show(path, snapshot):
            yield snapshot.text(path).removeprefix("\ufeff")[:_LONGEST_GUIDE]


def _statements(guide: str) -> list[str]:
    """Paragraphs and list items, each on one line."""
    blocks = re.split(r"\n\s*\n|\n(?=\s*(?:[-*#]|\d+\.))", guide)
    lines = (" ".join(re.sub(r"(?m)^#+ .*", "", block).split()) for block in blocks)
    return [line for line in lines if line]
