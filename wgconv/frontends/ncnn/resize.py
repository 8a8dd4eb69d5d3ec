"""ncnn's interpolation."""

from __future__ import annotations

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.resize import interpolate, nearest_sources, resize_nearest
from wgconv.frontends.ncnn.expression import ShapeExpression
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.table import Apply, blob_sizes, choose, layer
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import Value


@layer("Interp")
def interp(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    mode = choose(p, 0, "the resize type", {1: "nearest", 2: "linear", 3: "cubic"})
    scales = np.array([p.number(1, 1), p.number(2, 1)], np.float32)
    fixed = (p.integer(3), p.integer(4))
    like_second, corners, expression = p.integer(5), p.integer(6), ShapeExpression(p.text(9))
    by_scale = not (all(fixed) or like_second or expression)

    def apply(g: Builder, x: Value, *others: Value) -> Value:
        blobs = [blob_sizes(blob) for blob in (x, *others)]
        vector = len(x.shape) == 2
        old = (1, 1) if vector else (blobs[0]["h"], blobs[0]["w"])
        if expression:
            width, height, *_ = (*expression.evaluate(blobs), old[0])
        elif like_second:
            height, width = blobs[1]["h"], blobs[1]["w"]
        else:
            height, width = map(int, np.array(old, np.float32) * scales) if by_scale else fixed
        if min(height, width) < 1:
            raise ValueError(f"cannot resize {x.shape} to {height}x{width}")
        if vector:
            return g.expand(g.reshape(x, (*x.shape, 1, 1)), (*x.shape, height, width))
        new = (width,) if len(x.shape) == 3 else (height, width)
        factors = scales[-len(new) :].tolist() if by_scale else []
        if mode != "nearest":
            return interpolate(g, x, mode, new, factors, bool(corners))
        if new == x.shape[-len(new) :]:
            return x
        steps = [1 / factor for factor in factors] or [None] * len(new)
        return resize_nearest(g, x, list(map(nearest_sources, x.shape[-len(new) :], new, steps)))

    return apply
