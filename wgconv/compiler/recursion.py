"""What Python needs in order to build and walk large trees."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_FRAMES = 40_000
_lock = threading.Lock()
_found: list[tuple[int, bool]] = []
"""The recursion limit and the collector's state that each translation in progress found."""


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Make room on the stack for trees as deep as the parser lets them be.

    The cycle collector waits meanwhile: it would scan a growing tree again and again, so that ten
    times the source took twenty times as long.
    """
    with _lock:
        _found.append((sys.getrecursionlimit(), gc.isenabled()))
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
        gc.disable()
    try:
        yield
    finally:
        with _lock:
            limit, collecting = _found.pop()
            sys.setrecursionlimit(limit)
            if collecting:
                gc.enable()
