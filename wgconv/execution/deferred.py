"""Results that stay in the kernels' layout until something other than a layer looks at them.

That spares layers that are called in turn, `y = second(first(x))`, two conversions each.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from wgconv.ir.constants import Shape
from wgconv.runtime import CommandList, Tensor, empty

_FLOAT32 = np.dtype("float32")


class Deferred(Tensor):
    """A float32 tensor that gets its memory, and its values from `packed`, on first use."""

    __slots__ = ("_packed", "_unpacking")

    def __init__(self, packed: Tensor, shape: Shape, unpacking: Callable[[], CommandList]) -> None:
        self.device, self.shape, self.dtype, self.offset = packed.device, shape, _FLOAT32, 0
        self.size = math.prod(shape)
        self.nbytes = 4 * self.size
        self._unpacking = unpacking
        self._packed: Tensor | None = packed
        """None once the tensor has its own memory, which anyone may then change."""

    def _unpack(self) -> None:
        with self.device._lock:
            if self._packed is not None:
                plain = empty(self.shape, self.dtype, self.device)
                self._unpacking().run(self._packed, plain)
                super().__init__(self.device, plain._buffer, plain._lease, self.shape, self.dtype)
                self._packed = None

    if not TYPE_CHECKING:  # A type checker would take every name for an attribute.

        def __getattr__(self, name):
            """Python comes here for the slots that are still empty: those about memory."""
            if name in ("_buffer", "_key", "_lease", "nbytes", "offset", "size"):
                self._unpack()
            return object.__getattribute__(self, name)
