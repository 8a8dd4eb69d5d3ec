"""Python drops a Ctrl-C that lands in a finaliser, and each turn of a loop runs several."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def kept_interrupts() -> Iterator[Callable[[], None]]:
    """Gives a function that raises such an interrupt again, as the end of the block does too."""
    dropped: list[KeyboardInterrupt] = []
    report = sys.unraisablehook

    def keep(unraisable: sys.UnraisableHookArgs) -> None:
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            dropped.append(KeyboardInterrupt())
        else:
            report(unraisable)

    def raise_dropped() -> None:
        if dropped:
            raise dropped.pop()

    if threading.current_thread() is not threading.main_thread():  # No Ctrl-C comes here.
        yield raise_dropped
        return
    try:
        sys.unraisablehook = keep
        yield raise_dropped
    finally:
        sys.unraisablehook = report
    raise_dropped()
