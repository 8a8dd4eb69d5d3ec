"""Local response normalisation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wgconv.ops.base import Emitter, Operand, Part, Region
from wgconv.ops.shapes import check_axes
from wgconv.ops.strided import StridedOp
from wgconv.ops.walk import View, launch_walk
from wgconv.ops.weight import Shape

MAX_WINDOW = 16384
"""One invocation loops over the whole window, and every driver allows a loop of this length."""


@dataclass(frozen=True)
class LRN(StridedOp):
    """x / (bias + alpha * mean of the squares around x) ** beta.

    The window is `size` long on each of one or two `axes`, and counts zeros beyond the edges.
    An even window reaches further forward than back.
    """

    size: int
    alpha: float
    beta: float
    bias: float
    axes: tuple[int, ...] = (1,)

    def __post_init__(self) -> None:
        if len(self.axes) not in (1, 2):
            raise ValueError(f"LRN expects one or two axes, but got {self.axes}")
        if self.size < 1 or self.size ** len(self.axes) > MAX_WINDOW:
            raise ValueError(
                f"LRN expects a window of 1 to {MAX_WINDOW} elements, but got size {self.size}"
            )

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_axes("LRN", self.axes, shape)
        return shape

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        (source,) = inputs
        window = self.size ** len(self.axes)
        absent = 2 - len(self.axes)
        strides = tuple(source.strides[axis] for axis in self.axes)
        coordinates = [View.coordinate(len(source.shape), a) for a in (None,) * absent + self.axes]
        launch_walk(
            emitter,
            "lrn",
            output.shape,
            (View.of(output), replace(View.of(source), jumps=strides), *coordinates),
            push={
                "sizes": (1,) * absent + tuple(source.shape[axis] for axis in self.axes),
                "strides": (0,) * absent + strides,
                "window": (1,) * absent + (self.size,) * len(self.axes),
                "scale": self.alpha / window,
                "bias": self.bias,
                "power": -self.beta,
            },
            work=2 * window,
        )

    def part(self, shapes: Sequence[Shape], region: Region) -> Part:
        wider = list(region)
        for axis in self.axes:
            start = max(region[axis].start - (self.size - 1) // 2, 0)
            wider[axis] = range(start, min(region[axis].stop + self.size // 2, shapes[0][axis]))
        return Part(self, (tuple(wider),), tuple(wider))
