"""Spare a statically quantised graph the dispatches that fusion has left between its layers.

    IntegerConv(quantize(x))   becomes   IntegerConv(x), which quantises as it loads
    matmul(copy(q), copy(k))   becomes   matmul(q, k), of strided views

The second is for attention that rounds its shares of many keys, and so is not one kernel.
"""

from __future__ import annotations

from dataclasses import replace

from wgconv.ir import Graph, Node, Value, ancestors
from wgconv.ops.elementwise import Argument, Elementwise, Expression, Immediate
from wgconv.ops.elementwise.expression import Application
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Reshape
from wgconv.ops.quantized import IntegerConv
from wgconv.ops.strided import ViewOp


def tighten_quantized_layers(graph: Graph) -> Graph:
    if not any(type(node.op) is IntegerConv for node in graph.nodes):
        return graph
    readers, result = graph.reader_counts(), Graph(graph.inputs)
    producers = {value: node for node in graph.nodes for value in node.outputs}

    def private_producer(value: Value) -> Node | None:
        node = producers.get(value) if readers[value] == 1 else None
        return private_producer(node.inputs[0]) if node and node.op.is_view else node

    def with_quantizer(node: Node, op: IntegerConv) -> Node:
        x, *others = node.inputs
        step = private_producer(x)
        if step is None or (quantizer := _quantizer(step)) is None:
            return node
        (floats,) = step.inputs
        if (earlier := private_producer(floats)) and isinstance(earlier.op, ViewOp):
            return node  # The step reads a strided view, which the layer would need a copy of.
        if floats.shape != x.shape:
            floats = result.add(Reshape(x.shape), floats, name=step.name)
        return replace(node, op=replace(op, quantizer=quantizer), inputs=(floats, *others))

    for node in graph.nodes:
        if type(node.op) is IntegerConv:
            node = with_quantizer(node, node.op)
        elif isinstance(node.op, MatMul) and not any(x.constant for x in node.inputs[:2]):
            node = replace(node, op=replace(node.op, strided=True))
        result.nodes.append(node)
    return replace(graph, nodes=ancestors(result.nodes, graph.outputs.values()))


def _quantizer(node: Node) -> Expression | None:
    """Its expression, if all that it does is to quantise its one input by some numbers."""
    expression = node.op.expression if isinstance(node.op, Elementwise) else None
    if not isinstance(expression, Application):
        return None
    x, *numbers = expression.operands
    plain = x == Argument(0) and all(isinstance(number, Immediate) for number in numbers)
    quantizes = expression.function in ("quantize", "quantize_symmetric")
    return expression if plain and quantizes else None
