"""Cut a graph that does not fit on the device into stages, between which values are kept whole.

A chain of local operators is one stage, computed tile by tile. Where an operator needs all of its
input, or halos would repeat too much work, the graph is cut in two and each half is treated alike.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from wgconv.ir import Graph, Node, Value, ancestors, subgraph
from wgconv.ir.regions import whole
from wgconv.planning.config import LoweringConfig
from wgconv.planning.tiling import Tile, TileGroup, Tiling, check_tile_count, cost, work

# Tiles that repeat no more than this are taken without a look at the alternatives.
_TOLERATED_WORK = 1.5

# Tiles of several layers are given up if they turn out so many times dearer than their sample.
_TOLERATED_SURPRISE = 4


@dataclass(frozen=True)
class Reshaping:
    """A reshape of a value that lies on the host between stages, where that moves nothing."""

    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]


Step = TileGroup | Reshaping


@dataclass(frozen=True)
class Stage:
    """A part of the graph, with either its steps or tilings whose tiles are yet to be traced."""

    graph: Graph
    cost: int
    steps: Sequence[Step] = ()
    tilings: Sequence[Tiling] = ()


def steps(graph: Graph, config: LoweringConfig) -> list[Step]:
    """Steps that each fit. Raises ValueError if there are none."""
    result: list[Step] = []
    pending = _stages(graph, config)[::-1]
    check_tile_count([tiling for stage in pending for tiling in stage.tilings])
    while pending:
        stage = pending.pop()
        done = stage.steps or _traced(stage.tilings)
        result += done
        if not done:
            pending += _divided(stage.graph, config)[::-1]
    return result


def _stages(graph: Graph, config: LoweringConfig) -> list[Stage]:
    """The cheapest stages, going by one sample of each one's tiles."""
    inputs, outputs = tuple(graph.inputs.values()), tuple(graph.outputs.values())
    if schedule := config.try_lower(graph, inputs):
        tile = Tile(tuple(whole(v.shape) for v in inputs), tuple(whole(v.shape) for v in outputs))
        return [Stage(graph, cost(graph), [TileGroup(schedule, inputs, outputs, [tile])])]

    if inputs and len(graph.nodes) == 1 and graph.nodes[0].op.is_view:
        return [Stage(graph, 0, [Reshaping(inputs, outputs)])]

    tilings = _tilings(graph, config)
    if tilings is None:
        return _divided(graph, config)
    tiled = Stage(graph, sum(tiling.cost for tiling in tilings), tilings=tilings)
    little_repeated = sum(tiling.work for tiling in tilings) <= _TOLERATED_WORK * work(graph)
    if len(graph.nodes) == 1 or (little_repeated and not any(t.has_slack for t in tilings)):
        return [tiled]
    if tiled.cost < sum(map(cost, _halves(graph))):  # Their tiles would only add to that.
        return [tiled]
    halves = _divided(graph, config)
    return [tiled] if tiled.cost < sum(stage.cost for stage in halves) else halves


def _divided(graph: Graph, config: LoweringConfig) -> list[Stage]:
    """Stages for a graph that is not to be tiled as it is."""
    if len(graph.nodes) == 1:
        return _split_stages(graph, config)
    return [stage for half in _halves(graph) for stage in _stages(half, config)]


def _tilings(graph: Graph, config: LoweringConfig) -> list[Tiling] | None:
    """Tiles for each output, the later ones reading the earlier."""
    outputs = set(graph.outputs.values())
    tilings = []
    for output in _results(graph.nodes, outputs):
        nodes = ancestors(graph.nodes, [output], known=outputs - {output})
        tiling = Tiling.search(subgraph(nodes, [output]), config)
        if tiling is None:
            return None
        tilings.append(tiling)
    return tilings


def _traced(tilings: Sequence[Tiling]) -> list[TileGroup]:
    """All their tiles, or none if one does not fit."""
    result = []
    for tiling in tilings:
        alone = len(tiling.graph.nodes) == 1
        tile_groups = tiling.tile_groups(math.inf if alone else _TOLERATED_SURPRISE * tiling.cost)
        if tile_groups is None:
            return []
        result += tile_groups
    return result


def _split_stages(graph: Graph, config: LoweringConfig) -> list[Stage]:
    """Stages for one node of which even one output element needs too much."""
    (node,) = graph.nodes
    parts = Graph({})
    if node.op.split_reduction(parts, *node.inputs):
        *earlier, last = (
            replace(part, name=node.name, float32=part.float32 or node.float32)
            for part in parts.nodes
        )
        nodes = [*earlier, replace(last, outputs=node.outputs)]
        return _stages(subgraph(nodes, node.outputs), config)
    smallest = Tiling.smallest(subgraph(graph.nodes, node.outputs[:1]), config)
    schedule = smallest.schedule if smallest.excess else config.lower(graph, graph.inputs.values())
    raise ValueError(
        f"layer {node.name!r} ({type(node.op).__name__}) cannot be cut into exact tiles that "
        f"fit: it needs {config.describe_overflow(schedule)}"
    )


def _halves(graph: Graph) -> list[Graph]:
    """Two graphs to run in turn, cut near the middle where the least data crosses."""
    nodes, outputs = graph.nodes, set(graph.outputs.values())
    last_read: dict[Value, int] = {v: i for i, node in enumerate(nodes) for v in node.inputs}
    change = [0] * len(nodes)
    for i, node in enumerate(nodes):
        for value in node.outputs:
            change[i] += value.size
            change[last_read.get(value, i)] -= value.size
    crossing = [0, *itertools.accumulate(change)]
    margin = max(len(nodes) // 4, 1)
    places = range(margin, len(nodes) - margin + 1)
    cut = min(places, key=lambda i: (crossing[i], abs(2 * i - len(nodes))))
    kept = outputs | {value for value, i in last_read.items() if i >= cut}
    return [
        subgraph(half, _results(half, results))
        for half, results in ((nodes[:cut], kept), (nodes[cut:], outputs))
    ]


def _results(nodes: list[Node], among: Collection[Value]) -> list[Value]:
    return [value for node in nodes for value in node.outputs if value in among]
