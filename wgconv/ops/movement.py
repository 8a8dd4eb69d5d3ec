"""Operators that are copies with other strides."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wgconv.ir import (
    Array,
    Emitter,
    GraphBuilder,
    Layout,
    Operand,
    Region,
    Shape,
    TileRule,
    Value,
)
from wgconv.ir.regions import extents
from wgconv.ops.iterator import View
from wgconv.ops.shapes import (
    broadcast,
    broadcast_region,
    check_axes,
    check_rank,
    regrouped_axes,
    regrouped_operand,
    replaced,
)
from wgconv.ops.strided import MovementOp, ViewOp, clear_padding, copy
from wgconv.rounding import round_up


@dataclass(frozen=True)
class Concat(MovementOp):
    """Any number of inputs, one after another along `axis`."""

    axis: int

    def shape(self, *inputs: Shape) -> Shape:
        for shape in inputs:
            check_axes("Concat", (self.axis,), shape)
        if len({replaced(shape, self.axis, 0) for shape in inputs}) != 1:
            raise ValueError(
                f"Concat expects shapes that differ only on axis {self.axis}, but got {inputs}"
            )
        return replaced(inputs[0], self.axis, sum(shape[self.axis] for shape in inputs))

    def compute(self, *inputs: Array) -> Array:
        return np.concatenate(inputs, self.axis)

    def reads_views(self, position: int) -> bool:
        return True

    def parts(self, shapes: Sequence[Shape], result: Operand) -> Sequence[Operand] | None:
        whole_vectors = self.axis == 1 and not any(shape[1] % 4 for shape in shapes)
        if result.layout is Layout.NHWC4 and not whole_vectors:
            return None
        return self._views(shapes, result)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        pieces = [operand for operand in inputs if operand.shape[self.axis]]
        views = self._views([piece.shape for piece in pieces], output)
        # A piece may spill zeros into the lanes of the next, which is therefore copied after it.
        for piece, view in zip(pieces, views, strict=True):
            if piece.buffer is not output.buffer:
                copy(emitter, piece.shape, View.of(piece), View.of(view))
        if self.axis == 1 and views[-1].origin % 4:
            clear_padding(emitter, output)

    def _views(self, shapes: Sequence[Shape], result: Operand) -> list[Operand]:
        strides = result.strides
        pairs = zip(shapes, self._starts(shapes), strict=True)
        return [result.viewed(shape, strides, start * strides[self.axis]) for shape, start in pairs]

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        wanted = region[self.axis]
        regions = []
        for shape, start in zip(shapes, self._starts(shapes), strict=True):
            inside = slice(max(wanted.start - start, 0), max(wanted.stop - start, 0))
            span = range(shape[self.axis])[inside] or range(0)
            regions.append((*region[: self.axis], span, *region[self.axis + 1 :]))
        return TileRule(self, tuple(regions))

    def _starts(self, shapes: Sequence[Shape]) -> list[int]:
        return list(itertools.accumulate((shape[self.axis] for shape in shapes[:-1]), initial=0))


@dataclass(frozen=True)
class Slice(ViewOp):
    """The positions in one range for each axis. Steps may be negative."""

    ranges: tuple[range, ...]

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_rank("Slice", len(self.ranges), shape)
        for span, size in zip(self.ranges, shape, strict=True):
            if span and not (0 <= span[0] < size and 0 <= span[-1] < size):
                raise ValueError(f"Slice expects ranges within {shape}, but got {self.ranges}")
        return tuple(map(len, self.ranges))

    def compute(self, *inputs: Array) -> Array:
        return np.asarray(inputs[0][np.ix_(*self.ranges)])

    def restride(self, x: Operand) -> Operand:
        pairs = list(zip(self.ranges, x.strides, strict=True))
        # The step of a single position may be too large for the shader's integers.
        strides = tuple(stride * (span.step if len(span) > 1 else 1) for span, stride in pairs)
        offset = sum(span.start * stride for span, stride in pairs)
        return x.viewed(self.shape(x.shape), strides, offset)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        ranges, needed = [], []
        for taken, wanted in zip(self.ranges, region, strict=True):
            span = taken[wanted.start : wanted.stop]
            low, high = sorted((span[0], span[-1]))
            ranges.append(range(span.start - low, span.stop - low, span.step))
            needed.append(range(low, high + 1))
        return TileRule(Slice(tuple(ranges)), (tuple(needed),))


@dataclass(frozen=True)
class Transpose(ViewOp):
    """The output's axis i is the input's axis order[i]."""

    order: tuple[int, ...]

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_rank("Transpose", len(self.order), shape)
        check_axes("Transpose", self.order, shape)
        return tuple(shape[axis] for axis in self.order)

    def compute(self, *inputs: Array) -> Array:
        return inputs[0].transpose(self.order)

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        # Channels last on the way into a network are nearly NHWC4 as they are.
        if self.order == (0, 3, 1, 2):
            return current, Layout.NHWC4
        return current, current[0] if self.order[1:2] == (1,) else Layout.ROW_MAJOR

    def restride(self, x: Operand) -> Operand:
        strides = x.strides
        return x.viewed(self.shape(x.shape), tuple(strides[axis] for axis in self.order))

    def undoing(self, shape: Shape, operand: Shape) -> Transpose:
        return Transpose(tuple(map(self.order.index, range(len(shape)))))

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return TileRule(self, (tuple(region[self.order.index(a)] for a in range(len(region))),))


@dataclass(frozen=True)
class Expand(ViewOp):
    """The input, broadcast against a tensor of shape `size`."""

    size: Shape

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        if min(self.size, default=0) < 0:
            raise ValueError(f"Expand expects sizes of 0 or more, but got {self.size}")
        return broadcast(shape, self.size)

    def compute(self, *inputs: Array) -> Array:
        return np.broadcast_to(inputs[0], self.shape(inputs[0].shape))

    def restride(self, x: Operand) -> Operand:
        shape = self.shape(x.shape)
        return x.viewed(shape, View.of(x, shape).strides)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return TileRule(Expand(tuple(map(len, region))), (broadcast_region(shapes[0], region),))


@dataclass(frozen=True)
class Reshape(ViewOp):
    """The same elements in row-major order."""

    size: Shape

    is_view = True

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        if min(self.size, default=0) < 0 or math.prod(shape) != math.prod(self.size):
            raise ValueError(f"cannot reshape a tensor of shape {shape} to {self.size}")
        return self.size

    def compute(self, *inputs: Array) -> Array:
        return inputs[0].reshape(self.size)

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return (Layout.ROW_MAJOR,), Layout.ROW_MAJOR

    def restride(self, x: Operand) -> Operand | None:
        """None where axes are merged that do not continue each other in memory."""
        old, new = x.strides, [0] * len(self.size)
        for before, after in regrouped_axes(x.shape, self.size):
            pairs = itertools.pairwise(before)
            if any(old[outer] != old[inner] * x.shape[inner] for outer, inner in pairs):
                return None
            stride = old[before[-1]]
            for axis in reversed(after):
                new[axis] = stride
                stride *= self.size[axis]
        return x.viewed(self.size, tuple(new))

    def undoing(self, shape: Shape, operand: Shape) -> Reshape | None:
        """None where the operand has only some of the axes that were split from one."""
        expanded, size = regrouped_operand(operand, self.size, shape)
        return Reshape(size) if expanded == operand else None

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        """Each run of axes that is regrouped can be cut along its outermost axis alone."""
        needed = [range(size) for size in shapes[0]]
        computed = [range(size) for size in self.size]
        for before, after in regrouped_axes(shapes[0], self.size):
            step_in = math.prod(shapes[0][axis] for axis in before[1:])
            step_out = math.prod(self.size[axis] for axis in after[1:])
            step = math.lcm(step_in, step_out)
            wanted = region[after[0]]
            start = wanted.start * step_out // step * step
            stop = round_up(wanted.stop * step_out, step)
            needed[before[0]] = range(start // step_in, stop // step_in)
            computed[after[0]] = range(start // step_out, stop // step_out)
        return TileRule(Reshape(tuple(map(len, computed))), (tuple(needed),), tuple(computed))


def cropped(graph: GraphBuilder, value: Value, region: Region) -> Value:
    """A region of a value, which is still a constant if the value is one."""
    if value.constant is not None:
        return Value.of(value.constant.cropped(region), value.dtype)
    return value if extents(region) == value.shape else graph.add(Slice(region), value)
