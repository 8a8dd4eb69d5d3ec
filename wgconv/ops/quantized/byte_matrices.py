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
from wgconv.ops.cooperative.costs import CooperativeRates
from wgconv.ops.occupancy import DISPATCH
from wgconv.ops.quantized.sliced import layer_constants
from wgconv.rounding import ceil_div

# Between them, these come close to the fastest for each kind of layer that was timed.
TILES = (
    CooperativeTile(128, 128, 32, 2, 2, lead=1),
    CooperativeTile(64, 64, 32, 2, 2),
    CooperativeTile(64, 64, 64, 2, 2, ahead=4),
    CooperativeTile(64, 32, 64, 2, 2),
    # Few results.
    CooperativeTile(64, 64, 128, 2, 2, slices=2, ahead=2),
    CooperativeTile(64, 32, 128, 2, 1, slices=4, ahead=3),
    CooperativeTile(32, 32, 64, 1, 1, slices=4),
    CooperativeTile(32, 32, 256, 1, 1, slices=8, ahead=3),
    CooperativeTile(16, 32, 256, 1, 1, slices=8, ahead=2),
    CooperativeTile(16, 16, 512, 1, 1, slices=8, ahead=2),
    # Few columns, or little depth.
    CooperativeTile(128, 16, 32, 4, 1),
    CooperativeTile(64, 32, 16, 4, 1),
    # Windows three taps wide.
    CooperativeTile(128, 64, 32, 2, 2, taps=3),
    CooperativeTile(128, 32, 16, 4, 1, taps=3),
    CooperativeTile(64, 32, 64, 2, 1, slices=4, ahead=3, taps=3),
    CooperativeTile(32, 16, 128, 1, 1, slices=8, ahead=3, taps=3),
)

_RATES = CooperativeRates(
    staged_byte=0.0092,
    windowed_byte=0.0013,
    result=0.054,
    start_latency=850,
    step_latency=200,
    link_byte=0.018,
)


@dataclass(frozen=True)
class ByteMatrices:
    """The tile counts its depth in halves, of which each holds two bytes."""

    tile: CooperativeTile

    def suits(self, problem: ConvProblem) -> bool:
        return self.tile.taps == 1 or (problem.x.taps == self.tile.taps and problem.can_slide)

    def fits(self, target: Target) -> bool:
        if target.byte_matrix_shape is None or not self.tile.fits(halves := _in_halves(target)):
            return False
        for_zero_points = 8 * self.tile.columns + 4 * (self.tile.rows + self.tile.taps)
        shared_bytes = self.tile.shared_bytes(halves) + for_zero_points
        return target.holds(self.tile.threads(target), shared_bytes)

    def nanoseconds(self, problem: ConvProblem, target: Target) -> float:
        """Beyond an idle dispatch's, like the other quantised kernels' estimates."""
        problem = self._tiled(problem)
        depth = 2 * problem.depth * problem.packing
        product = GemmSizes(problem.blocks, problem.rows, 4 * problem.columns, depth, problem.taps)
        time = cooperative.nanoseconds(self.tile, product, _in_halves(target), rates=_RATES)
        return time - DISPATCH

    def launch(
        self,
        emitter: Emitter,
        problem: ConvProblem,
        operands: ConvOperands,
        weights: Buffer,
        *,
        constants: Mapping[str, int],
    ) -> None:
        tile, target, problem = self.tile, emitter.target, self._tiled(problem)
        assert target.byte_matrix_shape is not None
        across = ceil_div(4 * problem.columns, tile.columns)
        operands.epilogue.launch(
            emitter,
            "conv_integer_cooperative",
            operands.source.buffer,
            weights,
            groups=(across, ceil_div(problem.rows, tile.rows), problem.blocks),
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

    def _tiled(self, problem: ConvProblem) -> ConvProblem:
        return problem.slid if self.tile.taps > 1 else problem


@functools.lru_cache(maxsize=16)
def byte_matrix_tiles(target: Target) -> list[ByteMatrices]:
    return [each for each in map(ByteMatrices, TILES) if each.fits(target)]


def pack_bytes(target: Target) -> int:
    """A matrix starts at a pack, so one that is less deep than that leaves half of it empty."""
    assert target.byte_matrix_shape is not None
    return min(target.byte_matrix_shape[2], 2 * PACK)


@functools.lru_cache(maxsize=16)
def _in_halves(target: Target) -> Target:
    """The target whose matrices of halves take the room that this one's of bytes do."""
    assert target.byte_matrix_shape is not None
    m, n, k = target.byte_matrix_shape
    return replace(target, half=True, matrix_shape=(m, n, k // pack_bytes(target) * PACK))
