"""Refuses work that cannot fit in the host's memory, before the system kills it for trying."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def capacity() -> float:
    """The bytes of memory of this machine, or of its container.

    Windows does not say. It does not overcommit either, so there the allocation itself fails.
    """
    limits = [math.inf]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for name in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(name).read_text()))
    return min(limits)


def check_fits(needed: int, what: str) -> None:
    if needed > capacity():
        raise ValueError(
            f"{what} would take {needed / 2**30:,.1f} GiB of memory, "
            f"and this machine has {capacity() / 2**30:,.1f} GiB"
        )
