"""A tensor that is put together by strided copies, as a compiled model describes its movements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wgconv.ir import Emitter, Layout, Operand, Shape
from wgconv.ops.iterator import View
from wgconv.ops.strided import MovementOp, copy, fill


class Strided(NamedTuple):
    """Positions among a tensor's elements in row-major order."""

    offset: int
    strides: Shape

    def extent(self, sizes: Shape) -> range:
        """From the lowest position to the highest."""
        reaches = [(size - 1) * stride for size, stride in zip(sizes, self.strides, strict=True)]
        lowest = self.offset + sum(min(reach, 0) for reach in reaches)
        return range(lowest, lowest + sum(map(abs, reaches)) + 1)

    def is_dense(self, sizes: Shape) -> bool:
        """Whether it meets each position of its extent once."""
        return self.is_one_to_one(sizes) and len(self.extent(sizes)) == math.prod(sizes)

    def is_one_to_one(self, sizes: Shape) -> bool:
        """Whether each stride steps over all that the shorter ones reach."""
        reach = 0
        for stride, size in sorted(zip(map(abs, self.strides), sizes, strict=True)):
            if size > 1 and stride <= reach:
                return False
            reach += stride * (size - 1)
        return True


class StridedCopy(NamedTuple):
    sizes: Shape
    source: Strided
    target: Strided


@dataclass(frozen=True)
class Raster(MovementOp):
    """One copy from each input, in order. What none of them writes is zero.

    It cannot be tiled: its positions count through whole tensors, and say nothing of their axes.
    """

    size: Shape
    copies: tuple[StridedCopy, ...]

    def shape(self, *inputs: Shape) -> Shape:
        if len(inputs) != len(self.copies) or min(self.size, default=0) < 0:
            raise ValueError(f"{len(self.copies)} copies do not suit {len(inputs)} inputs")
        for (sizes, *ends), source in zip(self.copies, inputs, strict=True):
            for end, shape in zip(ends, (source, self.size), strict=True):
                if min(sizes, default=0) < 1 or len(end.strides) != len(sizes):
                    raise ValueError(f"there is no copy of {sizes} with strides {end.strides}")
                extent = end.extent(sizes)
                if extent.start < 0 or max(extent.stop, 0) > math.prod(shape):
                    raise ValueError(f"a copy of {sizes} passes the ends of the shape {shape}")
            if math.prod(sizes) > math.prod(self.size):
                raise ValueError(f"a copy of {sizes} is larger than its result, {self.size}")
        return self.size

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return [Layout.ROW_MAJOR] * len(shapes), Layout.ROW_MAJOR

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        count = math.prod(self.size)
        if not any(math.prod(s) == count and target.is_dense(s) for s, _, target in self.copies):
            fill(emitter, output.shape, 0, View.of(output))
        for (sizes, source, target), x in zip(self.copies, inputs, strict=True):
            copy(emitter, sizes, _view(x, sizes, source), _view(output, sizes, target))


def _view(operand: Operand, sizes: Shape, at: Strided) -> View:
    # The stride of a single position may be too large for the shader's integers.
    strides = tuple(stride * (size > 1) for size, stride in zip(sizes, at.strides, strict=True))
    return View.of(operand.viewed(sizes, strides, at.offset))
