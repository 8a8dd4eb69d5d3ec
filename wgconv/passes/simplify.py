"""Replace the idioms in which exporters spell an operator with the operator itself.

mul(x, tanh(softplus(x)))   becomes   mish(x)

Chains of element-wise functions need no rule here, since they are fused as they stand.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from wgconv.ir import FLOAT, Constant, Graph, Node, Value
from wgconv.ops.conv import Conv
from wgconv.ops.fourier import Dft
from wgconv.ops.gather import Gather
from wgconv.ops.movement import Reshape, Transpose
from wgconv.ops.pad import Pad
from wgconv.ops.quantized import ValueRange
from wgconv.ops.reduce import Reduce
from wgconv.ops.strided import MovementOp
from wgconv.ops.take import IndexSelect
from wgconv.passes import concatenation_idioms, normalization_idioms
from wgconv.passes.patterns import Pattern, Rewriter, producer_of, rewrite, rule

_POWERS: dict[float, str] = {2: "square", -1: "reciprocal"}
_ROOTS = {0.5: "sqrt", -0.5: "rsqrt"}


def simplify(graph: Graph) -> Graph:
    """Afterwards every empty value is a constant, and no node is dead."""
    return rewrite(_with_empty_constants(graph), _RULES)


def _with_empty_constants(graph: Graph) -> Graph:
    read = [value for node in graph.nodes for value in node.inputs]
    if not any(0 in value.shape for value in (*read, *graph.outputs.values())):
        return graph

    def resolved(value: Value) -> Value:
        if 0 not in value.shape or value.constant is not None:
            return value
        return Value.of(Constant(value.shape, np.zeros, (value.shape, value.dtype)), value.dtype)

    nodes = [node.reading(map(resolved, node.inputs)) for node in graph.nodes]
    return Graph(graph.inputs, nodes, {name: resolved(v) for name, v in graph.outputs.items()})


@rule(Pattern(Reshape, "x"))
def _idle_reshape(graph: Rewriter, x: Value) -> Value:
    return x  # It is taken only if it has the result's shape.


@rule(Pattern(Reshape, Pattern(Reshape, "x")))
def _two_reshapes(graph: Rewriter, x: Value) -> Value:
    return x if x.shape == graph.root.output.shape else graph.add(graph.root.op, x)


@rule(Pattern(Transpose, Pattern(Transpose, "x", name="first")))
def _transposed_back(graph: Rewriter, x: Value, first: Node) -> Value | None:
    return x if graph.root.op == first.op.undoing(x.shape, first.output.shape) else None


@rule(Pattern(Reshape, Pattern(Transpose, Pattern(Reshape, "x"), name="transpose")))
def _batched_transpose(graph: Rewriter, x: Value, transpose: Node) -> Value | None:
    """A batch need not be flattened to transpose its matrices. That would copy a strided one."""
    *batch, rows, columns = range(max(len(x.shape), 2))
    if transpose.op != Transpose((0, 2, 1)) or transpose.inputs[0].shape[1:] != x.shape[-2:]:
        return None
    return graph.add(graph.root.op, graph.add(Transpose((*batch, columns, rows)), x))


@rule(Pattern(ValueRange, Pattern(Reshape, "x")))
def _range_of_reshape(graph: Rewriter, x: Value) -> Value:
    """The layer that gives the values can then measure them."""
    return graph.add(ValueRange(), x)


@rule(Pattern(Conv, Pattern(Pad, "x", name="padding")))
def _zero_padding(graph: Rewriter, x: Value, padding: Node) -> Value | None:
    """conv(pad(x)) is a convolution with more padding."""
    conv, pad = graph.root.op, padding.op
    assert isinstance(conv, Conv) and isinstance(pad, Pad)
    extra = pad.before[2:] + pad.after[2:]
    if pad.mode != "constant" or pad.value or any(pad.before[:2] + pad.after[:2]):
        return None
    if min(extra + conv.padding) < 0 or x.size == 0:
        return None
    top, left, bottom, right = (a + b for a, b in zip(conv.padding, extra, strict=True))
    return graph.add(replace(conv, padding=(top, left, bottom, right)), x)


@rule(
    Pattern(Reshape, Pattern(Transpose, Pattern(Reshape, "x", name="grouping"), name="transpose"))
)
def _channel_shuffle(graph: Rewriter, x: Value, grouping: Node, transpose: Node) -> Value | None:
    """ShuffleNet's reshape, transpose and reshape only reorder the channels."""
    if transpose.op != Transpose((0, 2, 1, 3, 4)):
        return None
    n, groups, members, h, w = grouping.output.shape
    if x.shape != (n, groups * members, h, w):
        return None
    order = tuple(g * members + m for m in range(members) for g in range(groups))
    return graph.add(IndexSelect(1, order), x)


_MEAN_SQUARE = Pattern(Reduce, Pattern("square", "x"), name="mean")


@rule(Pattern("pow", Pattern("add", _MEAN_SQUARE, "epsilon"), "exponent"))
def _root_of_variance(
    graph: Rewriter, x: Value, mean: Node, epsilon: Value, exponent: Value
) -> Value | None:
    """It is neither -0 nor -infinity, so it takes the bare root that a norm is known by."""
    assert isinstance(mean.op, Reduce)
    power, number = exponent.scalar, epsilon.scalar
    if power is None or number is None or number < 0 or mean.op.kind != "mean":
        return None
    return graph.apply(_ROOTS[power], graph.root.inputs[0]) if power in _ROOTS else None


@rule(Pattern("pow", "x", "exponent"))
def _simple_power(graph: Rewriter, x: Value, exponent: Value) -> Value | None:
    power = exponent.scalar
    if power is None or x.dtype != FLOAT:
        return None
    if power in _ROOTS:
        return graph.apply(_ROOTS[power], graph.apply("root_base", x))
    if power == 3:
        return graph.apply("mul", graph.apply("square", x), x)
    return graph.apply(_POWERS[power], x) if power in _POWERS else None


@rule(Pattern("mul", "x", "x"))
def _square(graph: Rewriter, x: Value) -> Value:
    return graph.apply("square", x)


@rule(Pattern("div", "x", "divisor"))
def _power_of_two_divisor(graph: Rewriter, x: Value, divisor: Value) -> Value | None:
    """The reciprocal of no other number is exact."""
    fraction, exponent = math.frexp(divisor.scalar or 0)
    if x.dtype != FLOAT or abs(fraction) != 0.5 or abs(exponent) > 100:
        return None
    return graph.apply("mul", x, Value.literal(math.ldexp(4 * fraction, -exponent), FLOAT))


@rule(Pattern("erf", Pattern("div", "x", math.sqrt(2))))
def _erf_of_gelu(graph: Rewriter, x: Value) -> Value:
    """erf is approximate, so what goes into it need not be a correctly rounded quotient."""
    return graph.apply("erf", graph.apply("mul", x, Value.literal(math.sqrt(0.5), FLOAT)))


@rule(Pattern("mul", "x", Pattern("tanh", Pattern("softplus", "x"))))
def _mish(graph: Rewriter, x: Value) -> Value:
    return graph.apply("mish", x)


_PI = Value.literal(math.pi, FLOAT)
_SLOPE_ANGLE = Pattern("atan", Pattern("div", "y", "x"))
_TURNED = (Pattern(turn, _SLOPE_ANGLE, math.pi) for turn in ("add", "sub"))
_LEFT_ANGLE = Pattern("where", Pattern("greater", "y", 0), *_TURNED)


@rule(Pattern("where", Pattern("less", "x", 0), _LEFT_ANGLE, _SLOPE_ANGLE))
def _atan2(graph: Rewriter, y: Value, x: Value) -> Value:
    """Where y is 0, PyTorch exports atan2 as NaN at the origin, and as -pi for pi to its left.

    Speech models take the phase of a spectrum, of which the first and last bins are real, and
    silent ones may be 0. An inexact transform hides that in noise, so there PyTorch's angle is
    as right as any, and is the one that the model was trained on.
    """
    zero, angle = Value.literal(0, FLOAT), graph.root.output
    source = producer_of(graph, y, MovementOp | Gather)
    if source and isinstance(source.op, Dft):
        on_axis = graph.apply("where", graph.apply("less", x, zero), _PI, zero)
        return graph.apply("where", graph.apply("equal", y, zero), on_axis, angle)
    at_origin = graph.apply("and", graph.apply("equal", x, zero), graph.apply("equal", y, zero))
    return graph.apply("where", at_origin, zero, angle)


_RULES = (
    _idle_reshape,
    _two_reshapes,
    _transposed_back,
    _batched_transpose,
    _range_of_reshape,
    _zero_padding,
    _channel_shuffle,
    _root_of_variance,
    _simple_power,
    _square,
    _power_of_two_divisor,
    _erf_of_gelu,
    _mish,
    _atan2,
    *concatenation_idioms.RULES,
    *normalization_idioms.RULES,
)
