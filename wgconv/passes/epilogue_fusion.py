"""Move element-wise work into the kernel that computes its input, where nothing else reads that.

conv, mul, add, add(residual), relu   becomes   conv with a scale, a bias and relu(add(x0, x1))
"""

from __future__ import annotations

import math
from dataclasses import replace

from wgconv.ir import FLOAT, Graph, Node, Shape, Value
from wgconv.ops.elementwise import Argument, Elementwise
from wgconv.ops.elementwise.expression import preconditions, substitute
from wgconv.ops.epilogue import NO_EPILOGUE, EpilogueOp
from wgconv.ops.movement import Reshape
from wgconv.ops.shapes import regrouped_operand


class _Fusion:
    """A graph's nodes so far, by their first result, for merging later ones into."""

    def __init__(self, graph: Graph) -> None:
        self._readers = graph.reader_counts()
        self.nodes: dict[Value, Node] = {}

    def private_producer(self, value: Value) -> Node | None:
        """The node that gives just this value, if no more than one node reads it."""
        node = self.nodes.get(value)
        return node if node and len(node.outputs) == self._readers[value] == 1 else None

    def put(self, new: list[Node], old: list[Node]) -> None:
        """New nodes go last, where all their inputs exist."""
        for node in old:
            del self.nodes[node.output]
        self.nodes.update((node.outputs[0], node) for node in new)


def absorb_constants(graph: Graph) -> Graph:
    """Offer each multiplication and addition of a constant to the operator before it."""
    fusion = _Fusion(graph)
    for node in graph.nodes:
        fusion.put(*(_absorbed(fusion, node) or ([node], [])))
    return replace(graph, nodes=list(fusion.nodes.values()))


def fuse_epilogues(graph: Graph) -> Graph:
    fusion = _Fusion(graph)
    for node in graph.nodes:
        fusion.put(*(_as_epilogue(fusion, node) or ([node], [])))
    return replace(graph, nodes=list(fusion.nodes.values()))


Replacement = tuple[list[Node], list[Node]]
"""New nodes, and the earlier ones whose work they take over."""


def _absorbed(fusion: _Fusion, node: Node) -> Replacement | None:
    if not (isinstance(node.op, Elementwise) and node.op.function in ("mul", "add")):
        return None
    for x, constant in (node.inputs, node.inputs[::-1]):
        producer = fusion.private_producer(x)
        if producer and constant.constant and x.type == node.output.type:
            op = producer.op.absorb(node.op.function, constant, x.shape)
            if op is not None:
                return [replace(producer, op=op, outputs=node.outputs)], [producer]
    return None


def _as_epilogue(fusion: _Fusion, node: Node) -> Replacement | None:
    if not isinstance(node.op, Elementwise) or preconditions(node.op.expression):
        return None
    for x in reversed(node.inputs):
        producer = fusion.private_producer(x)
        if producer is None or x.type != (node.output.shape, FLOAT):
            continue
        # A 1D convolution or a Linear layer ends in a reshape, which the epilogue goes before.
        views = [producer] if producer.op.is_view else []
        if views and (producer := fusion.private_producer(producer.inputs[0])) is None:
            continue
        if nodes := _fused(producer, node, x):
            return nodes, [producer, *views]
    return None


def _fused(producer: Node, node: Node, x: Value) -> list[Node] | None:
    """The nodes that give the result of `node`, whose input `x` has the producer's elements."""
    assert isinstance(node.op, Elementwise)
    op, shape = producer.op, producer.output.shape
    if not isinstance(op, EpilogueOp) or op.epilogue != NO_EPILOGUE:
        return None
    if not op.can_give(node.output.dtype):
        return None
    others = [value for value in node.inputs if value is not x]
    shapes = [_reshaped_operand(value.shape, x.shape, shape) for value in others]
    wanted = [each for each in shapes if each is not None]
    if len(wanted) < len(others) or not op.takes_operands(shape, wanted):
        return None

    graph = Graph({})

    def reshaped(value: Value, size: Shape) -> Value:
        if value.constant is not None:
            return Value.of(value.constant.reshaped(size), value.dtype)
        return value if value.shape == size else graph.add(Reshape(size), value, name=node.name)

    order = [x, *others]
    renumbered = [Argument(order.index(value), value.dtype) for value in node.inputs]
    op = replace(op, epilogue=substitute(node.op.expression, renumbered))
    result = graph.add(op, *producer.inputs, *map(reshaped, others, wanted), name=producer.name)
    reshaped(result, x.shape)
    return [*graph.nodes[:-1], replace(graph.nodes[-1], outputs=node.outputs)]


def _reshaped_operand(operand: Shape, old: Shape, new: Shape) -> Shape | None:
    """The shape that broadcasts to `new` as the operand does to `old`, if there is one."""
    expanded, reshaped = regrouped_operand(operand, old, new)
    return reshaped if math.prod(expanded) == math.prod(operand) else None
