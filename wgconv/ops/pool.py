"""Max and average pooling over the last axes of a tensor."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from wgconv.ir import Array, Border, DType, Shape
from wgconv.ops.shapes import check_choice
from wgconv.ops.window import Taps, WindowOp, Windows
from wgconv.rounding import ceil_div

EMPTY_WINDOW = {"max": -math.inf, "average": 0.0, "sum": 0.0}
"""For each kind of pooling, the result of a window that holds only padding."""


@dataclass(frozen=True)
class Pool(WindowOp):
    """Pooling over as many last axes as `kernel` has items."""

    kind: str
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    before: tuple[int, ...]
    after: tuple[int, ...]
    dilation: tuple[int, ...] | None = None
    ceil_mode: bool = False
    """Add a last window that overhangs the padding, unless it would start past the input."""
    count_padding: bool = False
    """Whether an average counts the padding as zeros. It never counts an overhang."""
    fill: float | None = None
    """The result of a window that holds only padding, if it is not that of EMPTY_WINDOW."""
    truncates: bool = False
    """Whether the number of steps is rounded toward zero, and may leave no result at all.

    A window that is larger than the input by less than a stride then overhangs it once.
    """

    any_precision = True

    def __post_init__(self) -> None:
        check_choice("the kind of pooling", self.kind, EMPTY_WINDOW)
        positive = (self.kernel, self.stride, self._dilation)
        if any(len(item) != len(self.kernel) for item in (*positive, self.before, self.after)):
            raise ValueError(f"expected {len(self.kernel)} items in each argument of {self}")
        if not self.kernel or min(map(min, positive)) < 1:
            raise ValueError(f"expected a kernel, stride and dilation of 1 or more in {self}")

    @property
    def _dilation(self) -> tuple[int, ...]:
        return self.dilation or (1,) * len(self.kernel)

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        lead = _leading_axes(shape, len(self.kernel))
        sizes = tuple(self._positions(i, size) for i, size in enumerate(shape[lead:]))
        if min(sizes) < (0 if self.truncates else 1):
            raise ValueError(
                f"pooling with a kernel of {self.kernel}, a dilation of {self._dilation} and "
                f"padding of {self.before} and {self.after} expects a larger input than {shape}"
            )
        return shape[:lead] + sizes

    def dtype(self, *inputs: DType) -> DType:
        (dtype,) = inputs
        # The kernel compares in float32, which holds every integer of up to 16 bits.
        short_integer = dtype.kind in "iu" and dtype.itemsize <= 2
        return dtype if self.kind == "max" and short_integer else super().dtype(dtype)

    def border(self) -> Border | None:
        if self.kind == "max":
            return "edge" if max(self._dilation) == 1 else None
        return "zero" if self.count_padding and not self.ceil_mode else None

    def windows(self, shape: Shape) -> Windows:
        lead = len(shape) - len(self.kernel)
        taps = tuple(self._taps(lead + i, i, size) for i, size in enumerate(shape[lead:]))
        return Windows(self.kind, taps, EMPTY_WINDOW[self.kind] if self.fill is None else self.fill)

    def _positions(self, i: int, size: int) -> int:
        stride, before = self.stride[i], self.before[i]
        span = before + size + self.after[i] - (self.kernel[i] - 1) * self._dilation[i] - 1
        if not self.ceil_mode:
            return math.trunc(span / stride) + 1 if self.truncates else span // stride + 1
        last = ceil_div(span, stride)
        return last if last * stride >= before + size else last + 1

    def _taps(self, axis: int, i: int, size: int) -> Taps:
        step = self._dilation[i]
        start = np.arange(self._positions(i, size)) * self.stride[i] - self.before[i]

        def taps_below(limit: int) -> Array:
            return np.clip(-((start - limit) // step), 0, self.kernel[i])

        skipped = taps_below(0)
        count = taps_below(size) - skipped
        divisor = taps_below(size + self.after[i]) if self.count_padding else count
        return Taps.of(axis, start + skipped * step, count, _divisors(divisor), step)


@dataclass(frozen=True)
class AdaptivePool(WindowOp):
    """Pooling to `size` on the last axes, with PyTorch's windows."""

    kind: str
    size: tuple[int, ...]

    def __post_init__(self) -> None:
        check_choice("the kind of pooling", self.kind, EMPTY_WINDOW)
        if min(self.size, default=0) < 1:
            raise ValueError(f"expected output sizes of 1 or more, but got {self.size}")

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        return shape[: _leading_axes(shape, len(self.size))] + self.size

    def windows(self, shape: Shape) -> Windows:
        taps = []
        for axis, positions in enumerate(self.size, len(shape) - len(self.size)):
            edges = np.arange(positions + 1) * shape[axis]
            first = edges[:-1] // positions
            count = ceil_div(edges[1:], positions) - first
            taps.append(Taps.of(axis, first, count, _divisors(count)))
        return Windows(self.kind, tuple(taps))


def _leading_axes(shape: Shape, pooled: int) -> int:
    if len(shape) < pooled or 0 in shape[-pooled:]:
        raise ValueError(f"pooling expects {pooled} last axes that are not empty, but got {shape}")
    return len(shape) - pooled


def _divisors(counts: Array) -> Array:
    column: Array = np.maximum(counts, 1)[:, None]
    return column
