"""The builder's ways to rearrange and to pick elements."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from wgconv.builder.elementwise import ElementwiseBuilder
from wgconv.builder.nodes import axis_of
from wgconv.ir import (
    INT32,
    INT64,
    Array,
    QuantizedConstant,
    Shape,
    UnsupportedError,
    Value,
)
from wgconv.ops.gather import Gather, GatherElements
from wgconv.ops.iterator import MAX_RANK
from wgconv.ops.movement import Concat, Expand, Reshape, Slice, Transpose
from wgconv.ops.pad import Pad
from wgconv.ops.shapes import replaced
from wgconv.ops.take import IndexSelect

MAX_INDICES = 1 << 24


class MovementBuilder(ElementwiseBuilder):
    """Adds operators that move elements, and leaves out those that would move nothing."""

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        """One size may be -1, for whatever is left."""
        sizes = tuple(shape)
        if sizes.count(-1) == 1 and (known := -math.prod(sizes)):
            sizes = replaced(sizes, sizes.index(-1), x.size // known)
        if min(sizes, default=0) < 0 or math.prod(sizes) != x.size:
            raise ValueError(f"cannot reshape {x.shape} to {tuple(shape)}")
        if len(sizes) > MAX_RANK:
            raise UnsupportedError(f"rank {len(sizes)} is not supported, only up to {MAX_RANK}")
        if isinstance(x.constant, QuantizedConstant):
            return Value.of(x.constant.reshaped(sizes))
        return x if sizes == x.shape else self.add(Reshape(sizes), x)

    def unsqueeze(self, x: Value, axes: Sequence[int]) -> Value:
        rank = len(x.shape) + len(axes)
        new = {range(rank)[axis] for axis in axes if -rank <= axis < rank}
        if len(new) != len(axes):
            raise ValueError(f"cannot insert the axes {tuple(axes)} into the shape {x.shape}")
        sizes = iter(x.shape)
        return self.reshape(x, [1 if axis in new else next(sizes) for axis in range(rank)])

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        if isinstance(x.constant, QuantizedConstant):
            Transpose(tuple(order)).shape(x.shape)  # It raises unless the order suits the shape.
            return Value.of(x.constant.transposed(tuple(order)))
        unchanged = list(order) == list(range(len(x.shape)))
        return x if unchanged else self.add(Transpose(tuple(order)), x)

    def expand(self, x: Value, shape: Sequence[int]) -> Value:
        op = Expand(tuple(shape))
        return x if op.shape(x.shape) == x.shape else self.add(op, x)

    def cut(self, x: Value, ranges: dict[int, range]) -> Value:
        """The given ranges of some axes, and all of the others."""
        whole = tuple(range(size) for size in x.shape)
        box = tuple(ranges.get(axis, everything) for axis, everything in enumerate(whole))
        return x if box == whole else self.add(Slice(box), x)

    def slice(
        self, x: Value, starts: Shape, ends: Sequence[int | None], axes: Shape, steps: Shape
    ) -> Value:
        """As ONNX's. Without `axes` it takes the first ones, and without `steps` each element."""
        ranges = {}
        each = (axes or range(len(starts)), starts, ends, steps or (1,) * len(starts))
        for axis, start, end, step in zip(*each, strict=True):
            along = axis_of(x, axis)
            size = x.shape[along]
            # Going backwards from before the first element, it still takes that element.
            ranges[along] = range(size)[max(start, -size) : end : step]
        return self.cut(x, ranges)

    def split(self, x: Value, axis: int, sizes: Sequence[int]) -> list[Value]:
        if min(sizes) < 0 or sum(sizes) > x.shape[axis]:
            raise ValueError(f"cannot split axis {axis} of {x.shape} into {tuple(sizes)}")
        starts = np.cumsum([0, *sizes]).tolist()
        return [
            self.cut(x, {axis: range(at, at + n)}) for at, n in zip(starts, sizes, strict=False)
        ]

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        return parts[0] if len(parts) == 1 else self.add(Concat(axis), *parts)

    def pad(
        self, x: Value, before: Shape, after: Shape, mode: str = "constant", value: float = 0.0
    ) -> Value:
        """Pad as many last axes as there are counts. A negative count crops."""
        leading = (0,) * (len(x.shape) - len(before))
        op = Pad(leading + before, leading + after, mode, value)
        return self.add(op, x) if any(before + after) else x

    def gather(self, x: Value, axis: int, indices: Value) -> Value:
        """NumPy's `take`. An index may count from the end, and raises if it is out of range."""
        return self.add(Gather(axis), x, self.wrap_index(indices, x.shape[axis]))

    def gather_elements(self, x: Value, axis: int, indices: Value) -> Value:
        """NumPy's `take_along_axis`, without broadcasting."""
        return self.add(GatherElements(axis), x, self.wrap_index(indices, x.shape[axis]))

    def wrap_index(self, indices: Value, size: Value | int) -> Value:
        """Indices into an axis as int32 from 0. The call raises if one is out of range."""
        if indices.dtype.kind != "i":
            raise UnsupportedError(f"indices must be signed integers, and are {indices.dtype}")
        if indices.dtype not in (INT32, INT64):
            indices = self.cast(indices, INT32)
        return self.apply("wrap_index", indices, size)

    def index_select(self, x: Value, axis: int, indices: Sequence[int] | Array) -> Value:
        """The axis becomes one of these indices, whatever shape they come in."""
        check_indices(np.size(indices))
        return self.add(IndexSelect(axis, tuple(np.ravel(indices).tolist())), x)

    def pick(self, x: Value, index: int) -> Value:
        """`x[index]`."""
        return self.reshape(self.cut(x, {0: range(index, index + 1)}), x.shape[1:])

    def tile(self, x: Value, repeats: Sequence[int]) -> Value:
        if len(repeats) != len(x.shape) or min(repeats, default=0) < 0:
            raise ValueError(f"expected a count for each axis of {x.shape}, got {tuple(repeats)}")
        for axis, count in enumerate(repeats):
            if count != 1:
                outer, size, inner = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
                rows = self.reshape(x, (math.prod(outer), 1, size * math.prod(inner)))
                x = self.reshape(self.expand(rows, (1, count, 1)), (*outer, count * size, *inner))
        return x


def check_indices(count: int) -> None:
    """Refuse a table of positions before it is made, if it is too long for the host to hold."""
    if count > MAX_INDICES:
        raise ValueError(f"it needs a table of {count:,} positions, beyond {MAX_INDICES:,}")
