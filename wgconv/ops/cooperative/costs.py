"""Estimates of how long tensor cores take over a matrix product, good enough to rank the tiles."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from wgconv.ir import Target
from wgconv.ops.cooperative.tiles import CooperativeTile
from wgconv.ops.occupancy import DISPATCH, resident_workgroups, soft_maximum
from wgconv.rounding import ceil_div, round_up


class GemmSizes(NamedTuple):
    """`batches` products of rows x depth by depth x columns, in elements."""

    batches: int
    rows: int
    columns: int
    depth: int
    taps: int = 1
    """Above 1, the left factor is gathered from a convolution's windows, which overlap."""


@dataclass(frozen=True)
class CooperativeRates:
    """Nanoseconds, on one compute unit. tools/calibrate.py fits them to measurements."""

    multiply_add: float = 0.000146
    matrix_byte: float = 0.000104
    """This is for loading matrices from shared memory, and the next two for staging them."""
    staged_byte: float = 0.00472
    windowed_byte: float = 0.00106
    result: float = 0.0464
    cropped_result: float = 0.0257
    """What a result costs more in a tile of several taps, which must find its pixel."""
    partial_sum: float = 0.0161
    start: float = 14.8
    windowed_start: float = 4.6
    """This and the one before are the fixed work of a subgroup."""
    start_latency: float = 100.0
    step_latency: float = 113.0
    load_latency: float = 107.0
    round_latency: float = 173.0
    few_subgroups: float = 6.51
    """How many subgroups' work again it takes when no other workgroup hides the latencies."""
    no_lead: float = 0.0107
    cache_byte: float = 0.00906
    """For the cache that all units share. The next is for one unit's link to it."""
    link_byte: float = 0.0134
    windowed_misses: float = 1.17
    memory_byte: float = 0.048
    finish: float = 5.86
    finish_byte: float = 0.0255
    overlap: float = 1.82


FITTED = CooperativeRates()


def nanoseconds(
    tile: CooperativeTile,
    sizes: GemmSizes,
    target: Target,
    splits: int = 1,
    rates: CooperativeRates = FITTED,
) -> float:
    """The busiest unit is held up by its instructions, by latency, by the cache, or by memory."""
    units, threads = target.compute_units, tile.threads(target)
    tiles = ceil_div(sizes.rows, tile.rows) * ceil_div(sizes.columns, tile.columns)
    count = sizes.batches * splits * tiles
    workgroups = ceil_div(count, units)
    depth = ceil_div(sizes.depth, splits)
    steps = round_up(ceil_div(depth, tile.step), tile.ahead)
    results, windowed = tile.rows * tile.columns, sizes.taps > 1
    left_bytes, right_bytes = 2 * tile.step * tile.rows, 2 * tile.step * tile.columns * tile.taps

    per_step = (
        rates.multiply_add * results * tile.step * tile.taps
        + rates.matrix_byte * (left_bytes * tile.taps * tile.across + right_bytes * tile.down)
        + rates.staged_byte * (left_bytes + right_bytes)
        + rates.windowed_byte * left_bytes * windowed
    )
    start = tile.subgroups * (rates.start + rates.windowed_start * windowed)
    result = rates.result + rates.cropped_result * (tile.taps > 1) + rates.partial_sum * tile.slices
    work = start + steps * per_step + results * result
    alone = (
        rates.start_latency
        + steps * (rates.step_latency + rates.load_latency / tile.ahead)
        + tile.rounds(target) * rates.round_latency
        + work * (1 + rates.few_subgroups / tile.subgroups + rates.no_lead * (1 - tile.lead))
    )
    held = results * tile.slices + (tile.ahead + 1 + tile.lead) * (left_bytes + right_bytes) // 4
    resident = resident_workgroups(threads, 48 + held // threads, tile.shared_bytes(target))
    misses = rates.windowed_misses if windowed else 1
    loaded = 2 * depth * (misses * tile.rows + tile.columns * tile.taps)
    weights = sizes.depth * sizes.columns * tile.taps
    stored = sizes.rows * (sizes.depth / sizes.taps + sizes.columns) + weights
    limits = (
        workgroups * work,
        ceil_div(workgroups, resident) * alone,
        workgroups * loaded * rates.link_byte,
        count / units * loaded * rates.cache_byte,
        2 * sizes.batches * stored / units * rates.memory_byte,
    )
    time = DISPATCH + soft_maximum(limits, rates.overlap)
    if splits > 1:
        moved = 4 * splits * math.prod(sizes[:3])
        time += DISPATCH + rates.finish + rates.finish_byte * moved / units
    return time
