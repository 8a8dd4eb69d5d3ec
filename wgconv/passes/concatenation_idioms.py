"""Replace what exporters spell as slices of one value, joined in another order.

concat(x[3:], x[:3])   becomes   take(x, [3, 4, ..., 0, 1, 2])
"""

from __future__ import annotations

import numpy as np

from wgconv.ir import FLOAT, Node, Value
from wgconv.ir.regions import whole
from wgconv.ops.iterator import MAX_RANK
from wgconv.ops.movement import Concat, Slice
from wgconv.ops.shapes import replaced
from wgconv.ops.take import Take
from wgconv.passes.patterns import Pattern, Rewriter, rule

_LONGEST_TABLE = 4096
"""Of positions, which the host makes. Along a longer axis, another launch hardly counts."""

_FIRST, _SECOND = (Pattern(Slice, "x", name=name) for name in ("first", "second"))


@rule(Pattern(Concat, _FIRST, _SECOND))
def _roll(graph: Rewriter, x: Value, first: Node, second: Node) -> Value | None:
    """One launch moves both parts, and those of a roll along another axis too."""
    assert isinstance(graph.root.op, Concat)
    axis = graph.root.op.axis
    start, end = _span(first, axis), _span(second, axis)
    if not (start and end) or len(start) + len(end) > _LONGEST_TABLE:
        return None
    pick = axis, (*start, *end)
    before = graph.producers.get(x)
    match before.op if before else None:
        case Take(((other, _) as earlier,), fill) if before and other != axis:
            return graph.add(Take((earlier, pick), fill), before.inputs[0])
    return graph.add(Take((pick,)), x)


_TURNED = Pattern("mul", Pattern(Concat, Pattern("neg", _SECOND), _FIRST, name="turned"), "sin")


@rule(Pattern("add", Pattern("mul", "x", "cos"), _TURNED))
def _rotary_embedding(
    graph: Rewriter, x: Value, cos: Value, sin: Value, first: Node, second: Node, turned: Node
) -> Value | None:
    """With an axis for the two halves, swapping them is a view, and the whole is one launch."""
    last, half = len(x.shape) - 1, x.shape[-1] // 2
    if x.dtype != FLOAT or len(x.shape) == MAX_RANK or graph.root.output.shape != x.shape:
        return None
    if any(each.shape[-1:] != (2 * half,) for each in (x, cos, sin)):
        return None
    halves = _span(first, last), _span(second, last)
    if halves != (range(half), range(half, 2 * half)) or turned.op != Concat(last):
        return None

    def in_halves(value: Value) -> Value:
        return graph.reshape(value, (*value.shape[:-1], 2, half))

    pairs = in_halves(x)
    swapped = graph.add(Slice(replaced(whole(pairs.shape), last, range(1, -1, -1))), pairs)
    partners = graph.apply("mul", swapped, Value.literal([[-1], [1]], np.float32))
    along = graph.apply("mul", pairs, in_halves(cos))
    across = graph.apply("mul", partners, in_halves(sin))
    return graph.reshape(graph.apply("add", along, across), x.shape)


def _span(node: Node, axis: int) -> range | None:
    """What a slice takes along an axis, if it cuts no other."""
    assert isinstance(node.op, Slice)
    span = node.op.ranges[axis]
    return span if node.op.ranges == replaced(whole(node.shapes[0]), axis, span) else None


RULES = (_roll, _rotary_embedding)
