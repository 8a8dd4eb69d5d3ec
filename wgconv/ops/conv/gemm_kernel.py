"""Launching a kernel that includes implicit_gemm.glsl, with the depth whole or split (split-K)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from wgconv.ir import Buffer, Emitter, Target
from wgconv.ops.conv.epilogue import ConvEpilogue
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.rounding import ceil_div

_FINISH_THREADS = 128
_PAIRS = ("size", "positions", "taps", "stride", "dilation", "pad", "phases", "crop")
_COUNTS = ("rows", "depth", "columns", "blocks", "out_channels")
_CHANNELS = ("in4", "out4", "block_in4", "block_out4")


@dataclass(frozen=True)
class GemmKernel:
    """One variant of such a kernel, and its workgroups for each split of the depth."""

    shader: str
    constants: Mapping[str, int]
    defines: Mapping[str, int]
    groups: tuple[int, int, int]

    def launch(
        self,
        emitter: Emitter,
        problem: ConvProblem,
        push: Mapping[str, Any],
        epilogue: ConvEpilogue,
        *buffers: Buffer,
    ) -> None:
        """Compute the result. If the depth is split, conv_finish.comp adds up the parts."""
        splits = ceil_div(problem.depth, push["split_depth"])
        constants = {
            "PHASED": problem.phases > 1,
            "CROPPED": problem.slid_taps > 1,
            "PADDED": problem.out_channels % 4 > 0,
        }
        if splits == 1:
            epilogue.launch(
                emitter,
                self.shader,
                *buffers,
                groups=self.groups,
                push=push,
                constants={**self.constants, **_source_constants(problem), **constants},
                defines={**self.defines},
                flops=problem.flops,
            )
            return
        sums = emitter.scratch(16 * splits * _sum_count(problem))
        self.launch_partial(emitter, problem, push, sums, *buffers)
        epilogue.launch(
            emitter,
            "conv_finish",
            sums,
            groups=(ceil_div(_sum_count(problem), _FINISH_THREADS), 1, 1),
            push=push,
            constants=constants,
            defines={"HALF": int(epilogue.result.half)},
        )

    def launch_partial(
        self,
        emitter: Emitter,
        problem: ConvProblem,
        push: Mapping[str, Any],
        sums: Buffer,
        *buffers: Buffer,
    ) -> None:
        """Store raw float32 sums."""
        across, down, blocks = self.groups
        emitter.launch(
            self.shader,
            sums,
            *buffers,
            groups=(across, down, blocks * ceil_div(problem.depth, push["split_depth"])),
            push=push,
            constants={**self.constants, **_source_constants(problem)},
            defines={**self.defines, "PARTIAL": 1},
            flops=problem.flops,
        )


def can_split(problem: ConvProblem, splits: int, target: Target) -> bool:
    return splits == 1 or 16 * splits * _sum_count(problem) <= target.max_buffer_bytes


def sizes(problem: ConvProblem, operands: ConvOperands, split_depth: int) -> dict[str, Any]:
    """The push block of implicit_gemm.glsl."""
    return {
        **{name: problem.pair(name) for name in _PAIRS},
        **{name: getattr(problem, name) for name in _COUNTS + _CHANNELS},
        **operands.epilogue.push,
        "out_size": problem.pair("out"),
        "split_depth": split_depth,
        "source_pixel": problem.in4,
        "source_block": problem.block_in4,
        "weight_row": problem.blocks * problem.columns,
        "weight_block": problem.columns,
    }


def _sum_count(problem: ConvProblem) -> int:
    """In vec4s, for one split."""
    return problem.blocks * problem.rows * problem.columns


def _source_constants(problem: ConvProblem) -> dict[str, int]:
    return {"POINTWISE": problem.pointwise, "LANES": problem.lanes, "SPARSE": problem.sparse}
