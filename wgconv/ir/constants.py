"""Constant data of a network, and arrays derived from it without being kept on the host."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Constant:
    """A recipe for a host array: `make(*arguments)`, with weights among them computed first.

    Equal recipes are equal weights. That lets the plans for different input shapes fold and pack
    a layer's weights independently and still share one copy on the device, so `make` must be a
    module-level function and not a fresh closure.
    """

    shape: Shape
    make: Callable[..., Array]
    arguments: tuple[Hashable, ...] = ()

    @staticmethod
    def of(array: Array) -> Constant:
        """Wrap an array that nobody will change. The result equals only itself."""
        return Constant(array.shape, lambda: array)

    def array(self) -> Array:
        """Compute the values. The caller must not write to them."""
        return self.make(*(a.array() if isinstance(a, Constant) else a for a in self.arguments))


def sliced(weight: Constant, rows: range) -> Constant:
    """A range of the weight's first axis."""
    if len(rows) == weight.shape[0]:
        return weight
    return Constant((len(rows), *weight.shape[1:]), _rows, (weight, rows))


def padded_to_vec4(weight: Constant) -> Constant:
    """A vector, with zeros up to a multiple of four elements."""
    extra = -weight.shape[0] % 4
    return Constant((weight.shape[0] + extra,), np.pad, (weight, (0, extra))) if extra else weight


def _rows(array: Array, rows: range) -> Array:
    return array[rows.start : rows.stop]
