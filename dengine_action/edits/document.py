"""One file under edit. Every byte outside a change stays as it was."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import takewhile

from rapidfuzz.distance import Indel

from dengine_action.edits import matching
from dengine_action.edits.indentation import indent_of, reindent
from dengine_action.edits.matching import Haystack, Place
from dengine_action.edits.merging import Conflict, merge
from dengine_action.edits.reply import Block
from dengine_action.plumbing.safety import MASK, valid_unicode
from dengine_action.result import Refusal
from dengine_action.source.kinds import split_lines

BOM = "\ufeff"
_MOST_DIVIDERS = 20


@dataclass(frozen=True, slots=True)
class _Line:
    text: str
    end: str
    seen: bool = True
    fresh: bool = True


class Document:
    def __init__(self, path: str, text: str, seen_lines: Container[int]) -> None:
        self._path = path
        self._bom = BOM if text.startswith(BOM) else ""
        self._lines = []
        lines = split_lines(text.removeprefix(BOM))
        for number, line in enumerate(lines):
            body = line.removesuffix("\r")
            self._lines.append(_Line(body, line[len(body) :] + "\n", number in seen_lines, fresh=False))
        self._lacks_final_newline = bool(lines) and not text.endswith("\n")
        if self._lacks_final_newline:
            end = self._lines[-2].end if lines[1:] else "\n"
            self._lines[-1] = replace(self._lines[-1], text=lines[-1], end=end)

    @property
    def text(self) -> str:
        parts = [part for line in self._lines for part in (line.text, line.end)]
        return self._bom + "".join(parts[:-1] if self._lacks_final_newline else parts)

    def apply(self, block: Block) -> str:
        """Returns the step of the cascade that placed the block."""
        file = Haystack(
            self._path,
            [valid_unicode(line.text) for line in self._lines],
            [line.seen for line in self._lines],
            [line.fresh for line in self._lines],
        )
        search, wanted = self._halves(block, file)
        if not "".join(search).strip():
            if "".join(file.lines).strip():
                raise Refusal(f"{self._path} already exists. To change it, put lines from it in SEARCH.")
            self._write(range(len(self._lines)), file, wanted)
            return "created"
        place = matching.find_literally(file, search)
        if place is None:
            search, wanted = _without_blank_edges(search, wanted)
            place = matching.find_literally(file, search) or matching.find_fuzzily(file, search)
        has_other_ends = any(line.end != "\n" for line in self._lines[place.lines.start : place.lines.stop])
        try:
            self._write(place.lines, file, _in_the_files_words(place, file, search, wanted))
        except Conflict:
            raise matching.mismatch(file, search, place.lines) from None
        return matching.LINE_ENDS if place.how == matching.EXACT and has_other_ends else place.how

    def _halves(self, block: Block, file: Haystack) -> tuple[list[str], list[str]]:
        """With several divider lines, the real one is the first that is not a line of the file."""
        for divider in block.dividers[:_MOST_DIVIDERS]:
            search, wanted = block.split_at(divider)
            search, wanted = _without_bom(search), _without_bom(wanted)
            if divider == block.dividers[-1]:
                return search, wanted
            if not matching.holds_lines(file.lines, [*search, block.lines[divider]]):
                if wanted[-1].strip() == "=======" and not self._path.endswith((".md", ".rst", ".txt")):
                    raise Refusal(f"A block for {self._path} has a second `=======` line before its end.")
                return search, wanted
        raise Refusal(f"A block for {self._path} has too many `=======` lines to tell which one divides it.")

    def _write(self, place: range, file: Haystack, wanted: Sequence[str]) -> None:
        old = self._lines[place.start : place.stop]
        end = old[0].end if old else "\n"
        new: list[_Line] = []
        for step in Indel.opcodes(file.lines[place.start : place.stop], wanted):
            if step.tag == "equal":
                new += old[step.src_start : step.src_end]
                continue
            if old:
                end = old[min(step.src_start, len(old) - 1)].end
            new += [_Line(text, end) for text in wanted[step.dest_start : step.dest_end]]
        hides_bytes = any(valid_unicode(line.text) != line.text for line in old)
        for line in (line for line in new if line.fresh):
            if MASK in line.text or (hides_bytes and "\ufffd" in line.text):
                raise Refusal(
                    f"This line of {self._path} holds a secret or bytes that are not UTF-8, "
                    f"so it must stay as it is:\n{line.text[:300]}"
                )
        self._lines[place.start : place.stop] = new


def _without_bom(lines: list[str]) -> list[str]:
    return [line.removeprefix(BOM) for line in lines[:1]] + lines[1:]


def _without_blank_edges(search: list[str], wanted: list[str]) -> tuple[list[str], list[str]]:
    for _ in ("end", "start"):
        search, wanted = search[::-1], wanted[::-1]
        blank = [len(list(takewhile(lambda line: not line.strip(), lines))) for lines in (search, wanted)]
        search, wanted = search[blank[0] :], wanted[min(blank) :]
    return search, wanted


def _in_the_files_words(place: Place, file: Haystack, search: list[str], wanted: list[str]) -> list[str]:
    """The replacement, as the model would have written it had it copied the file exactly."""
    real = file.lines[place.lines.start : place.lines.stop]
    if place.how == matching.EXACT:
        return wanted
    pairs = _aligned(search, real)
    indented_search = reindent(search, pairs, [*search, "", *wanted], file.lines)
    if not _only_search_lost_its_indent(search, wanted, real):
        wanted = reindent(wanted, pairs, [*search, "", *wanted], file.lines)
    if place.how == matching.FUZZY:
        return merge(indented_search, real, wanted)
    kept = list(wanted)
    for step in Indel.opcodes([*map(str.rstrip, indented_search)], [*map(str.rstrip, wanted)]):
        if step.tag == "equal":
            kept[step.dest_start : step.dest_end] = real[step.src_start : step.src_end]
    return kept


def _only_search_lost_its_indent(search: list[str], wanted: list[str], real: Sequence[str]) -> bool:
    return bool(wanted) and indent_of(search[0]) != indent_of(real[0]) == indent_of(wanted[0]) != ""


def _aligned(search: Sequence[str], real: Sequence[str]) -> list[tuple[str, str]]:
    matcher = SequenceMatcher(None, [*map(str.strip, search)], [*map(str.strip, real)], autojunk=False)
    return [
        pair
        for _, start, stop, first, last in matcher.get_opcodes()
        if stop - start == last - first
        for pair in zip(search[start:stop], real[first:last], strict=True)
        if pair[1].strip()
    ]
