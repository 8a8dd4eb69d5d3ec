"""How the quantised convolutions share out their work: the host's half of sliced_gemm.glsl."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from wgconv.ir import Buffer, Emitter, Target
from wgconv.ops.conv.gemm_kernel import sizes
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.ops.dense import rows_to_choose_for
from wgconv.ops.occupancy import DISPATCH, resident_workgroups, soft_maximum
from wgconv.rounding import ceil_div

# In nanoseconds: to find a row's element in its window, to pass a row of sums between slices, to
# finish one, and to wait for a step's loads.
_WINDOW, _SHARE, _STORE, _STEP_LATENCY = 17, 2.7, 49, 62
_ALONE = 1.8  # How many times longer work takes when no other subgroup hides its latency.
_SCHEDULED_THREADS = 128  # One subgroup for each scheduler of a compute unit.


class Loading(Enum):
    """What a kernel does with its source.

    Each has its shader, and then the nanoseconds that a subgroup takes to start, and over a quad
    of its depth: for the weights, for a row's products, and to load a row.
    """

    BYTES = "conv_integer", 20, 8.7, 1.0, 5.4
    STAGED_BYTES = "conv_integer_staged", 210, 6.5, 3.7, 9.4
    QUANTIZED_FLOATS = "conv_integer_staged", 140, 16, 4.2, 29
    FLOATS = "conv_narrow", 5, 35, 16, 3.0

    def __init__(self, shader: str, *rates: float) -> None:
        self.shader, self.staged = shader, shader.endswith("staged")
        self.start, self.weights, self.product, self.load = rates


@dataclass(frozen=True)
class SlicedTile:
    """The numbers are sliced_gemm.glsl's constants, and integer_gemm.glsl's UNROLL."""

    nx: int
    tm: int
    slices: int
    unroll: int = 1
    threads: int = 128
    loading: Loading = Loading.BYTES

    def groups(self, problem: ConvProblem) -> tuple[int, int, int]:
        rows = self.threads // self.nx // self.slices * self.tm
        return ceil_div(problem.blocks * problem.columns, self.nx), ceil_div(problem.rows, rows), 1

    def shared_bytes(self, problem: ConvProblem) -> int:
        shares = 16 * (min(self.tm, self.slices) * self.threads if self.slices > 1 else 1)
        elements = 2 * self.threads // self.nx * (self.unroll * self.tm + 1)
        return shares + (4 * problem.packing * elements if self.loading.staged else 0)

    def fits(self, problem: ConvProblem, target: Target) -> bool:
        if self.loading.staged and problem.blocks > 1 and problem.columns % self.nx:
            return False
        return target.holds(self.threads, self.shared_bytes(problem))

    def nanoseconds(self, problem: ConvProblem, target: Target) -> float:
        """An estimate for ranking: the busiest scheduler is held up by its work, or by waiting."""
        steps, rates = ceil_div(problem.depth, self.slices * self.unroll), self.loading
        loads = ceil_div(self.tm, self.nx) if rates.staged else self.tm
        per_quad = rates.weights + self.tm * rates.product + loads * rates.load
        per_element = problem.packing * per_quad + (0 if problem.pointwise else _WINDOW * loads)
        shares = max(self.tm, self.slices) if self.slices > 1 else 0
        ending = _SHARE * shares + _STORE * ceil_div(self.tm, self.slices)
        work = rates.start + steps * self.unroll * per_element + ending
        alone = _STEP_LATENCY * (steps + 2) + _ALONE * work

        workgroups = ceil_div(math.prod(self.groups(problem)), target.compute_units)
        resident = resident_workgroups(self.threads, 50 + 7 * self.tm, self.shared_bytes(problem))
        busy = ceil_div(workgroups * self.threads, _SCHEDULED_THREADS) * work
        time = soft_maximum((busy, ceil_div(workgroups, resident) * alone), 3)
        return time - (_quantizing(problem, target) if rates is Loading.QUANTIZED_FLOATS else 0)

    def launch(
        self,
        emitter: Emitter,
        problem: ConvProblem,
        operands: ConvOperands,
        *buffers: Buffer,
        constants: Mapping[str, int],
        defines: Mapping[str, int | str] | None = None,
    ) -> None:
        unroll = {} if self.loading is Loading.FLOATS else {"UNROLL": self.unroll}
        operands.epilogue.launch(
            emitter,
            self.loading.shader,
            operands.source.buffer,
            *buffers,
            groups=self.groups(problem),
            push=sizes(problem, operands, problem.depth),
            constants={
                **{"THREADS": self.threads, "NX": self.nx, "TM": self.tm, "SLICES": self.slices},
                **layer_constants(problem),
                **unroll,
                **constants,
            },
            defines={"QUADS": problem.packing, **(defines or {})},
            flops=problem.flops,
        )


def layer_constants(problem: ConvProblem) -> dict[str, int]:
    """Those of implicit_gemm.glsl."""
    return {
        "POINTWISE": problem.pointwise,
        "PHASED": problem.phases > 1,
        "CROPPED": problem.slid_taps > 1,
        "PADDED": problem.out_channels % 4 > 0,
        "SPARSE": problem.sparse,
    }


def at_usual_length(problem: ConvProblem, target: Target) -> ConvProblem:
    """The problem to choose a kernel for: a small matrix product keeps one for any length."""
    if not problem.pointwise or problem.rows != problem.batch:
        return problem
    weights = problem.in_channels * problem.out_channels
    return replace(problem, batch=rows_to_choose_for(problem.rows, weights, target))


def widened(problem: ConvProblem, block: int = 0) -> ConvProblem:
    """The problem with the longest element of depth that divides a group's inputs and `block`."""
    inputs = 4 * problem.in4 if problem.groups == 1 else problem.in_channels // problem.groups
    quads = math.gcd(inputs, block, 16) // 4
    if quads < 2:
        return problem
    return replace(problem, in_channels=4 * problem.in4 // quads, packing=quads)


# Between them, these come close to the fastest for each kind of layer that was timed. Each has its
# NX, TM and SLICES, and may have its UNROLL and THREADS.
_GPU_TILES = {
    Loading.BYTES: ((8, 4, 1), (8, 8, 8), (8, 4, 16, 2), (4, 4, 32, 2), (4, 1, 32, 2)),
    Loading.STAGED_BYTES: (
        *((16, 16, 1, 1, 32), (16, 16, 4, 2, 64), (16, 16, 8)),
        *((4, 4, 1), (8, 8, 4), (8, 8, 16)),
    ),
    Loading.QUANTIZED_FLOATS: (
        *((16, 16, 1, 1, 32), (16, 16, 2, 1, 32), (16, 16, 4, 1, 64), (8, 8, 1), (8, 8, 4)),
        *((4, 4, 1), (8, 4, 4), (8, 4, 8), (8, 4, 16), (4, 4, 32), (4, 1, 32)),
    ),
    Loading.FLOATS: ((8, 4, 1), (8, 8, 8), (8, 4, 16), (4, 4, 32), (4, 1, 32)),
}


@functools.lru_cache(maxsize=256)
def ranked_tiles(problem: ConvProblem, target: Target, *loadings: Loading) -> list[SlicedTile]:
    """The tiles that suit a problem, the likely fastest first. The first loading is not staged."""
    limit = target.max_loop_iterations
    if target.cpu and (limit is None or problem.depth < limit // 2):
        return [SlicedTile(1, min(problem.rows, 2), 1, threads=16, loading=loadings[0])]
    tiles = [
        _tile(problem, loading, numbers) for loading in loadings for numbers in _GPU_TILES[loading]
    ]
    usable = [
        tile
        for tile in tiles
        if tile.fits(problem, target)
        and (limit is None or problem.depth < limit * tile.slices // 2)
    ]
    usable.sort(key=lambda tile: tile.nanoseconds(problem, target))
    return usable or [SlicedTile(4, 1, 32, loading=loadings[0])]


def _quantizing(problem: ConvProblem, target: Target) -> float:
    """Floats that a kernel does not quantise for itself take a dispatch and a pass over them."""
    source_bytes = 16 * problem.batch * problem.y.size * problem.x.size * problem.in4
    return DISPATCH + source_bytes * problem.packing * 0.055 / target.compute_units


def _tile(problem: ConvProblem, loading: Loading, numbers: Sequence[Any]) -> SlicedTile:
    tile = replace(SlicedTile(*numbers), loading=loading)
    if loading.staged and (tile.tm == 16 or (tile.tm, tile.slices) == (8, 1)):
        # Short elements would not repay a large tile's barrier.
        return replace(tile, unroll=tile.unroll * 4 // problem.packing)
    return tile
