"""Convolutions in which each channel is a group, by conv_depthwise.comp."""

from __future__ import annotations

from dataclasses import dataclass

from wgconv.ir import Emitter, Target
from wgconv.ops.conv import weights
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.rounding import ceil_div

_MOST_UNROLLED_TAPS = 81


@dataclass(frozen=True)
class Depthwise:
    """An invocation computes `width` by `height` pixels."""

    width: int
    height: int

    def fits(self, problem: ConvProblem, target: Target) -> bool:
        if not problem.groups == problem.in_channels == problem.out_channels or problem.phases > 1:
            return False
        if self.width * self.height == 1:
            limit = target.max_loop_iterations
            return limit is None or problem.taps <= limit // 2
        # Neighbours share inputs only where their windows overlap.
        tiled = [a for a, n in ((problem.x, self.width), (problem.y, self.height)) if n > 1]
        overlap = all(a.dilation == 1 and a.stride < a.taps for a in tiled)
        return overlap and problem.taps <= _MOST_UNROLLED_TAPS

    def groups(self, problem: ConvProblem) -> tuple[int, int, int]:
        across = problem.out4 * ceil_div(problem.x.out, self.width)
        return ceil_div(across, 128), ceil_div(problem.y.out, self.height), problem.batch

    def emit(self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands) -> None:
        taps = weights.taps_by_channel(operands.filters)
        kw, kh = problem.pair("taps") if problem.taps <= _MOST_UNROLLED_TAPS else (0, 0)
        operands.epilogue.launch(
            emitter,
            "conv_depthwise",
            operands.source.buffer,
            emitter.constant(taps, operands.source.dtype),
            groups=self.groups(problem),
            push={
                **{name: problem.pair(name) for name in ("size", "taps", "dilation", "pad")},
                **operands.epilogue.push,
                "out_size": problem.pair("out"),
                "channels": problem.out_channels,
            },
            constants={
                **{"KW": kw, "KH": kh, "TW": self.width, "TH": self.height},
                **{"STRIDE_X": problem.x.stride, "STRIDE_Y": problem.y.stride},
            },
            defines={"HALF": int(operands.source.half)},
            flops=problem.flops,
        )
