"""Winograd's 4x4 tiles by winograd_fused.comp: one dispatch, and no scratch memory."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

from wgconv.ir import Emitter, Target
from wgconv.ops.conv import winograd
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.rounding import ceil_div

_TILES = 16  # of one workgroup


@dataclass(frozen=True)
class FusedWinograd:
    out: ClassVar[int] = 4

    threads: int
    """A workgroup has four for each of its output channels."""

    @property
    def step(self) -> int:
        """The input channels in one iteration of the kernel's loop."""
        return self.threads // _TILES

    @property
    def shared_bytes(self) -> int:
        return 4 * self.step * (36 * _TILES + 4)

    def groups(self, problem: ConvProblem) -> tuple[int, int, int]:
        tiles = math.prod(winograd.tile_grid(problem, self.out))
        return ceil_div(4 * problem.out_channels, self.threads), ceil_div(tiles, _TILES), 1

    def fits(self, problem: ConvProblem, target: Target) -> bool:
        return (
            target.many_registers
            and target.holds(self.threads, self.shared_bytes)
            and winograd.applies(problem, target, self.out)
        )

    def emit(self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands) -> None:
        tiles = math.prod(winograd.tile_grid(problem, self.out))
        matrices = winograd.matrices_on_device(emitter, problem, operands, self.out)
        if operands.narrow:
            no_tiles = range(0), emitter.scratch(16)
            winograd.transform_inputs(emitter, problem, operands, self.out, *no_tiles, matrices)
        operands.epilogue.launch(
            emitter,
            "winograd_fused",
            operands.source.buffer,
            matrices,
            groups=self.groups(problem),
            push=winograd.sizes(problem, operands, self.out, range(tiles)),
            constants={"THREADS": self.threads},
            wide=False,
            defines={"HALF": int(operands.source.half)},
            flops=2 * 36 * tiles * problem.in_channels * problem.out_channels,
        )
