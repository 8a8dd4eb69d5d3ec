"""Cutting an axis into frames that overlap, and adding frames up again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wgconv.ir import Emitter, Layout, Operand, Region, Shape, SingleResultOp, TileRule
from wgconv.ops.iterator import View, launch_strided
from wgconv.ops.shapes import check_axes, replaced
from wgconv.ops.strided import ViewOp
from wgconv.rounding import ceil_div

MAX_OVERLAP = 1 << 14
"""The frames that may cover one position. Drivers abandon much longer loops."""


@dataclass(frozen=True)
class Frames(ViewOp):
    """In place of `axis`, one axis for the frames that fit on it, and one for their elements."""

    axis: int
    length: int
    step: int

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_axes("framing", (self.axis,), shape)
        if self.step < 1 or not 0 < self.length <= shape[self.axis]:
            raise ValueError(
                f"cannot cut frames of {self.length} every {self.step} elements "
                f"from axis {self.axis} of shape {shape}"
            )
        count = (shape[self.axis] - self.length) // self.step + 1
        return (*shape[: self.axis], count, self.length, *shape[self.axis + 1 :])

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return (Layout.ROW_MAJOR,), Layout.ROW_MAJOR

    def restride(self, x: Operand) -> Operand:
        hop = min(self.step, x.shape[self.axis]) * x.strides[self.axis]
        strides = (*x.strides[: self.axis], hop, *x.strides[self.axis :])
        return x.viewed(self.shape(x.shape), strides)

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        frames, taps = region[self.axis : self.axis + 2]
        span = range(frames[0] * self.step + taps.start, frames[-1] * self.step + taps.stop)
        read = (*region[: self.axis], span, *region[self.axis + 2 :])
        return TileRule(replace(self, length=len(taps)), (read,))


@dataclass(frozen=True)
class OverlapAdd(SingleResultOp):
    """The frames on `axis`, whose taps are on `tap_axis`, summed into `size` positions.

    Tap t of frame f goes to `f * step + t * dilation - padding`. `tap_axis` keeps a size of 1.
    """

    axis: int
    tap_axis: int
    size: int
    step: int
    dilation: int = 1
    padding: int = 0

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_axes("overlap-add", (self.axis, self.tap_axis), shape)
        if min(shape[self.axis], shape[self.tap_axis]) < 1 or min(self.size, self.padding) < 0:
            raise ValueError(f"cannot add up shape {shape} to {self.size}, less {self.padding}")
        if self._reach(shape) > MAX_OVERLAP:
            raise ValueError(f"more than {MAX_OVERLAP:,} frames of shape {shape} overlap")
        return replaced(replaced(shape, self.tap_axis, 1), self.axis, self.size)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        (x,) = inputs
        axes, reach = (self.axis, self.tap_axis), self._reach(x.shape)
        position = View.coordinate(len(x.shape), self.axis, self.padding)
        launch_strided(
            emitter,
            "overlap_add",
            output.shape,
            (View.of(output), View.of(x).without(axes), position),
            push={
                "counts": [x.shape[axis] for axis in axes],
                "steps": (self.step, self.dilation),
                "strides": [x.strides[axis] for axis in axes],
                "reach": reach,
            },
            work=reach,
        )

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        (shape,), wanted = shapes, region[self.axis]
        start, last = wanted.start + self.padding, shape[self.axis] - 1
        first = max(min(start // self.step, last) - self._reach(shape) + 1, 0)
        frames = range(first, min((wanted[-1] + self.padding) // self.step, last) + 1)
        read = replaced(region, self.tap_axis, range(shape[self.tap_axis]))
        op = replace(self, size=len(wanted), padding=start - first * self.step)
        return TileRule(op, (replaced(read, self.axis, frames),))

    def _reach(self, shape: Shape) -> int:
        """The most frames that cover one position."""
        extent = (shape[self.tap_axis] - 1) * self.dilation + 1
        return min(ceil_div(extent, self.step), shape[self.axis])
