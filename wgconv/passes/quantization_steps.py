"""Drop the quantising steps that change nothing, and move others to where they can fuse.

dequantize(quantize(transpose(dequantize(x))))   becomes   transpose(dequantize(x))
quantize(concat(a, b))                           becomes   concat(quantize(a), quantize(b))
IntegerConv(x quantised over its own range)      becomes   DynamicConv(x, range)

It runs after products have taken the integers that a round trip would do away with.
"""

from __future__ import annotations

from collections import Counter
from functools import partial, reduce
from typing import TypeGuard

from wgconv.ir import Graph, Node, Op, Value
from wgconv.ops.elementwise import Elementwise
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Concat, Reshape, Slice, Transpose
from wgconv.ops.pool import Pool
from wgconv.ops.quantized import DynamicConv, IntegerConv
from wgconv.passes.patterns import (
    Kind,
    Pattern,
    Rewriter,
    Rule,
    producer_of,
    rewrite,
    rule,
    source_of,
)


def simplify_quantization(graph: Graph) -> Graph:
    if not any(applies(node, pattern.kind) for node in graph.nodes for pattern in _QUANTIZING):
        return graph
    readers = graph.reader_counts()
    rules = [
        _round_trip,
        Rule(_DEQUANTIZING, partial(_dequantized_early, readers)),
        *(Rule(pattern, partial(_quantized_early, readers)) for pattern in _QUANTIZING),
        _quantized_late,
        _quantized_twice,
        _dynamic,
    ]
    return rewrite(graph, rules)


def applies(node: Node, function: Kind) -> bool:
    return isinstance(node.op, Elementwise) and node.op.function == function


def undoes(node: Node | None, function: str, other: Node) -> TypeGuard[Node]:
    """Whether a node applies a function with the one scale and zero point that `other` has."""
    if node is None or not applies(node, function):
        return False
    pairs = zip(node.inputs[1:], other.inputs[1:], strict=True)
    return all(a.dtype == b.dtype and a.scalar == b.scalar is not None for a, b in pairs)


@rule(Pattern("dequantize", Pattern("quantize", "x", "scale", "zero", name="inner"), "s", "z"))
def _round_trip(graph: Rewriter, x: Value, inner: Node, **parameters: Value) -> Value | None:
    """Quantisers wrap each move in a pair of steps that change nothing."""
    earlier = producer_of(graph, x, Reshape | Transpose | Slice)
    idle = undoes(inner, "quantize", graph.root) and undoes(earlier, "dequantize", inner)
    return x if idle else None


def _dequantized_early(
    readers: Counter[Value], graph: Rewriter, x: Value, scale: Value, zero: Value
) -> Value | None:
    """Ahead of reshapes and transposes, it can fuse with the step that made its bytes."""
    views: list[Op] = []
    while (node := graph.producers.get(x)) and readers[x] <= 1:
        if applies(node, "quantize") and views and scale.shape == zero.shape == ():
            y = graph.add(graph.root.op, x, scale, zero)
            return reduce(lambda value, view: graph.add(view, value), reversed(views), y)
        if not isinstance(node.op, Reshape | Transpose):
            break
        views.append(node.op)
        (x,) = node.inputs
    return None


@rule(Pattern(Transpose, Pattern("quantize", Pattern(MatMul, "a", "b"), "s", "z", name="step")))
def _quantized_late(graph: Rewriter, step: Node, **others: Value) -> Value | None:
    """A product cannot store bytes, so their dispatch may as well do the transposing too."""
    x, *parameters = step.inputs
    if any(each.shape for each in parameters):
        return None
    return graph.add(step.op, graph.add(graph.root.op, x), *parameters)


_TURNED = Pattern(Transpose, Pattern("dequantize", "x", "s", "z", name="back"), name="turn")


@rule(Pattern("quantize", _TURNED, "scale", "zero"))
def _quantized_twice(
    graph: Rewriter, x: Value, back: Node, turn: Node, **others: Value
) -> Value | None:
    """Of two like roundings with a transposition between them, the later is enough."""
    root, step = graph.root, graph.producers.get(x)
    if not (undoes(back, "dequantize", root) and undoes(step, "quantize", root)):
        return None
    return graph.add(root.op, graph.add(turn.op, step.inputs[0]), *root.inputs[1:])


@rule(Pattern(IntegerConv, "x", Pattern("range_scale", "below", "above"), "zero"))
def _dynamic(graph: Rewriter, x: Value, below: Value, **others: Value) -> Value | None:
    conv, quantizing = graph.root, producer_of(graph, x)
    if quantizing is None or not applies(quantizing, "quantize"):
        return None
    floats, *quantization = quantizing.inputs
    from_range = graph.producers.get(others["zero"])
    if quantization != [*conv.inputs[1:]] or not (from_range and applies(from_range, "range_zero")):
        return None
    measuring = producer_of(graph, below, Reshape | Slice)
    assert measuring is not None
    moves = Reshape | Transpose
    own_range = source_of(graph, floats, moves) == source_of(graph, measuring.inputs[0], moves)
    if not own_range or producer_of(graph, from_range.inputs[0], Reshape | Slice) is not measuring:
        return None
    return graph.add(DynamicConv(**vars(conv.op)), graph.reshape(floats, x.shape), measuring.output)


def _quantized_early(
    readers: Counter[Value], graph: Rewriter, x: Value, scale: Value, **zero: Value
) -> Value | None:
    """Concatenation and max pooling take bytes, so the quantising can fuse with what is before."""
    root = graph.root

    def earlier(value: Value) -> Value | None:
        node = graph.producers.get(value)
        if applies(root, "quantize") and undoes(node, "dequantize", root):
            return node.inputs[0]
        if node is None or readers[value] > 1 or not _commutes(node.op):
            return None
        parts = (earlier(x) or graph.add(root.op, x, *root.inputs[1:]) for x in node.inputs)
        return graph.add(node.op, *parts)

    one_for_all = all(each.shape == () for each in root.inputs[1:])
    return earlier(x) if one_for_all and (scale.scalar or 0) > 0 else None


def _commutes(op: Op) -> bool:
    """Whether it gives the same before a rising function as after it."""
    if not isinstance(op, Pool):
        return isinstance(op, Concat)
    # A window that holds only padding gives a number that no function has been applied to.
    pads = zip(op.before, op.after, op.kernel, strict=True)
    never_empty = op.border() == "edge" and all(max(a, b) < size for a, b, size in pads)
    return op.kind == "max" and never_empty


_DEQUANTIZING = Pattern("dequantize", "x", "scale", "zero")
_QUANTIZING = (
    Pattern("quantize", "x", "scale", "zero"),
    Pattern("quantize_symmetric", "x", "scale"),
)
