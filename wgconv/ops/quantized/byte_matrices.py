"""Convolution of bytes on tensor cores, by conv_integer_cooperative.comp."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace

from wgconv.ir import Buffer, Emitter, Target
from wgconv.ops import cooperative
from wgconv.ops.conv.gemm_kernel import sizes
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.ops.cooperative import PACK, CooperativeTile, GemmSizes
from wgconv.ops.occupancy import DISPATCH
from wgconv.ops.quantized.sliced import layer_constants, widened
from wgconv.rounding import ceil_div


@dataclass(frozen=True)
class ByteMatrices:
    """Two bytes take the room of a half, and about its time, so the tiles are those for halves."""

    tile: CooperativeTile

    def widened(self, problem: ConvProblem, target: Target) -> ConvProblem:
        return widened(problem, _pack_bytes(target))

    def fits(self, target: Target) -> bool:
        if target.byte_matrix_shape is None or not self.tile.fits(halves := _in_halves(target)):
            return False
        for_zero_points = 8 * self.tile.columns + 4 * self.tile.rows
        shared_bytes = self.tile.shared_bytes(halves) + for_zero_points
        return target.holds(self.tile.threads(target), shared_bytes)

    def nanoseconds(self, problem: ConvProblem, target: Target) -> float:
        """Beyond an idle dispatch's, like the other quantised kernels' estimates."""
        depth = 2 * problem.depth * problem.packing
        product = GemmSizes(problem.blocks, problem.rows, 4 * problem.columns, depth, problem.taps)
        return cooperative.nanoseconds(self.tile, product, _in_halves(target)) - DISPATCH

    def launch(
        self,
        emitter: Emitter,
        problem: ConvProblem,
        operands: ConvOperands,
        weights: Buffer,
        *,
        constants: Mapping[str, int],
    ) -> None:
        tile, target = self.tile, emitter.target
        assert target.byte_matrix_shape is not None
        across, down = (
            ceil_div(4 * problem.columns, tile.columns),
            ceil_div(problem.rows, tile.rows),
        )
        operands.epilogue.launch(
            emitter,
            "conv_integer_cooperative",
            operands.source.buffer,
            weights,
            groups=(across, down, problem.blocks),
            push=sizes(problem, operands, problem.depth),
            constants={
                **tile.constants(_in_halves(target)),
                "MATRIX_K": target.byte_matrix_shape[2],
                **layer_constants(problem),
                **constants,
            },
            defines={"QUADS": problem.packing},
            flops=problem.flops,
        )


@functools.lru_cache(maxsize=16)
def byte_matrix_tiles(target: Target) -> list[ByteMatrices]:
    return [each for each in map(ByteMatrices, cooperative.TILES) if each.fits(target)]


def _pack_bytes(target: Target) -> int:
    """A matrix starts at a pack, so one that is less deep than that leaves half of it empty."""
    assert target.byte_matrix_shape is not None
    return min(target.byte_matrix_shape[2], 2 * PACK)


@functools.lru_cache(maxsize=16)
def _in_halves(target: Target) -> Target:
    """The target whose matrices of halves take the room that this one's of bytes do."""
    assert target.byte_matrix_shape is not None
    m, n, k = target.byte_matrix_shape
    return replace(target, half=True, matrix_shape=(m, n, k // _pack_bytes(target) * PACK))
