"""How the quantised convolutions share out their work: the host's half of sliced_gemm.glsl."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from wgconv.ir import Buffer, Emitter, Target
from wgconv.ops.conv.implicit_gemm import sizes
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.rounding import ceil_div


@dataclass(frozen=True)
class SlicedTile:
    """The fields are sliced_gemm.glsl's constants."""

    nx: int
    tm: int
    slices: int
    unroll: int = 1
    threads: int = 128

    def groups(self, problem: ConvProblem) -> tuple[int, int, int]:
        rows = self.threads // self.nx // self.slices * self.tm
        return ceil_div(problem.blocks * problem.columns, self.nx), ceil_div(problem.rows, rows), 1

    def launch(
        self,
        emitter: Emitter,
        shader: str,
        problem: ConvProblem,
        operands: ConvOperands,
        *buffers: Buffer,
        constants: Mapping[str, int],
        defines: Mapping[str, int | str],
    ) -> None:
        operands.epilogue.launch(
            emitter,
            shader,
            operands.source.buffer,
            *buffers,
            groups=self.groups(problem),
            push=sizes(problem, operands, problem.depth),
            constants={
                **{name.upper(): value for name, value in vars(self).items()},
                "POINTWISE": problem.pointwise,
                "PHASED": problem.phases > 1,
                "PADDED": problem.out_channels % 4 > 0,
                "SPARSE": problem.sparse,
                **constants,
            },
            defines={"QUADS": problem.packing, **defines},
            flops=problem.flops,
        )


def widened(problem: ConvProblem, block: int = 0) -> ConvProblem:
    """The problem with the longest element of depth that divides a group's inputs and `block`."""
    inputs = 4 * problem.in4 if problem.groups == 1 else problem.in_channels // problem.groups
    quads = math.gcd(inputs, block, 16) // 4
    if quads < 2:
        return problem
    return replace(problem, in_channels=4 * problem.in4 // quads, packing=quads)


@functools.lru_cache(maxsize=256)
def ranked_tiles(problem: ConvProblem, target: Target) -> tuple[SlicedTile, ...]:
    """The tiles that suit a problem, the likely fastest first."""
    limit = target.max_loop_iterations
    if target.cpu and (limit is None or problem.depth < limit // 2):
        return (SlicedTile(nx=1, tm=min(problem.rows, 2), slices=1, threads=16),)
    tiles = [
        SlicedTile(min(8, 128 // slices), tm, slices, unroll)
        for tm, slices, unroll in itertools.product((8, 4, 2, 1), (1, 2, 4, 8, 16, 32), (1, 3))
        if tm < 2 * problem.rows and slices * unroll <= problem.depth and tm * unroll <= 12
    ]
    return tuple(sorted(tiles, key=lambda tile: _estimate(tile, problem, target)))


def _estimate(tile: SlicedTile, problem: ConvProblem, target: Target) -> float:
    """In cycles: the instructions of the busiest compute unit, and one workgroup's waits."""
    workgroups = ceil_div(math.prod(tile.groups(problem)), target.compute_units)
    steps = ceil_div(problem.depth, tile.slices * tile.unroll)
    per_element = problem.packing * (8 * tile.tm + 16) + 12 * tile.tm + 10
    work = steps * tile.unroll * per_element + 40 * tile.tm + 200 * ceil_div(tile.tm, tile.slices)
    return workgroups * (work + 100) + 500 * steps * ceil_div(workgroups, 8)
