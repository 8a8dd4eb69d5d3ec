"""ONNX pooling."""

import math

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.indexing import scatter_elements
from wgconv.builder.patches import places_of_maxima
from wgconv.builder.windows import Window, global_pool, pool
from wgconv.frontends.onnx.layers import AutoPad, too_many_axes, window
from wgconv.frontends.onnx.table import Ints, operator
from wgconv.ir import INT64, UnsupportedError, Value


@operator("MaxPool", outputs=2, check=too_many_axes)
def max_pool(
    g: Builder,
    x: Value,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: bool = False,
    dilations: Ints = (),
    pads: Ints = (),
    storage_order: bool = False,
    strides: Ints = (),
    outputs: int,
) -> list[Value]:
    geometry = window(x, kernel_shape, auto_pad, strides, dilations, pads)
    y = pool(g, x, "max", geometry, ceil_mode=ceil_mode, truncates=True)
    if outputs == 1:
        return [y]
    places = g.cast(places_of_maxima(g, x, y, geometry, storage_order), INT64)
    planes = np.arange(math.prod(x.shape[:2])).reshape(x.shape[:2] + (1,) * geometry.rank)
    return [y, g.apply("add", places, Value.literal(planes * math.prod(x.shape[2:]), INT64))]


@operator("MaxUnpool")
def max_unpool(
    g: Builder,
    x: Value,
    indices: Value,
    output_shape: Ints = (),
    *,
    kernel_shape: Ints,
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    geometry = Window.of(kernel_shape, strides, pads=pads)
    shape = output_shape or x.shape[:2] + geometry.transposed_sizes(geometry.spatial_sizes(x))
    zeros = g.expand(Value.literal(0, x.dtype), (math.prod(shape),))
    flat = scatter_elements(g, zeros, 0, g.reshape(indices, (x.size,)), g.reshape(x, (x.size,)))
    return g.reshape(flat, shape)


@operator("AveragePool", check=too_many_axes)
def average_pool(
    g: Builder,
    x: Value,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: bool = False,
    count_include_pad: bool = False,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    geometry = window(x, kernel_shape, auto_pad, strides, dilations, pads)
    return pool(
        g,
        x,
        "average",
        geometry,
        ceil_mode=ceil_mode,
        count_padding=count_include_pad,
        truncates=True,
    )


@operator("LpPool", check=too_many_axes)
def lp_pool(
    g: Builder,
    x: Value,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: bool = False,
    dilations: Ints = (),
    p: int = 2,
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    geometry = window(x, kernel_shape, auto_pad, strides, dilations, pads)
    sums = pool(g, _power(g, x, p), "sum", geometry, ceil_mode=ceil_mode, truncates=True)
    return g.apply("pow", sums, 1 / p)


@operator("GlobalMaxPool")
def global_max_pool(g: Builder, x: Value) -> Value:
    return global_pool(g, x, "max")


@operator("GlobalAveragePool")
def global_average_pool(g: Builder, x: Value) -> Value:
    return global_pool(g, x, "average")


@operator("GlobalLpPool")
def global_lp_pool(g: Builder, x: Value, *, p: int = 2) -> Value:
    axes = range(2, len(x.shape))
    if p in (1, 2):
        return g.reduce(f"l{p}", x, axes)
    return g.apply("pow", g.reduce("sum", _power(g, x, p), axes), 1 / p)


def _power(g: Builder, x: Value, p: int) -> Value:
    if p < 1:
        raise UnsupportedError(f"p should be positive, not {p}")
    return g.apply("pow", g.apply("abs", x), p)
