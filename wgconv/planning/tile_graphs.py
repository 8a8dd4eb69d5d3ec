"""The graph that computes one region of another's output, with the halos that its nodes need."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import reduce

from wgconv.ir import Graph, Node, Region, TileRule, Value
from wgconv.ir.regions import bounding_box, extents, whole
from wgconv.ops.movement import Slice


@dataclass(frozen=True)
class TileGraph:
    """The graph of one tile."""

    graph: Graph

    sources: dict[Value, Region]
    """What it reads of the whole graph's inputs, in the order of its own."""

    @property
    def signature(self) -> Hashable:
        """Equal for tiles that can run on one plan."""
        results = (value for node in self.graph.nodes for value in node.outputs)
        index = {value: i for i, value in enumerate((*self.graph.inputs.values(), *results))}
        return tuple((source, extents(r)) for source, r in self.sources.items()), tuple(
            (node.op, node.float32, *((index.get(v), v.shape, v.constant) for v in node.inputs))
            for node in self.graph.nodes
        )


def trace_region(graph: Graph, region: Region) -> tuple[dict[Value, Region], dict[Node, TileRule]]:
    """What a region of a graph's one output needs of each value, and of each node from the last."""
    (result,) = graph.outputs.values()
    wanted = {result: region}
    rules: dict[Node, TileRule] = {}
    for node in reversed(graph.nodes):
        if regions := [wanted[value] for value in node.outputs if value in wanted]:
            rules[node] = _tile_rule(node, regions)
            for value, read in zip(node.inputs, rules[node].inputs, strict=True):
                if all(read):
                    wanted[value] = bounding_box(wanted.get(value, read), read)
    return wanted, rules


def tile_graph(graph: Graph, region: Region) -> TileGraph:
    """Cut a graph with one output down to a region of that output."""
    (result,) = graph.outputs.values()
    wanted, rules = trace_region(graph, region)
    sources = {value: wanted[value] for value in graph.inputs.values() if value in wanted}
    held = {value: (Value(extents(read), value.dtype), read) for value, read in sources.items()}
    small = Graph({str(i): value for i, (value, _) in enumerate(held.values())})

    def crop(value: Value, read: Region, name: str) -> Value:
        if value.constant is not None:
            return Value.of(value.constant.cropped(read), value.dtype)
        if not all(read):
            return Value(extents(read), value.dtype)
        source, box = held[value]
        if box == read:
            return source
        inside = (
            range(r.start - b.start, r.stop - b.start) for r, b in zip(read, box, strict=True)
        )
        return small.add(Slice(tuple(inside)), source, name=name)

    for node, rule in reversed(rules.items()):
        inputs = [crop(v, r, node.name) for v, r in zip(node.inputs, rule.inputs, strict=True)]
        results = small.add_node(rule.op, *inputs, name=node.name, float32=node.float32).outputs
        for value, computed in zip(node.outputs, results, strict=True):
            held[value] = computed, rule.computed or whole(value.shape)
    small.outputs["0"] = crop(result, region, graph.nodes[-1].name)
    return TileGraph(small, sources)


def _tile_rule(node: Node, regions: list[Region]) -> TileRule:
    """The rule for these regions of its results, widened on as few axes as the operator insists.

    It says what it computes, unless that is all of every result.
    """
    if isinstance(node.op, Slice):  # Even all of its result takes only a part of its input.
        (region,) = regions
        return replace(node.op.tile(node.shapes, region), computed=region)
    if len({value.shape for value in node.outputs}) == 1:
        region, full = reduce(bounding_box, regions), whole(node.outputs[0].shape)
        cut = [axis for axis in range(len(full)) if region[axis] != full[axis]]
        for count in range(len(cut)):
            for widened in itertools.combinations(cut, count):
                box = tuple(full[axis] if axis in widened else r for axis, r in enumerate(region))
                if rule := node.op.tile(node.shapes, box):
                    return replace(rule, computed=rule.computed or box)
    return TileRule(node.op, tuple(whole(shape) for shape in node.shapes))
