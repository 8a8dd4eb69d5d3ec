"""The elements under each position of a window (im2col), and what is built on them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.builder.folding import fold
from wgconv.builder.movement import check_indices
from wgconv.builder.windows import Window
from wgconv.ir import Array, Shape, Value
from wgconv.ops.take import OUTSIDE, Take

_NOWHERE = 2**31 - 1


def tap_sources(window: Window, axis: int, size: int, results: int, transposed: bool) -> Array:
    """For each tap and each result along a window's axis, the position it reads, or OUTSIDE."""
    check_indices(window.kernel[axis] * results)
    reach = np.arange(window.kernel[axis])[:, None] * window.dilation[axis]
    stride, before, result = window.stride[axis], window.before[axis], np.arange(results)
    if transposed:
        source, between = np.divmod(result + before - reach, stride)
        source[between != 0] = OUTSIDE
    else:
        source = result * stride - before + reach
    return np.where((source < 0) | (source >= size), OUTSIDE, source)


def unfold(
    g: Builder, x: Value, window: Window, sizes: Shape, fill: float = 0, transposed: bool = False
) -> Value:
    """(batch, channels, taps, positions), for a window that has `sizes` positions."""
    old = window.spatial_sizes(x)
    if min(sizes) < 1:
        raise ValueError(f"expected a larger input than {x.shape} for the kernel {window.kernel}")
    batch, channels = x.shape[:2]
    rows = batch * channels
    for axis, taps in enumerate(window.kernel):
        done, left = math.prod(sizes[:axis]), math.prod(old[axis + 1 :])
        x = g.reshape(x, (rows, done, old[axis], left))
        sources = tap_sources(window, axis, old[axis], sizes[axis], transposed)
        take = Take.of({2: sources.ravel()}, x.shape, fill)
        x = g.reshape(g.add(take, x) if take.picks else x, (rows, done, taps, sizes[axis] * left))
        x = g.transpose(x, (0, 2, 1, 3)) if min(done, taps) > 1 else x
        rows *= taps
    return g.reshape(x, (batch, channels, math.prod(window.kernel), math.prod(sizes)))


def convolve_computed(
    g: Builder,
    x: Value,
    weight: Value,
    bias: Value | None,
    window: Window,
    groups: int = 1,
    transposed: bool = False,
) -> Value:
    """As `convolve`, for a weight that is computed on the device: a product with the patches."""
    old = window.spatial_sizes(x)
    (batch, channels), (first, second) = x.shape[:2], weight.shape[:2]
    taps = math.prod(window.kernel)
    inputs, outputs = (first, second * groups) if transposed else (second * groups, first)
    if groups < 1 or first % groups or channels != inputs:
        raise ValueError(f"{weight.shape} in {groups} groups is no weight for the shape {x.shape}")
    if transposed:
        weight = g.reshape(weight, (groups, inputs // groups, second, taps))
        weight = g.transpose(weight, (0, 2, 1, 3))
    sizes = window.transposed_sizes(old) if transposed else window.output_sizes(old)
    patches = unfold(g, x, window, sizes, transposed=transposed)
    depth = inputs // groups * taps
    y = g.matmul(
        g.reshape(weight, (groups, outputs // groups, depth)),
        g.reshape(patches, (batch, groups, depth, math.prod(sizes))),
    )
    y = g.apply("add", y, g.reshape(bias, (groups, outputs // groups, 1))) if bias else y
    return g.reshape(y, (batch, outputs, *sizes))


def places_of_maxima(
    g: Builder, x: Value, maxima: Value, window: Window, column_major: bool = False
) -> Value:
    """Where in its plane each of a max pooling's results is first found, as int32."""
    plane, sizes = x.shape[2:], maxima.shape[2:]
    places = unfold(g, fold(_places, plane, "C"), window, sizes, _NOWHERE)
    patches = unfold(g, x, window, sizes)
    found = g.apply("equal", patches, g.reshape(maxima, (*x.shape[:2], 1, math.prod(sizes))))
    if x.dtype.kind == "f":
        found = g.apply("or", found, g.apply("isnan", patches))
    first = g.reduce("min", g.apply("where", found, places, _NOWHERE), [2])
    first = g.reshape(first, maxima.shape)
    if not column_major:
        return first
    return g.gather(g.reshape(fold(_places, plane, "F"), (-1,)), 0, first)


def _places(plane: Sequence[int], order: str) -> Array:
    numbers = np.arange(math.prod(plane), dtype=np.int32)
    return (numbers.reshape(plane) if order == "C" else numbers.reshape(plane[::-1]).T)[None, None]
