"""Narrow weights for a kernel that reads floats: the host's half of decode_weights.comp."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

from wgconv.ir import Emitter, Target, stored_elements
from wgconv.ops.conv import choice, weights
from wgconv.ops.conv.cooperative_gemm import CooperativeGemm
from wgconv.ops.conv.implicit_gemm import ImplicitGemm
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.ops.occupancy import DISPATCH
from wgconv.rounding import ceil_div

_THREADS = 256
_EXPONENT_BYTES = 16
_LINE_SIZES_BYTES = 4 * max(tile.rows + tile.taps for tile in choice.SLIDING_TILES)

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
        buffers, defines = narrow.buffers, narrow.defines
        if on_tensor_cores := isinstance(algorithm, CooperativeGemm):
            panels, itemsize = algorithm.panels(problem), 2
            if algorithm.two_halves:
                buffers, defines = [*buffers, source.buffer], {**defines, "TWO_HALVES": 1}
        else:
            panels, itemsize = ceil_div(4 * problem.depth, weights.PANEL), source.dtype.itemsize
        elements = panels * weights.PANEL * problem.blocks * 4 * problem.columns
        matrices = emitter.scratch(elements * itemsize + _EXPONENT_BYTES)
        emitter.launch(
            "decode_weights",
            matrices,
            *buffers,
            groups=(ceil_div(elements // 16, _THREADS), 1, 1),
            push={
                "depth": problem.depth,
                "tap": problem.block_in4,
                "scale_depth": defines["BLOCK"] or problem.block_in4,
                "columns": problem.blocks * problem.columns,
                "block_columns": problem.columns,
                "panels": panels,
                "source_size": stored_elements(source.shape, source.layout) // 4,
            },
            constants={"PANELS": on_tensor_cores},
            defines={**defines, "HALF": int(itemsize == 2)},
        )
        algorithm.emit(emitter, problem, replace(operands, matrices=matrices, narrow=None))


def has_room(problem: ConvProblem, target: Target) -> bool:
    """Whether a buffer holds the decoded weights, in any of their forms."""
    rows = weights.PANEL * ceil_div(4 * problem.depth, weights.PANEL)
    nbytes = 4 * rows * problem.blocks * 4 * problem.columns + _EXPONENT_BYTES
    return nbytes <= target.max_buffer_bytes


def takes_two_halves(target: Target) -> bool:
    """Whether its tensor cores can multiply float32 tensors with narrow weights."""
    has_cores = target.matrix_shape is not None and not target.cpu
    return has_cores and target.subnormal_halves and not target.half


@functools.lru_cache(maxsize=64)
def as_two_halves(problem: ConvProblem, target: Target, nanoseconds: float) -> list[Decoded]:
    """The ways of doing so that are likely to take less than a time, the fastest first."""
    if not (takes_two_halves(target) and has_room(problem, target)):
        return []
    target = replace(target.less_shared(_LINE_SIZES_BYTES), half=True)
    return [
        Decoded(each)
        for each in choice.on_tensor_cores(problem, target, two_halves=True)
        if _DECODING + _STAGING * each.nanoseconds(problem, target) < nanoseconds
    ]
