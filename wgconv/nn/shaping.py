"""Layers that resize, pad or rearrange their input."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar, Unpack

from wgconv.builder.builder import Builder
from wgconv.ir import Value
from wgconv.nn.arguments import Ints, axis, choice, integer, integers, pair, picture, real, several
from wgconv.nn.layer import Layer, Options
from wgconv.ops.movement import Reshape
from wgconv.ops.pad import Pad
from wgconv.ops.resize import Resize
from wgconv.ops.shuffle import DepthToSpace, SpaceToDepth

# PyTorch's modes, as the operator's mode and its map from output to input coordinates.
_RESIZING = {
    "nearest": ("nearest", "asymmetric"),
    "nearest-exact": ("nearest", "tf_half_pixel_for_nn"),
    "bilinear": ("linear", "half_pixel"),
    "bicubic": ("cubic", "half_pixel"),
}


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
        **options: Unpack[Options],
    ) -> None:
        if (size is None) == (scale_factor is None):
            raise ValueError(
                f"expected either a size or a scale_factor, got {size} and {scale_factor}"
            )
        kind, transform = _RESIZING[choice("mode", mode, _RESIZING)]
        if align_corners and kind == "nearest":
            raise ValueError(
                f"expected align_corners only with an interpolating mode, got {mode!r}"
            )
        transform = "align_corners" if align_corners else transform
        fixed = None if size is None else pair("size", size)
        given = () if fixed else several("scale_factor", scale_factor, 2)
        factors = tuple(real("scale_factor", factor, least=0) for factor in given)

        def apply(g: Builder, x: Value) -> Value:
            n, c, h, w = picture(x)
            new = fixed or (math.floor(h * factors[0]), math.floor(w * factors[1]))
            if 0 in (h, w, *new):
                raise ValueError(f"expected sizes of at least 1, got {(h, w)} resized to {new}")
            # PyTorch maps coordinates by the factors as given, not by the rounded sizes.
            scales: tuple[float, ...] | None
            scales = None if fixed or align_corners else (1.0, 1.0, *factors)
            if scales and mode in ("nearest", "bilinear"):  # They copy an axis that keeps its size.
                axes = zip(scales, x.shape, (n, c, *new), strict=True)
                scales = tuple(1.0 if before == after else scale for scale, before, after in axes)
            return g.add(Resize((n, c, *new), kind, scales, transform, "floor"), x)

        shown = {"size": fixed} if fixed else {"scale_factor": scale_factor}
        super().__init__(apply, {**shown, "mode": mode}, options)


class PixelShuffle(Layer):
    """(N, C * r², H, W) to (N, C, H * r, W * r)"""

    def __init__(self, upscale_factor: int, **options: Unpack[Options]) -> None:
        op = DepthToSpace(integer("upscale_factor", upscale_factor), "CRD")
        super().__init__(op, {"upscale_factor": upscale_factor}, options)


class PixelUnshuffle(Layer):
    """(N, C, H * r, W * r) to (N, C * r², H, W)"""

    def __init__(self, downscale_factor: int, **options: Unpack[Options]) -> None:
        op = SpaceToDepth(integer("downscale_factor", downscale_factor), "CRD")
        super().__init__(op, {"downscale_factor": downscale_factor}, options)


class _Padding(Layer):
    _mode: ClassVar[str]

    def __init__(self, padding: Ints, **options: Unpack[Options]) -> None:
        left, right, top, bottom = integers("padding", padding, 4, least=-math.inf)
        sides = (0, 0, top, left), (0, 0, bottom, right)
        # Negative padding crops, and in PyTorch it does so after the other sides are padded.
        pad, crop = ([tuple(pick(n, 0) for n in side) for side in sides] for pick in (max, min))
        ops = [Pad(pad[0], pad[1], self._mode)]
        ops += [Pad(crop[0], crop[1])] if min(left, right, top, bottom) < 0 else []

        def apply(g: Builder, x: Value) -> Value:
            picture(x)
            for op in ops:
                x = g.add(op, x)
            return x

        super().__init__(apply, {"padding": padding}, options)


class ZeroPad2d(_Padding):
    """Pad with zeros. Padding is an int or, as in PyTorch, (left, right, top, bottom)."""

    _mode = "constant"


class ReflectionPad2d(_Padding):
    """Pad with the mirror image. Padding is an int or (left, right, top, bottom)."""

    _mode = "reflect"


class ReplicationPad2d(_Padding):
    """Pad with the edge. Padding is an int or (left, right, top, bottom)."""

    _mode = "edge"


class Flatten(Layer):
    """Merge the axes from `start_dim` to `end_dim` into one."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1, **options: Unpack[Options]) -> None:
        start_dim = integer("start_dim", start_dim, least=-math.inf)
        end_dim = integer("end_dim", end_dim, least=-math.inf)

        def apply(g: Builder, x: Value) -> Value:
            start, end = axis("start_dim", start_dim, x), axis("end_dim", end_dim, x) + 1
            if start >= end:
                raise ValueError(f"expected start_dim before end_dim, got {start} and {end - 1}")
            merged = math.prod(x.shape[start:end])
            return g.add(Reshape((*x.shape[:start], merged, *x.shape[end:])), x)

        super().__init__(apply, {"start_dim": start_dim, "end_dim": end_dim}, options)


class Identity(Layer):
    """A copy of the input."""

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(lambda g, x: x, {}, options)


class Dropout(Identity):
    """Does nothing in inference, whatever the probability."""

    def __init__(self, p: float = 0.5, **options: Unpack[Options]) -> None:
        super().__init__(**options)
