"""A request as search terms, and BM25 over them."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import Stemmer
from rapidfuzz.distance import Prefix

_MAX_TERMS = 32
_NOISE = re.compile(
    r"^(?:fix|feat|chore|refactor|perf|style|build|revert)\b(?=[(:!])|\(?#\d+\)?|https?://\S+"
)
_WORD = re.compile(r"[^\W\d][\w$]*(?:-[a-z]\w*)*")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_CODE_LIKE = re.compile(r"[a-z][A-Z]|[A-Za-z][_$][A-Za-z]|[A-Z]{2}[a-z]{2}")
_FILLER = frozenset(
    """a an the and or but if then else of to in on at by for from with without into as is are was were be been it
    its this that these those there not no do does don doesn did can could should would will must may when while
    where which who what how why so than too also only just more less some any all each every we you our your
    me my please make use using used add fix now instead via about has have had out up new let ts tsx js src
    correct correctly properly ensure avoid allow support improve prevent longer isn""".split()  # noqa: SIM905
)
_MARKED_AS_CODE = re.compile(r"`[^`\n]+`|\b[\w$]+\(\)")
_SATURATION = 1.4


def parts_of(name: str) -> list[str]:
    return [part.lower() for part in _PART.findall(name)]


class Query:
    """Counts its few terms in each text. On a one-shot run that is far quicker than building an index."""

    def __init__(self, request: str) -> None:
        self.request = request
        text = _NOISE.sub(" ", request)
        words = list(dict.fromkeys(_WORD.findall(text)))
        quoted = set(re.findall(r"[\w$]+", " ".join(_MARKED_AS_CODE.findall(text))))
        self.words = {piece for word in words for piece in word.split("-")}
        self.names = [word for word in words if _CODE_LIKE.search(word) or word in quoted]
        stemmer = Stemmer.Stemmer("english")
        parts = [part for word in words for part in parts_of(word) if len(part) > 1 and part not in _FILLER]
        # A stem is cut back to a prefix of its word, so that it can be found in unstemmed text.
        stems = [part[: Prefix.similarity(part, stemmer.stemWord(part))] for part in parts]
        stems = [stem if len(stem) > 3 else part for stem, part in zip(stems, parts, strict=True)]
        compounds = [word.lower() for word in words if len(parts_of(word)) > 1]
        compounds += [word.replace("-", "") for word in compounds]
        self.terms = list(dict.fromkeys(compounds[: _MAX_TERMS // 2] + stems))[:_MAX_TERMS]
        self._patterns = {term: _at_word_start(term) for term in self.terms}

    def counts(self, text: str) -> Counter[str]:
        lowered = text.lower()
        counts: Counter[str] = Counter()
        for term, pattern in self._patterns.items():
            if term in lowered:
                # A long term is rarely the middle of another word, so the slower search is not needed.
                counts[term] = lowered.count(term) if len(term) > 5 else len(pattern.findall(text))
        return +counts


def _at_word_start(term: str) -> re.Pattern[str]:
    """Finds `port` in port, basePort and BASE_PORT, but not in import."""
    lower, title, upper = (re.escape(form) for form in (term, term.title(), term.upper()))
    whole = "s?(?![a-z])" if len(term) <= 3 else ""
    return re.compile(f"(?:{lower}(?<![A-Za-z]{lower})|{title}|{upper}(?<![A-Z]{upper})){whole}")


def rarities(documents: Sequence[Counter[str]]) -> dict[str, float]:
    holders = Counter(term for counts in documents for term in counts)
    return {
        term: math.log(1 + (len(documents) - held + 0.5) / (held + 0.5)) for term, held in holders.items()
    }


def bm25(
    counts: Counter[str], rarity: dict[str, float], relative_length: float = 1, length_weight: float = 0
) -> float:
    damping = _SATURATION * (1 - length_weight + length_weight * relative_length)
    return sum(
        rarity.get(term, 0) * count * (_SATURATION + 1) / (count + damping) for term, count in counts.items()
    )
