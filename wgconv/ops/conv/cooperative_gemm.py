"""Convolution of halves as a matrix product on tensor cores, by conv_cooperative.comp."""

from __future__ import annotations

import math
from dataclasses import dataclass

from wgconv.ir import HALF, Emitter, Target
from wgconv.ops.conv import weights
from wgconv.ops.conv.gemm_kernel import GemmKernel, can_split, sizes
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.ops.cooperative import PACK, CooperativeTile, GemmSizes
from wgconv.rounding import ceil_div


@dataclass(frozen=True)
class CooperativeGemm:
    """With several splits, workgroups share out the depth and a second kernel adds them up."""

    tile: CooperativeTile
    splits: int = 1

    def fits(self, problem: ConvProblem, target: Target) -> bool:
        return self.tile.fits(target) and can_split(problem, self.splits, target)

    def groups(self, problem: ConvProblem) -> tuple[int, int, int]:
        """The workgroups for each split."""
        across = ceil_div(4 * problem.columns, self.tile.columns)
        return across, ceil_div(problem.rows, self.tile.rows), problem.blocks

    def steps(self, problem: ConvProblem) -> int:
        return ceil_div(4 * problem.depth, self.splits * self.tile.step)

    def emit(self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands) -> None:
        panels = weights.panels(operands.filters, problem)
        split_depth = self.steps(problem) * self.tile.step // (PACK if problem.can_pair else 4)
        defines = {"PACKED": int(problem.can_pair)}
        problem = problem.paired if problem.can_pair else problem
        push = {
            **sizes(problem, operands, split_depth),
            "weight_block": math.prod(panels.shape[1:]) // PACK,
            "weight_row": math.prod(panels.shape[2:]) // PACK,
        }
        constants = self.tile.constants(emitter.target)
        kernel = GemmKernel("conv_cooperative", constants, defines, self.groups(problem))
        buffers = operands.source.buffer, operands.matrices or emitter.constant(panels, HALF)
        kernel.launch(emitter, problem, push, operands.epilogue, *buffers)


def gemm_sizes(problem: ConvProblem) -> GemmSizes:
    columns, depth = 4 * problem.columns, 4 * problem.depth
    return GemmSizes(problem.blocks, problem.rows, columns, depth, problem.taps)
