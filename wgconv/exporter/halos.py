"""Which outputs of a tile are exact, going by what each layer reads."""

from __future__ import annotations

from collections.abc import Hashable

from wgconv.exporter.growth import FAR, GraphAt, Growth, Sides, untileable
from wgconv.ir import Graph, Node, Region
from wgconv.ir.regions import whole
from wgconv.planning.tile_graphs import tile_graph, trace_region
from wgconv.rounding import ceil_div


def exact_periods(graph_at: GraphAt, growth: Growth, sides: Sides) -> list[range]:
    """For the rows and the columns, the periods of a tile's output that its edges do not reach.

    A range runs backwards by as much as the tile is too small. Raises UnsupportedError if a layer
    reads the whole picture, or treats its parts differently.
    """
    middle = FAR // growth.period // 2
    tile, large = graph_at(sides), graph_at(growth.longer(sides, FAR // growth.period + 1))
    needed, rules = trace_region(large, _cell(large, growth, middle))
    stretches = growth.of(large)
    for node, rule in rules.items():
        for value, read in zip(node.inputs, rule.inputs, strict=True):
            if any(len(read[axis]) == value.shape[axis] for axis, _ in stretches.get(value, ())):
                raise untileable(node, "reads whole rows or columns of the picture")
    _check_alike(large, graph_at(growth.longer(sides, 2 * middle + 2)), growth, middle)

    firsts, ends = [0, 0], [FAR + max(sides)] * 2
    for in_tile, value in zip(growth.of(tile), stretches, strict=True):
        for side, (axis, step) in enumerate(stretches[value] if value in needed else ()):
            span = needed[value][axis]
            firsts[side] = max(firsts[side], middle - span.start // step)
            beyond = ceil_div(span.stop - in_tile.shape[axis], step)
            ends[side] = min(ends[side], middle + 1 - beyond)
    return list(map(range, firsts, ends))


def _cell(graph: Graph, growth: Growth, index: int) -> Region:
    """One period of the output, on the diagonal."""
    (result,) = graph.outputs.values()
    region = list(whole(result.shape))
    for axis, step in growth.of(graph)[result]:
        region[axis] = range(index * step, (index + 1) * step)
    return tuple(region)


def _check_alike(graph: Graph, other: Graph, growth: Growth, middle: int) -> None:
    """Each part must be computed alike, wherever it lies and whatever the picture's size."""
    first = tile_graph(graph, _cell(graph, growth, middle)).graph
    for index in (middle, middle + 1):
        second = tile_graph(other, _cell(other, growth, index)).graph
        for node, twin in zip(first.nodes, second.nodes, strict=False):
            if _computation(node) != _computation(twin):
                raise untileable(node, "depends on the picture's size, or on the place in it")


def _computation(node: Node) -> Hashable:
    return node.op, *((value.shape, value.constant) for value in node.inputs)
