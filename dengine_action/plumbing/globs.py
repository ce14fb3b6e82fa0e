"""Path patterns, as .gitignore spells them."""

from collections.abc import Callable, Iterable

from pathspec import GitIgnoreSpec


def matcher(patterns: Iterable[str], *, anchored: bool = False) -> Callable[[str], bool]:
    """Brackets are plain characters, since route folders such as [id] are common in TypeScript repos."""
    lines = []
    for pattern in patterns:
        negation = "!" if pattern.startswith("!") else ""
        body = pattern.removeprefix("!").replace("\\", "/").removeprefix("./").replace("[", r"\[")
        root = "/" if anchored and not body.startswith("/") else ""
        lines += [negation + root + choice for choice in _expand_braces(body)]
    return GitIgnoreSpec.from_lines(lines).match_file


def _expand_braces(pattern: str) -> list[str]:
    before, _, rest = pattern.partition("{")
    choices, closed, after = rest.partition("}")
    if not closed:
        return [pattern]
    return [before + choice + tail for choice in choices.split(",") for tail in _expand_braces(after)]
