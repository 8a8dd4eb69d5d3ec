"""Convolution of floats with weights that stay quantised on the device, by conv_narrow.comp."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wgconv.ir import FLOAT, Array, Constant, Emitter, Op, Operand, QuantizedConstant, Shape, Target
from wgconv.ir.quantized import spread
from wgconv.ops.conv import Conv, weights
from wgconv.ops.conv.epilogue import ConvEpilogue
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.ops.quantized.sliced import SlicedTile, ranked_tiles, widened


@dataclass(frozen=True)
class NarrowConv(Conv):
    """A Conv whose kernel decodes its weight, wherever `stays_narrow` holds."""

    tiling: SlicedTile | None = None
    """None leaves the choice to the rule."""

    @property
    def stays_narrow(self) -> bool:
        """Whether groups, and blocks of input channels, are whole vec4s. A tile's may not be."""
        weight = self.weight
        if not isinstance(weight, QuantizedConstant) or not {0, 1} >= set(weight.varies_along()):
            return False
        groups_fit = weight.shape[1] % 4 == self.out_channels // self.groups % 4 == 0
        return _block(weight) % 4 == 0 and (self.groups == 1 or groups_fit)

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        if not self.stays_narrow:
            return super().emit(emitter, inputs, output)
        weight, source = self.weight, inputs[0]
        assert isinstance(weight, QuantizedConstant)
        problem = self.problem(source.shape)
        bits = 4 if weight.bits <= 4 else 8
        codes = emitter.constant(_codes(weight, problem, bits), np.uint8)
        table = emitter.constant(_scales_and_shifts(weight, problem), FLOAT)
        epilogue = ConvEpilogue(self.scale, self.bias, self.epilogue, self.operands(inputs), output)
        problem = widened(problem, _block(weight))
        return (self.tiling or ranked_tiles(problem, emitter.target)[0]).launch(
            emitter,
            "conv_narrow",
            problem,
            ConvOperands(source, self.phase_filters(), epilogue),
            codes,
            table,
            constants={"BLOCK": _block(weight) // (4 * problem.packing), "LANES": problem.lanes},
            defines={"HALF": int(source.half), "BITS": bits},
        )

    def variants(self, shapes: Sequence[Shape], target: Target) -> Sequence[Op]:
        if not self.stays_narrow:
            return super().variants(shapes, target)
        assert isinstance(self.weight, QuantizedConstant)
        tiles = ranked_tiles(widened(self.problem(shapes[0]), _block(self.weight)), target)
        return [replace(self, tiling=tile) for tile in tiles]


def _block(weight: QuantizedConstant) -> int:
    """The input channels that share a scale, or 0 if all do."""
    return weight.block[1] if 1 in weight.varies_along() else 0


def _codes(weight: QuantizedConstant, problem: ConvProblem, bits: int) -> Constant:
    matrices = weights.matrices(weights.one_phase(weight.integers), problem)
    shape = (problem.depth, problem.blocks * problem.columns, bits // 2, 4)
    return Constant(shape, _pack, (matrices, weight.limits.start, bits))


def _pack(matrices: Array, lowest: int, bits: int) -> Array:
    codes: Array = (matrices - lowest).astype(np.uint8).reshape(len(matrices) // 4, 4, -1, 4)
    if bits == 4:
        codes = codes[:, ::2] | codes[:, 1::2] << 4
    return codes.swapaxes(1, 2)


def _scales_and_shifts(weight: QuantizedConstant, problem: ConvProblem) -> Constant:
    shape = (weight.scale.shape[1], problem.blocks * problem.columns, 2, 4)
    parameters = (weight.scale, weight.zero, weight.offset, weight.limits.start)
    return Constant(shape, _table, (*parameters, weight.block[0], weight.shape[0]))


def _table(
    scale: Array, zero: Array, offset: Array | None, lowest: int, block: int, outputs: int
) -> Array:
    shift = (lowest - zero.astype(np.float64)) * scale + (0 if offset is None else offset)
    pairs = np.stack([scale, shift], -1).reshape(len(scale), -1, 2)
    shape = (outputs, *pairs.shape[1:])
    pairs = np.broadcast_to(spread(pairs, (block, 1, 1), shape), shape)
    padded = np.pad(pairs, [(0, -outputs % 4), (0, 0), (0, 0)])
    return padded.reshape(-1, 4, *shape[1:]).transpose(2, 0, 3, 1)
