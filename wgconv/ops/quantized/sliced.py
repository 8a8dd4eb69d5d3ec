"""How the quantised convolutions share out their work: the host's half of sliced_gemm.glsl."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from wgconv.ir import Buffer, Emitter, Target
from wgconv.ops.conv.gemm_kernel import sizes
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.rounding import ceil_div


class KernelCosts(NamedTuple):
    """What the choice of a tile knows of a kernel."""

    weights: float
    """This and the next are nanoseconds on one compute unit, for a workgroup's quad of depth."""

    row: float
    unrolls: bool
    """Whether it has the registers to keep several elements of depth in flight."""


@dataclass(frozen=True)
class SlicedTile:
    """The fields are sliced_gemm.glsl's constants."""

    nx: int
    tm: int
    slices: int
    unroll: int = 1
    threads: int = 128
    loading: Literal["direct", "staged", "quantizing"] = "direct"
    """Whether the source passes through shared memory, and whether it is quantised on the way."""

    def groups(self, problem: ConvProblem) -> tuple[int, int, int]:
        rows = self.threads // self.nx // self.slices * self.tm
        return ceil_div(problem.blocks * problem.columns, self.nx), ceil_div(problem.rows, rows), 1

    def fits(self, problem: ConvProblem, target: Target) -> bool:
        words = 2 + (4 * self.tm * self.threads if self.slices > 1 else 4)
        if self.loading != "direct":
            if problem.blocks > 1 and problem.columns % self.nx:
                return False
            words += 2 * self.threads // self.nx * (self.unroll * self.tm + 1) * problem.packing
        return target.holds(self.threads, 4 * words + 32)

    def nanoseconds(self, problem: ConvProblem, target: Target, costs: KernelCosts) -> float:
        """An estimate for ranking: the busiest unit is held up by its work, or by waiting."""
        workgroups = ceil_div(math.prod(self.groups(problem)), target.compute_units)
        steps = ceil_div(problem.depth, self.slices * self.unroll)
        per_row = problem.packing * costs.row + (19 if problem.pointwise else 24)
        per_element = problem.packing * costs.weights + self.tm * per_row
        if self.loading != "direct":
            own = 30 + 25 * problem.packing * (self.loading == "quantizing")
            per_element += ceil_div(self.tm, self.nx) * own + 15 - 10 * self.tm
        work = steps * self.unroll * per_element + 70 * ceil_div(self.tm, self.slices) + 30
        resident = 9 if self.slices == 1 else min(9, max(24 // self.tm, 1))
        waiting = ceil_div(workgroups, resident) * (320 * (steps + 2) + work)
        return math.cbrt((workgroups * work) ** 3 + waiting**3)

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
                **{"THREADS": self.threads, "NX": self.nx, "TM": self.tm, "SLICES": self.slices},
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


# Between them, these come close to the fastest for each kind of layer that was timed.
_GPU_TILES = (
    SlicedTile(8, 8, slices=1),
    SlicedTile(8, 8, slices=4),
    SlicedTile(8, 8, slices=8),
    SlicedTile(8, 4, slices=1),
    SlicedTile(8, 4, slices=4, unroll=2),
    SlicedTile(8, 4, slices=8, unroll=2),
    SlicedTile(8, 4, slices=16, unroll=2),
    SlicedTile(8, 2, slices=1, unroll=3),
    SlicedTile(4, 4, slices=32, unroll=2),
    SlicedTile(4, 1, slices=32, unroll=2),
)


@functools.lru_cache(maxsize=256)
def ranked_tiles(
    problem: ConvProblem, target: Target, costs: KernelCosts, floats: bool = False
) -> tuple[SlicedTile, ...]:
    """The tiles that suit a problem, the likely fastest first."""
    limit = target.max_loop_iterations
    if target.cpu and (limit is None or problem.depth < limit // 2):
        return (SlicedTile(1, min(problem.rows, 2), slices=1, threads=16),)
    tiles = [tile if costs.unrolls else replace(tile, unroll=1) for tile in _GPU_TILES]
    extra = 0.0
    if costs.unrolls:
        tiles += [replace(tile, loading="staged", unroll=1) for tile in _GPU_TILES]
    if floats:
        tiles += [replace(tile, loading="quantizing", unroll=1) for tile in _GPU_TILES]
        extra = (
            3000
            + problem.batch
            * problem.x.size
            * problem.y.size
            * problem.in4
            * problem.packing
            * 20
            / 2500
        )
    ranked = sorted(
        (tile for tile in tiles if tile.fits(problem, target)),
        key=lambda t: t.nanoseconds(problem, target, costs) + extra * (t.loading != "quantizing"),
    )
    within_limit = [t for t in ranked if limit is None or problem.depth < limit * t.slices // 2]
    return (*within_limit,) or _GPU_TILES[-1:]
