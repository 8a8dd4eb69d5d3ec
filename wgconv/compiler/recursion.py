"""Room on Python's stack for trees as deep as the parser lets them be."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_FRAMES = 40_000
_lock = threading.Lock()
_limits: list[int] = []
"""The limit that each translation in progress found, in any thread."""


@contextmanager
def deep_recursion() -> Iterator[None]:
    with _lock:
        _limits.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_limits[-1], _FRAMES))
    try:
        yield
    finally:
        with _lock:
            sys.setrecursionlimit(_limits.pop())
