"""ncnn's convolutions and deconvolutions."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from wgconv.builder import Builder
from wgconv.builder.convolution import convolve, convolve_values
from wgconv.builder.windows import Window
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.quantized import with_scales
from wgconv.frontends.ncnn.table import Apply, fused_activation, layer, with_channels
from wgconv.frontends.ncnn.weights import Weights
from wgconv.frontends.ncnn.windows import (
    in_every_rank,
    pads,
    per_axis,
    positive_per_axis,
    same_padded,
    spatial_rank,
)
from wgconv.ir import Array, Constant, Value

_CONVOLUTIONS = ("Convolution", "ConvolutionDepthWise")
_DECONVOLUTIONS = ("Deconvolution", "DeconvolutionDepthWise")
PLANAR_CONVOLUTIONS = _CONVOLUTIONS + _DECONVOLUTIONS

_SAME_UPPER, _SAME_LOWER = -233, -234


class Geometry:
    """The parameters that layers with a kernel have in common."""

    def __init__(self, layer: ParamLayer, kernel_is_stored: bool = True) -> None:
        p, rank = layer.settings, spatial_rank(layer)
        kernel = positive_per_axis(p, rank, 1, 0) if kernel_is_stored else (1,) * rank
        dilation, stride = positive_per_axis(p, rank, 2, 1), positive_per_axis(p, rank, 3, 1)
        self.pads = pads(p, rank, (4, 14, 24), (15, 16, 17))
        self.window = Window.of(kernel, stride, dilation, self.pads if max(self.pads) > 0 else ())
        self.groups = p.size(7, 1) if "DepthWise" in layer.type else 1
        if p.values.get(7) == (1,):  # pnnx may write the one group of any convolution.
            p.ignore(7)
        self.activate = fused_activation(p)

    def padded(self, window: Window, x: Value) -> Window:
        """The window of a convolution, with the padding that may depend on its input."""
        if set(self.pads) in ({_SAME_UPPER}, {_SAME_LOWER}):
            return same_padded(window, window.spatial_sizes(x), _SAME_UPPER in self.pads)
        return window


class Filters(Geometry):
    """With the shape of the weights that the layer stores."""

    def __init__(self, layer: ParamLayer) -> None:
        super().__init__(layer)
        p, kernel = layer.settings, self.window.kernel
        self._has_bias = p.integer(5)
        outputs, count = p.size(0), p.size(6)
        inputs, rest = divmod(count, outputs * math.prod(kernel))
        if rest or outputs % self.groups:
            raise ValueError(
                f"{count} weights do not make {outputs} filters of {kernel} in {self.groups} groups"
            )
        self.shape = (outputs, inputs, *kernel)
        self.in_channels = inputs * self.groups

    def read(self, weights: Weights, integers: bool = False) -> tuple[Constant, Constant | None]:
        weight = weights.tagged(*self.shape, integers=integers)
        return weight, weights.plain(self.shape[0]) if self._has_bias else None


@layer(*in_every_rank(*_CONVOLUTIONS))
def convolution(layer: ParamLayer, weights: Weights) -> Apply:
    if layer.settings.integer(19):
        return _with_computed_weights(layer)
    f, fill = Filters(layer), layer.settings.number(18)
    stored, bias = f.read(weights, integers=bool(layer.settings.integer(8)))
    weight, scales = with_scales(layer, weights, stored)
    if fill and scales.input:
        raise ValueError("int8 with a padding value (parameter 18) is not supported")

    def on_floats(g: Builder, x: Value) -> Value:
        if x.shape[1:] == (f.in_channels,) and f.window.kernel == (1, 1):
            # Converters put 1x1 convolutions after global pooling, which gives a vector.
            y = convolve(g, g.unsqueeze(x, [2, 3]), weight, bias, Window.of((1, 1)), f.groups)
            return f.activate(g, g.reshape(y, y.shape[:2]))
        x = with_channels(g, x, f.window.rank)
        window = f.padded(f.window, x)
        if fill:
            x, window = g.pad(x, window.before, window.after, value=fill), window.unpadded()
        return f.activate(g, convolve(g, x, weight, bias, window, f.groups))

    return lambda g, x: scales.leaving(g, on_floats(g, scales.entering(g, x)))


@layer(*in_every_rank(*_DECONVOLUTIONS))
def deconvolution(layer: ParamLayer, weights: Weights) -> Apply:
    if layer.settings.integer(28):
        return _with_computed_weights(layer)
    f = Filters(layer)
    crop, (filters, bias) = _cropping(layer, f), f.read(weights)
    shape = (f.in_channels, f.shape[0] // f.groups, *f.window.kernel)
    weight = Constant(shape, _inputs_first, (filters, f.groups))

    def apply(g: Builder, x: Value) -> Value:
        x = with_channels(g, x, f.window.rank)
        y = convolve(g, x, weight, bias, crop(f.window, x), f.groups, transposed=True)
        return f.activate(g, y)

    return apply


def _cropping(layer: ParamLayer, f: Geometry) -> Callable[[Window, Value], Window]:
    """As `Geometry.padded`, for a deconvolution."""
    p, rank = layer.settings, f.window.rank
    extra = per_axis(p, rank, (18, 19, 20))
    wanted = per_axis(p, rank, (25, 26, 27) if rank == 3 else (20, 21))
    is_same = max(f.pads) <= 0 and min(wanted) > 0 and {_SAME_UPPER, _SAME_LOWER} & set(f.pads)

    def crop(window: Window, x: Value) -> Window:
        whole = window.with_output_padding(extra)
        if is_same:
            return whole.cropped_to(whole.spatial_sizes(x), wanted, _SAME_UPPER in f.pads)
        return whole

    return crop


def _with_computed_weights(layer: ParamLayer) -> Apply:
    """The weight, in PyTorch's layout, and the bias are further inputs."""
    p, f = layer.settings, Geometry(layer, kernel_is_stored=False)
    p.ignore(0, 1, 11, 5, 6)
    transposed = layer.type.startswith("De")
    fit, fill = (_cropping(layer, f), 0) if transposed else (f.padded, p.number(18))

    def apply(g: Builder, x: Value, weight: Value, bias: Value | None = None) -> Value:
        x = with_channels(g, x, f.window.rank)
        window = fit(replace(f.window, kernel=weight.shape[3:]), x)
        if fill:
            x, window = g.pad(x, window.before, window.after, value=fill), window.unpadded()
        # Items of the batch that have weights of their own are groups of one item.
        batch, sets = x.shape[0], weight.shape[0]
        x = g.reshape(x, (-1, sets * x.shape[1], *x.shape[2:]))
        weight = g.reshape(weight, (-1, *weight.shape[2:]))
        y = convolve_values(g, x, weight, None, window, sets * f.groups, transposed)
        y = g.reshape(y, (batch, -1, *y.shape[2:]))
        if bias:
            y = g.apply("add", y, g.reshape(bias, (bias.shape[0], -1) + (1,) * window.rank))
        return f.activate(g, y)

    return apply


def _inputs_first(filters: Array, groups: int) -> Array:
    outputs, inputs, *kernel = filters.shape
    grouped = filters.reshape(groups, outputs // groups, inputs, *kernel)
    return grouped.swapaxes(1, 2).reshape(groups * inputs, outputs // groups, *kernel)
