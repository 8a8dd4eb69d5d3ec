"""Work on the host that can wait until the device is busy, where it delays nothing."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

Result = TypeVar("Result")

_thread = threading.local()


class Postponed(Generic[Result]):
    """A call that this thread makes in `run_postponed`, or else when it asks for the result."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work = work
        self._results: list[Result] = []
        _thread.latest = weakref.ref(self)

    def result(self) -> Result:
        if not self._results:
            self._results.append(self._work())
        return self._results[0]


def run_postponed() -> None:
    """Make this thread's latest such call, unless it has been dropped."""
    reference = getattr(_thread, "latest", None)
    if postponed := reference and reference():
        postponed.result()
