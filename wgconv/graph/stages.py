"""Cut a graph that does not fit on the device into stages, between which values are kept whole.

A chain of local operators is one stage, computed tile by tile. Where an operator needs all of its
input, or halos would repeat too much work, the graph is cut in two and each half is treated alike.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from wgconv.graph.ir import Graph, Value, needed, subgraph
from wgconv.graph.partial import in_two_parts
from wgconv.graph.regions import whole
from wgconv.graph.room import Room
from wgconv.graph.tiling import Batch, Tile, Tiling, cost, work
from wgconv.ops.movement import Reshape

# Tiles that repeat no more than this are taken without a look at the alternatives.
_TOLERATED_WORK = 1.5

# Tiles of several layers are given up if they turn out so many times dearer than their sample.
_TOLERATED_SURPRISE = 4


@dataclass(frozen=True)
class Reshaping:
    """A reshape of a value that lies on the host between stages, where that moves nothing."""

    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]


Step = Batch | Reshaping


@dataclass(frozen=True)
class Stage:
    steps: Sequence[Step]
    cost: int


def stages(graph: Graph, room: Room) -> list[Stage]:
    """Stages that each fit in the room. Raises ValueError if there are none."""
    inputs, outputs = tuple(graph.inputs.values()), tuple(graph.outputs.values())
    if schedule := room.fitted(graph, inputs):
        tile = Tile(tuple(whole(v.shape) for v in inputs), tuple(whole(v.shape) for v in outputs))
        return [Stage([Batch(schedule, inputs, outputs, [tile])], cost(graph))]

    if inputs and [type(node.op) for node in graph.nodes] == [Reshape]:
        return [Stage([Reshaping(inputs, outputs)], 0)]

    tilings = _tilings(graph, room)
    if len(graph.nodes) == 1:
        return _tiled(tilings) or _summed(graph, room)
    tolerable = tilings is not None and sum(t.work for t in tilings) <= _TOLERATED_WORK * work(
        graph
    )
    if tolerable and (tiled := _tiled(tilings)):
        return tiled
    halves = [stage for half in _halves(graph) for stage in stages(half, room)]
    if tilings and sum(t.cost for t in tilings) < sum(stage.cost for stage in halves):
        return _tiled(tilings) or halves
    return halves


def _tilings(graph: Graph, room: Room) -> list[Tiling] | None:
    """Tiles for each output, the later ones reading the earlier."""
    outputs = set(graph.outputs.values())
    tilings = []
    for output in (node.output for node in graph.nodes if node.output in outputs):
        nodes = needed(graph.nodes, [output], known=outputs - {output})
        tiling = Tiling.search(subgraph(nodes, [output]), room)
        if tiling is None:
            return None
        tilings.append(tiling)
    return tilings


def _tiled(tilings: list[Tiling] | None) -> list[Stage]:
    """A stage for each tiling, or nothing if some tile does not fit."""
    result = []
    for tiling in tilings or ():
        alone = len(tiling.graph.nodes) == 1
        batches = tiling.batches(math.inf if alone else _TOLERATED_SURPRISE * tiling.cost)
        if batches is None:
            return []
        result.append(Stage(batches, tiling.cost))
    return result


def _summed(graph: Graph, room: Room) -> list[Stage]:
    """Stages for one node of which even one output element needs too much."""
    (node,) = graph.nodes
    if parts := in_two_parts(node):
        return stages(parts, room)
    smallest = Tiling.smallest(graph, room)
    schedule = smallest.schedule if smallest.excess else room.lower(graph, graph.inputs.values())
    raise ValueError(
        f"layer {node.name!r} ({type(node.op).__name__}) cannot be cut into exact tiles that "
        f"fit: it needs {room.complaint(schedule)}"
    )


def _halves(graph: Graph) -> list[Graph]:
    """Two graphs to run in turn, cut near the middle where the least data crosses."""
    nodes, outputs = graph.nodes, set(graph.outputs.values())
    last_read: dict[Value, int] = {v: i for i, node in enumerate(nodes) for v in node.inputs}
    change = [0] * len(nodes)
    for i, node in enumerate(nodes):
        change[i] += node.output.size
        change[last_read.get(node.output, i)] -= node.output.size
    crossing = [0, *itertools.accumulate(change)]
    margin = max(len(nodes) // 4, 1)
    places = range(margin, len(nodes) - margin + 1)
    cut = min(places, key=lambda i: (crossing[i], abs(2 * i - len(nodes))))
    kept = outputs | {value for value, i in last_read.items() if i >= cut}
    return [
        subgraph(half, [node.output for node in half if node.output in results])
        for half, results in ((nodes[:cut], kept), (nodes[cut:], outputs))
    ]
