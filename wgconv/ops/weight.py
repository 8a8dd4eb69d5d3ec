"""Constant data of a network, and arrays derived from it without being kept on the host."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy.typing as npt

Array = npt.NDArray[Any]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Weight:
    """A recipe for a host array: `make(*arguments)`, with weights among them computed first.

    Equal recipes are equal weights. That lets the plans for different input shapes fold and pack
    a layer's weights independently and still share one copy on the device, so `make` must be a
    module-level function and not a fresh closure.
    """

    shape: Shape
    make: Callable[..., Array]
    arguments: tuple[Hashable, ...] = ()

    @staticmethod
    def of(array: Array) -> Weight:
        """Wrap an array that nobody will change. The result equals only itself."""
        return Weight(array.shape, lambda: array)

    def array(self) -> Array:
        """Compute the values. The caller must not write to them."""
        return self.make(*(a.array() if isinstance(a, Weight) else a for a in self.arguments))
