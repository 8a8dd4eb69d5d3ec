"""Combining a window of neighbours along each of some axes: pooling and interpolation.

The host works out each output position's window, so padding, rounding and coordinate rules never
reach the kernel, and any region of the output is just a run of rows from those tables.
"""

from __future__ import annotations

import functools
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wgconv.ir import (
    FLOAT,
    Array,
    Constant,
    DType,
    Emitter,
    Layout,
    Operand,
    Region,
    Shape,
    SingleResultOp,
    TileRule,
)
from wgconv.ops.elementwise import Elementwise
from wgconv.ops.iterator import View, launch_strided, longest_loop
from wgconv.ops.reduce import Reduce
from wgconv.ops.shapes import replaced
from wgconv.ops.strided import intermediate
from wgconv.rounding import ceil_div

# In the order of the constants in window.comp.
KINDS = ("max", "average", "weighted", "sum")

JOINT_TAPS = 64
"""Two axes go in one launch while their windows hold no more elements than this."""

PIECE_TAPS = 1024
"""A longer window is combined in pieces, and those in a further launch."""


@dataclass(frozen=True)
class Taps:
    """Along `axis`, output position i combines count[i] inputs, `step` apart from first[i]."""

    axis: int
    first: tuple[int, ...]
    count: tuple[int, ...]
    weights: tuple[tuple[float, ...], ...]
    """For each position: a weight for each tap, or for an average the one divisor of their sum."""
    step: int = 1

    @staticmethod
    def of(axis: int, first: Array, count: Array, weights: Array, step: int = 1) -> Taps:
        # Rounded, so that the windows of equal tiles are equal.
        rows = tuple(map(tuple, weights.astype(np.float32).tolist()))
        return Taps(axis, tuple(first.tolist()), tuple(count.tolist()), rows, step)


@dataclass(frozen=True)
class Windows:
    """Windows along several axes, all of one of KINDS. An empty window gives `fill`."""

    kind: str
    taps: tuple[Taps, ...]
    fill: float = 0.0

    def shape(self, shape: Shape) -> Shape:
        for taps in self.taps:
            shape = replaced(shape, taps.axis, len(taps.first))
        return shape

    def emit(self, emitter: Emitter, source: Operand, output: Operand) -> None:
        if all(self._spans_axis(taps, source.shape[taps.axis]) for taps in self.taps):
            axes = tuple(taps.axis for taps in self.taps)
            Reduce("max" if self.kind == "max" else "mean", axes).emit(emitter, (source,), output)
            return
        passes = self._passes(source.shape, longest_loop(emitter.target, PIECE_TAPS))
        if self.kind == "average" and len(passes) > 1:
            self._emit_quotient_of_sums(emitter, source, output)
            return
        # Only maxima are sure to lose nothing in the type of the result.
        between = output if self.kind == "max" else replace(output, dtype=FLOAT)
        for windows in passes[:-1]:
            result = intermediate(emitter, windows.shape(source.shape), between)
            windows._launch(emitter, source, result)
            source = result
        passes[-1]._launch(emitter, source, output)

    def _emit_quotient_of_sums(self, emitter: Emitter, source: Operand, output: Operand) -> None:
        """An average of several passes divides once, so that a whole quotient comes out whole."""
        sums = intermediate(emitter, output.shape, replace(output, dtype=FLOAT))
        replace(self, kind="sum").emit(emitter, source, sums)
        rank = len(output.shape)
        table = Constant(_divisor_table(self.taps, rank).shape, _divisor_table, (self.taps, rank))
        divisors = Operand(emitter.constant(table, FLOAT), table.shape, Layout.ROW_MAJOR, FLOAT)
        Elementwise.of("div", FLOAT, FLOAT).emit(emitter, (sums, divisors), output)

    def _spans_axis(self, taps: Taps, size: int) -> bool:
        """Whether this is global pooling, which a reduction does with many more invocations."""
        plain_mean = self.kind == "average" and taps.weights == ((size,),)
        return taps.count == (size,) and (self.kind == "max" or plain_mean)

    def _passes(self, shape: Shape, longest: int) -> list[Windows]:
        # Shrinking first keeps what lies between no larger than the input or the output.
        waiting = sorted(self.taps, key=lambda taps: len(taps.first) / shape[taps.axis])
        passes = []
        while waiting:
            joint = math.prod(max(*taps.count, 1) for taps in waiting[:2])
            taken = 2 if joint <= min(JOINT_TAPS, longest) else 1
            # The outer axis in the outer loop.
            together = tuple(sorted(waiting[:taken], key=lambda taps: taps.axis))
            passes += replace(self, taps=together)._in_pieces(longest)
            del waiting[:taken]
        return passes

    def _in_pieces(self, longest: int) -> list[Windows]:
        taps = self.taps[0]
        if max(taps.count) <= longest:
            return [self]
        first, count, weights = np.array(taps.first), np.array(taps.count), np.array(taps.weights)
        pieces = ceil_div(max(taps.count), longest)
        starts = longest * np.arange(pieces)
        if self.kind == "weighted":
            weights = np.pad(weights[:, : pieces * longest], ((0, 0), (0, pieces * longest)))
            weights = weights[:, : pieces * longest].reshape(-1, longest)
        else:
            weights = np.repeat(weights, pieces, axis=0)
        split = Taps.of(
            taps.axis,
            (first[:, None] + starts * taps.step).ravel(),
            np.clip(count[:, None] - starts, 0, longest).ravel(),
            weights,
            taps.step,
        )
        ones = np.ones((len(first), 1))
        joined = Taps.of(taps.axis, pieces * np.arange(len(first)), ceil_div(count, longest), ones)
        join = Windows("max" if self.kind == "max" else "sum", (joined,), self.fill)
        return [replace(self, taps=(split,)), *join._in_pieces(longest)]

    def _launch(self, emitter: Emitter, source: Operand, output: Operand) -> None:
        rank = len(output.shape)
        # An absent outer axis is the tables' row 0: one tap, of weight one.
        rows, strides, steps = [View.coordinate(rank, None)] * 2, [0, 0], [0, 0]
        length = 1
        for which, taps in enumerate(self.taps, 2 - len(self.taps)):
            rows[which] = View.coordinate(rank, taps.axis, length)
            strides[which], steps[which] = source.strides[taps.axis], taps.step
            length += len(taps.first)
        width = max(len(taps.weights[0]) for taps in self.taps)
        axes = [taps.axis for taps in self.taps]
        launch_strided(
            emitter,
            "window",
            output.shape,
            (View.of(output), View.of(source).without(axes), *rows),
            emitter.constant(Constant((length, 2), _span_table, (self.taps,)), "int32"),
            emitter.constant(
                Constant((length, width), _weight_table, (self.taps, width)), "float32"
            ),
            push={
                "strides": strides,
                "steps": steps,
                "width": width,
                "fill": self.fill,
                "range": _integer_range(output.dtype),
            },
            constants={"KIND": KINDS.index(self.kind), "TO_INTEGERS": output.dtype.kind != "f"},
            defines={"MEASURE": 0},
            avoid=axes,
            work=2 * math.prod(max(taps.count) for taps in self.taps),
        )

    def tile(self, region: Region) -> TileRule:
        needed = list(region)
        cut = []
        for taps in self.taps:
            rows = slice(region[taps.axis].start, region[taps.axis].stop)
            first, count = np.array(taps.first[rows]), np.array(taps.count[rows])
            used = count > 0
            last = first + (count - 1) * taps.step
            low, high = (int(first[used].min()), int(last[used].max())) if used.any() else (0, 0)
            needed[taps.axis] = range(low, high + 1)
            moved = tuple(np.where(used, first - low, 0).tolist())
            cut.append(Taps(taps.axis, moved, taps.count[rows], taps.weights[rows], taps.step))
        return TileRule(FixedWindows(replace(self, taps=tuple(cut))), (tuple(needed),))


class WindowOp(SingleResultOp):
    """An operator that is a set of windows once its input's shape is known."""

    writes_views = True

    @abstractmethod
    def windows(self, shape: Shape) -> Windows: ...

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        # The four lanes of a vec4 share one window.
        across_channels = any(taps.axis == 1 for taps in self.windows(shapes[0]).taps)
        layout = Layout.ROW_MAJOR if across_channels else current[0]
        return (layout,), layout

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        self.windows(inputs[0].shape).emit(emitter, inputs[0], output)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return self.windows(shapes[0]).tile(region)


@dataclass(frozen=True)
class FixedWindows(WindowOp):
    """A region of a pooling or an interpolation."""

    fixed: Windows

    def windows(self, shape: Shape) -> Windows:
        return self.fixed

    def shape(self, *inputs: Shape) -> Shape:
        return self.fixed.shape(*inputs)

    def dtype(self, *inputs: DType) -> DType:
        return inputs[0]


def _span_table(axes: tuple[Taps, ...]) -> Array:
    return np.vstack([(0, 1), *(np.column_stack((taps.first, taps.count)) for taps in axes)])


def _weight_table(axes: tuple[Taps, ...], width: int) -> Array:
    blocks = [np.ones((1, 1)), *(np.array(taps.weights) for taps in axes)]
    return np.vstack([np.pad(block, ((0, 0), (0, width - block.shape[1]))) for block in blocks])


def _divisor_table(axes: tuple[Taps, ...], rank: int) -> Array:
    """The divisor of each window. It broadcasts along an axis on which all are equal."""
    columns = []
    for taps in axes:
        weights = taps.weights[:1] if len(set(taps.weights)) == 1 else taps.weights
        columns.append(np.reshape(weights, replaced((1,) * rank, taps.axis, -1)))
    return functools.reduce(np.multiply, columns)


def _integer_range(dtype: DType) -> tuple[float, float]:
    """The least and the greatest float32 that an integer type holds."""
    if dtype.kind == "f":
        return 0, 0
    beyond = np.float32(np.iinfo(dtype).max + 1)
    return np.iinfo(dtype).min, math.floor(np.nextafter(beyond, np.float32(0)))
