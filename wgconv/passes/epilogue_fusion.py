"""Move element-wise work into the kernel that computes its input, where nothing else reads that.

conv, mul, add, add(residual), relu   becomes   conv with a scale, a bias and relu(add(x0, x1))
"""

from __future__ import annotations

from dataclasses import replace

from wgconv.ir import FLOAT, Graph, Node, Op, Value
from wgconv.ir.op import deferred
from wgconv.ir.precision import large_values
from wgconv.ops.elementwise import Argument, Elementwise
from wgconv.ops.elementwise.codegen import fits_one_kernel
from wgconv.ops.elementwise.expression import preconditions, substitute
from wgconv.ops.epilogue import EpilogueOp
from wgconv.ops.movement import Reshape
from wgconv.ops.shapes import aligned


class _Fusion:
    """A graph's nodes so far, by their first result, for merging later ones into."""

    def __init__(self, graph: Graph) -> None:
        self._readers = graph.reader_counts()
        self.nodes: dict[Value, Node] = {}

    def private_producer(self, value: Value) -> Node | None:
        """The node that gives just this value, if no more than one node reads it."""
        node = self.nodes.get(value)
        # A value that fusion has made is not counted, and has one reader.
        return node if node and len(node.outputs) == 1 and self._readers[value] <= 1 else None

    def before_views(self, value: Value) -> tuple[Node | None, list[Node]]:
        """Its private producer, past reshapes and transposes, and those from the last.

        They follow a Linear layer or a 1D convolution, or turn channels last for a product.
        """
        views: list[Node] = []
        producer = self.private_producer(value)
        while producer and _only_reorders(producer):
            views.append(producer)
            producer = self.private_producer(producer.inputs[0])
        return producer, views

    def put(self, new: list[Node], old: list[Node]) -> None:
        """New nodes go last, where all their inputs exist."""
        for node in old:
            del self.nodes[node.output]
        for node in new:
            self.nodes[node.outputs[0]] = node


def absorb_constants(graph: Graph) -> Graph:
    """Offer each multiplication and addition of a constant to the operator before it."""
    fusion = _Fusion(graph)
    for node in graph.nodes:
        fusion.put(*(_absorbed(fusion, node) or ([node], [])))
    return replace(graph, nodes=list(fusion.nodes.values()))


def fuse_epilogues(graph: Graph) -> Graph:
    fusion, large = _Fusion(graph), large_values(graph)
    for node in graph.nodes:
        # An epilogue's result is stored in the network's precision, which may be too narrow.
        fused = _as_epilogue(fusion, node) if large.isdisjoint(node.outputs) else None
        fusion.put(*(fused or ([node], [])))
    return replace(graph, nodes=list(fusion.nodes.values()))


Replacement = tuple[list[Node], list[Node]]
"""New nodes, and the earlier ones whose work they take over."""


def _absorbed(fusion: _Fusion, node: Node) -> Replacement | None:
    if not (isinstance(node.op, Elementwise) and node.op.function in ("mul", "add")):
        return None
    for x, constant in (node.inputs, node.inputs[::-1]):
        if constant.constant is None or x.shape != node.output.shape:
            continue
        producer, views = fusion.before_views(x)
        moved = _before_views(Graph({}), constant, views, len(x.shape), "") if views else constant
        if producer is None or moved is None:
            continue
        if op := producer.op.absorb(node.op.function, moved, producer.output.shape):
            *earlier, last = replace(producer, op=op), *reversed(views)
            return [*earlier, replace(last, outputs=node.outputs)], [producer, *views]
    return None


def _as_epilogue(fusion: _Fusion, node: Node) -> Replacement | None:
    if not isinstance(node.op, Elementwise) or preconditions(node.op.expression):
        return None
    for x in reversed(node.inputs):
        if x.type != (node.output.shape, FLOAT):
            continue
        producer, views = fusion.before_views(x)
        if producer and (nodes := _fused(producer, views, node, x)):
            return nodes, [producer, *views]
    return None


def _only_reorders(node: Node) -> bool:
    return len(node.inputs) == 1 and node.op.undoing(node.shapes[0], node.output.shape) is not None


def _fused(producer: Node, views: list[Node], node: Node, x: Value) -> list[Node] | None:
    """The nodes that give the result of `node`. Its input `x` is the producer's, through `views`.

    `views` are listed from the last.
    """
    assert isinstance(node.op, Elementwise)
    op, shape = producer.op, producer.output.shape
    if not (isinstance(op, EpilogueOp) and op.can_give(node.output.dtype)):
        return None
    graph = Graph({})
    operands, arguments = list(op.operands(producer.inputs)), []
    for value in node.inputs:
        if value is x:
            arguments.append(op.epilogue)
        elif operand := _before_views(graph, value, views, len(x.shape), node.name):
            operands.append(operand)
            arguments.append(Argument(len(operands), operand.dtype))
        else:
            return None
    epilogue = substitute(node.op.expression, arguments)
    if not (fits_one_kernel(epilogue) and op.takes_operands(shape, [v.shape for v in operands])):
        return None

    inputs = (*producer.inputs[: op.own_inputs], *operands)
    for old in (producer, *reversed(views)):
        new_op = replace(op, epilogue=epilogue) if old is producer else old.op
        outputs = node.outputs if old.output is x else (Value(old.output.shape, epilogue.dtype),)
        graph.nodes.append(Node(new_op, inputs, outputs, old.name))
        inputs = outputs
    return graph.nodes


def _before_views(
    graph: Graph, operand: Value, views: list[Node], rank: int, name: str
) -> Value | None:
    """An operand that broadcasts to the views' input as this one does to their result."""

    def moved(op: Op, value: Value) -> Value:
        return deferred(op, value) if value.constant else graph.add(op, value, name=name)

    if len(operand.shape) < rank:
        operand = moved(Reshape(aligned(operand.shape, rank)), operand)
    for view in views:
        inverse = view.op.undoing(view.shapes[0], operand.shape)
        if inverse is None:
            return None
        operand = moved(inverse, operand)
    return operand
