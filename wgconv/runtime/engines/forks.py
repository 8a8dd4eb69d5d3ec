"""No driver survives a fork: a child must neither use nor release what its parent opened."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable

from wgconv.errors import DeviceError

_handlers: list[Callable[[], bool]] = []
_forked = False


def on_fork(abandon: Callable[[], bool]) -> None:
    """A child calls `abandon`, which lets go of all devices and says whether a driver is loaded."""
    _handlers.append(abandon)


def check() -> None:
    """Raise DeviceError in a process that was forked with a driver loaded."""
    if _forked:
        raise DeviceError(
            "a GPU driver does not survive a fork, and this process was forked after it was "
            'loaded. Use multiprocessing\'s "spawn" method, or fork before the first device is '
            "opened"
        )


def _abandon_drivers() -> None:
    global _forked
    for abandon in _handlers:
        _forked |= abandon()
    # NVIDIA's exit handler crashes here and takes the parent's queue with it. C's handlers run last
    # to first, after Python has finished, so this one ends the child before that.
    if _forked and hasattr(libc := ctypes.CDLL(None), "on_exit"):
        libc.on_exit(libc._exit, None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_drivers)
