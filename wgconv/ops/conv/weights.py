"""Rearrangements of convolution weights, as recipes that are run when a plan uploads them."""

from __future__ import annotations

import math

import numpy as np

from wgconv.ir import Array, Constant
from wgconv.ops.conv.problem import ConvProblem
from wgconv.rounding import ceil_div, round_up

PAIRED_RUN = 32
"""The rows whose products conv_tiled.comp sums in float16: its RUN of vec4s of pairs."""

PANEL = 32
"""The rows that conv_cooperative.comp finds together for each column: its PANEL of packs."""


def swapped(weight: Constant, groups: int) -> Constant:
    """Exchange input and output channels within each group."""
    first, second, *kernel = weight.shape
    return Constant((second * groups, first // groups, *kernel), _swap, (weight, groups))


def _swap(weight: Array, groups: int) -> Array:
    first, second, *kernel = weight.shape
    grouped = weight.reshape(groups, first // groups, second, *kernel)
    return grouped.swapaxes(1, 2).reshape(groups * second, first // groups, *kernel)


def one_phase(filters: Constant) -> Constant:
    return Constant((1, *filters.shape), np.expand_dims, (filters, 0))


def phase_taps(kernel: int, stride: int, dilation: int) -> tuple[int, int]:
    """The number of taps in each phase of a transposed convolution, and their dilation."""
    if stride == 1:
        return kernel, dilation
    return ceil_div((kernel - 1) * dilation + 1, stride), 1


def phases(filters: Constant, stride: tuple[int, int], dilation: tuple[int, int]) -> Constant:
    """Deal a transposed convolution's taps out to its phases, in row-major order of phase."""
    taps = [phase_taps(*axis)[0] for axis in zip(filters.shape[2:], stride, dilation, strict=True)]
    shape = (math.prod(stride), *filters.shape[:2], *taps)
    return Constant(shape, _deal, (filters, stride, dilation, tuple(taps)))


def _deal(
    filters: Array, stride: tuple[int, int], dilation: tuple[int, int], taps: tuple[int, int]
) -> Array:
    outputs, inputs, height, width = filters.shape
    dy, dx = (d if s > 1 else 1 for s, d in zip(stride, dilation, strict=True))
    spread = np.zeros((outputs, inputs, taps[0] * stride[0], taps[1] * stride[1]), filters.dtype)
    spread[:, :, : height * dy : dy, : width * dx : dx] = filters
    split = spread.reshape(outputs, inputs, taps[0], stride[0], taps[1], stride[1])
    reversed_taps = split.transpose(3, 5, 0, 1, 2, 4)[..., ::-1, ::-1]
    return reversed_taps.reshape(-1, outputs, inputs, *taps)


def matrices(filters: Constant, problem: ConvProblem) -> Constant:
    """The blocks' matrices side by side: a row per tap and input, a column per phase and output."""
    shape = (4 * problem.depth, problem.blocks, 4 * problem.columns)
    return Constant(shape, _matrices, (filters, problem.groups, problem.merged))


def _matrices(filters: Array, groups: int, merged: int) -> Array:
    count, all_outputs, inputs, height, width = filters.shape
    outputs, blocks = all_outputs // groups, ceil_div(groups, merged)
    rows, columns = round_up(merged * inputs, 4), round_up(merged * outputs, 4)
    by_group = filters.reshape(count, groups, outputs, inputs, height * width)
    result = np.zeros((height * width, rows, blocks, count, columns), np.float32)
    for k in range(merged):
        members = by_group[:, k::merged].transpose(4, 3, 1, 0, 2)
        diagonal = result[:, k * inputs : (k + 1) * inputs, : members.shape[2]]
        diagonal[..., k * outputs : (k + 1) * outputs] = members
    return result.reshape(height * width * rows, blocks, count * columns)


def panels(filters: Constant, problem: ConvProblem) -> Constant:
    """The same matrices as (blocks, panels of PANEL rows, columns, the rows of a panel)."""
    shape = (problem.blocks, ceil_div(4 * problem.depth, PANEL), 4 * problem.columns, PANEL)
    return Constant(shape, _panels, (matrices(filters, problem),))


def _panels(matrices: Array) -> Array:
    if spare := -len(matrices) % PANEL:
        matrices = np.pad(matrices, ((0, spare), (0, 0), (0, 0)))
    return matrices.reshape(-1, PANEL, *matrices.shape[1:]).transpose(2, 0, 3, 1)


def pair_scales(matrices: Constant) -> Constant:
    """For each column, the power of two that brings its weights up to about 1/2 when divided by it.

    Their products are then normal halves wherever the inputs are. No weight is made smaller.
    """
    return Constant(matrices.shape[1:], _pair_scales, (matrices,))


def _pair_scales(matrices: Array) -> Array:
    runs = np.array(
        [np.abs(matrices[k : k + PAIRED_RUN]).sum(0) for k in range(0, len(matrices), PAIRED_RUN)]
    )
    _, exponents = np.frexp(runs.max(axis=0) / PAIRED_RUN)
    return np.asarray(np.ldexp(1.0, exponents.clip(-126, 0)), np.float32)


def in_pairs(matrices: Constant) -> Constant:
    """Scaled matrices, with each even row's weights beside those of the row after."""
    rows, *others = matrices.shape
    return Constant((rows // 2, *others, 2), scaled_pairs, (matrices,))


def scaled_pairs(matrices: Array) -> Array:
    """An export recognises this recipe, and leaves it to pair_weights.comp."""
    scaled = matrices / _pair_scales(matrices)
    return np.stack([scaled[::2], scaled[1::2]], axis=-1)


def taps_by_channel(filters: Constant) -> Constant:
    """Depthwise filters as (taps, channels rounded up to whole vec4s)."""
    _, channels, _, height, width = filters.shape
    return Constant((height * width, round_up(channels, 4)), _taps_by_channel, (filters,))


def _taps_by_channel(filters: Array) -> Array:
    channels = filters.shape[1]
    return np.pad(filters.reshape(channels, -1).T, ((0, 0), (0, -channels % 4)))
