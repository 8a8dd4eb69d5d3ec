"""ncnn's int8: symmetric bytes, whose scales are the factors that turn floats into them.

Convolutions and InnerProduct have a stored scale for their input too, and multiply bytes with
bytes. The other layers keep their inputs as floats here, where ncnn rounds them as it runs.
Gemm and MultiHeadAttention may instead have 4, 6 or 8 bits, with a scale for each block of a row.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wgconv.builder import Builder
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.table import Apply, fused_activation, layer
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
    """Whether a parameter asks for int8, with at most a scale for each row."""
    term = layer.settings.integer(key)
    if term not in range(4):
        raise ValueError(f"the kind of quantisation, {term} (parameter {key}), is not supported")
    return term > 0


@dataclass(frozen=True)
class BlockFormat:
    """How a matrix is quantised in blocks along its rows."""

    bits: int
    block: int
    scales_inputs: bool
    """Whether each column has a factor, by which the layer multiplies its input."""

    @staticmethod
    def of(layer: ParamLayer) -> BlockFormat | None:
        """The digits of parameter 18 tell the bits, whether inputs are scaled, and the block."""
        formats = {
            100 * bits + 10 * scales_inputs + code: BlockFormat(bits, block, scales_inputs)
            for bits in (4, 6, 8)
            for scales_inputs in (False, True)
            for code, block in enumerate((32, 64, 128))
        }
        return formats.get(layer.settings.integer(18))

    def read_integers(self, weights: Weights, rows: int, columns: int) -> Constant:
        packed = weights.octets(rows, ceil_div(columns * self.bits, 8))
        return Constant((rows, columns), _unpacked, (packed, self.bits, columns))

    def read_scales(self, weights: Weights, integers: Constant) -> QuantizedConstant:
        rows, columns = integers.shape
        scales = weights.plain(rows, ceil_div(columns, self.block))
        steps, bits = Constant(scales.shape, _steps, (scales,)), 4 if self.bits == 4 else 8
        return QuantizedConstant.from_integers(
            integers, steps, bits=bits, block=(1, self.block), signed=True
        )

    def read_factors(self, weights: Weights, matrix: Constant) -> Value | None:
        return Value.of(weights.plain(matrix.shape[1])) if self.scales_inputs else None


def _unpacked(packed: Array, bits: int, columns: int) -> Array:
    """Signed integers, from rows that have the lowest bit first."""
    byte, shift = np.divmod(np.arange(columns) * bits, 8)
    following = packed[:, np.minimum(byte + 1, packed.shape[1] - 1)]
    pairs = packed[:, byte] | following.astype(np.uint16) << 8
    topmost = pairs << (16 - bits - shift).astype(np.uint16)
    return np.asarray(topmost.astype(np.int16) >> 16 - bits, np.int8)


@layer("Quantize")
def quantize(layer: ParamLayer, weights: Weights) -> Apply:
    scales = weights.plain(layer.settings.size(0, 1))
    return lambda g, x: _quantized(g, x, scales)


@layer("Dequantize", "Requantize")
def dequantize(layer: ParamLayer, weights: Weights) -> Apply:
    """From sums of products, which are int32."""
    p, again = layer.settings, layer.type == "Requantize"
    steps, scales = weights.plain(p.size(0, 1)), weights.plain(p.size(1, 1)) if again else None
    biases = p.integer(2 if again else 1)
    bias, activate = weights.plain(biases) if biases else None, fused_activation(p, 3)

    def apply(g: Builder, x: Value) -> Value:
        y = g.apply("mul", g.cast(x, FLOAT), _by_channel(g, x, steps))
        y = activate(g, g.apply("add", y, _by_channel(g, x, bias)) if bias else y)
        return _quantized(g, y, scales) if scales else y

    return apply


def _quantized(g: Builder, x: Value, scales: Constant) -> Value:
    return g.apply("quantize_symmetric", x, _by_channel(g, x, scales))


def _by_channel(g: Builder, x: Value, vector: Constant) -> Value:
    """ncnn takes a blob of one axis for one channel."""
    if vector.shape == (1,) or len(x.shape) == 2:
        return Value.of(vector.cropped((range(1),)).reshaped(()))
    return g.per_channel(x, vector)


def _steps(scales: Array) -> Array:
    """A scale of zero marks a dead channel."""
    return np.asarray(1 / np.where(scales == 0, np.inf, scales), FLOAT)


def _integers(stored: Array, scales: Array) -> Array:
    if stored.dtype == _INT8:
        return stored
    block = tuple(map(ceil_div, stored.shape, scales.shape))
    factors = spread(scales, block, stored.shape)
    return np.asarray(FUNCTIONS["quantize_symmetric"].numpy(stored, factors))
