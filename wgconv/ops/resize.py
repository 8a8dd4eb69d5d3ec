"""Nearest, linear and cubic resampling, with the options of ONNX's Resize."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from wgconv.ir import (
    Array,
    Border,
    DType,
    Emitter,
    Layout,
    Operand,
    Region,
    Shape,
    SingleResultOp,
    TileRule,
)
from wgconv.ops.shapes import check_choice, check_rank
from wgconv.ops.take import OUTSIDE, Take
from wgconv.ops.window import FixedWindows, Taps, Windows

TRANSFORMS = (
    *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"),
    *("tf_half_pixel_for_nn", "tf_crop_and_resize"),
)

_TIE = 1e-6
"""An inexact scale may move a position so far from the middle of two pixels."""

ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.floor(x) + (x % 1 > 0.5 + _TIE),
    "round_prefer_ceil": lambda x: np.floor(x) + (x % 1 >= 0.5 - _TIE),
    "floor": np.floor,
    "ceil": np.ceil,
}


@dataclass(frozen=True)
class Resize(SingleResultOp):
    """Resamples to the shape `size`, axis by axis. Beyond its edges the input repeats them."""

    size: Shape
    mode: str = "nearest"
    scales: tuple[float, ...] | None = None
    """The factors that map coordinates, where they are not the ratios of the sizes."""
    transform: str = "half_pixel"
    rounding: str = "round_prefer_floor"
    cubic_a: float = -0.75
    antialias: bool = False
    """Stretch the filter by the factor by which an axis shrinks."""
    exclude_outside: bool = False
    """Give no weight to positions beyond the edges."""
    roi: tuple[tuple[float, float], ...] | None = None
    """For tf_crop_and_resize, the start and the end on each axis, as fractions of it."""
    fill: float = 0.0
    """For tf_crop_and_resize, the value outside the input."""
    locate: Callable[[int, int, float | None], Array] | None = None
    """In place of `transform`: where an axis is read, from its old size, new size and scale."""

    writes_views = True

    def __post_init__(self) -> None:
        check_choice("the mode of resizing", self.mode, ("nearest", "linear", "cubic"))
        check_choice("the coordinate transform", self.transform, TRANSFORMS)
        check_choice("the rounding", self.rounding, ROUNDINGS)
        if min(self.size, default=0) < 0:
            raise ValueError(f"Resize expects sizes of 0 or more, but got {self.size}")
        if self.scales and not all(0 < scale < math.inf for scale in self.scales):
            raise ValueError(f"Resize expects positive scales, but got {self.scales}")

    def shape(self, *inputs: Shape) -> Shape:
        (shape,) = inputs
        for items in (self.size, self.scales or shape, self.roi or shape):
            check_rank("Resize", len(items), shape)
        if 0 in shape and 0 not in self.size:
            raise ValueError(f"cannot resize an empty tensor of shape {shape} to {self.size}")
        return self.size

    def dtype(self, *inputs: DType) -> DType:
        (dtype,) = inputs
        # Integers are interpolated in float32, and then rounded and saturated.
        interpolable = dtype.kind in "iu" and dtype.itemsize <= 4
        return dtype if self.mode == "nearest" or interpolable else super().dtype(dtype)

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        if 0 in self.size:
            return current, current[0]
        return _lowered(self, shapes[0]).layouts(shapes, current)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        _lowered(self, inputs[0].shape).emit(emitter, inputs, output)

    def border(self) -> Border | None:
        return None if self.exclude_outside or self.roi else "edge"

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule | None:
        return _lowered(self, shapes[0]).tile(shapes, region)


# Tiling asks for many tiles of one operator.
@functools.lru_cache(maxsize=8)
def _lowered(resize: Resize, shape: Shape) -> SingleResultOp:
    axes = [
        _ResizedAxis(resize, axis, size)
        for axis, size in enumerate(shape)
        if size != resize.size[axis]
        or (resize.scales and resize.scales[axis] != 1)
        or (resize.transform == "tf_crop_and_resize" and resize.roi and resize.roi[axis] != (0, 1))
    ]
    if resize.mode == "nearest" or not axes:
        return Take.of({axis.axis: axis.nearest() for axis in axes}, shape, resize.fill)
    return FixedWindows(Windows("weighted", tuple(axis.taps() for axis in axes), resize.fill))


class _ResizedAxis:
    """Where the output positions of one axis lie in the input."""

    def __init__(self, resize: Resize, axis: int, size: int) -> None:
        self.resize, self.axis, self.size = resize, axis, size
        self.scale = resize.scales[axis] if resize.scales else resize.size[axis] / size
        self.centres = self._centres(resize.size[axis])
        self.inside = np.full(resize.size[axis], True)
        if resize.transform == "tf_crop_and_resize":
            self.inside = (self.centres >= 0) & (self.centres <= size - 1)

    def nearest(self) -> Array:
        positions = np.clip(ROUNDINGS[self.resize.rounding](self.centres), 0, self.size - 1)
        return np.where(self.inside, positions, OUTSIDE).astype(np.int64)

    def taps(self) -> Taps:
        stretch = min(self.scale, 1.0) if self.resize.antialias else 1.0
        reach = math.ceil((1 if self.resize.mode == "linear" else 2) / stretch)
        centres = np.where(self.inside, self.centres, 0)[:, None]
        positions = np.floor(centres).astype(np.int64) + np.arange(1 - reach, 1 + reach)
        weights = self._filter(np.abs(positions - centres) * stretch)
        clamped = np.clip(positions, 0, self.size - 1)
        if self.resize.exclude_outside:
            weights[positions != clamped] = 0
        total = weights.sum(axis=1, keepdims=True)
        weights /= np.where(total == 0, 1, total)
        # Taps beyond an edge add their weight to the edge's own.
        first = clamped[:, :1]
        merged = np.zeros((len(centres), min(2 * reach, self.size)))
        np.add.at(merged, (np.arange(len(centres))[:, None], clamped - first), weights)
        count = np.where(self.inside, clamped[:, -1] - first[:, 0] + 1, 0)
        return Taps.of(self.axis, first[:, 0], count, merged)

    def _filter(self, distance: Array) -> Array:
        if self.resize.mode == "linear":
            return np.where(distance < 1, 1 - distance, 0)
        a = self.resize.cubic_a
        near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
        far = a * (((distance - 5) * distance + 8) * distance - 4)
        return np.where(distance <= 1, near, np.where(distance < 2, far, 0))

    def _centres(self, count: int) -> Array:
        if self.resize.locate:
            return self.resize.locate(self.size, count, self.scale if self.resize.scales else None)
        at = np.arange(count, dtype=np.float64)

        def unscaled(x: Array) -> Array:
            if not self.resize.scales:
                # Multiplying first keeps exact the ties that decide a nearest position.
                return np.asarray(x * self.size / count)
            # A model's scales are float32. Only in that precision is 17 / 1.7 a whole 10.
            precision = np.float32 if self.resize.mode == "nearest" else np.float64
            return np.asarray(x / self.scale, precision)

        match self.resize.transform:
            case "asymmetric":
                return unscaled(at)
            case "tf_half_pixel_for_nn":
                return unscaled(at + 0.5)
            case "align_corners":
                return at * (self.size - 1) / max(count - 1, 1)
            case "tf_crop_and_resize":
                start, end = self.resize.roi[self.axis] if self.resize.roi else (0, 1)
                steps, of = (at, count - 1) if count > 1 else (at + 1, 2)
                return start * (self.size - 1) + steps * (end - start) * (self.size - 1) / of
            case "pytorch_half_pixel" if count == 1:
                return at
            case "half_pixel_symmetric":
                return unscaled(at + 0.5 - count / 2) + self.size / 2 - 0.5
        return unscaled(at + 0.5) - 0.5
