"""Narrow weights for a kernel that reads floats: the host's half of decode_weights.comp."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

import numpy as np

from wgconv.ir import FLOAT, HALF, Array, Constant, Emitter, Target, stored_elements
from wgconv.ops import cooperative
from wgconv.ops.conv import choice, weights
from wgconv.ops.conv.cooperative_gemm import CooperativeGemm
from wgconv.ops.conv.implicit_gemm import ImplicitGemm
from wgconv.ops.conv.problem import ConvOperands, ConvProblem, NarrowWeights
from wgconv.ops.epilogue import MAX_OPERANDS
from wgconv.ops.occupancy import DISPATCH
from wgconv.rounding import ceil_div, round_up

_THREADS = 256
_EXPONENT_BYTES = 16

# What conv_two_halves.glsl takes: shared memory for its checks, and buffers with its epilogue's.
_CHECKING_BYTES = max(
    4 * (tile.rows + tile.taps) + 8 * tile.columns + 16
    for tile in (*cooperative.TILES, *choice.SLIDING_TILES)
)
_BUFFERS = 7 + MAX_OPERANDS

_DECODING = 2 * DISPATCH
_STAGING = 1.2
"""How many times longer the product takes than one of as many halves that are stored as such."""


@dataclass(frozen=True)
class Decoded:
    """A float kernel, for which an earlier launch decodes the weights into scratch memory."""

    algorithm: ImplicitGemm | CooperativeGemm

    def emit(self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands) -> None:
        algorithm, source, narrow = self.algorithm, operands.source, operands.narrow
        assert narrow is not None
        if isinstance(algorithm, CooperativeGemm):
            panels, dtype, two_halves = algorithm.panels(problem), HALF, algorithm.two_halves
        else:
            panels = ceil_div(4 * problem.depth, weights.PANEL)
            dtype, two_halves = source.dtype, False
        if two_halves:
            narrow = _with_units(emitter, problem, narrow)
        elements = panels * weights.PANEL * problem.blocks * 4 * problem.columns
        matrices = emitter.scratch(elements * dtype.itemsize + _EXPONENT_BYTES)
        emitter.launch(
            "decode_weights",
            matrices,
            *([source.buffer] if two_halves else []),
            *narrow.buffers,
            groups=(ceil_div(elements // 16, _THREADS), 1, 1),
            push={
                "depth": problem.depth,
                "tap": problem.block_in4,
                "scale_depth": narrow.defines["BLOCK"] or problem.block_in4,
                "columns": problem.blocks * problem.columns,
                "block_columns": problem.columns,
                "panels": panels,
                "inputs": problem.in_channels // problem.blocks,
                "source_size": stored_elements(source.shape, source.layout) // 4,
            },
            constants={"PANELS": isinstance(algorithm, CooperativeGemm)},
            defines={**narrow.defines, "HALF": int(dtype == HALF)},
        )
        decoded = replace(operands, matrices=matrices, narrow=narrow if two_halves else None)
        algorithm.emit(emitter, problem, decoded)


def _with_units(emitter: Emitter, problem: ConvProblem, narrow: NarrowWeights) -> NarrowWeights:
    units = emitter.constant(Constant((4 * problem.out4,), _units, (narrow.values,)), FLOAT)
    defines = {**narrow.defines, "TWO_HALVES": 1}
    return replace(narrow, buffers=[*narrow.buffers, units], defines=defines)


def _units(filters: Array) -> Array:
    """two_halves.glsl's `weight_units`. Their limits leave float32 room for the source's."""
    largest = np.abs(filters.reshape(len(filters), -1)).max(1).astype(FLOAT)
    _, exponents = np.frexp(largest)
    units = np.where(largest == 0, 0, np.ldexp(1.0, (exponents - 14).clip(-60, 60)))
    return np.pad(units, (0, -len(units) % 4))


def has_room(problem: ConvProblem, target: Target) -> bool:
    """Whether a buffer holds the decoded weights, in any of their forms."""
    rows = round_up(4 * problem.depth, weights.PANEL)
    nbytes = 4 * rows * problem.blocks * 4 * problem.columns + _EXPONENT_BYTES
    return nbytes <= target.max_buffer_bytes


def takes_two_halves(target: Target) -> bool:
    """Whether its tensor cores can multiply float32 tensors with narrow weights."""
    if target.matrix_shape is None or target.cpu or target.half:
        return False
    has_buffers = target.limits["max-storage-buffers-per-shader-stage"] >= _BUFFERS
    return has_buffers and target.subnormal_halves


@functools.lru_cache(maxsize=64)
def as_two_halves(problem: ConvProblem, target: Target, nanoseconds: float) -> tuple[Decoded, ...]:
    """The ways of doing so that are likely to take less than a time, the fastest first."""
    target = replace(target.less_shared(_CHECKING_BYTES), half=True)
    return tuple(
        Decoded(each)
        for each in choice.on_tensor_cores(problem, target, two_halves=True)
        if _DECODING + _STAGING * each.nanoseconds(problem, target) < nanoseconds
    )
