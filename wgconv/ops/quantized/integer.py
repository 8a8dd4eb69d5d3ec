"""Convolution of quantised activations with quantised weights, by conv_integer.comp."""

from __future__ import annotations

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
from wgconv.ops.conv import weights
from wgconv.ops.conv.epilogue import ConvEpilogue
from wgconv.ops.conv.operators import Convolution
from wgconv.ops.conv.problem import ConvOperands
from wgconv.ops.elementwise import Elementwise
from wgconv.ops.epilogue import NO_EPILOGUE, EpilogueOp
from wgconv.ops.glsl_types import buffer_element
from wgconv.ops.quantized.sliced import KernelCosts, SlicedTile, ranked_tiles, widened

BYTES = (np.dtype("int8"), np.dtype("uint8"))

_COSTS = KernelCosts(weights=10, row=1.2, unrolls=True)

_MAX_OPERANDS = 2
"""The buffers that conv_integer.comp leaves of 8."""


@dataclass(frozen=True)
class IntegerConv(EpilogueOp):
    """`conv((x - zero) * scale)`, with sums in int32. Its inputs are x, scale and zero.

    x is bytes, with one scale and one zero point.
    """

    conv: Convolution
    """Its weights are whole numbers. Those of one output channel, and 0, span at most 255."""

    symmetric: bool
    """Whether the weights are known to fit int8 as they are."""

    exact: bool = False
    """Whether the result is the int32 sums themselves, with no scale, bias or epilogue."""

    tiling: SlicedTile | None = None
    """None leaves the choice to the rule."""

    own_inputs = 3
    writes_views = True

    @staticmethod
    def of(conv: Convolution, weight: QuantizedConstant, exact: bool = False) -> IntegerConv:
        """A convolution with `weight`, which has at most a scale for each output channel."""
        zero = weight.zero.array().astype(int)
        symmetric = weight.limits[0] - zero.max() >= -128 and weight.limits[-1] - zero.min() <= 127
        channels = (conv.out_channels,)
        scale = Constant(channels, np.resize, (weight.scale, channels))
        return IntegerConv(
            replace(conv, weight=weight.centered, scale=scale), bool(symmetric), exact
        )

    def shape(self, *inputs: Shape) -> Shape:
        if inputs[1:3] != ((), ()):
            raise ValueError(f"expected one scale and one zero point, got shapes {inputs[1:3]}")
        return self.conv.shape(inputs[0], *self.operands(inputs))

    def dtype(self, *inputs: DType) -> DType:
        x, scale, zero = inputs[:3]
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
        return [Layout.NHWC4 if shape else Layout.ROW_MAJOR for shape in shapes], Layout.NHWC4

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        source, scale, zero, *others = inputs
        conv, filters = self.conv, self.conv.phase_filters()
        problem = conv.problem(source.shape)
        words = Constant(
            (problem.depth + 2, 4 * problem.blocks * problem.columns),
            _packed,
            (weights.matrices(filters, problem),),
        )
        epilogue = ConvEpilogue(conv.scale, conv.bias, self.epilogue, others, output)
        problem = widened(problem)
        (self.tiling or ranked_tiles(problem, emitter.target, _COSTS)[0]).launch(
            emitter,
            "conv_integer",
            problem,
            ConvOperands(source, filters, epilogue),
            *(emitter.constant(words, INT32), scale.buffer, zero.buffer),
            constants={
                "UNSIGNED": source.dtype.kind == "u",
                "SYMMETRIC": self.symmetric,
                "EXACT": self.exact,
                "INTEGER_RESULT": output.dtype.kind != "f",
            },
            defines={
                "SCALE": buffer_element(scale.dtype, wide=False),
                "STORED4": buffer_element(output.dtype, wide=True),
            },
        )

    def variants(self, shapes: Sequence[Shape], target: Target) -> Sequence[Op]:
        tiles = ranked_tiles(widened(self.conv.problem(shapes[0])), target, _COSTS)
        return [replace(self, tiling=tile) for tile in tiles]

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        rule = self.conv.tile([shapes[0], *self.operands(shapes)], region)
        assert isinstance(rule.op, Convolution)
        source, *operands = rule.inputs
        op = replace(self, conv=rule.op, tiling=None)
        return TileRule(op, (source, (), (), *operands), rule.computed)


def _packed(matrices: Array) -> Array:
    """conv_integer.comp's `weights`. A zero point is 0 unless the bytes need another to fit."""
    matrix = matrices.reshape(len(matrices), -1).astype(np.int16)
    zero = np.clip(0, -128 - matrix.min(0, initial=0), 127 - matrix.max(0, initial=0))
    quads = (matrix + zero).astype(np.int8).reshape(-1, 4, len(zero)).swapaxes(1, 2)
    words = np.ascontiguousarray(quads).view("<i4")[..., 0]
    return np.vstack([words, zero, matrix.sum(0)], dtype=np.int32)
