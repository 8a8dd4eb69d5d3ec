"""The floats that float16 would spoil, although the model's activations suit it.

A mask of -1e9 would become -infinity, and a query that sees only padding NaN. The squares on the
way to a norm would overflow from 256 on. A position or a count would be rounded from 2,049 on.
A detector moves each class's boxes far from the others', where they would lose their sizes.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from wgconv.ir.graph import Graph, Node
from wgconv.ir.types import FLOAT, HALF, Array
from wgconv.ir.values import Value, Wideness

LARGEST_HALF = float(np.finfo(HALF).max)

_BYTES = (np.dtype("uint8"), np.dtype("int8"))


def largest_finite(array: Array) -> float:
    """The largest magnitude, infinities and NaN aside."""
    extremes = [float(array.min(initial=0)), float(array.max(initial=0))]
    if not np.isfinite(extremes).all():
        return largest_finite(array[np.isfinite(array)])
    return max(map(abs, extremes))


def with_float32_marks(graph: Graph, passed_on: Iterable[str]) -> Graph:
    """Mark the nodes that give these floats. That takes the whole graph, before it is cut."""
    counted = counted_values(graph)
    kept = large_values(graph) | counted | _shifted_values(graph, counted, passed_on)
    nodes = [replace(n, float32=True) if n.outputs[0] in kept else n for n in graph.nodes]
    return replace(graph, nodes=nodes)


def wide_outputs(graph: Graph) -> dict[str, Wideness]:
    """By name, the outputs that a later graph should keep in float32 too."""
    large, counted = large_values(graph, graph.outputs.values()), counted_values(graph)
    wide = (each for each in graph.outputs.items() if each[1] in large or each[1] in counted)
    return {name: "large" if value in large else "counted" for name, value in wide}


def large_values(graph: Graph, read_later: Iterable[Value] = ()) -> set[Value]:
    """The floats that are beyond float16's range by design, and those that are made of them."""
    carried = {*read_later, *(x for node in graph.nodes for x in _float32_inputs(node))}
    found = {x for x in graph.inputs.values() if x.wide == "large"}
    for node in filter(_may_give_float32, graph.nodes):
        begins = node.outputs[0] in carried and node.op.exceeds_half(node.inputs)
        if begins or not found.isdisjoint(node.inputs):
            found.add(node.outputs[0])
    return found


def counted_values(graph: Graph) -> set[Value]:
    """The floats that are made of integers or booleans, and of no activation or picture's bytes."""
    found = {x for x in graph.inputs.values() if x.wide == "counted"}
    for node in filter(_may_give_float32, graph.nodes):
        computed = [x for x in node.inputs if x.constant is None]
        floats = [x for x in computed if x.dtype == FLOAT]
        # The integers that other operators read are indices, which do not reach the result.
        casts = node.op.converts_result and any(x.dtype not in _BYTES for x in computed)
        if (floats or casts) and found.issuperset(floats):
            found.add(node.outputs[0])
    return found


def _shifted_values(graph: Graph, counted: set[Value], passed_on: Iterable[str]) -> set[Value]:
    """The floats on the way from counted ones to an operator's `exact_inputs`.

    That way may begin in an earlier graph, or end in a later one.
    """
    nodes = list(filter(_may_give_float32, graph.nodes))
    reached = counted | {x for x in graph.inputs.values() if x.dtype == FLOAT}
    for node in nodes:
        if not reached.isdisjoint(node.inputs):
            reached.add(node.outputs[0])
    wanted = {node.inputs[at] for node in graph.nodes for at in node.op.exact_inputs}
    wanted.update(graph.outputs[name] for name in passed_on)
    for node in reversed(nodes):
        if node.outputs[0] in wanted:
            wanted.update(node.inputs)
    return reached & wanted & {node.outputs[0] for node in nodes}


def _may_give_float32(node: Node) -> bool:
    return node.op.any_precision and node.outputs[0].dtype == FLOAT


def _float32_inputs(node: Node) -> list[Value]:
    """Those that it can read without rounding them to float16."""
    op = node.op
    return [x for at, x in enumerate(node.inputs) if op.any_precision or op.converts_input(at)]
