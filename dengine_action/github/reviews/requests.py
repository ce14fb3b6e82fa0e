"""Tells a request to address the review from any other."""

import re

ADDRESS_THE_REVIEW = "Address the review comments"

_ASKS = re.compile(
    r"(?is)(?:(?:please|can you|could you|now)\W+)*"
    r"(?:address|apply|resolve|fix|handle|implement|incorporate|respond to|take care of|act on|go through)"
    r"(?: (?:all|of|the|my|our|these|those|this|open|remaining|unresolved|latest|new|pr|code|@?[\w-]+'s))*"
    r" (?:review(?:ers?'?s?)? (?:comments?|feedback|suggestions?|threads?|notes|nits)\b(?P<rest>.*)"
    r"|(?:reviews?|comments|feedback|suggestions?|nits|requested changes)(?:\W+(?:above|please|thanks))*\W*)"
)
_SAYS_NOTHING_MORE = re.compile(
    r"(?i)(?:\W+(?:above|below|here|please|thanks|thank you|[io]n th(?:is|e) PR))*\W*"
)


def asks_for_the_review(request: str) -> bool:
    return not request or bool(_ASKS.fullmatch(request))


def is_plain(request: str) -> bool:
    """As against "...except the one on x", which is for the model to weigh, suggestions included."""
    asked = _ASKS.fullmatch(request)
    return not asked or bool(_SAYS_NOTHING_MORE.fullmatch(asked["rest"] or ""))
