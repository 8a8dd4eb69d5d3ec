"""The parameters of ncnn's layers that slide a window over one, two or three axes.

A parameter for the width has some id, that for the height is 10 more, and that for the depth 20
more. Each defaults to the width's.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from wgconv.builder.windows import Window
from wgconv.frontends.ncnn.param import ParamLayer, Settings
from wgconv.ir import Shape


def spatial_rank(layer: ParamLayer) -> int:
    return {"1D": 1, "3D": 3}.get(layer.type[-2:], 2)


def in_every_rank(*types: str) -> list[str]:
    return [type + suffix for type in types for suffix in ("", "1D", "3D")]


def per_axis(p: Settings, rank: int, keys: Sequence[int], default: int = 0) -> Shape:
    """The outermost axis first, from the ids for the width, the height and the depth."""
    width = p.integer(keys[0], default)
    return tuple(p.integer(key, width) for key in reversed(keys[:rank]))


def positive_per_axis(p: Settings, rank: int, width_key: int, default: int) -> Shape:
    width = p.size(width_key, default)
    return tuple(p.size(width_key + 10 * axis, width) for axis in reversed(range(rank)))


def pads(p: Settings, rank: int, before_keys: Sequence[int], after_keys: Sequence[int]) -> Shape:
    """The pads before each axis, then those after, each of which defaults to its opposite."""
    before = per_axis(p, rank, before_keys)
    return before + tuple(map(p.integer, reversed(after_keys[:rank]), before))


def same_padded(window: Window, sizes: Shape, more_after: bool) -> Window:
    """Where any axis needs padding, ncnn also crops those that have positions to spare."""
    axes = zip(sizes, window.stride, window.extent, strict=True)
    totals = [(size - 1) // stride * stride + extent - size for size, stride, extent in axes]
    if max(totals) <= 0:
        return window.unpadded()
    halves = [math.trunc(total / 2) for total in totals]
    before = halves if more_after else [t - half for t, half in zip(totals, halves, strict=True)]
    if window.rank == 3:  # The depth has more after it either way.
        before[0] = halves[0]
    if window.rank > 1:  # Rows are cropped only at the end.
        before[-2] = max(before[-2], 0)
    after = [total - count for total, count in zip(totals, before, strict=True)]
    return replace(window, before=tuple(before), after=tuple(after))
