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
        if self.tile.taps > 1:
            whole_panels = problem.can_pair and 4 * problem.block_in4 % weights.PANEL == 0
            if not (problem.x.taps == self.tile.taps and whole_panels and problem.can_slide):
                return False
        return self.tile.fits(target) and can_split(self._tiled(problem), self.splits, target)

    def sizes(self, problem: ConvProblem) -> GemmSizes:
        problem = self._tiled(problem)
        columns, depth = 4 * problem.columns, 4 * problem.depth
        return GemmSizes(problem.blocks, problem.rows, columns, depth, problem.taps)

    def groups(self, problem: ConvProblem) -> tuple[int, int, int]:
        """The workgroups for each split."""
        blocks, rows, columns, *_ = self.sizes(problem)
        return ceil_div(columns, self.tile.columns), ceil_div(rows, self.tile.rows), blocks

    def emit(self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands) -> None:
        panels, groups = weights.panels(operands.filters, problem), self.groups(problem)
        problem = self._tiled(problem)
        steps = ceil_div(4 * problem.depth, self.splits * self.tile.step)
        split_depth = steps * self.tile.step // (PACK if problem.can_pair else 4)
        defines = {"PACKED": int(problem.can_pair)}
        problem = problem.paired if problem.can_pair else problem
        push = {
            **sizes(problem, operands, split_depth),
            "weight_block": math.prod(panels.shape[1:]) // PACK,
            "weight_row": math.prod(panels.shape[2:]) // PACK,
        }
        constants = self.tile.constants(emitter.target)
        kernel = GemmKernel("conv_cooperative", constants, defines, groups)
        buffers = operands.source.buffer, operands.matrices or emitter.constant(panels, HALF)
        kernel.launch(emitter, problem, push, operands.epilogue, *buffers)

    def _tiled(self, problem: ConvProblem) -> ConvProblem:
        return problem.slid if self.tile.taps > 1 else problem
