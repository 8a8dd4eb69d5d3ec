"""Choose the tiles in which a graph with one output is computed."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from wgconv.ir import Graph, Region, Shape, Value
from wgconv.ir.regions import extents
from wgconv.planning.config import LoweringConfig
from wgconv.planning.schedule import Schedule
from wgconv.planning.tile_graphs import TileGraph, tile_graph
from wgconv.rounding import ceil_div, round_up

# Costs are in elements that a kernel reads or writes. A tile is copied row by row.
_TRANSFER_COST = 10
_ROW_COST = 2000
_SUBMISSION_COST = 1 << 22

# Without a budget, tiles are kept to this much memory: larger ones are no faster.
_DEFAULT_WORKSPACE = 1 << 30

# Halving leaves tiles that take about half the memory or more, and not one part in so many.
_SLACK = 8

# Tracing a layer's part of a tile takes as long as running a small one. Past so many parts, they
# must hold so many elements on average.
_MOST_SMALL_PARTS = 50_000
_SMALL_PART = 1 << 14


@dataclass(frozen=True)
class Tile:
    inputs: tuple[Region, ...]
    outputs: tuple[Region, ...]


@dataclass(frozen=True)
class TileGroup:
    """The tiles that share a schedule, and the values that their regions lie in."""

    schedule: Schedule
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    tiles: list[Tile]

    @property
    def whole(self) -> bool:
        """Whether there is one tile, which covers all of its values."""
        shapes = [value.shape for value in self.inputs + self.outputs]
        return [extents(r) for tile in self.tiles for r in tile.inputs + tile.outputs] == shapes


def work(graph: Graph) -> int:
    values = (value for node in graph.nodes for value in (*node.inputs, *node.outputs))
    return sum(value.size for value in values if value.constant is None)


def cost(graph: Graph) -> int:
    """An estimate of the time of one run, from host to host."""
    ends = (*graph.inputs.values(), *graph.outputs.values())
    moving = sum(_TRANSFER_COST * v.size + _ROW_COST * math.prod(v.shape[:-1]) for v in ends)
    return work(graph) + moving + _SUBMISSION_COST


class Tiling:
    """A grid of tiles of one size, judged by the tile that holds the point `anchor`."""

    def __init__(self, graph: Graph, config: LoweringConfig, size: Shape, anchor: Shape) -> None:
        (self.output,) = graph.outputs.values()
        self.graph, self.config, self.size, self.anchor = graph, config, size, anchor
        corner = tuple(at - at % step for at, step in zip(anchor, size, strict=True))
        self._sample = tile_graph(graph, self._region(corner))
        sample = self._sample.graph
        self.least_excess = config.least_excess(sample)
        self.count = math.prod(map(ceil_div, self.output.shape, size))
        self.work, self.cost = self.count * work(sample), self.count * cost(sample)

    @cached_property
    def schedule(self) -> Schedule:
        return self.config.lower(self._sample.graph, self._sample.sources)

    @cached_property
    def excess(self) -> int:
        return self.config.excess(self.schedule)

    @property
    def has_slack(self) -> bool:
        """Whether something other than their own size has made the tiles small.

        A tile across the seam of a Concat may read both ends of one value, and so all between.
        """
        return self.count > 1 and not self.config.excess(self.schedule, growth=_SLACK)

    @staticmethod
    def smallest(graph: Graph, config: LoweringConfig) -> Tiling:
        """Tiles of one element. If they do not fit, none do."""
        (output,) = graph.outputs.values()
        centre = tuple((size - 1) // 2 for size in output.shape)
        return Tiling(graph, config, (1,) * len(centre), centre)

    @staticmethod
    def search(graph: Graph, config: LoweringConfig) -> Tiling | None:
        """Cheap tiles that fit."""
        modest = replace(config, workspace=_DEFAULT_WORKSPACE)
        for space in (modest, config) if config.budget is None else (config,):
            smallest = Tiling.smallest(graph, space)
            if not smallest.excess:
                return smallest._resized(smallest.output.shape)._shrunk()
        return None

    def tile_groups(self, most_cost: float) -> list[TileGroup] | None:
        """All the tiles, made smaller, within a cost, if one needs more than the sample did."""
        check_tile_count([self])
        tile_groups: dict[Hashable, TileGroup] = {}
        for corner, region, tile in self._tile_graphs():
            signature = tile.signature
            if signature not in tile_groups:
                schedule = self.config.try_lower(tile.graph, tile.sources)
                if schedule is None:
                    smaller = Tiling(self.graph, self.config, self.size, corner)._shrunk()
                    if smaller is None or smaller.cost > most_cost:
                        return None
                    return smaller.tile_groups(most_cost)
                tile_groups[signature] = TileGroup(
                    schedule, tuple(tile.sources), (self.output,), []
                )
            tile_groups[signature].tiles.append(Tile(tuple(tile.sources.values()), (region,)))
        # The largest go first, so that the others can use their buffers.
        return sorted(tile_groups.values(), key=lambda group: -group.schedule.workspace_bytes)

    def _tile_graphs(self) -> Iterator[tuple[Shape, Region, TileGraph]]:
        starts = (range(0, *axis) for axis in zip(self.output.shape, self.size, strict=True))
        for corner in itertools.product(*starts):
            region = self._region(corner)
            yield corner, region, tile_graph(self.graph, region)

    def _region(self, corner: Shape) -> Region:
        axes = zip(corner, self.size, self.output.shape, strict=True)
        return tuple(range(start, min(start + step, size)) for start, step, size in axes)

    def _resized(self, size: Shape) -> Tiling:
        return Tiling(self.graph, self.config, size, self.anchor)

    def _shrunk(self) -> Tiling | None:
        """Tiles that fit. The first halvings are judged without lowering."""
        nearly = self._halved_until(lambda tiling: tiling.least_excess)
        return nearly and nearly._halved_until(lambda tiling: tiling.excess)

    def _halved_until(self, excess: Callable[[Tiling], int]) -> Tiling | None:
        """Halve until no excess is left, each time on the axis that saves most for its cost."""
        tiling = self
        while excess(tiling):
            if all(step == 1 for step in tiling.size):
                return None
            tiling = tiling._best_cut(excess) or tiling._resized(tuple(map(_halved, tiling.size)))
        return tiling

    def _best_cut(self, excess: Callable[[Tiling], int]) -> Tiling | None:
        """Halve each axis until that saves memory, since a halo can hide the first halvings."""
        best, best_gain = None, 0.0
        firsts = {axis: self._cut(axis) for axis, step in enumerate(self.size) if step > 1}
        for axis, option in sorted(firsts.items(), key=lambda item: item[1].cost):
            # An option that would lose even if it saved all the excess is not lowered.
            while excess(self) / (price := max(option.cost - self.cost, 1)) > best_gain:
                gain = (excess(self) - excess(option)) / price
                if gain > best_gain:
                    best, best_gain = option, gain
                if gain > 0 or option.size[axis] == 1:
                    break
                option = option._cut(axis)
        return best

    def _cut(self, axis: int) -> Tiling:
        return self._resized((*self.size[:axis], _halved(self.size[axis]), *self.size[axis + 1 :]))


def check_tile_count(tilings: Sequence[Tiling]) -> None:
    """Raise ValueError where tiles are so many and so small that planning them would take long."""
    parts = sum(tiling.count * len(tiling.graph.nodes) for tiling in tilings)
    if parts > _MOST_SMALL_PARTS and parts * _SMALL_PART > sum(work(t.graph) for t in tilings):
        worst = max(tilings, key=lambda tiling: tiling.count)
        raise ValueError(
            f"within {worst.config} the layers would be cut into {parts} small parts, and the most "
            f"is {_MOST_SMALL_PARTS}: layer {worst.graph.nodes[-1].name!r} takes {worst.count} "
            f"tiles for its output of shape {worst.output.shape}"
        )


def _halved(size: int) -> int:
    """About half, but round, so that tiles hold whole vec4s and begin in step with strides."""
    step = max(1 << max(size.bit_length() - 5, 0), 4 if size > 4 else 1)
    return round_up(size, 2 * step) // 2
