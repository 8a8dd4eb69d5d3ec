"""Convolution as a matrix product, by conv_tiled.comp or conv_direct.comp."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from wgconv.ir import Buffer, Emitter, Target
from wgconv.ops.conv import weights
from wgconv.ops.conv.gemm_kernel import GemmKernel, can_split, sizes
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.rounding import ceil_div

# The vec4s that an invocation may have to recompute, each in a loop over the depth.
_MOST_SUMS = 16


class GemmTile(ABC):
    """A kernel for the product, with the share of it that a workgroup and an invocation take."""

    shader: ClassVar[str]

    @property
    @abstractmethod
    def threads(self) -> int: ...

    @property
    @abstractmethod
    def step(self) -> int:
        """The vec4s of depth in one iteration of the kernel's loop."""

    @property
    @abstractmethod
    def constants(self) -> dict[str, int]: ...

    @abstractmethod
    def groups(self, problem: ConvProblem) -> tuple[int, int, int]:
        """The workgroups for each split of the depth."""

    @property
    def shared_bytes(self) -> int:
        return 0

    def fits(self, target: Target) -> bool:
        return target.holds(self.threads, self.shared_bytes)

    def kernel(self, problem: ConvProblem, defines: dict[str, int]) -> GemmKernel:
        return GemmKernel(self.shader, self.constants, defines, self.groups(problem))


@dataclass(frozen=True)
class SharedTile(GemmTile):
    """The fields are conv_tiled.comp's constants."""

    shader = "conv_tiled"

    nx: int
    ny: int
    tm: int
    tn: int
    slices: int = 1
    slice_depth: int = 4
    stages: int = 1
    transposed: bool = False

    @property
    def rows(self) -> int:
        return self.ny * self.tm

    @property
    def columns(self) -> int:
        return self.nx * self.tn

    @property
    def threads(self) -> int:
        return self.nx * self.ny * self.slices

    @property
    def step(self) -> int:
        return self.slices * self.slice_depth

    @property
    def shared_bytes(self) -> int:
        skew = ceil_div(8, self.step) * (4 if self.transposed else 1)
        stage = self.step * (self.rows + skew + 4 * self.columns)
        sums = self.slices * self.rows * self.columns if self.slices > 1 else 0
        return 16 * max(self.stages * stage, sums)

    @property
    def constants(self) -> dict[str, int]:
        return {"THREADS": self.threads, **{k.upper(): v for k, v in vars(self).items()}}

    def groups(self, problem: ConvProblem) -> tuple[int, int, int]:
        across, down = ceil_div(problem.columns, self.columns), ceil_div(problem.rows, self.rows)
        return across, down, problem.blocks


@dataclass(frozen=True)
class DirectTile(GemmTile):
    """The fields are conv_direct.comp's constants, and NY."""

    shader = "conv_direct"

    nx: int
    ny: int
    tm: int
    tn: int

    @property
    def threads(self) -> int:
        return self.nx * self.ny

    @property
    def step(self) -> int:
        return 1

    @property
    def constants(self) -> dict[str, int]:
        return {"THREADS": self.threads, "NX": self.nx, "TM": self.tm, "TN": self.tn}

    def groups(self, problem: ConvProblem) -> tuple[int, int, int]:
        strips = problem.blocks * ceil_div(problem.columns, self.tn)
        return ceil_div(strips, self.nx), ceil_div(problem.rows, self.ny * self.tm), 1


@dataclass(frozen=True)
class ImplicitGemm:
    """With several splits, workgroups share out the depth and a second kernel adds them up.

    `paired` multiplies in float16, two input channels at a time. It needs a `SharedTile` tile whose
    slices take whole runs of `weights.PAIRED_RUN` channels in a step.
    """

    tile: GemmTile
    splits: int = 1
    paired: bool = False

    def fits(self, problem: ConvProblem, target: Target) -> bool:
        if self.paired and not (target.half_products and problem.can_pair):
            return False
        return self.tile.fits(target) and can_split(problem, self.splits, target)

    def emit(self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands) -> None:
        defines = {"HALF": int(operands.source.half), "PAIRED": int(self.paired)}
        defines |= operands.narrow.defines if operands.narrow else {}
        matrices = self._weights(emitter, problem, operands)
        problem = problem.paired if self.paired else problem
        tile, buffers = self.tile, (operands.source.buffer, *matrices)
        steps = ceil_div(problem.depth, self.splits * tile.step)
        if limit := emitter.target.max_loop_iterations:
            recomputed = _MOST_SUMS * tile.step if problem.sparse else 0
            steps = min(steps, max(limit // (2 + recomputed), 1))
        push = sizes(problem, operands, steps * tile.step)
        tile.kernel(problem, defines).launch(emitter, problem, push, operands.epilogue, *buffers)

    def _weights(
        self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands
    ) -> Sequence[Buffer]:
        if operands.narrow:
            return operands.narrow.buffers
        matrices = weights.matrices(operands.filters, problem)
        if not self.paired:
            return [operands.matrices or emitter.constant(matrices, operands.source.dtype)]
        scales = weights.pair_scales(matrices)
        return [
            emitter.constant(weights.in_pairs(matrices), "float16"),
            emitter.constant(scales, "float32"),
        ]
