"""Round-robin order."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import TypeVar

_Item = TypeVar("_Item")


def in_turns(lists: Iterable[Iterable[_Item]]) -> list[_Item]:
    """The first of each list, then the second of each, and so on."""
    return [it for turn in zip_longest(*lists) for it in turn if it is not None]
