"""ncnn's int8: symmetric bytes, whose scales are the factors that turn floats into them.

Convolutions and InnerProduct have a stored scale for their input too, and multiply bytes with
bytes. The other layers keep their inputs as floats here, where ncnn rounds them as it runs.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wgconv.builder import Builder
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.table import Apply, layer
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import FLOAT, Array, Constant, QuantizedConstant, Value
from wgconv.ir.quantized import spread
from wgconv.ops.elementwise.functions import FUNCTIONS
from wgconv.rounding import ceil_div

_INT8 = np.dtype("int8")
_GIVES_BYTES = 100
"""A layer whose parameter 8 is above this quantises its result for the next."""


@dataclass(frozen=True)
class BlobScales:
    """Those of a layer's input and output, where it quantises them."""

    input: Constant | None = None
    output: Constant | None = None

    def entering(self, g: Builder, x: Value) -> Value:
        """The input as floats that stand for bytes. The layer before may have given those bytes."""
        if self.input is None:
            return x
        integers = x if x.dtype == _INT8 else _quantized(g, x, self.input)
        step = Value.of(Constant((), _steps, (self.input.reshaped(()),)))
        return g.apply("dequantize", integers, step, Value.literal(0, _INT8))

    def leaving(self, g: Builder, y: Value) -> Value:
        return _quantized(g, y, self.output) if self.output else y


def with_scales(
    layer: ParamLayer, weights: Weights, stored: Constant
) -> tuple[Constant, BlobScales]:
    """Read the scales that follow the bias of a convolution or of InnerProduct, if it has any."""
    term, count = layer.settings.integer(8), stored.shape[0]
    if not term:
        return stored, BlobScales()
    if len(stored.shape) not in (2, 4):
        raise ValueError("int8 (parameter 8) is not supported in this type of layer")
    if layer.type == "ConvolutionDepthWise":
        counts = {1: layer.settings.size(7, 1), 2: 1}
        if (count := counts.get(term % _GIVES_BYTES, 0)) == 0:
            raise ValueError(f"the kind of int8 scales, {term} (parameter 8), is not supported")
    weight = scaled(stored, weights.plain(count))
    gives_bytes = term > _GIVES_BYTES and layer.type != "InnerProduct"
    return weight, BlobScales(weights.plain(1), weights.plain(1) if gives_bytes else None)


def scaled(stored: Constant, scales: Constant) -> QuantizedConstant:
    """A weight with scales along its first axes. If it is stored as floats, it is rounded."""
    grid = scales.shape + (1,) * (len(stored.shape) - len(scales.shape))
    scales = scales.reshaped(grid)
    integers = Constant(stored.shape, _integers, (stored, scales))
    steps = Constant(grid, _steps, (scales,))
    return QuantizedConstant.from_integers(integers, steps, signed=True)


def has_int8_weights(layer: ParamLayer, key: int) -> bool:
    """Whether a parameter asks for int8. Higher values are formats with scales for blocks."""
    term = layer.settings.integer(key)
    if term not in range(4):
        raise ValueError(f"the kind of quantisation, {term} (parameter {key}), is not supported")
    return term > 0


@layer("Quantize")
def quantize(layer: ParamLayer, weights: Weights) -> Apply:
    scales = weights.plain(layer.settings.size(0, 1))
    return lambda g, x: _quantized(g, x, scales)


def _quantized(g: Builder, x: Value, scales: Constant) -> Value:
    factor = Value.of(scales.reshaped(())) if scales.shape == (1,) else g.per_channel(x, scales)
    return g.apply("quantize_symmetric", x, factor)


def _steps(scales: Array) -> Array:
    """A scale of zero marks a dead channel."""
    return np.asarray(1 / np.where(scales == 0, np.inf, scales), FLOAT)


def _integers(stored: Array, scales: Array) -> Array:
    if stored.dtype == _INT8:
        return stored
    block = tuple(map(ceil_div, stored.shape, scales.shape))
    factors = spread(scales, block, stored.shape)
    return np.asarray(FUNCTIONS["quantize_symmetric"].numpy(stored, factors))
