"""Convolution of floats with weights that stay quantised on the device."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wgconv.ir import (
    FLOAT,
    Array,
    Constant,
    Emitter,
    Op,
    Operand,
    QuantizedConstant,
    Region,
    Shape,
    Target,
    TileRule,
)
from wgconv.ir.quantized import spread
from wgconv.ops.conv import Conv, choice, costs, weights
from wgconv.ops.conv.cooperative_gemm import CooperativeGemm
from wgconv.ops.conv.epilogue import ConvEpilogue
from wgconv.ops.conv.fused_winograd import FusedWinograd
from wgconv.ops.conv.implicit_gemm import ImplicitGemm, SharedTile
from wgconv.ops.conv.problem import ConvOperands, ConvProblem, NarrowWeights
from wgconv.ops.conv.winograd import Winograd, matrix_bytes
from wgconv.ops.quantized.decoded import Decoded, as_two_halves, has_room, takes_two_halves
from wgconv.ops.quantized.sliced import Loading, SlicedTile, at_usual_length, ranked_tiles, widened

NarrowKernel = SlicedTile | ImplicitGemm | Winograd | FusedWinograd | Decoded
"""All but the last decode weights themselves."""

_FEW_ROWS = 32
"""With no more, reading the weights is most of the work, and shared memory only slows that."""

# A dispatch that decodes the weights is repaid by this much arithmetic for each compute unit.
# Winograd's matrices are five times as large, so they take more, and many rows.
_FLOPS_TO_DECODE = 1 << 21
_FLOPS_TO_TRANSFORM = 3 << 21
_ROWS_TO_TRANSFORM = 256
_FLOAT_KERNELS = 8

_SLOW_TO_DECODE = SharedTile(8, 16, 6, 2)
"""Decoding blocks costs it 15%, and its twin of two stages next to nothing."""


@dataclass(frozen=True)
class NarrowConv(Conv):
    """A Conv whose weight is decoded on the device, wherever `stays_narrow` holds."""

    kernel: NarrowKernel | None = None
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
            super().emit(emitter, inputs, output)
            return
        weight, source = self.weight, inputs[0]
        assert isinstance(weight, QuantizedConstant)
        problem, block = self.problem(source.shape), _block(weight)
        bits = 4 if weight.bits <= 4 else 8
        buffers, scale = [emitter.constant(_codes(weight, problem, bits), np.uint8)], self.scale
        if unscaled := not block and _is_symmetric(weight, bits):
            channels = self.out_channels
            scale = Constant(
                (channels,), _by_output, (weight.scale, weight.block[0], channels, scale)
            )
        else:
            buffers.append(emitter.constant(_scales_and_shifts(weight, problem), FLOAT))
        defines = {"HALF": int(source.half), "BITS": bits, "UNSCALED": int(unscaled)}
        epilogue = ConvEpilogue(scale, self.bias, self.epilogue, self.operands(inputs), output)
        operands = ConvOperands(source, self.phase_filters(), epilogue)

        match self.kernel or _ranked(problem, block, emitter.target)[0]:
            case SlicedTile() as tile:
                problem = widened(problem, block)
                constants = {"BLOCK": block // (4 * problem.packing), "LANES": problem.lanes}
                tile.launch(
                    emitter, problem, operands, *buffers, constants=constants, defines=defines
                )
            case algorithm:
                values = weight.centered if unscaled else weight
                narrow = NarrowWeights(buffers, defines | {"BLOCK": block // 4}, values)
                algorithm.emit(emitter, problem, replace(operands, narrow=narrow))

    def variants(self, shapes: Sequence[Shape], target: Target) -> Sequence[Op]:
        if not self.stays_narrow:
            return super().variants(shapes, target)
        assert isinstance(self.weight, QuantizedConstant)
        kernels = _ranked(self.problem(shapes[0]), _block(self.weight), target)
        return [replace(self, kernel=kernel) for kernel in kernels]

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        return Conv.tile(replace(self, kernel=None), shapes, region)


def _ranked(problem: ConvProblem, block: int, target: Target) -> list[NarrowKernel]:
    """The kernels that suit a problem, the likely fastest first."""
    problem = at_usual_length(problem, target)
    sliced = ranked_tiles(widened(problem, block), target, Loading.FLOATS)
    if problem.rows <= _FEW_ROWS:
        return [*sliced]
    work, can_decode = problem.flops / target.compute_units, has_room(problem, target)
    unpaired = replace(target, subnormal_halves=False)
    kernels: list[NarrowKernel] = []
    for each in choice.ranked(problem, unpaired):
        if isinstance(each, Winograd | FusedWinograd):
            if work >= _FLOPS_TO_TRANSFORM and problem.rows >= _ROWS_TO_TRANSFORM:
                kernels.append(each)
        elif isinstance(each, ImplicitGemm) and isinstance(each.tile, SharedTile):
            if each.tile != _SLOW_TO_DECODE:
                kernels.append(each)
        elif isinstance(each, ImplicitGemm | CooperativeGemm) and can_decode:
            if work < _FLOPS_TO_DECODE:
                return [*kernels[:_FLOAT_KERNELS], *sliced, Decoded(each)]
            kernels.append(Decoded(each))
    best = kernels[0] if kernels and can_decode and takes_two_halves(target) else None
    if isinstance(best, ImplicitGemm | Winograd | FusedWinograd):
        to_beat = _nanoseconds(best, problem, target)
        kernels[:0] = as_two_halves(problem, target, to_beat)[: _FLOAT_KERNELS // 2]
    return [*kernels[:_FLOAT_KERNELS], *sliced]


def _nanoseconds(
    kernel: ImplicitGemm | Winograd | FusedWinograd, problem: ConvProblem, target: Target
) -> float:
    """With the making of Winograd's matrices."""
    made = 0 if isinstance(kernel, ImplicitGemm) else matrix_bytes(problem, kernel.out)
    making = made * costs.FITTED.transform_byte / target.compute_units
    return making + costs.nanoseconds(kernel, problem, target)


def _block(weight: QuantizedConstant) -> int:
    """The input channels that share a scale, or 0 if all do."""
    return weight.block[1] if 1 in weight.varies_along() else 0


def _is_symmetric(weight: QuantizedConstant, bits: int) -> bool:
    """Whether the middle one of its codes stands for zero."""
    middle = weight.limits.start + (1 << bits - 1)
    return weight.offset is None and bool((weight.zero.array().astype(int) == middle).all())


def _by_output(by_block: Array, block: int, outputs: int, factors: Array | None) -> Array:
    scales = by_block.ravel()[np.arange(outputs) // block]
    return scales if factors is None else scales * factors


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
