"""Convolutions in which each channel is a group, by the kernels of depthwise.glsl."""

from __future__ import annotations

from dataclasses import dataclass

from wgconv.ir import FLOAT, HALF, Emitter, Target
from wgconv.ops.conv import weights
from wgconv.ops.conv.problem import ConvOperands, ConvProblem
from wgconv.rounding import ceil_div

_MOST_UNROLLED_TAPS = 81
_MOST_UNROLLED_WIDTH = 32
_LANES = 32
_MOST_SLICES = 8


@dataclass(frozen=True)
class Depthwise:
    """An invocation computes `width` by `height` pixels."""

    width: int
    height: int

    def fits(self, problem: ConvProblem, target: Target) -> bool:
        if not _is_depthwise(problem):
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
        kw, kh = problem.pair("taps") if problem.taps <= _MOST_UNROLLED_TAPS else (0, 0)
        constants = {
            **{"KW": kw, "KH": kh, "TW": self.width, "TH": self.height},
            **{"STRIDE_X": problem.x.stride, "STRIDE_Y": problem.y.stride},
        }
        _launch(emitter, "conv_depthwise", self.groups(problem), constants, problem, operands)


@dataclass(frozen=True)
class SlicedDepthwise:
    """Several invocations compute `width` pixels, and share out the rows of the kernel."""

    width: int

    def fits(self, problem: ConvProblem, target: Target) -> bool:
        x, slices = problem.x, _slices(problem)
        return (
            _is_depthwise(problem)
            and x.dilation == 1
            and x.stride < x.taps <= _MOST_UNROLLED_WIDTH
            and target.holds(_LANES * slices, 16 * _LANES * slices * self.width)
        )

    def emit(self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands) -> None:
        x, slices = problem.x, _slices(problem)
        across = problem.out4 * ceil_div(x.out, self.width)
        groups = ceil_div(across, _LANES), problem.y.out, problem.batch
        constants = {"KW": x.taps, "TW": self.width, "STRIDE_X": x.stride, "SLICES": slices}
        constants["ONE_ROW"] = slices == problem.y.taps
        _launch(emitter, "conv_depthwise_sliced", groups, constants, problem, operands)


def _is_depthwise(problem: ConvProblem) -> bool:
    return problem.groups == problem.in_channels == problem.out_channels and problem.phases == 1


def _slices(problem: ConvProblem) -> int:
    return min(problem.y.taps, _MOST_SLICES)


def _launch(
    emitter: Emitter,
    shader: str,
    groups: tuple[int, int, int],
    constants: dict[str, int],
    problem: ConvProblem,
    operands: ConvOperands,
) -> None:
    taps = weights.taps_by_channel(operands.filters)
    pairs = ("size", "taps", "stride", "dilation", "pad")
    operands.epilogue.launch(
        emitter,
        shader,
        operands.source.buffer,
        emitter.constant(taps, HALF if operands.source.half else FLOAT),
        groups=groups,
        push={
            **{name: problem.pair(name) for name in pairs},
            **operands.epilogue.push,
            "out_size": problem.pair("out"),
            "channels": problem.out_channels,
        },
        constants=constants,
        defines={"HALF": int(operands.source.half)},
        flops=problem.flops,
    )
