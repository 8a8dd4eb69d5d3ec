"""Constant data of a network, and arrays derived from it without being kept on the host."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import field

import numpy as np
import numpy.typing as npt

from wgconv.ir.records import record
from wgconv.ir.regions import Region, crop, extents, whole
from wgconv.ir.types import Array, DType, Shape


@record()
class Constant:
    """A recipe for a host array: `make(*arguments)`, with constants among them computed first.

    Equal recipes are equal constants. That lets the plans for different input shapes fold and pack
    a layer's weights independently and still share one copy on the device, so `make` must be a
    module-level function and not a fresh closure.
    """

    shape: Shape
    make: Callable[..., Array]
    arguments: tuple[Hashable, ...] = ()

    _hash: int = field(default=0, init=False, repr=False, compare=False)

    def __hash__(self) -> int:
        if not self._hash:  # A recipe may be deep, and a plan looks it up many times.
            object.__setattr__(self, "_hash", hash((self.make, self.arguments)))
        return self._hash

    @staticmethod
    def of(array: Array) -> Constant:
        """Wrap an array that nobody will change. The result equals only itself."""
        return Constant(array.shape, lambda: array)

    @staticmethod
    def by_content(values: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Constant:
        """Copy a small array. The result equals any other of the same content."""
        array = np.asarray(values, dtype)
        return Constant(array.shape, _from_bytes, (array.tobytes(), array.dtype.str, array.shape))

    @staticmethod
    def full(shape: Shape, number: float, dtype: DType) -> Constant:
        return Constant(shape, np.full, (shape, number, dtype))

    @property
    def dtype(self) -> DType:
        return self.array().dtype

    def array(self) -> Array:
        """Compute the values. The caller must not write to them."""
        return self.make(*[a.array() if isinstance(a, Constant) else a for a in self.arguments])

    def reshaped(self, shape: Shape) -> Constant:
        return self if shape == self.shape else Constant(shape, np.reshape, (self, shape))

    def cropped(self, region: Region) -> Constant:
        """A region of the first axes, and all of the others."""
        region += whole(self.shape[len(region) :])
        shape = extents(region)
        return self if shape == self.shape else Constant(shape, crop, (self, region))


def _from_bytes(data: bytes, dtype: str, shape: Shape) -> Array:
    return np.ndarray(shape, dtype, data)
