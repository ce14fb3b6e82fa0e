"""A request as search terms."""

import re
from itertools import pairwise

import Stemmer
from rapidfuzz.distance import Prefix

Counts = dict[str, int]

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Japanese, Chinese and Korean letters, which touch the names and paths between them."""
IDENTIFIER = re.compile(r"[\w$]+")

_MOST_TERMS = 32
_MOST_NAMES = 40
_TERMS_IN_A_SHORT_REQUEST = 10
_NOISE = re.compile(
    r"^(?:fix|feat|chore|refactor|perf|style|build|revert)\b(?=[(:!])|\(?#\d+\)?|https?://\S+"
)
_WORD = re.compile(r"(?:[^\W\d]|\$)[\w$]*(?:-[a-z]\w*)*")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_CODE_LIKE = re.compile(r"[a-z\d][A-Z]|[A-Za-z][_$][A-Za-z\d]|[A-Z]{2}[a-z]{2}")
_MARKED_AS_CODE = re.compile(r"`[^`\n]+`|(?<![\w$])[\w$]+\(\)")
_FILLER = frozenset(
    """a an the and or but if then else of to in on at by for from with without into as is are was were be
    been it its this that these those there not no do does don doesn did can could should would will must may
    when while where which who what how why so than too also only just more less some any all each every we
    you our your me my please make use using used add fix now instead via about has have had out up new let ts
    tsx js src correct correctly properly ensure avoid allow support improve prevent longer isn
    """.split()  # noqa: SIM905
)


class Query:
    """Counts its few terms in each text. On a one-shot run that is far quicker than building an index."""

    def __init__(self, request: str) -> None:
        self.request = request
        text = _NOISE.sub(" ", request)
        words = _WORD.findall(re.sub(f"[{UNSPACED}]+", " ", text))
        quoted = set(IDENTIFIER.findall(" ".join(_MARKED_AS_CODE.findall(text))))
        self.words = {*words, *(piece for word in words for piece in word.split("-"))}
        names = dict.fromkeys(word for word in words if _CODE_LIKE.search(word) or word in quoted)
        self.names = [*names][:_MOST_NAMES]
        """The words that are surely identifiers."""
        stems = _stems(words)
        compounds = [word.lower() for word in dict.fromkeys([*names, *words]) if len(_parts_of(word)) > 1]
        compounds += [word.replace("-", "") for word in compounds]
        letter_pairs = re.findall(f"(?=([{UNSPACED}]{{2}}))", text)
        terms = [*compounds[: _MOST_TERMS // 2], *filter(None, stems), *letter_pairs]
        self.terms = list(dict.fromkeys(terms))[:_MOST_TERMS]
        self.term_weight = min(1, _TERMS_IN_A_SHORT_REQUEST / (len(self.terms) or 1))
        """Each word of a long request says less about where the change lies."""
        self.is_a_report = len(self.terms) == _MOST_TERMS
        self._spellings = {term: _spellings(term) for term in self.terms}
        pairs = [(a, b) for a, b in pairwise(stems) if a != b and a in self.terms and b in self.terms]
        self._phrases = {
            (first, second): re.compile(rf"{re.escape(first)}[a-z]{{0,4}}[^a-z\n]{{0,3}}{re.escape(second)}")
            for first, second in pairs[:_MOST_TERMS]
        }

    def counts(self, text: str) -> Counts:
        lowered = text.lower()
        counts = {}
        for term, spellings in self._spellings.items():
            if term in lowered:
                found = sum(len(it.findall(text)) for it in spellings) if spellings else lowered.count(term)
                if found:
                    counts[term] = found
        return counts

    def phrases(self, text: str, counts: Counts) -> Counts:
        """The request's neighbouring words that are neighbours in the text too."""
        possible = [pair for pair in self._phrases if pair[0] in counts and pair[1] in counts]
        lowered = text.lower() if possible else ""
        return {" ".join(pair): 1 for pair in possible if self._phrases[pair].search(lowered)}


def compound_names(text: str) -> list[str]:
    """Words such as addToCart or max_age, which are surely identifiers."""
    return [word for word in dict.fromkeys(IDENTIFIER.findall(text)) if _CODE_LIKE.search(word)]


def _parts_of(name: str) -> list[str]:
    return [part.lower() for part in _PART.findall(name)]


def _stems(words: list[str]) -> list[str]:
    """In order, with an empty string for filler. Each is a prefix of its word, to be found in raw text."""
    stemmer = Stemmer.Stemmer("english")
    stems = []
    for part in (part for word in words for part in _parts_of(word)):
        stem = part[: Prefix.similarity(part, stemmer.stemWord(part))]
        stems.append("" if len(part) < 2 or part in _FILLER else stem if len(stem) > 3 else part)
    return stems


def _spellings(term: str) -> list[re.Pattern[str]]:
    """They find `port` in port, basePort and BASE_PORT, but not in import.

    A long term is rarely the middle of another word, and needs none. Each starts with a literal, which
    makes three searches several times quicker than one alternation.
    """
    if len(term) > 5 or not term.isascii():
        return []
    lower, title, upper = (re.escape(form) for form in (term, term.title(), term.upper()))
    end = "s?(?![a-z])" if len(term) <= 3 else ""
    starts = (f"{lower}(?<![A-Za-z]{lower})", title, f"{upper}(?<![A-Z]{upper})")
    return [re.compile(start + end) for start in starts]
