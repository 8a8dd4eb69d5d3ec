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
    windowed: bool = False
    """Whether the left factor is gathered from a convolution's windows, which overlap."""


@dataclass(frozen=True)
class CooperativeRates:
    """Nanoseconds, on one compute unit. tools/calibrate.py fits them to measurements."""

    multiply_add: float = 7.59e-05
    matrix_byte: float = 0.000222
    """This is for loading matrices from shared memory, and the next two for staging them."""
    staged_byte: float = 0.000627
    windowed_byte: float = 0.000685
    result: float = 0.044
    partial_sum: float = 0.0173
    start: float = 9.68
    windowed_start: float = 19.4
    """This and the one before are the fixed work of a subgroup."""
    start_latency: float = 463.0
    step_latency: float = 87.6
    load_latency: float = 127.0
    round_latency: float = 193.0
    few_subgroups: float = 5.59
    """How many subgroups' work again it takes when no other workgroup hides the latencies."""
    no_lead: float = 0.166
    cache_byte: float = 0.00484
    """For the cache that all units share. The next is for one unit's link to it."""
    link_byte: float = 0.00795
    windowed_misses: float = 0.832
    finish: float = 1500.0
    finish_byte: float = 0.03
    overlap: float = 0.969


FITTED = CooperativeRates()


def nanoseconds(
    tile: CooperativeTile,
    sizes: GemmSizes,
    target: Target,
    splits: int = 1,
    rates: CooperativeRates = FITTED,
) -> float:
    """The busiest unit is held up by its instructions, by latency, or by the cache."""
    units, threads = target.compute_units, tile.threads(target)
    tiles = ceil_div(sizes.rows, tile.rows) * ceil_div(sizes.columns, tile.columns)
    count = sizes.batches * splits * tiles
    workgroups = ceil_div(count, units)
    depth = ceil_div(sizes.depth, splits)
    steps = round_up(ceil_div(depth, tile.step), tile.ahead)
    results = tile.rows * tile.columns
    left_bytes, right_bytes = 2 * tile.step * tile.rows, 2 * tile.step * tile.columns

    per_step = (
        rates.multiply_add * results * tile.step
        + rates.matrix_byte * (left_bytes * tile.across + right_bytes * tile.down)
        + rates.staged_byte * (left_bytes + right_bytes)
        + rates.windowed_byte * left_bytes * sizes.windowed
    )
    start = tile.subgroups * (rates.start + rates.windowed_start * sizes.windowed)
    work = start + steps * per_step + results * (rates.result + rates.partial_sum * tile.slices)
    alone = (
        rates.start_latency
        + steps * (rates.step_latency + rates.load_latency / tile.ahead)
        + tile.rounds(target) * rates.round_latency
        + work * (1 + rates.few_subgroups / tile.subgroups + rates.no_lead * (1 - tile.lead))
    )
    held = results * tile.slices + (tile.ahead + 1 + tile.lead) * (left_bytes + right_bytes) // 4
    resident = resident_workgroups(threads, 48 + held // threads, tile.shared_bytes(target))
    misses = rates.windowed_misses if sizes.windowed else 1
    loaded = 2 * depth * (misses * tile.rows + tile.columns)
    limits = (
        workgroups * work,
        ceil_div(workgroups, resident) * alone,
        workgroups * loaded * rates.link_byte,
        count / units * loaded * rates.cache_byte,
    )
    time = DISPATCH + soft_maximum(limits, rates.overlap)
    if splits > 1:
        moved = 4 * splits * math.prod(sizes[:3])
        time += DISPATCH + rates.finish + rates.finish_byte * moved / units
    return time
