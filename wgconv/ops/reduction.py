"""How a reduction is spread over workgroups and launches: the host's half of reduction.glsl.

The axes that are kept form one iterator, of items, and those that are reduced another, of entries.
`depth` invocations share an item. Where that leaves too few invocations or too long a loop, the
entries are cut into chunks whose states further launches merge, always in the same order.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Any

from wgconv.ir import Buffer, Emitter, Shape, Target
from wgconv.ops.iterator import (
    THREADS,
    VIEWS,
    Dimension,
    StridedIterator,
    View,
    access_defines,
    arrange,
    lane_axis,
    longest_loop,
    per_view,
)
from wgconv.rounding import ceil_div, power_of_two

STATE_BYTES = 48

BUSY_THREADS = 1024
"""About as many invocations as keep one compute unit from waiting for memory."""

AHEAD = 4
"""Loads that an invocation of a GPU has under way at once."""

FEWEST_CHUNKED = 32
"""An invocation's loop must be longer than this for a further launch to pay."""

LONGEST_ROW = 8 * 4 * THREADS
"""Of those that rows.glsl holds in registers."""


class Merge(IntEnum):
    """How two states become one; the same numbers as in reduction.glsl."""

    SUM = 0
    MAXIMUM = 1
    MINIMUM = 2
    PRODUCT = 3
    MOMENTS = 4
    EXPONENTIALS = 5


class Reduction:
    """A reduction of `shape` along `axes`, in the order that suits `views[lead]`."""

    def __init__(
        self, shape: Shape, axes: Collection[int], views: Sequence[View], lead: int = 1
    ) -> None:
        reduced = [axis for axis in axes if shape[axis] > 1]
        order = views[lead]
        arranged = arrange(shape, views, lane_axis(shape, [order]), order, reduced)
        lane, *others = arranged
        self.buffers = [view.buffer for view in views[:VIEWS] if view.buffer is not None]
        self.operands = [view.buffer for view in views[VIEWS:] if view.buffer is not None]
        """Those of an epilogue, which are bound last."""
        self.defines = access_defines(views, arranged)
        self.fold = lane.reduced
        """Whether the lanes run along a reduced axis, and are merged in the end."""
        origins = per_view([view.origin for view in views])
        self.items = replace(_iterator(lane, others, reduced=False), origin=origins)
        self.entries = _iterator(lane, others, reduced=True)
        self.elements = math.prod(shape)

    def launch(
        self,
        emitter: Emitter,
        shader: str,
        merge: Merge,
        *,
        push: Mapping[str, Any],
        constants: Mapping[str, int | float | bool],
        defines: Mapping[str, int | str] | None = None,
        revisits: bool = False,
    ) -> None:
        """Run a kernel that includes reduction.glsl, as often as it takes.

        With `revisits`, the last launch goes over the entries again, one chunk to a workgroup.
        """
        depth, run = self._depth_and_run(emitter.target)
        width = THREADS // depth
        span = depth * run
        # Neighbouring invocations should read neighbouring memory.
        steps = (depth, 1) if self._along_entries else (1, width)

        def stage(states: Sequence[Buffer], merged: int, chunks: int, last: bool) -> None:
            spread = {"depth": depth, "item_step": steps[0], "slice_step": steps[1], "span": span}
            reduction = {"items": self.items.push(), "entries": self.entries.push(), **spread}
            emitter.launch(
                shader,
                *self.buffers,
                *states,
                *self.operands,
                groups=(ceil_div(self.items.count, width), chunks, 1),
                push={"reduction": {**reduction, "states": merged, "fold": int(self.fold)}, **push},
                constants={"MERGE": int(merge), "SHARED": depth > 1, **constants},
                defines={
                    **self.defines,
                    **(defines or {}),
                    "AHEAD": 1 if emitter.target.cpu else AHEAD,
                    "FROM_STATES": int(merged > 0),
                    "TO_STATES": int(not last),
                },
                flops=2 * (self.items.count * merged if merged and not revisits else self.elements),
            )

        chunks = ceil_div(self.entries.count, span)
        left, merged = self.entries.count, 0
        earlier: list[Buffer] = []
        # Every chunk that revisits merges all the states that are left, so few should be.
        while left > (max(span // 8, 1) if merged and revisits else span):
            left = ceil_div(left, span)
            states = emitter.scratch(self.items.count * left * STATE_BYTES)
            stage([*earlier, states], merged, left, last=False)
            earlier, merged = [states], left
        stage(earlier, merged, chunks if revisits else 1, last=True)

    def has_short_rows(self, target: Target) -> bool:
        """Whether each item's entries are one run of lanes, which suits a kernel of rows.glsl."""
        in_lanes = self.fold and not self.entries.axes
        return in_lanes and self.entries.lane.size <= LONGEST_ROW and not target.cpu

    def launch_rows(
        self,
        emitter: Emitter,
        shader: str,
        push: Mapping[str, Any],
        constants: Mapping[str, int | float | bool],
        defines: Mapping[str, int | str],
    ) -> None:
        """Run a kernel that includes rows.glsl."""
        lane = self.entries.lane
        quads = ceil_div(lane.size, 4)
        sharers = min(max(power_of_two(ceil_div(quads, 4)), 4), THREADS)
        rows = {"starts": self.items.push(), "lane_strides": lane.strides[:VIEWS]}
        emitter.launch(
            shader,
            *self.buffers,
            groups=(ceil_div(self.items.count * sharers, THREADS), 1, 1),
            push={"rows": {**rows, "size": lane.size}, **push},
            constants=constants,
            defines={
                **self.defines,
                **defines,
                "SHARERS": sharers,
                "QUADS": ceil_div(quads, sharers),
                "FULL": int(lane.size % (4 * sharers) == 0),
                "SUBGROUPS": int("subgroups" in emitter.target.features),
            },
            flops=2 * self.elements,
        )

    @property
    def _along_entries(self) -> bool:
        return self.fold and self.entries.band >= 8

    def _depth_and_run(self, target: Target) -> tuple[int, int]:
        """Invocations that share an item, and the most entries that each of them takes."""
        items, entries = self.items.count, self.entries.count
        if target.cpu:
            return 1, longest_loop(target, 512)
        # Items side by side fill a cache line, or only a sector where that saves a launch.
        abreast = 2 if THREADS // 8 < entries / FEWEST_CHUNKED <= THREADS // 2 else 8
        deepest = THREADS // (1 if self._along_entries else min(abreast, power_of_two(items)))
        busy = BUSY_THREADS * target.compute_units
        wanted = min(entries // 2, ceil_div(busy, items))
        if self._along_entries:
            wanted = max(wanted, 8, entries // 16)
        depth = min(power_of_two(max(wanted, entries // 256)), deepest)
        run = ceil_div(entries, depth)
        if run > FEWEST_CHUNKED:
            run = min(run, 256, max(8, ceil_div(items * entries, busy)))
        return depth, longest_loop(target, max(run, 2))


def _iterator(lane: Dimension, others: Sequence[Dimension], reduced: bool) -> StridedIterator:
    own_lane = lane if lane.reduced == reduced else Dimension()
    axes = [axis for axis in others if axis.reduced == reduced]
    return StridedIterator(own_lane, axes, ceil_div(own_lane.size, 4))
