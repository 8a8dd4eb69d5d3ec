"""The warning for an input that float16 cannot hold."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Collection, Sequence

import numpy as np

from wgconv.execution.ports import Port, PortData
from wgconv.ir import FLOAT, Array
from wgconv.ir.precision import LARGEST_HALF, largest_finite
from wgconv.runtime import Postponed, Task, Tensor

_BYTES_PER_TASK = 2 << 20
_MOST_TASKS = 4


class HalfRangeCheck:
    """Looks through a call's arrays while the device works.

    With `read_back` it looks through float32 tensors too, for which the call must wait.
    """

    def __init__(self, ports: Sequence[Port], given: Sequence[PortData], read_back: bool) -> None:
        arrays = {}
        for port, item in zip(ports, given, strict=True):
            if read_back and isinstance(item, Tensor) and item.dtype == FLOAT:
                item = item.numpy()
            if isinstance(item, np.ndarray) and port.dtype.kind == "f" and not port.on_host:
                arrays[port.name] = item
        self._peaks = Postponed(lambda: {name: _find_peak(x) for name, x in arrays.items()})
        self.exempt: Collection[str] = ()
        """The inputs that turn out to stay float32."""

    def warn(self) -> None:
        for name, found in self._peaks.result().items():
            if (peak := found()) > LARGEST_HALF and name not in self.exempt:
                message = (
                    f"input {name!r} reaches {peak:g}, and fp16 holds no more than "
                    f'{LARGEST_HALF:g}: use precision="fp32"'
                )
                warnings.warn(message, RuntimeWarning, stacklevel=_callers_level())


def _find_peak(array: Array) -> Callable[[], float]:
    """Start to look for the largest finite magnitude. Only a large array repays waking threads."""
    count = min(array.nbytes // _BYTES_PER_TASK, _MOST_TASKS)
    if count < 2:
        peak = largest_finite(array)
        return lambda: peak
    axis = next((at for at, size in enumerate(array.shape) if size >= count), 0)
    tasks = [Task(largest_finite, part) for part in np.array_split(array, count, axis)]
    return lambda: max(task.result() for task in tasks)


def _callers_level() -> int:
    """The stack level of the user's call, which reaches a network by ways of several lengths."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("wgconv."):
        level, frame = level + 1, frame.f_back
    return level
