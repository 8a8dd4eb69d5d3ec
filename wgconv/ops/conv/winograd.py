"""3x3 convolution at stride 1 by Winograd's minimal filtering: transform, multiply, transform.

Tiles of 2x2, 4x4 and 6x6 outputs take 44%, 25% and 20% of the multiplications. What lies
between the transforms is float32 in either precision, since it can be far larger than the data.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from wgconv.ir import Array, Buffer, Constant, Emitter, Target
from wgconv.ops.conv import gemm_kernel, implicit_gemm, weights
from wgconv.ops.conv.problem import ConvAxis, ConvOperands, ConvProblem
from wgconv.rounding import ceil_div

# For each tile size, the positive points at which winograd.glsl evaluates, in its order.
POINTS = {2: (1.0,), 4: (0.625, 1.5), 6: (0.5, 1.0, 2.0)}

# Tiles of 6x6 err by 2e-5 of the largest output at this many input channels, and more beyond.
_MOST_CHANNELS_FOR_6 = 512


@dataclass(frozen=True)
class Winograd:
    out: int
    """The side of a tile of outputs."""

    tile: implicit_gemm.GemmTile
    run_bytes: int = 64 << 20
    """Large tensors go through in runs of tiles, each with two scratch buffers of this size."""

    @property
    def planes(self) -> int:
        return (self.out + 2) ** 2

    def runs(self, problem: ConvProblem, target: Target) -> list[range]:
        count = math.prod(tile_grid(problem, self.out))
        tile_bytes = 16 * self.planes * max(problem.in4, problem.out4)
        most = max(min(self.run_bytes, target.max_buffer_bytes) // tile_bytes, 1)
        length = ceil_div(count, ceil_div(count, most))
        return [range(first, min(first + length, count)) for first in range(0, count, length)]

    def products(self, problem: ConvProblem, count: int) -> ConvProblem:
        """The step between the transforms: a 1x1 convolution with a group for each plane."""
        inputs, outputs = 4 * problem.in4 * self.planes, 4 * problem.out4 * self.planes
        return ConvProblem(
            1, inputs, outputs, self.planes, ConvAxis(1, 1, 1), ConvAxis(count, count, count)
        )

    def fits(self, problem: ConvProblem, target: Target) -> bool:
        return applies(problem, target, self.out) and self.tile.fits(target)

    def emit(self, emitter: Emitter, problem: ConvProblem, operands: ConvOperands) -> None:
        runs = self.runs(problem, emitter.target)
        matrices = matrices_on_device(emitter, problem, operands, self.out)
        inputs = emitter.scratch(16 * self.planes * len(runs[0]) * problem.in4)
        outputs = emitter.scratch(16 * self.planes * len(runs[0]) * problem.out4)
        for run in runs:
            unfilled = matrices if operands.narrow and run.start == 0 else None
            transform_inputs(emitter, problem, operands, self.out, run, inputs, unfilled)
            middle = self.products(problem, len(run))
            by_plane = {
                **gemm_kernel.sizes(middle, operands, middle.depth),
                "source_pixel": problem.in4,
                "source_block": len(run) * problem.in4,
                "weight_row": problem.out4,
                "weight_block": 4 * problem.in4 * problem.out4,
            }
            kernel = self.tile.kernel(middle, {})
            kernel.launch_partial(emitter, middle, by_plane, outputs, inputs, matrices)
            operands.epilogue.launch(
                emitter,
                "winograd_output",
                operands.source.buffer,
                matrices,
                outputs,
                groups=(ceil_div(len(run) * problem.out4, 32), 1, 1),
                push=sizes(problem, operands, self.out, run),
                constants={"OUT": self.out},
                wide=False,
                defines={"HALF": int(operands.source.half)},
            )


def applies(problem: ConvProblem, target: Target, out: int) -> bool:
    axes, limit = (problem.y, problem.x), target.max_loop_iterations
    return (
        all((a.taps, a.stride, a.dilation, a.phases) == (3, 1, 1, 1) for a in axes)
        and problem.groups == 1
        and (out < 6 or problem.in_channels <= _MOST_CHANNELS_FOR_6)
        and matrix_bytes(problem, out) <= target.max_buffer_bytes
        and (limit is None or (out // 2) ** 2 * problem.in_channels <= limit // 2)
    )


def _matrix_count(out: int) -> int:
    return (out + 2) ** 2 + 9


def matrix_bytes(problem: ConvProblem, out: int) -> int:
    return 64 * _matrix_count(out) * problem.in4 * problem.out4


def tile_grid(problem: ConvProblem, out: int) -> tuple[int, int, int]:
    """The tiles across and down an image, and the images."""
    return ceil_div(problem.x.out, out), ceil_div(problem.y.out, out), problem.batch


def sizes(problem: ConvProblem, operands: ConvOperands, out: int, run: range) -> dict[str, Any]:
    """The push values of winograd.glsl, for a run of tiles."""
    return {
        **operands.epilogue.push,
        "size": problem.pair("size"),
        "out_size": problem.pair("out"),
        "tiles": tile_grid(problem, out)[:2],
        "pad": problem.pair("pad"),
        "first": run.start,
        "count": len(run),
        "channels": problem.in_channels,
        "out_channels": problem.out_channels,
    }


def transform_inputs(
    emitter: Emitter,
    problem: ConvProblem,
    operands: ConvOperands,
    out: int,
    run: range,
    result: Buffer,
    matrices: Buffer | None,
) -> None:
    """Launch winograd_input.comp on a run of tiles. It fills `matrices` from narrow weights."""
    buffers, defines = [result, operands.source.buffer], {"HALF": int(operands.source.half)}
    invocations = 4 * len(run) * problem.in4
    if matrices and operands.narrow:
        buffers += [*operands.narrow.buffers, matrices]
        defines |= operands.narrow.defines
        invocations += 16 * problem.in4 * problem.out4
    emitter.launch(
        "winograd_input",
        *buffers,
        groups=(ceil_div(invocations, 128), 1, 1),
        push=sizes(problem, operands, out, run),
        constants={"OUT": out},
        defines=defines,
    )


def matrices_on_device(
    emitter: Emitter, problem: ConvProblem, operands: ConvOperands, out: int
) -> Buffer:
    """For narrow weights, it is scratch memory that `transform_inputs` has yet to fill."""
    if operands.narrow:
        return emitter.scratch(matrix_bytes(problem, out))
    return emitter.constant(transformed(problem, operands, out), "float32")


def transformed(problem: ConvProblem, operands: ConvOperands, out: int) -> Constant:
    """A matrix of weights for each plane, and then one for each tap, for direct convolution."""
    shape = (_matrix_count(out), 4 * problem.in4, 4 * problem.out4)
    by_tap = weights.matrices(operands.filters, problem).reshaped((9, shape[1] * shape[2]))
    mixing = Constant((shape[0], 9), _mixing, (out,))
    # An export recognises a product, and leaves it to the device.
    return Constant((shape[0], by_tap.shape[1]), np.matmul, (mixing, by_tap)).reshaped(shape)


def _mixing(out: int) -> Array:
    """Evaluates a filter at every pair of points, divided by Lagrange's denominators."""
    points = [0.0, *(sign * point for point in POINTS[out] for sign in (1, -1))]
    rows = [np.array([1, p, p * p]) / math.prod(p - q for q in points if q != p) for p in points]
    along_axis = np.array([*rows, [0, 0, 1]])
    return np.vstack([np.kron(along_axis, along_axis), np.eye(9)]).astype(np.float32)
