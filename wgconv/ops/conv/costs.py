"""Estimates of how long a GPU takes over a convolution, good enough to rank the algorithms."""

from __future__ import annotations

import math
from dataclasses import dataclass

from wgconv.ir import Target
from wgconv.ops.conv.fused_winograd import FusedWinograd
from wgconv.ops.conv.implicit_gemm import ImplicitGemm, SharedTile
from wgconv.ops.conv.problem import ConvProblem
from wgconv.ops.conv.winograd import Winograd
from wgconv.ops.occupancy import DISPATCH, REGISTERS, resident_workgroups, soft_maximum
from wgconv.rounding import ceil_div

_SUBGROUP = 32
_FUSED_THREADS = REGISTERS // 256  # The fused Winograd kernel takes 256 for an invocation.


@dataclass(frozen=True)
class CostRates:
    """Nanoseconds, on one compute unit. tools/calibrate.py fits them to measurements."""

    multiply_add: float = 0.17
    """This and the next six are per instruction of a subgroup."""
    paired_multiply_add: float = 0.22
    widening: float = 0.3
    shared_load: float = 0.079
    global_load: float = 1.45
    windowed_load: float = 3.52
    store: float = 13.2
    step: float = 0.213
    """This and the next are the fixed work of a subgroup."""
    start: float = 18.6
    step_latency: float = 251.0
    start_latency: float = 108.0
    alone: float = 1.26
    """How many times longer instructions take when no other subgroup hides their latency."""
    cache_byte: float = 0.0186
    memory_byte: float = 0.0308
    transform: float = 2870.0
    transform_plane: float = 4.34
    transform_byte: float = 0.0345
    fused_channel: float = 221.0
    """This and the next two are for a unit that is full of the fused Winograd kernel."""
    fused_step: float = 1590.0
    fused_start: float = 4420.0
    fused_part_wave: float = 0.743
    """The share of that time which a unit takes that is not full."""
    overlap: float = 2.47


FITTED = CostRates()


def nanoseconds(
    algorithm: ImplicitGemm | Winograd | FusedWinograd,
    problem: ConvProblem,
    target: Target,
    rates: CostRates = FITTED,
) -> float:
    units = target.compute_units
    if isinstance(algorithm, FusedWinograd):
        return _fused(algorithm, problem, units, rates)
    if isinstance(algorithm, ImplicitGemm):
        time = _tiled(algorithm, problem, units, rates)
        if algorithm.splits > 1:
            moved = 16 * (algorithm.splits + 1) * problem.blocks * problem.rows * problem.columns
            time += rates.transform + rates.transform_byte * moved / units
        return time
    runs = algorithm.runs(problem, target)
    tiles = len(runs[0])
    moved = 16 * tiles * (algorithm.planes + algorithm.out**2) * (problem.in4 + problem.out4)
    latency = rates.transform + rates.transform_plane * algorithm.planes
    transforms = 2 * latency + rates.transform_byte * moved / units
    middle = _tiled(ImplicitGemm(algorithm.tile), algorithm.products(problem, tiles), units, rates)
    return len(runs) * (transforms + middle)


def _fused(algorithm: FusedWinograd, problem: ConvProblem, units: int, rates: CostRates) -> float:
    """The busiest unit runs its workgroups in waves of as many as its registers hold."""
    workgroups = ceil_div(math.prod(algorithm.groups(problem)), units)
    steps = ceil_div(problem.in_channels, algorithm.step)
    work = rates.fused_start + steps * (rates.fused_step + algorithm.step * rates.fused_channel)
    waves, rest = divmod(workgroups * algorithm.threads, _FUSED_THREADS)
    return DISPATCH + work * (waves + (rates.fused_part_wave if rest else 0))


def _tiled(algorithm: ImplicitGemm, problem: ConvProblem, units: int, rates: CostRates) -> float:
    """The busiest unit is held up by its instructions, by latency, by the cache, or by memory."""
    tile = algorithm.tile
    assert isinstance(tile, SharedTile)
    problem = problem.paired if algorithm.paired else problem
    workgroups = ceil_div(math.prod(tile.groups(problem)) * algorithm.splits, units)
    steps = ceil_div(problem.depth, algorithm.splits * tile.step)
    left_loads = ceil_div(tile.rows * tile.step, tile.threads)
    right_loads = ceil_div(4 * tile.columns * tile.step, tile.threads)
    windows = 0 if problem.pointwise else left_loads
    sums = tile.tm * tile.tn
    multiply_add = rates.paired_multiply_add if algorithm.paired else rates.multiply_add
    half_sums = sums if algorithm.paired else 0

    per_step = (
        rates.step
        + multiply_add * 4 * problem.lanes * tile.slice_depth * sums
        + rates.widening * tile.slice_depth * half_sums
        + rates.shared_load * tile.slice_depth * (tile.tm + problem.lanes * tile.tn)
        + rates.global_load * (left_loads + right_loads)
        + rates.windowed_load * windows
    )
    work = steps * per_step + rates.start * (1 + windows / 4) + rates.store * sums
    operands = tile.tm // 4 if tile.transposed else tile.tm
    registers = 32 + 4 * (sums + half_sums + operands + left_loads + right_loads) + 3 * windows
    resident = resident_workgroups(tile.threads, registers, tile.shared_bytes)
    alone = rates.start_latency + steps * rates.step_latency + rates.alone * work
    tile_bytes = 16 * tile.step * (tile.rows + 4 * tile.columns)
    matrix_bytes = 64 * problem.blocks * problem.depth * problem.columns
    tensor_bytes = 16 * problem.rows * (problem.in4 + problem.blocks * problem.columns)
    limits = (
        workgroups * ceil_div(tile.threads, _SUBGROUP) * work,
        ceil_div(workgroups, resident) * alone,
        workgroups * steps * tile_bytes * rates.cache_byte,
        (matrix_bytes + tensor_bytes) / units * rates.memory_byte,
    )
    return DISPATCH + soft_maximum(limits, rates.overlap)
