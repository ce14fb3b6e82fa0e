"""The cascade: where a SEARCH lies in a file. It matches whole lines, in one place or not at all."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz, process

from dengine_action.result import Refusal

FUZZY_THRESHOLD = 85
FUZZY_LEAD = 5
MAX_FUZZY_CHARS = 8_000
_ANCHORS = 8
_STARTS_TRIED = 12
_LINES_QUOTED = 15

EXACT, LINE_ENDS, TRAILING_SPACE, INDENTATION, FUZZY = (
    "exact",
    "line ends",
    "trailing whitespace",
    "indentation",
    "fuzzy",
)
_STEPS: dict[str, Callable[[str], str]] = {EXACT: str, TRAILING_SPACE: str.rstrip, INDENTATION: str.strip}


@dataclass(frozen=True)
class Place:
    lines: range
    how: str


@dataclass(frozen=True)
class Haystack:
    """A file's lines without their ends, with those the model saw and those an earlier block wrote."""

    path: str
    lines: Sequence[str]
    seen: Sequence[bool]
    fresh: Sequence[bool]


def find_literally(file: Haystack, search: Sequence[str]) -> Place | None:
    """The model cannot see line ends, so they never tell two places apart."""
    for only_seen in (True, False):
        for how, key in _STEPS.items():
            places = list(_occurrences([*map(key, file.lines)], [*map(key, search)]))
            if only_seen:
                places = [place for place in places if all(file.seen[place.start : place.stop])]
            places = [place for place in places if not any(file.fresh[place.start : place.stop])] or places
            if len(places) > 1:
                raise _ambiguous(file, search, places)
            if places:
                return Place(places[0], how)
        if all(file.seen):
            break
    return None


def holds_lines(lines: Sequence[str], search: Sequence[str]) -> bool:
    return any(_occurrences([*map(str.strip, lines)], [*map(str.strip, search)]))


def _occurrences(lines: list[str], search: list[str]) -> Iterator[range]:
    text, wanted = ("\n" + "\n".join(part) + "\n" for part in (lines, search))
    line, counted_to = 0, 0
    position = text.find(wanted)
    while position >= 0:
        line += text.count("\n", counted_to, position)
        counted_to = position
        yield range(line, line + len(search))
        position = text.find(wanted, position + 1)


def find_fuzzily(file: Haystack, search: Sequence[str]) -> Place:
    scored = _score_windows([line.strip() for line in file.lines], [line.strip() for line in search])
    seen = [(score, place) for score, place in scored if all(file.seen[place.start : place.stop])]
    if not seen or seen[0][0] < FUZZY_THRESHOLD:
        raise mismatch(file, search, scored[0][1] if scored else None)
    best_score, best = seen[0]
    for score, rival in seen:
        shared = len(range(max(best.start, rival.start), min(best.stop, rival.stop)))
        if shared * 2 <= min(len(best), len(rival)) and best_score - score < FUZZY_LEAD:
            raise _ambiguous(file, search, [best, rival])
    return Place(best, FUZZY)


def _score_windows(lines: list[str], search: list[str]) -> list[tuple[float, range]]:
    """The SEARCH's longest lines vote for where it starts; only the likeliest starts are scored in full."""
    wanted = "\n".join(search)
    if len(wanted) > MAX_FUZZY_CHARS:
        return []
    votes: Counter[int] = Counter()
    for offset in sorted(range(len(search)), key=lambda number: -len(search[number]))[:_ANCHORS]:
        for _, score, number in process.extract(
            search[offset], lines, scorer=fuzz.ratio, score_cutoff=50, limit=2_000
        ):
            votes[number - offset] += round(score * score)
    slack = range(-2, 3) if len(search) > 2 else range(1)
    windows = {
        range(max(start + early, 0), min(start + len(search) + late, len(lines)))
        for start, _ in votes.most_common(_STARTS_TRIED)
        for early in slack
        for late in slack
    }
    scored = [(fuzz.ratio(wanted, "\n".join(lines[at.start : at.stop])), at) for at in windows if at]
    return sorted(scored, key=lambda item: (-item[0], item[1].start, item[1].stop))


def mismatch(file: Haystack, search: Sequence[str], nearest: range | None) -> Refusal:
    message = f"This SEARCH is not in {file.path}:\n{_quoted(search)}"
    if nearest:
        real = _quoted(file.lines[nearest.start : nearest.stop])
        message += f"\nThe nearest real lines, from line {nearest.start + 1}:\n{real}"
    return Refusal(message)


def _ambiguous(file: Haystack, search: Sequence[str], places: list[range]) -> Refusal:
    lines = ", ".join(str(place.start + 1) for place in places[:10])
    return Refusal(
        f"This SEARCH fits {len(places)} places in {file.path} (lines {lines}). "
        f"Add neighbouring lines until it fits one:\n{_quoted(search)}"
    )


def _quoted(lines: Sequence[str]) -> str:
    return "\n".join(line[:300] for line in lines[:_LINES_QUOTED])
