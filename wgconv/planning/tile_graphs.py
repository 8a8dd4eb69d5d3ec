"""The graph that computes one region of another's output, with the halos that its nodes need."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

from wgconv.ir.constants import Array, Constant, Shape
from wgconv.ir.graph import Graph, Node, Value
from wgconv.ir.op import Region, TileRule
from wgconv.ops.movement import Slice


@dataclass(frozen=True)
class TileGraph:
    graph: Graph

    sources: dict[Value, Region]
    """What it reads of the whole graph's inputs, in the order of its own."""

    @property
    def signature(self) -> Hashable:
        """Equal for pieces that can run on one plan."""
        values = (*self.graph.inputs.values(), *(node.output for node in self.graph.nodes))
        index = {value: i for i, value in enumerate(values)}
        return tuple((source, extents(r)) for source, r in self.sources.items()), tuple(
            (node.op, *((index.get(v), v.shape, v.weight) for v in node.inputs))
            for node in self.graph.nodes
        )


def piece(graph: Graph, region: Region) -> TileGraph:
    """Cut a graph with one output down to a region of that output."""
    (result,) = graph.outputs.values()
    wanted = {result: region}
    parts: dict[Node, TileRule] = {}
    for node in reversed(graph.nodes):
        if node.output in wanted:
            parts[node] = _part(node, wanted[node.output])
            for value, read in zip(node.inputs, parts[node].inputs, strict=True):
                if all(read):
                    wanted[value] = _union(wanted.get(value, read), read)

    sources = {value: wanted[value] for value in graph.inputs.values() if value in wanted}
    held = {value: (Value(extents(read)), read) for value, read in sources.items()}
    small = Graph({str(i): value for i, (value, _) in enumerate(held.values())})

    def crop(value: Value, read: Region, name: str) -> Value:
        if value.weight is not None:
            return Value.constant(weight_region(value.weight, read))
        if not all(read):
            return Value(extents(read))
        source, box = held[value]
        if box == read:
            return source
        inside = (
            range(r.start - b.start, r.stop - b.start) for r, b in zip(read, box, strict=True)
        )
        return small.add(Slice(tuple(inside)), source, name=name)

    for node, part in reversed(parts.items()):
        inputs = [crop(v, r, node.name) for v, r in zip(node.inputs, part.inputs, strict=True)]
        computed = part.computed or wanted[node.output]
        held[node.output] = small.add(part.op, *inputs, name=node.name), computed
    small.outputs["0"] = crop(result, region, graph.nodes[-1].name)
    return TileGraph(small, sources)


def whole(shape: Shape) -> Region:
    return tuple(range(size) for size in shape)


def extents(region: Region) -> Shape:
    return tuple(len(axis) for axis in region)


def window(array: Array, region: Region) -> Array:
    """A view of a region of an array."""
    # The ellipsis keeps an array of no axes from turning into a scalar.
    index: list[Any] = [slice(axis.start, axis.stop) for axis in region]
    return array[(*index, ...)]


def weight_region(weight: Constant, region: Region) -> Constant:
    if extents(region) == weight.shape:
        return weight
    return Constant(extents(region), window, (weight, region))


def _part(node: Node, region: Region) -> TileRule:
    """The node's part for a region, widened on as few axes as the operator insists on."""
    full = whole(node.output.shape)
    cut = [axis for axis in range(len(full)) if region[axis] != full[axis]]
    for count in range(len(cut)):
        for widened in itertools.combinations(cut, count):
            box = tuple(full[axis] if axis in widened else r for axis, r in enumerate(region))
            if part := node.op.part(node.shapes, box):
                return replace(part, computed=part.computed or box)
    return TileRule(node.op, tuple(whole(shape) for shape in node.shapes), full)


def _union(a: Region, b: Region) -> Region:
    pairs = zip(a, b, strict=True)
    return tuple(range(min(x.start, y.start), max(x.stop, y.stop)) for x, y in pairs)
