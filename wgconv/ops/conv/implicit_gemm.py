"""Convolution as a matrix product, by conv_tiled.comp or conv_direct.comp."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from wgconv.ir import Buffer, Emitter, Target
from wgconv.ops.conv import weights
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.rounding import ceil_div

_PAIRS = ("size", "positions", "taps", "stride", "dilation", "pad", "phases", "crop")
_MOST_SUMS = (
    16  # The vec4s that an invocation may have to recompute, each in a loop over the depth.
)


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
    def groups(self, problem: ConvProblem, splits: int) -> tuple[int, int, int]: ...

    @property
    def shared_bytes(self) -> int:
        return 0

    def fits(self, target: Target) -> bool:
        return target.holds(self.threads, self.shared_bytes)

    def launch_partial(
        self,
        emitter: Emitter,
        problem: ConvProblem,
        push: dict[str, Any],
        defines: dict[str, int],
        sums: Buffer,
        source: Buffer,
        matrices: Buffer,
        *scales: Buffer,
    ) -> None:
        """Store raw float32 sums."""
        emitter.launch(
            self.shader,
            *(sums, source, matrices, *scales),
            groups=self.groups(problem, ceil_div(problem.depth, push["split_depth"])),
            push=push,
            constants={**self.constants, **_source_constants(problem)},
            defines={**defines, "PARTIAL": 1},
            flops=problem.flops,
        )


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

    def groups(self, problem: ConvProblem, splits: int) -> tuple[int, int, int]:
        across, down = ceil_div(problem.columns, self.columns), ceil_div(problem.rows, self.rows)
        return across, down, problem.blocks * splits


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

    def groups(self, problem: ConvProblem, splits: int) -> tuple[int, int, int]:
        strips = problem.blocks * ceil_div(problem.columns, self.tn)
        return ceil_div(strips, self.nx), ceil_div(problem.rows, self.ny * self.tm), splits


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
        partial = self._partial_bytes(problem, self.splits) if self.splits > 1 else 0
        return self.tile.fits(target) and partial <= target.max_buffer_bytes

    def emit(self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands) -> None:
        tile, half = self.tile, operands.source.half
        buffers = operands.source.buffer, *self._weights(emitter, problem, operands)
        defines = {"HALF": int(half), "PAIRED": int(self.paired)}
        problem = problem.paired if self.paired else problem
        steps = ceil_div(problem.depth, self.splits * tile.step)
        if limit := emitter.target.max_loop_iterations:
            recomputed = _MOST_SUMS * tile.step if problem.sparse else 0
            steps = min(steps, max(limit // (2 + recomputed), 1))
        push = sizes(problem, operands, steps * tile.step)
        splits = ceil_div(problem.depth, steps * tile.step)
        constants = {
            "PHASED": problem.phases > 1,
            "PADDED": problem.out_channels % 4 > 0,
        }
        if splits == 1:
            operands.epilogue.launch(
                emitter,
                tile.shader,
                *buffers,
                groups=tile.groups(problem, 1),
                push=push,
                constants={**tile.constants, **_source_constants(problem), **constants},
                defines=defines,
                flops=problem.flops,
            )
            return
        partial = emitter.scratch(self._partial_bytes(problem, splits))
        tile.launch_partial(emitter, problem, push, defines, partial, *buffers)
        operands.epilogue.launch(
            emitter,
            "conv_finish",
            partial,
            groups=(ceil_div(problem.blocks * problem.rows * problem.columns, 64), 1, 1),
            push=push,
            constants=constants,
            defines={"HALF": int(half)},
        )

    def _weights(
        self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands
    ) -> list[Buffer]:
        matrices = weights.matrices(operands.filters, problem)
        if not self.paired:
            return [operands.matrices or emitter.constant(matrices, operands.source.dtype)]
        scales = weights.pair_scales(matrices)
        return [
            emitter.constant(weights.in_pairs(matrices), "float16"),
            emitter.constant(scales, "float32"),
        ]

    @staticmethod
    def _partial_bytes(problem: ConvProblem, splits: int) -> int:
        return 16 * splits * problem.blocks * problem.rows * problem.columns


def sizes(problem: ConvProblem, operands: ConvOperands, split_depth: int) -> dict[str, Any]:
    """The push block of implicit_gemm.glsl."""
    counts = (
        "rows",
        "depth",
        "columns",
        "blocks",
        "in4",
        "out4",
        "block_in4",
        "block_out4",
        "out_channels",
    )
    return {
        **{name: problem.pair(name) for name in _PAIRS},
        **{name: getattr(problem, name) for name in counts},
        "immediates": operands.epilogue.immediates,
        "out_size": problem.pair("out"),
        "split_depth": split_depth,
        "source_pixel": problem.in4,
        "source_block": problem.block_in4,
        "weight_row": problem.blocks * problem.columns,
        "weight_block": problem.columns,
    }


def _source_constants(problem: ConvProblem) -> dict[str, int]:
    return {"POINTWISE": problem.pointwise, "LANES": problem.lanes, "SPARSE": problem.sparse}
