"""How many of the repo's tools the machine can hold at once."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_BYTES_FOR_A_TOOL = 2 * 2**30


@cache
def most_in_memory() -> int:
    """A container may have less than its host."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return max(memory // _BYTES_FOR_A_TOOL, 1)


def most_at_work() -> int:
    return min(os.cpu_count() or 1, most_in_memory())
