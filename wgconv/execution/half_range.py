"""The warning for an input that float16 cannot hold."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence

import numpy as np

from wgconv.execution.ports import Port, PortData
from wgconv.ir.precision import LARGEST_HALF, largest_finite
from wgconv.runtime import Task


class HalfRangeCheck:
    """Looks through a call's arrays on another thread, while the device works."""

    def __init__(self, ports: Sequence[Port], given: Sequence[PortData]) -> None:
        self._peaks = {
            port.name: Task(largest_finite, item)
            for port, item in zip(ports, given, strict=True)
            if isinstance(item, np.ndarray) and port.dtype.kind == "f" and not port.on_host
        }
        self.exempt: Collection[str] = ()
        """The inputs that turn out to stay float32."""

    def warn(self) -> None:
        for name, task in self._peaks.items():
            if (peak := task.result()) > LARGEST_HALF and name not in self.exempt:
                message = (
                    f"input {name!r} reaches {peak:g}, and fp16 holds no more than "
                    f'{LARGEST_HALF:g}: use precision="fp32"'
                )
                warnings.warn(message, RuntimeWarning, stacklevel=3)
