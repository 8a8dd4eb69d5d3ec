"""Picking positions along axes from lists made on the host."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wgconv.ir import Array, Constant, Emitter, Operand, Region, Shape, TileRule
from wgconv.ops.iterator import View, launch_strided
from wgconv.ops.shapes import check_axes, replaced
from wgconv.ops.strided import MovementOp, copy, fill, filled_vector, intermediate

OUTSIDE = -1
"""In place of a position: the output holds the fill value there."""


@dataclass(frozen=True)
class Take(MovementOp):
    """For each (axis, positions), the output's position i is the input's positions[i]."""

    picks: tuple[tuple[int, tuple[int, ...]], ...]
    fill: float = 0.0

    @staticmethod
    def of(positions: Mapping[int, Array], shape: Shape, fill: float = 0.0) -> Take:
        """Leaves out the axes of `shape` on which nothing moves."""
        picks = tuple(
            (axis, tuple(picked.tolist()))
            for axis, picked in positions.items()
            if len(picked) != shape[axis] or (picked != np.arange(len(picked))).any()
        )
        return Take(picks, fill)

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        for axis, positions in self.picks:
            shape = replaced(shape, axis, len(positions))
        return shape

    def compute(self, *inputs: Array) -> Array:
        (array,) = inputs
        for axis, positions in self.picks:
            if OUTSIDE in positions:  # As an index, it names the last position.
                outside = np.full(replaced(array.shape, axis, 1), self.fill, array.dtype)
                array = np.concatenate([array, outside], axis)
            array = array.take(np.array(positions, int), axis)
        return array

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        (source,) = inputs
        if 0 in source.shape:
            fill(emitter, output.shape, self.fill, View.of(output))
        elif not self.picks:
            copy(emitter, output.shape, View.of(source), View.of(output))
        elif len(self.picks) <= 2:
            self._launch(emitter, source, output)
        else:
            # Shrinking first keeps what lies between no larger than the input or the output.
            picks = tuple(sorted(self.picks, key=lambda p: len(p[1]) / source.shape[p[0]]))
            first, rest = Take(picks[:2], self.fill), Take(picks[2:], self.fill)
            between = intermediate(emitter, first.shape(source.shape), output)
            first.emit(emitter, inputs, between)
            rest.emit(emitter, (between,), output)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        needed = list(region)
        moved = {}
        for axis, positions in self.picks:
            picked = np.array(positions[region[axis].start : region[axis].stop])
            inside = picked[picked != OUTSIDE]
            low, high = (int(inside.min()), int(inside.max())) if inside.size else (0, 0)
            needed[axis] = range(low, min(high + 1, shapes[0][axis]))
            moved[axis] = np.where(picked == OUTSIDE, OUTSIDE, picked - low)
        return TileRule(Take.of(moved, tuple(map(len, needed)), self.fill), (tuple(needed),))

    def _launch(self, emitter: Emitter, source: Operand, output: Operand) -> None:
        # The kernel adds two entries of one table. Entry 0 is zero, for an axis that is absent.
        rank = len(output.shape)
        table, rows = [0], [View.coordinate(rank, None)] * 2
        strides = [0, 0]
        for which, (axis, positions) in enumerate(self.picks):
            rows[which] = View.coordinate(rank, axis, len(table))
            strides[which] = source.strides[axis]
            table += positions
        launch_strided(
            emitter,
            "take",
            output.shape,
            (View.of(output), View.of(source).without([axis for axis, _ in self.picks]), *rows),
            emitter.constant(Constant((len(table),), np.array, (tuple(table),)), "int32"),
            filled_vector(emitter, self.fill, output.dtype),
            push={"strides": strides},
        )


class TakingOp(MovementOp):
    """An operator that is a Take once its input's shape is known."""

    writes_views = True

    @abstractmethod
    def take(self, shape: Shape) -> Take: ...

    def compute(self, *inputs: Array) -> Array:
        return self.take(inputs[0].shape).compute(*inputs)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        self.take(inputs[0].shape).emit(emitter, inputs, output)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return self.take(shapes[0]).tile(shapes, region)


@dataclass(frozen=True)
class IndexSelect(TakingOp):
    """The positions `indices` along `axis`. Negative ones count from the end."""

    axis: int
    indices: tuple[int, ...]

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_axes("IndexSelect", (self.axis,), shape)
        size = shape[self.axis]
        for index in self.indices:
            if not -size <= index < size:
                raise ValueError(f"the index {index} is out of range for an axis of {size}")
        return replaced(shape, self.axis, len(self.indices))

    def take(self, shape: Shape) -> Take:
        return Take.of({self.axis: np.array(self.indices, int) % max(shape[self.axis], 1)}, shape)
