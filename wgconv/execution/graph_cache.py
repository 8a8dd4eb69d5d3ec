"""The compiled graphs that an executor keeps, bounded by the memory that they take."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Container, Hashable

from wgconv.planning.compiled import CompiledGraph
from wgconv.planning.schedule import Schedule, StoredConstant

_ALWAYS_KEPT = 32
_MOST_BYTES = 256 << 20

# Python's objects and the driver's, roughly.
_GRAPH_BYTES = 256 << 10
_LAUNCH_BYTES = 8 << 10
_TILE_BYTES = 1 << 10


class GraphCache:
    """Graphs by key. Those that were used least recently leave first."""

    def __init__(self) -> None:
        self._graphs: OrderedDict[Hashable, CompiledGraph] = OrderedDict()
        self._costs: dict[Hashable, int] = {}
        self._layers: set[str] = set()

    def get(self, key: Hashable) -> CompiledGraph | None:
        if compiled := self._graphs.get(key):
            self._graphs.move_to_end(key)
        return compiled

    def put(
        self, key: Hashable, compiled: CompiledGraph, on_device: Container[StoredConstant]
    ) -> list[Schedule]:
        """Keep a graph, and give the schedules of those that leave to make room."""
        launches = [launch for schedule in compiled.schedules for launch in schedule.launches]
        tiles = sum(len(group.tiles) for group in compiled.tile_groups)
        # A layer's first constants are the network's weights. Later ones depend on shapes.
        further = {
            allocation
            for launch in launches
            if launch.layer in self._layers
            for allocation in launch.allocations
            if allocation.constant and allocation.constant not in on_device
        }
        objects = _GRAPH_BYTES + _LAUNCH_BYTES * len(launches) + _TILE_BYTES * tiles
        self._costs[key] = objects + sum(allocation.nbytes for allocation in further)
        self._graphs[key] = compiled
        self._layers.update(launch.layer for launch in launches)

        dropped = []
        while len(self._graphs) > _ALWAYS_KEPT and sum(self._costs.values()) > _MOST_BYTES:
            oldest = next(iter(self._graphs))
            dropped += self._graphs.pop(oldest).schedules
            del self._costs[oldest]
        return dropped
