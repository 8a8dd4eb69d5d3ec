"""Compute once what several nodes compute alike.

a = exp(x); b = exp(x); add(a, b)   becomes   a = exp(x); add(a, a)

A concatenation that only adds to an earlier one, as in DenseNet, starts from that one's result.
"""

from __future__ import annotations

from collections.abc import Hashable

from wgconv.ir import Graph, Node, Value
from wgconv.ops.movement import Concat


def eliminate_common_subexpressions(graph: Graph) -> Graph:
    firsts: dict[Hashable, Node] = {}
    constants: dict[Hashable, Value] = {}
    same: dict[Value, Value] = {}

    def canonical(value: Value) -> Value:
        if value.constant is not None:
            return constants.setdefault((value.constant, value.dtype), value)
        return same.get(value, value)

    for node in graph.nodes:
        inputs = tuple(map(canonical, node.inputs))
        start = firsts.get((node.op, inputs[:-1])) if isinstance(node.op, Concat) else None
        read = (start.output, inputs[-1]) if start else inputs
        first = firsts.setdefault((node.op, inputs), node.reading(read))
        if first.outputs != node.outputs:
            same.update(zip(node.outputs, first.outputs, strict=True))
    outputs = {name: canonical(value) for name, value in graph.outputs.items()}
    return Graph(graph.inputs, list(firsts.values()), outputs)
