"""A graph for pictures that do not fill a tile.

The picture lies in the tile's first rows and columns. Each layer that would read past its end is
given there what it would have padded the picture with, so the result is that of the picture alone.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wgconv.builder import Builder
from wgconv.exporter.growth import Growth, Stretch
from wgconv.ir import INT32, Border, Graph, Node, Region, Value
from wgconv.ir.regions import whole


def with_borders(graph: Graph, growth: Growth, room: int) -> Graph | None:
    """`graph` with two more inputs: the periods that the picture's height and width lack.

    They are at least `room`. Gives None if a layer pads in a way that has no name.
    """
    lacking = [Value((), INT32), Value((), INT32)]
    inputs = {str(n): value for n, value in enumerate([*graph.inputs.values(), *lacking])}
    result = Graph(inputs, [], graph.outputs)
    builder, stretches = Builder(result), growth.of(graph)
    for node in graph.nodes:
        builder.name = node.name
        first, *others = node.inputs
        for position, side in _overhangs(node, stretches, room):
            border = node.op.border()
            if border is None or position > 0:
                return None
            stretch = stretches[node.inputs[0]][side]
            first = _continued(builder, first, stretch, lacking[side], border)
        result.nodes.append(replace(node, inputs=(first, *others)))
    return result


def _overhangs(
    node: Node, stretches: dict[Value, tuple[Stretch, ...]], room: int
) -> list[tuple[int, int]]:
    """The inputs, and the sides of them, that a node reads past the picture's end."""

    def filled(value: Value) -> Region:
        region = list(whole(value.shape))
        for axis, step in stretches[value]:
            region[axis] = range(value.shape[axis] - room * step)
        return tuple(region)

    rule = node.op.tile(node.shapes, filled(node.outputs[0]))
    reads = rule.inputs if rule else list(map(whole, node.shapes))
    return [
        (position, side)
        for position, (value, read) in enumerate(zip(node.inputs, reads, strict=True))
        for side, (axis, _) in enumerate(stretches.get(value, ()))
        if read[axis].stop > filled(value)[axis].stop
    ]


def _continued(g: Builder, x: Value, stretch: Stretch, lacking: Value, border: Border) -> Value:
    """`x`, with what lies past the picture's end on one axis replaced."""
    axis, step = stretch
    positions = Value.literal(np.arange(x.shape[axis]), INT32)
    last = g.apply("sub", x.shape[axis] - 1, g.apply("mul", lacking, step))
    if border == "zero":
        past = g.apply("less", last, positions)
        past = g.reshape(past, (-1, *(1,) * (len(x.shape) - axis - 1)))
        return g.apply("where", past, Value.literal(0, x.dtype), x)
    instead = last if border == "edge" else g.apply("sub", g.apply("add", last, last), positions)
    sources = g.apply("max", g.apply("min", positions, instead), 0)
    return g.gather(x, axis, sources)
