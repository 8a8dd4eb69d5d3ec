"""Convolution of quantised activations with quantised weights, in whole numbers."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wgconv.ir import (
    FLOAT,
    INT32,
    Array,
    Constant,
    DType,
    Emitter,
    Layout,
    Op,
    Operand,
    QuantizedConstant,
    Region,
    Shape,
    Target,
    TileRule,
    UnsupportedError,
    Value,
)
from wgconv.ir.placeholders import has_placeholders
from wgconv.ir.regions import whole
from wgconv.ops.conv import choice, weights
from wgconv.ops.conv.depthwise import Depthwise, SlicedDepthwise
from wgconv.ops.conv.operators import Convolution
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.ops.elementwise import Elementwise, Expression
from wgconv.ops.epilogue import NO_EPILOGUE, EpilogueOp
from wgconv.ops.quantized.byte_matrices import ByteMatrices, byte_matrix_tiles, pack_bytes
from wgconv.ops.quantized.dynamic import MEASURING_BYTES, quantize_over
from wgconv.ops.quantized.layer import QuantizedLayer
from wgconv.ops.quantized.sliced import Loading, SlicedTile, at_usual_length, ranked_tiles, widened
from wgconv.ops.strided import intermediate

BYTES = (np.dtype("int8"), np.dtype("uint8"))

IntegerKernel = SlicedTile | ByteMatrices | Depthwise | SlicedDepthwise

_MAX_OPERANDS = 2
"""The buffers that the kernels leave of 8."""

_MOST_FLOAT_TAPS = (1 << 24) // 255**2
"""The products of bytes whose sum a float is sure to hold."""


@dataclass(frozen=True)
class IntegerConv(EpilogueOp):
    """`conv((x - zero) * scale)`, with sums in int32. Its inputs are x, scale and zero.

    x is bytes, or floats that a `quantizer` makes bytes of, with one scale and one zero point.
    """

    conv: Convolution
    """Its weights are whole numbers. Those of one output channel, and 0, span at most 255."""

    symmetric: bool
    """Whether the weights are known to fit int8 as they are."""

    exact: bool = False
    """Whether the result is the int32 sums themselves, with no scale, bias or epilogue."""

    quantizer: Expression | None = None
    """If x is floats, the function of two numbers at most that gives its bytes."""

    kernel: IntegerKernel | None = None
    """None leaves the choice to the rule."""

    own_inputs = 3
    writes_views = True

    @staticmethod
    def of(conv: Convolution, weight: QuantizedConstant, exact: bool = False) -> IntegerConv:
        """A convolution with `weight`, which has at most a scale for each output channel."""
        channels = (conv.out_channels,)
        scale = Constant(channels, np.resize, (weight.scale, channels))
        whole_numbers = replace(conv, weight=weight.centered, scale=scale)
        return IntegerConv(whole_numbers, _is_symmetric(weight), exact)

    def shape(self, *inputs: Shape) -> Shape:
        if inputs[1:3] != ((), ()):
            raise ValueError(f"expected one scale and one zero point, got shapes {inputs[1:3]}")
        return self.conv.shape(inputs[0], *self.operands(inputs))

    def dtype(self, *inputs: DType) -> DType:
        x, scale, zero = inputs[:3]
        x = Elementwise(self.quantizer).dtype(x) if self.quantizer else x
        if x not in BYTES or (scale, zero) != (FLOAT, x):
            raise UnsupportedError(f"it takes bytes with a like zero point, not {x} and {zero}")
        return INT32 if self.exact else Elementwise(self.epilogue).dtype(FLOAT, *inputs[3:])

    def takes_operands(self, result: Shape, operands: Sequence[Shape]) -> bool:
        return len(operands) <= _MAX_OPERANDS and self.conv.takes_operands(result, operands)

    def can_give(self, dtype: DType) -> bool:
        # The kernel holds its results as floats, which are exact for these.
        return dtype == FLOAT or (dtype.kind in "iu" and dtype.itemsize <= 2)

    def multiply_adds(self, shapes: Sequence[Shape]) -> int:
        return self.conv.multiply_adds(shapes[:1])

    def converts_input(self, position: int) -> bool:
        return True

    def absorb(self, function: str, constant: Value, shape: Shape) -> Self | None:
        if self.exact or self.epilogue != NO_EPILOGUE:
            return None
        conv = self.conv.absorb(function, constant, shape)
        return replace(self, conv=conv) if conv else None

    def layouts(
        self, shapes: Sequence[Shape], current: Sequence[Layout]
    ) -> tuple[Sequence[Layout], Layout]:
        return [Layout.NHWC4 if len(s) == 4 else Layout.ROW_MAJOR for s in shapes], Layout.NHWC4

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        source, *quantization = inputs[: self.own_inputs]
        conv, filters = self.conv, self.conv.phase_filters()
        problem = conv.problem(source.shape)
        kernel = self.kernel or self._ranked(problem, emitter.target)[0]
        if self._given_floats and not _takes_floats(kernel):
            source = self._quantized(emitter, source, quantization)
        ending = conv.scale, conv.bias, self.epilogue, self.operands(inputs), output
        layer = QuantizedLayer(*ending, source, quantization, self.quantizer)
        operands = ConvOperands(source, filters, layer)
        if isinstance(kernel, Depthwise | SlicedDepthwise):
            kernel.emit(emitter, problem, operands)
            return
        matrices = weights.matrices(filters, problem)
        wide = widened(
            problem, pack_bytes(emitter.target) if isinstance(kernel, ByteMatrices) else 0
        )
        shape = problem.depth + 2, 4 * problem.blocks * problem.columns
        words = emitter.constant(Constant(shape, _packed, (matrices, wide.packing)), INT32)
        constants = {
            "UNSIGNED": quantization[-1].dtype.kind == "u",
            "SYMMETRIC": self.symmetric,
            "EXACT": self.exact,
        }
        kernel.launch(emitter, wide, operands, words, constants=constants)

    def variants(self, shapes: Sequence[Shape], target: Target) -> Sequence[Op]:
        kernels = self._ranked(self.conv.problem(shapes[0]), target)
        return [replace(self, kernel=kernel) for kernel in kernels]

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        rule = self.conv.tile([shapes[0], *self.operands(shapes)], region)
        assert isinstance(rule.op, Convolution)
        source, *operands = rule.inputs
        op = replace(self, conv=rule.op, kernel=None)
        quantization = map(whole, shapes[1 : self.own_inputs])
        return TileRule(op, (source, *quantization, *operands), rule.computed)

    def _ranked(self, problem: ConvProblem, target: Target) -> Sequence[IntegerKernel]:
        """The kernels that suit a problem, the likely fastest first."""
        target = target.less_shared(MEASURING_BYTES)
        by_channel = Depthwise(1, 1).fits(problem, target)
        if by_channel and not self.exact and problem.taps <= _MOST_FLOAT_TAPS:
            return _ranked_by_channel(problem, target)
        return _ranked_products(at_usual_length(problem, target), target, self._given_floats)

    @property
    def _given_floats(self) -> bool:
        return self.quantizer is not None

    def _quantized(self, emitter: Emitter, x: Operand, quantization: Sequence[Operand]) -> Operand:
        """The bytes in scratch memory, for a layer too large to quantise them as it loads them."""
        assert self.quantizer is not None
        result = intermediate(emitter, x.shape, replace(x, dtype=self.quantizer.dtype))
        Elementwise(self.quantizer).emit(emitter, [x], result)
        return result


@dataclass(frozen=True)
class DynamicConv(IntegerConv):
    """An IntegerConv of floats, which it quantises to uint8 over their ValueRange.

    Its inputs are those two.
    """

    own_inputs = 2

    def shape(self, *inputs: Shape) -> Shape:
        return self.conv.shape(inputs[0], *self.operands(inputs))

    def dtype(self, *inputs: DType) -> DType:
        return Elementwise(self.epilogue).dtype(FLOAT, *self.operands(inputs))

    def reads_views(self, position: int) -> bool:
        return position == 1

    @property
    def _given_floats(self) -> bool:
        return True

    def _quantized(self, emitter: Emitter, x: Operand, quantization: Sequence[Operand]) -> Operand:
        return quantize_over(emitter, x, *quantization)


def _ranked_by_channel(problem: ConvProblem, target: Target) -> Sequence[IntegerKernel]:
    """Rounding makes an invocation's work longer, so a small layer is shared among more of them."""
    kernels = choice.ranked(problem, replace(target, compute_units=4 * target.compute_units))
    ranked = [each for each in kernels if isinstance(each, Depthwise | SlicedDepthwise)]
    if isinstance(choice.ranked(problem, target)[0], SlicedDepthwise):
        return [SlicedDepthwise(2), *ranked]
    return ranked


@functools.lru_cache(maxsize=256)
def _ranked_products(
    problem: ConvProblem, target: Target, given_floats: bool
) -> Sequence[SlicedTile | ByteMatrices]:
    loadings = [Loading.BYTES, Loading.STAGED_BYTES]
    loadings += [Loading.QUANTIZED_FLOATS] if given_floats else []
    problem = widened(problem)
    kernels: list[SlicedTile | ByteMatrices] = [*ranked_tiles(problem, target, *loadings)]
    if not target.cpu:  # Emulated tensor cores are slower.
        kernels += (each for each in byte_matrix_tiles(target) if each.suits(problem))
    return sorted(kernels, key=lambda kernel: kernel.nanoseconds(problem, target))


def _is_symmetric(weight: QuantizedConstant) -> bool:
    if has_placeholders(weight.zero):  # Zero points that differ from layer to layer.
        return False
    zero = weight.zero.array().astype(int)
    return bool(weight.limits[0] - zero.max() >= -128 and weight.limits[-1] - zero.min() <= 127)


def _takes_floats(kernel: IntegerKernel) -> bool:
    if isinstance(kernel, SlicedTile):
        return kernel.loading == Loading.QUANTIZED_FLOATS
    return not isinstance(kernel, ByteMatrices)


def _packed(matrices: Array, quads: int) -> Array:
    """integer_operands.glsl's `weights`. A zero point is 0 unless the bytes need another to fit."""
    matrix = matrices.reshape(len(matrices), -1).astype(np.int16)
    zero = np.clip(0, -128 - matrix.min(0, initial=0), 127 - matrix.max(0, initial=0))
    elements = (matrix + zero).astype(np.int8).reshape(-1, 4 * quads, len(zero)).swapaxes(1, 2)
    vectors = elements.reshape(len(elements), -1, quads, 16).swapaxes(1, 2)
    words = np.ascontiguousarray(vectors).view("<i4").reshape(-1, len(zero))
    return np.vstack([words, zero, matrix.sum(0)], dtype=np.int32)
