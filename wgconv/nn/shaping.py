"""Layers that resize, pad or rearrange their input."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar, Unpack

import numpy as np

from wgconv.builder import Builder, check_indices
from wgconv.builder.resize import interpolate, nearest_sources, resize_nearest
from wgconv.ir import Array, Shape, Value
from wgconv.nn.arguments import (
    Ints,
    axis,
    choice,
    flag,
    integer,
    integers,
    pair,
    picture,
    real,
    several,
)
from wgconv.nn.layer import Layer, LayerOptions
from wgconv.ops.shuffle import DepthToSpace, SpaceToDepth

_MODES = {
    "nearest": "nearest",
    "nearest-exact": "nearest",
    "bilinear": "linear",
    "bicubic": "cubic",
}

_SMALL_RESULT = 128
"""PyTorch picks nearest pixels another way where height and width add up to no more than this."""


class Upsample(Layer):
    """Resize height and width, to `size` or by `scale_factor`.

    The mode is "nearest", "nearest-exact", "bilinear" or "bicubic".
    """

    def __init__(
        self,
        size: Ints | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        **options: Unpack[LayerOptions],
    ) -> None:
        if (size is None) == (scale_factor is None):
            raise ValueError(
                f"expected either a size or a scale_factor, got {size} and {scale_factor}"
            )
        kind = _MODES[choice("mode", mode, _MODES)]
        if align_corners and kind == "nearest":
            raise ValueError(
                f"expected align_corners only with an interpolating mode, got {mode!r}"
            )
        fixed = None if size is None else pair("size", size)
        given = () if fixed else several("scale_factor", scale_factor, 2)
        factors = tuple(real("scale_factor", factor, least=0) for factor in given)

        def apply(g: Builder, x: Value) -> Value:
            h, w = picture(x)[2:]
            new = fixed or (math.floor(h * factors[0]), math.floor(w * factors[1]))
            if 0 in (h, w, *new):
                raise ValueError(f"expected sizes of at least 1, got {(h, w)} resized to {new}")
            if kind == "nearest":
                return resize_nearest(g, x, _nearest_sources(mode, (h, w), new, factors))
            return interpolate(g, x, kind, new, factors, bool(align_corners))

        shown = {"size": fixed} if fixed else {"scale_factor": scale_factor}
        super().__init__(apply, {**shown, "mode": mode}, options)


def _nearest_sources(mode: str, old: Shape, new: Shape, factors: Sequence[float]) -> list[Array]:
    """The rows and the columns that PyTorch's kernels for the CPU pick."""
    steps: Sequence[float | None] = [1 / factor for factor in factors]
    sources = []
    for before, after, step in zip(old, new, steps or (None, None), strict=True):
        if mode == "nearest-exact" and sum(new) > _SMALL_RESULT:
            sources.append(_rounded_centres(before, after, step))
            continue
        by_sizes = mode == "nearest" and sum(new) <= _SMALL_RESULT and after in (before, 2 * before)
        centre = 0.5 if mode == "nearest-exact" else 0
        sources.append(nearest_sources(before, after, None if by_sizes else step, centre))
    return sources


def _rounded_centres(old: int, new: int, step: float | None) -> Array:
    """Each centre is found with one rounding to float32, and then the pixel nearest to it."""
    check_indices(new)
    single = np.float32(old) / np.float32(new) if step is None else np.float32(step)
    centres = ((np.arange(new) + 0.5) * float(single) - 0.5).astype(np.float32)
    return (centres + np.float32(0.5)).clip(0, old - 1).astype(int)


class PixelShuffle(Layer):
    """(N, C * r², H, W) to (N, C, H * r, W * r)"""

    def __init__(self, upscale_factor: int, **options: Unpack[LayerOptions]) -> None:
        op = DepthToSpace(integer("upscale_factor", upscale_factor), "CRD")
        super().__init__(op, {"upscale_factor": upscale_factor}, options)


class PixelUnshuffle(Layer):
    """(N, C, H * r, W * r) to (N, C * r², H, W)"""

    def __init__(self, downscale_factor: int, **options: Unpack[LayerOptions]) -> None:
        op = SpaceToDepth(integer("downscale_factor", downscale_factor), "CRD")
        super().__init__(op, {"downscale_factor": downscale_factor}, options)


class _PadLayer(Layer):
    _mode: ClassVar[str]

    def __init__(self, padding: Ints, **options: Unpack[LayerOptions]) -> None:
        left, right, top, bottom = integers("padding", padding, 4, least=-math.inf)
        mode = self._mode

        def apply(g: Builder, x: Value) -> Value:
            picture(x)
            # Negative padding crops, and in PyTorch it does so after the other sides are padded.
            x = g.pad(x, (max(top, 0), max(left, 0)), (max(bottom, 0), max(right, 0)), mode)
            return g.pad(x, (min(top, 0), min(left, 0)), (min(bottom, 0), min(right, 0)))

        super().__init__(apply, {"padding": padding}, options)


class ZeroPad2d(_PadLayer):
    """Pad with zeros. Padding is an int or, as in PyTorch, (left, right, top, bottom)."""

    _mode = "constant"


class ReflectionPad2d(_PadLayer):
    """Pad with the mirror image. Padding is an int or (left, right, top, bottom)."""

    _mode = "reflect"


class ReplicationPad2d(_PadLayer):
    """Pad with the edge. Padding is an int or (left, right, top, bottom)."""

    _mode = "edge"


class Flatten(Layer):
    """Merge the axes from `start_dim` to `end_dim` into one."""

    def __init__(
        self, start_dim: int = 1, end_dim: int = -1, **options: Unpack[LayerOptions]
    ) -> None:
        start_dim = integer("start_dim", start_dim, least=-math.inf)
        end_dim = integer("end_dim", end_dim, least=-math.inf)

        def apply(g: Builder, x: Value) -> Value:
            start, end = axis("start_dim", start_dim, x), axis("end_dim", end_dim, x) + 1
            if start >= end:
                raise ValueError(f"expected start_dim before end_dim, got {start} and {end - 1}")
            merged = math.prod(x.shape[start:end])
            return g.reshape(x, (*x.shape[:start], merged, *x.shape[end:]))

        super().__init__(apply, {"start_dim": start_dim, "end_dim": end_dim}, options)


class Identity(Layer):
    """A copy of the input."""

    def __init__(self, **options: Unpack[LayerOptions]) -> None:
        super().__init__(lambda g, x: x, {}, options)


class Dropout(Identity):
    """Does nothing in inference, whatever the probability."""

    def __init__(
        self, p: float = 0.5, inplace: bool = False, **options: Unpack[LayerOptions]
    ) -> None:
        flag("inplace", inplace)
        super().__init__(**options)
