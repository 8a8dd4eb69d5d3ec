"""Make one kernel of a normalisation that `simplify` does not know, whatever its formula is.

d = sub(x, mean(x)); v = mean(square(d)); f(d, v, a, b)   becomes   FormulaNorm(x)

Static quantisation leaves such formulas, since it rounds between the steps. `f` must have been
fused into one node, and `a` and `b` be constants. Without the subtraction, it is an RMS norm.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from wgconv.ir import FLOAT, Graph, Node, Value, ancestors
from wgconv.ops.elementwise import Argument, Elementwise
from wgconv.ops.elementwise.expression import preconditions, substitute
from wgconv.ops.normalize import FormulaNorm
from wgconv.ops.reduce import Reduce
from wgconv.passes.patterns import Pattern

_VARIANCE = Pattern(Reduce, Pattern("square", "deviation"))
_DEVIATION = Pattern("sub", "x", Pattern(Reduce, "x", name="mean"))


def fuse_norms(graph: Graph) -> Graph:
    if not any(type(node.op) is Reduce for node in graph.nodes):
        return graph
    producers = {value: node for node in graph.nodes for value in node.outputs}
    nodes = [_as_norm(node, producers) or node for node in graph.nodes]
    return replace(graph, nodes=ancestors(nodes, graph.outputs.values()))


def _as_norm(node: Node, producers: Mapping[Value, Node]) -> Node | None:
    if type(node.op) is not Elementwise or preconditions(node.op.expression):
        return None
    computed = [x for x in node.inputs if x.constant is None]
    weights = [x for x in node.inputs if x.constant is not None]
    if len(computed) != 2 or len(weights) > 2 or any(x.dtype != FLOAT for x in node.inputs):
        return None
    variance, deviation = sorted(computed, key=lambda x: x.size)
    if _VARIANCE.matches(variance, producers, {})[:1] != [{"deviation": deviation}]:
        return None
    mean = producers[variance].op
    assert isinstance(mean, Reduce)
    if mean != Reduce("mean", mean.axes) or node.output.shape != deviation.shape:
        return None

    centred = any(
        isinstance(found := bound["mean"], Node) and found.op == mean
        for bound in _DEVIATION.matches(deviation, producers, {})
    )
    x = producers[deviation].inputs[0] if centred else deviation
    order = [deviation, variance, *weights]
    formula = substitute(node.op.expression, [Argument(order.index(y)) for y in node.inputs])
    first, second, *_ = *(weight.constant for weight in weights), None, None
    op = FormulaNorm(mean.axes, 0.0, first, second, centred, epilogue=formula)
    return replace(node, op=op, inputs=(x,)) if op.can_give(formula.dtype) else None
