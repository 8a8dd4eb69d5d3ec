"""Float constants that a model stores as narrow integers with scales."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from wgconv.ir.constants import Constant
from wgconv.ir.records import record
from wgconv.ir.regions import Region, whole
from wgconv.ir.types import Array, Shape
from wgconv.rounding import ceil_div


@record(kw_only=True)
class QuantizedConstant(Constant):
    """The floats `(integers - zero) * scale + offset`.

    It can stand wherever a float constant does. Operators that know it keep it narrow on the
    device, and all others see floats.
    """

    integers: Constant
    scale: Constant
    """It has an element for each block of the integers, and so have `zero` and `offset`."""

    zero: Constant
    offset: Constant | None
    block: Shape
    """A block's size along each axis. The last may be short."""

    limits: range
    """The values that the integers' type has."""

    __hash__ = Constant.__hash__

    @staticmethod
    def from_integers(
        integers: Constant,
        scale: Constant,
        zero: Constant | None = None,
        offset: Constant | None = None,
        *,
        bits: int = 8,
        block: Shape | None = None,
        signed: bool | None = None,
    ) -> QuantizedConstant:
        """`integers` are int8 or uint8, of which `bits` are in use.

        Blocks share each axis out evenly unless `block` is given. `signed` spares a look at the
        integers, where they are costly to compute.
        """
        shape, grid = integers.shape, scale.shape
        zero = zero or Constant(grid, np.zeros, (grid, "int8"))
        if len(grid) == len(shape) and 0 not in shape + grid:
            block = block or tuple(map(ceil_div, shape, grid))
        if not block or min(block) < 1 or tuple(map(ceil_div, shape, block)) != grid:
            raise ValueError(f"scales of shape {grid} do not suit weights of shape {shape}")
        if zero.shape != grid or (offset and offset.shape != grid):
            raise ValueError(f"expected zero points and offsets of the scales' shape, {grid}")
        signed = integers.array().dtype.kind == "i" if signed is None else signed
        lowest = -(1 << bits - 1) if signed else 0
        return QuantizedConstant(
            shape,
            _dequantized,
            (integers, scale, zero, offset, block),
            integers=integers,
            scale=scale,
            zero=zero,
            offset=offset,
            block=block,
            limits=range(lowest, lowest + (1 << bits)),
        )

    @property
    def bits(self) -> int:
        return len(self.limits).bit_length() - 1

    @property
    def centered(self) -> Constant:
        """`integers - zero`, as int16."""
        return Constant(self.shape, _centered, (self.integers, self.zero, self.block))

    def varies_along(self) -> list[int]:
        """The axes that have several blocks."""
        return [axis for axis, count in enumerate(self.scale.shape) if count > 1]

    def reshaped(self, shape: Shape) -> Constant:
        """It stays quantised if the axes that have several blocks stay as they are."""
        places = {(math.prod(shape[:axis]), size): axis for axis, size in enumerate(shape)}
        grid, block = [1] * len(shape), list(shape)
        for old in self.varies_along():
            new = places.get((math.prod(self.shape[:old]), self.shape[old]))
            if new is None:
                return Constant.reshaped(self, shape)
            grid[new], block[new] = self.scale.shape[old], self.block[old]
        if not shape:
            return Constant.reshaped(self, shape)
        return self._like(self.integers.reshaped(shape), lambda c: c.reshaped((*grid,)), block)

    def transposed(self, order: Shape) -> QuantizedConstant:
        def permuted(constant: Constant) -> Constant:
            shape = tuple(constant.shape[axis] for axis in order)
            return Constant(shape, np.transpose, (constant, order))

        return self._like(permuted(self.integers), permuted, [self.block[axis] for axis in order])

    def cropped(self, region: Region) -> Constant:
        """It stays quantised if the region starts where blocks do."""
        region += whole(self.shape[len(region) :])
        if not all(region) or any(region[a].start % self.block[a] for a in self.varies_along()):
            return Constant.cropped(self, region)
        axes = zip(region, self.block, strict=True)
        blocks = tuple(range(span.start // size, ceil_div(span.stop, size)) for span, size in axes)
        return self._like(self.integers.cropped(region), lambda c: c.cropped(blocks), self.block)

    def _like(
        self, integers: Constant, change: Callable[[Constant], Constant], block: Sequence[int]
    ) -> QuantizedConstant:
        """Other integers, with one change to the scales, the zero points and the offsets."""
        parameters = change(self.scale), change(self.zero), self.offset and change(self.offset)
        return self.from_integers(
            integers, *parameters, bits=self.bits, block=(*block,), signed=self.limits.start < 0
        )


def spread(by_block: Array, block: Shape, shape: Shape) -> Array:
    """One number for each block, as an array that broadcasts to `shape`."""
    for axis, count in enumerate(by_block.shape):
        if 1 < count < shape[axis]:
            by_block = by_block.take(np.arange(shape[axis]) // block[axis], axis)
    return by_block


def _centered(integers: Array, zero: Array, block: Shape) -> Array:
    return np.asarray(integers.astype(np.int16) - spread(zero, block, integers.shape))


def _dequantized(
    integers: Array, scale: Array, zero: Array, offset: Array | None, block: Shape
) -> Array:
    values = _centered(integers, zero, block).astype(np.float32)
    with np.errstate(all="ignore"):  # A quantiser gives a mask of -inf an infinite scale.
        values *= spread(scale, block, values.shape)
        if offset is not None:
            values += spread(offset, block, values.shape)
    return values
