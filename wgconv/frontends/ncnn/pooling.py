"""ncnn's pooling."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.windows import Window, adaptive_pool, global_pool, pool
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.table import Apply, choose, layer, with_channels
from wgconv.frontends.ncnn.weights import Weights
from wgconv.frontends.ncnn.windows import (
    in_every_rank,
    pads,
    per_axis,
    positive_per_axis,
    same_padded,
    spatial_rank,
)
from wgconv.ir import Shape, Value

_UNCHANGED = -233
_LOWEST = float(np.finfo(np.float32).min)


@layer(*in_every_rank("Pooling"))
def pooling(layer: ParamLayer, weights: Weights) -> Apply:
    p, rank = layer.settings, spatial_rank(layer)
    kind = choose(p, 0, "the pooling type", ("max", "average"))
    kernel, stride = per_axis(p, rank, (1, 11, 21)), positive_per_axis(p, rank, 2, 1)
    explicit = pads(p, rank, (3, 13, 23), (14, 15, 16))
    mode = choose(p, 5, "the padding mode", ("full", "valid", "same_upper", "same_lower"))
    is_global, counts_padding, adaptive = p.integer(4), bool(p.integer(6)), p.integer(7)
    wanted = per_axis(p, rank, (8, 18, 28))

    def apply(g: Builder, x: Value) -> Value:
        x = with_channels(g, x, rank)
        if len(x.shape) != rank + 2:
            raise ValueError(f"expected a blob of {rank + 1} axes, got one of shape {x.shape[1:]}")
        if is_global:
            return g.reshape(global_pool(g, x, kind), x.shape[:2])
        if adaptive:
            pairs = zip(x.shape[2:], wanted, strict=True)
            return adaptive_pool(g, x, kind, tuple(n if w == _UNCHANGED else w for n, w in pairs))
        given = Window.of(kernel, stride, pads=explicit)
        window = _padded(given, mode, x.shape[2:])
        slide = partial(pool, g, kind=kind, truncates=True)
        # Only an average that leaves out the padding stops at the end of the blob.
        if min(window.travel(x.shape[2:])) < 0 and (kind == "max" or counts_padding):
            raise ValueError(
                f"its kernel of {kernel} is larger than the padded input of {x.shape[2:]}, "
                "and ncnn would read outside the blob"
            )
        if kind == "max":
            return slide(x, window=window, fill=_LOWEST)
        if counts_padding or (mode.startswith("same") and not any(explicit)):
            return slide(x, window=window, count_padding=True)
        if mode.startswith("same"):
            # An average leaves out as wide a border as the parameters spell out, whatever is there.
            before = tuple(a - b for a, b in zip(window.before, given.before, strict=True))
            after = tuple(a - b for a, b in zip(window.after, given.after, strict=True))
            if any(n + a + b <= 0 for n, a, b in zip(x.shape[2:], before, after, strict=True)):
                raise ValueError(f"its pads leave nothing of an input of {x.shape[2:]} to average")
            x, window = g.pad(x, before, after), given
        return slide(x, window=window, fill=math.nan)

    return apply


def _padded(window: Window, mode: str, sizes: Shape) -> Window:
    if mode.startswith("same"):
        return same_padded(window, sizes, more_after=mode == "same_upper")
    if mode == "full":
        # ncnn's remainder is negative where the window is larger than the input.
        axes = zip(window.travel(sizes), window.stride, strict=True)
        tails = [(int(math.fmod(travel, stride)), stride) for travel, stride in axes]
        window = window.extended([stride - tail if tail else 0 for tail, stride in tails])
    if any(travel <= -s for travel, s in zip(window.travel(sizes), window.stride, strict=True)):
        raise ValueError(f"pooling with a kernel of {window.kernel} expects more than {sizes}")
    return window
