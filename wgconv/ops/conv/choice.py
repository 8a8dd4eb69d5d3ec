"""The rule that chooses a kernel, from a convolution's sizes and the kind of adapter."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence

from wgconv.ir import Target
from wgconv.ops import cooperative
from wgconv.ops.conv import costs
from wgconv.ops.conv.cooperative_gemm import CooperativeGemm
from wgconv.ops.conv.depthwise import Depthwise, SlicedDepthwise
from wgconv.ops.conv.fused_winograd import FusedWinograd
from wgconv.ops.conv.implicit_gemm import DirectTile, ImplicitGemm, SharedTile
from wgconv.ops.conv.problem import ConvAlgorithm, ConvProblem
from wgconv.ops.conv.winograd import POINTS, Winograd, tile_grid
from wgconv.ops.cooperative import CooperativeTile

# Between them, these come close to the fastest tile for each kind of layer that was timed.
SHARED_TILES = (
    # Many outputs: large tiles, which load least for each multiplication.
    SharedTile(16, 16, 8, 2, slice_depth=8, transposed=True),
    SharedTile(16, 8, 8, 2, slice_depth=2, stages=2),
    SharedTile(8, 16, 8, 2, transposed=True),
    SharedTile(8, 16, 6, 2, stages=2),
    SharedTile(8, 16, 6, 2),  # For where a second stage would crowd out a workgroup.
    SharedTile(16, 8, 6, 1, slice_depth=8),
    SharedTile(16, 8, 8, 1),
    SharedTile(16, 8, 4, 1),
    SharedTile(8, 8, 4, 1),
    # Few outputs: slices that share out the depth.
    SharedTile(8, 16, 6, 2, slices=2),
    SharedTile(16, 8, 8, 1, slices=2),
    SharedTile(16, 4, 6, 1, slices=4),
    SharedTile(8, 8, 8, 1, slices=4),
    SharedTile(8, 8, 4, 1, slices=4),
    SharedTile(8, 4, 8, 1, slices=8),
    SharedTile(8, 4, 4, 1, slices=4),
    SharedTile(8, 4, 4, 1, slices=8),
    SharedTile(8, 2, 2, 1, slices=16),
    # Few output channels.
    SharedTile(4, 32, 4, 1),
    SharedTile(4, 16, 4, 1, slices=4, slice_depth=2),
    SharedTile(2, 64, 2, 1),
    SharedTile(1, 32, 2, 1, slices=8, slice_depth=2),
)
# For products in float16, which hold two sets of sums and so favour deep steps of few outputs.
PAIRED_TILES = (
    SharedTile(8, 16, 8, 1, transposed=True),
    SharedTile(8, 16, 4, 1, slice_depth=8, transposed=True),
    SharedTile(16, 16, 6, 1, slice_depth=8),
    SharedTile(16, 16, 4, 1, slice_depth=8),
    SharedTile(4, 32, 3, 1, slice_depth=8),
    SharedTile(8, 8, 6, 1, slices=2, slice_depth=8),
    SharedTile(8, 8, 6, 1, slices=2),
    SharedTile(8, 8, 2, 1, slices=2, slice_depth=8),
    SharedTile(8, 8, 3, 1, slices=4, slice_depth=8),
    SharedTile(8, 4, 4, 1, slices=4, slice_depth=8, transposed=True),
    SharedTile(8, 4, 3, 1, slices=4, slice_depth=8),
    SharedTile(4, 8, 4, 1, slices=4, transposed=True),
    SharedTile(4, 8, 3, 1, slices=8, slice_depth=8),
    SharedTile(4, 4, 2, 1, slices=8),
)
# For windows three taps wide on tensor cores, from many outputs to few.
SLIDING_TILES = (
    CooperativeTile(256, 128, 32, 4, 2, lead=1, taps=3),
    CooperativeTile(128, 128, 32, 2, 4, lead=1, taps=3),
    CooperativeTile(384, 64, 32, 4, 2, lead=1, taps=3),
    CooperativeTile(256, 64, 32, 4, 2, lead=1, taps=3),
    CooperativeTile(192, 64, 32, 2, 2, lead=1, taps=3),
    CooperativeTile(64, 64, 64, 2, 2, slices=2, ahead=2, taps=3),
    CooperativeTile(64, 32, 64, 2, 1, slices=4, ahead=3, taps=3),
    CooperativeTile(32, 32, 128, 1, 1, slices=8, ahead=3, taps=3),
    CooperativeTile(64, 16, 128, 1, 1, slices=8, ahead=3, taps=3),
    CooperativeTile(32, 16, 128, 1, 1, slices=8, ahead=3, taps=3),
    CooperativeTile(32, 16, 256, 1, 1, slices=8, ahead=3, taps=3),
)
NARROW_GROUP_TILE = DirectTile(16, 4, 2, 1)
CPU_TILES = (DirectTile(1, 16, 2, 4), DirectTile(1, 16, 2, 1))
FUSED = (FusedWinograd(256), FusedWinograd(128))
DEPTHWISE = (Depthwise(4, 2), Depthwise(2, 2), Depthwise(4, 1), Depthwise(1, 1))
SLICED_DEPTHWISE = SlicedDepthwise(4)

_SPLITS = (1, 4, 16)
_COOPERATIVE_SPLITS = (1, 2, 4, 8, 32)
_LEAST_INVOCATIONS = 64  # for each compute unit
# The vec4s of output, for each tap and compute unit, below which a depthwise kernel is sliced.
_MOST_SLICED_OUTPUTS = 32

# Winograd costs memory for its weights and a few bits, the more so the larger its tiles.
_WINOGRAD_HANDICAPS = {2: 1.04, 4: 1.08, 6: 1.12}
# The fused kernel's estimate is the least sure, as it turns on the number of compute units.
_FUSED_HANDICAP = 1.15
# With fewer input channels Winograd's transforms cost more than they save.
_WINOGRAD_LEAST_CHANNELS = 16
# With more, fusing them saves less than its small tiles cost.
_FUSED_MOST_CHANNELS = 64


@functools.lru_cache(maxsize=64)
def ranked(problem: ConvProblem, target: Target) -> tuple[ConvAlgorithm, ...]:
    """The algorithms that can compute a problem, the likely fastest first."""
    if depthwise := [algorithm for algorithm in DEPTHWISE if algorithm.fits(problem, target)]:
        return _by_channel(depthwise, problem, target)
    if target.cpu:  # Emulated tensor cores take twice as long as the direct kernel.
        return _on_cpu(problem, target)
    algorithms = on_tensor_cores(problem, target) or _through_shared_memory(problem, target)
    direct = ImplicitGemm(NARROW_GROUP_TILE)
    # Groups of one vec4 share nothing, so shared memory cannot help them.
    narrow = problem.blocks > 1 and problem.columns == 1
    return (direct, *algorithms) if narrow else (*algorithms, direct)


def _on_cpu(problem: ConvProblem, target: Target) -> tuple[ConvAlgorithm, ...]:
    wide, narrow = CPU_TILES
    tiles = (wide, narrow) if problem.columns > wide.tn // 2 else (narrow, wide)
    algorithms: list[ConvAlgorithm] = [ImplicitGemm(tile) for tile in tiles]
    if min(problem.in_channels, problem.out_channels) >= _WINOGRAD_LEAST_CHANNELS:
        for out in (2, 4):
            winograd = Winograd(out, wide)
            fills_workgroup = math.prod(tile_grid(problem, out)) >= wide.ny * wide.tm
            if fills_workgroup and winograd.fits(problem, target):
                algorithms.insert(0, winograd)
    return tuple(algorithms)


def on_tensor_cores(
    problem: ConvProblem, target: Target, two_halves: bool = False
) -> Sequence[CooperativeGemm]:
    algorithms = (
        CooperativeGemm(tile, splits, two_halves)
        for tile in (*cooperative.TILES, *SLIDING_TILES)
        for splits in _COOPERATIVE_SPLITS
        if splits == 1 or splits * tile.step * tile.ahead * tile.taps <= 4 * problem.depth
    )
    return sorted(
        (algorithm for algorithm in algorithms if algorithm.fits(problem, target)),
        key=lambda one: one.nanoseconds(problem, target),
    )


def _through_shared_memory(problem: ConvProblem, target: Target) -> Sequence[ConvAlgorithm]:
    return sorted(
        (algorithm for algorithm in _tiled(problem) if algorithm.fits(problem, target)),
        key=lambda one: _handicap(one) * costs.nanoseconds(one, problem, target),
    )


def _handicap(algorithm: ImplicitGemm | Winograd | FusedWinograd) -> float:
    if isinstance(algorithm, FusedWinograd):
        return _FUSED_HANDICAP
    return _WINOGRAD_HANDICAPS[algorithm.out] if isinstance(algorithm, Winograd) else 1


def _tiled(problem: ConvProblem) -> Iterator[ImplicitGemm | Winograd | FusedWinograd]:
    if _WINOGRAD_LEAST_CHANNELS <= problem.in_channels <= _FUSED_MOST_CHANNELS:
        yield from FUSED
    for tile in SHARED_TILES:
        yield from (
            ImplicitGemm(tile, n) for n in _SPLITS if n == 1 or n * tile.step <= problem.depth
        )
        if problem.in_channels >= _WINOGRAD_LEAST_CHANNELS:
            yield from (Winograd(out, tile) for out in POINTS)
    for tile in PAIRED_TILES:
        splits = (n for n in _SPLITS if n == 1 or 2 * n * tile.step <= problem.depth)
        yield from (ImplicitGemm(tile, n, paired=True) for n in splits)


def _by_channel(
    unsliced: Sequence[Depthwise], problem: ConvProblem, target: Target
) -> tuple[ConvAlgorithm, ...]:
    ordered = sorted(unsliced, key=lambda one: _depthwise_order(one, problem, target))
    if target.cpu or not SLICED_DEPTHWISE.fits(problem, target):
        return tuple(ordered)
    few = problem.rows * problem.out4 < _MOST_SLICED_OUTPUTS * problem.taps * target.compute_units
    shares_nothing = unsliced == [Depthwise(1, 1)]
    if problem.y.taps > 2 and (few or shares_nothing):
        return (SLICED_DEPTHWISE, *ordered)
    return (*ordered, SLICED_DEPTHWISE)


def _depthwise_order(
    algorithm: Depthwise, problem: ConvProblem, target: Target
) -> tuple[bool, int]:
    """The most pixels for each invocation that still leave the adapter enough invocations."""
    pixels = algorithm.width * algorithm.height
    too_many = pixels > 4 and problem.taps <= 25  # Small kernels have little to share.
    starved = problem.rows * problem.out4 < pixels * _LEAST_INVOCATIONS * target.compute_units
    worse = not target.cpu and (too_many or starved)
    return worse, pixels if worse else -pixels
