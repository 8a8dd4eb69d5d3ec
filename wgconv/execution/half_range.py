"""The warning for an input that float16 cannot hold."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Collection, Sequence

import numpy as np

from wgconv.execution.ports import Port, PortData
from wgconv.ir import FLOAT
from wgconv.ir.precision import LARGEST_HALF, largest_finite
from wgconv.runtime import Task, Tensor


class HalfRangeCheck:
    """Looks through a call's arrays on another thread, while the device works.

    With `read_back` it looks through float32 tensors too, for which the call must wait.
    """

    def __init__(self, ports: Sequence[Port], given: Sequence[PortData], read_back: bool) -> None:
        self._peaks: dict[str, Task[float]] = {}
        for port, item in zip(ports, given, strict=True):
            if read_back and isinstance(item, Tensor) and item.dtype == FLOAT:
                item = item.numpy()
            if isinstance(item, np.ndarray) and port.dtype.kind == "f" and not port.on_host:
                self._peaks[port.name] = Task(largest_finite, item, postponed=True)
        self.exempt: Collection[str] = ()
        """The inputs that turn out to stay float32."""

    def warn(self) -> None:
        for name, task in self._peaks.items():
            if (peak := task.result()) > LARGEST_HALF and name not in self.exempt:
                message = (
                    f"input {name!r} reaches {peak:g}, and fp16 holds no more than "
                    f'{LARGEST_HALF:g}: use precision="fp32"'
                )
                warnings.warn(message, RuntimeWarning, stacklevel=_callers_level())


def _callers_level() -> int:
    """The stack level of the user's call, which reaches a network by ways of several lengths."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("wgconv."):
        level, frame = level + 1, frame.f_back
    return level
