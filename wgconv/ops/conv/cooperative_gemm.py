"""Convolution of halves as a matrix product on tensor cores, by conv_cooperative.comp."""

from __future__ import annotations

from dataclasses import dataclass

from wgconv.ir import HALF, Emitter, Target
from wgconv.ops import cooperative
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
    two_halves: bool = False
    """Whether the source is float32, for two_halves.glsl. Its weights must be narrow."""

    def fits(self, problem: ConvProblem, target: Target) -> bool:
        if self.tile.taps > 1:
            tap = self._halves * problem.block_in4
            whole_panels = self._loads_packs(problem) and tap % weights.PANEL == 0
            if not (problem.x.taps == self.tile.taps and whole_panels and problem.can_slide):
                return False
        return self.tile.fits(target) and can_split(self._tiled(problem), self.splits, target)

    def nanoseconds(self, problem: ConvProblem, target: Target) -> float:
        return cooperative.nanoseconds(self.tile, self.sizes(problem), target, self.splits)

    def sizes(self, problem: ConvProblem) -> GemmSizes:
        problem = self._tiled(problem)
        columns, depth = 4 * problem.columns, self._halves * problem.depth
        return GemmSizes(problem.blocks, problem.rows, columns, depth, problem.taps)

    def groups(self, problem: ConvProblem) -> tuple[int, int, int]:
        """The workgroups for each split."""
        blocks, rows, columns, *_ = self.sizes(problem)
        return ceil_div(columns, self.tile.columns), ceil_div(rows, self.tile.rows), blocks

    def panels(self, problem: ConvProblem) -> int:
        return ceil_div(self._halves * problem.depth, weights.PANEL)

    def emit(self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands) -> None:
        panels = weights.panels(operands.filters, problem)
        panel_packs = 4 * problem.columns * weights.PANEL // PACK
        strides = {"weight_row": panel_packs, "weight_block": self.panels(problem) * panel_packs}
        groups, problem = self.groups(problem), self._tiled(problem)
        steps = ceil_div(self._halves * problem.depth, self.splits * self.tile.step)
        packed = self._loads_packs(problem)
        split_depth = steps * self.tile.step // (PACK if packed else 4)
        defines, buffers = {"PACKED": int(packed)}, [operands.source.buffer]
        if self.two_halves:
            assert operands.narrow is not None
            defines |= operands.narrow.defines
            buffers += operands.narrow.buffers
        elif packed:
            problem = problem.paired
        push = sizes(problem, operands, split_depth) | strides
        constants = self.tile.constants(emitter.target)
        kernel = GemmKernel("conv_cooperative", constants, defines, groups)
        buffers.append(operands.matrices or emitter.constant(panels, HALF))
        kernel.launch(emitter, problem, push, operands.epilogue, *buffers)

    @property
    def _halves(self) -> int:
        """That a vec4 of the source is staged as."""
        return PACK if self.two_halves else 4

    def _loads_packs(self, problem: ConvProblem) -> bool:
        return self.two_halves or problem.can_pair

    def _tiled(self, problem: ConvProblem) -> ConvProblem:
        return problem.slid if self.tile.taps > 1 else problem
