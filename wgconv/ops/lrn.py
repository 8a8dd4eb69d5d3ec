"""Local response normalisation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wgconv.ir import Emitter, Operand, Region, Shape, TileRule
from wgconv.ops.iterator import View, launch_strided
from wgconv.ops.shapes import check_axes
from wgconv.ops.strided import StridedOp

MAX_WINDOW = 16384
"""One invocation loops over the whole window, and every driver allows a loop of this length."""


@dataclass(frozen=True)
class LRN(StridedOp):
    """x / (bias + alpha * mean of the squares around x) ** beta.

    The window is `size` long on each of one or two `axes`, and counts zeros beyond the edges.
    """

    size: int
    alpha: float
    beta: float
    bias: float
    axes: tuple[int, ...] = (1,)
    leans_back: bool = False
    """Whether a window of even size reaches further back than forward, or the other way."""
    within: Region | None = None
    """The region that is computed, where the rest of the input is only there for the windows."""

    def __post_init__(self) -> None:
        if len(self.axes) not in (1, 2):
            raise ValueError(f"LRN expects one or two axes, but got {self.axes}")
        if self.size < 1 or self.size ** len(self.axes) > MAX_WINDOW:
            raise ValueError(
                f"LRN expects a window of 1 to {MAX_WINDOW} elements, but got size {self.size}"
            )

    @property
    def _back(self) -> int:
        """The positions of a window that lie before its own."""
        return self.size // 2 if self.leans_back else (self.size - 1) // 2

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        check_axes("LRN", self.axes, shape)
        return tuple(map(len, self.within)) if self.within else shape

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        (source,) = inputs
        window = self.size ** len(self.axes)
        absent = 2 - len(self.axes)
        strides = tuple(source.strides[axis] for axis in self.axes)
        rank = len(source.shape)
        starts = [span.start for span in self.within] if self.within else [0] * rank
        origin = sum(start * stride for start, stride in zip(starts, source.strides, strict=True))
        coordinates = [View.coordinate(rank, None)] * absent
        coordinates += [View.coordinate(rank, axis, starts[axis]) for axis in self.axes]
        launch_strided(
            emitter,
            "lrn",
            output.shape,
            (View.of(output), replace(View.of(source), origin=origin, jumps=strides), *coordinates),
            push={
                "sizes": (1,) * absent + tuple(source.shape[axis] for axis in self.axes),
                "strides": (0,) * absent + strides,
                "window": (1,) * absent + (self.size,) * len(self.axes),
                "back": (0,) * absent + (self._back,) * len(self.axes),
                "scale": self.alpha / window,
                "bias": self.bias,
                "power": -self.beta,
            },
            work=2 * window,
        )

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        needed, within = [], []
        for axis, (size, wanted) in enumerate(zip(shapes[0], region, strict=True)):
            span = (self.within[axis] if self.within else range(size))[wanted.start : wanted.stop]
            back, forward = (
                (self._back, self.size - 1 - self._back) if axis in self.axes else (0, 0)
            )
            start = max(span.start - back, 0)
            needed.append(range(start, min(span.stop + forward, size)))
            within.append(range(span.start - start, span.stop - start))
        return TileRule(replace(self, within=tuple(within)), (tuple(needed),))
