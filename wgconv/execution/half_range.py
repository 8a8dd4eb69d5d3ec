"""The warning for an input that float16 cannot hold."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np

from wgconv.execution.ports import Port, PortData
from wgconv.ir import HALF, Array
from wgconv.runtime import Task

_LARGEST = float(np.finfo(HALF).max)


class HalfRangeCheck:
    """Looks through a call's arrays on another thread, while the device works."""

    def __init__(self, ports: Sequence[Port], given: Sequence[PortData]) -> None:
        self._peaks = {
            port.name: Task(_peak, item)
            for port, item in zip(ports, given, strict=True)
            if isinstance(item, np.ndarray) and port.dtype.kind == "f" and not port.on_host
        }

    def warn(self) -> None:
        for name, task in self._peaks.items():
            if (peak := task.result()) > _LARGEST:
                message = (
                    f"input {name!r} reaches {peak:g}, and fp16 holds no more than "
                    f'{_LARGEST:g}: use precision="fp32"'
                )
                warnings.warn(message, RuntimeWarning, stacklevel=3)


def _peak(array: Array) -> float:
    """The largest finite magnitude."""
    extremes = [float(array.min(initial=0)), float(array.max(initial=0))]
    if not np.isfinite(extremes).all():
        return _peak(array[np.isfinite(array)])
    return max(map(abs, extremes))
