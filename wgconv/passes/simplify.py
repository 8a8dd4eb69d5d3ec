"""Replace the idioms in which exporters spell an operator with the operator itself."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from wgconv.ir.constants import Array, Constant, Shape
from wgconv.ir.graph import Graph, Node, Value, needed
from wgconv.ops.activation import Activation
from wgconv.ops.binary import Binary
from wgconv.ops.conv import Conv
from wgconv.ops.movement import Reshape, Transpose
from wgconv.ops.normalize import LayerNorm
from wgconv.ops.pad import Pad
from wgconv.ops.reduce import Reduce
from wgconv.ops.take import Gather

Producers = Mapping[Value, Node]


def simplify(graph: Graph) -> Graph:
    """Apply each rule to each node, and drop the nodes that do nothing or that nothing needs.

    Afterwards the nodes have distinct names, and every empty value is a constant.
    """
    producers: dict[Value, Node] = {}
    same: dict[Value, Value] = {}
    names: Counter[str] = Counter()

    def resolved(value: Value) -> Value:
        if value.size == 0 and value.weight is None:
            return Value.constant(Constant(value.shape, np.zeros, (value.shape, "float32")))
        return same.get(value, value)

    for node in graph.nodes:
        names[node.name] += 1
        name = node.name if names[node.name] == 1 else f"{node.name}#{names[node.name]}"
        node = replace(node, inputs=tuple(map(resolved, node.inputs)), name=name)
        for rule in _RULES:
            node = rule(node, producers) or node
        if node.op in (Activation(), Reshape(node.inputs[0].shape)):
            same[node.output] = node.inputs[0]
        else:
            producers[node.output] = node
    outputs = {name: resolved(value) for name, value in graph.outputs.items()}
    return Graph(graph.inputs, needed(list(producers.values()), outputs.values()), outputs)


def per_channel(value: Value, shape: Shape) -> Constant | None:
    """A constant as one number for each channel of `shape`, if that is how it broadcasts."""
    if value.weight is None or len(shape) < max(len(value.shape), 2):
        return None
    sizes = (1,) * (len(shape) - len(value.shape)) + value.shape
    if value.size != sizes[1] or value.size not in (1, shape[1]):
        return None
    return Constant(shape[1:2], _spread, (value.weight, shape[1]))


def _spread(array: Array, channels: int) -> Array:
    return np.broadcast_to(array.reshape(-1), channels)


def _two_reshapes(node: Node, producers: Producers) -> Node | None:
    source = producers.get(node.inputs[0])
    if source and isinstance(source.op, Reshape) and isinstance(node.op, Reshape):
        return replace(node, inputs=source.inputs)
    return None


def _zero_padding(node: Node, producers: Producers) -> Node | None:
    """conv(pad(x)) is a convolution with more padding."""
    conv, source = node.op, producers.get(node.inputs[0])
    if not (isinstance(conv, Conv) and source and isinstance(pad := source.op, Pad)):
        return None
    extra = pad.before[2:] + pad.after[2:]
    if pad.mode != "constant" or pad.value or any(pad.before[:2] + pad.after[:2]):
        return None
    if min(extra + conv.padding) < 0 or source.inputs[0].size == 0:
        return None
    top, left, bottom, right = (a + b for a, b in zip(conv.padding, extra, strict=True))
    op = replace(conv, padding=(top, left, bottom, right))
    return replace(node, op=op, inputs=source.inputs + node.inputs[1:])


def _hard_gate(node: Node, producers: Producers) -> Node | None:
    """clip(x + a, 0, b) / b is a hard sigmoid, and x * clip(x + a, 0, b) / b a hard swish."""
    if node.op != Binary("div") or not (top := _scalar(node.inputs[1])) > 0:
        return None
    source = producers.get(node.inputs[0])
    candidates: list[tuple[Value, Value | None]] = [(node.inputs[0], None)]
    if source and source.op == Binary("mul"):
        left, right = source.inputs
        candidates = [(left, right), (right, left)]
    for gate, factor in candidates:
        clip = producers.get(gate)
        shift = producers.get(clip.inputs[0]) if clip else None
        if clip and clip.op == Activation("clip", 0, top) and shift and shift.op == Binary("add"):
            x, offset = shift.inputs[0], _scalar(shift.inputs[1])
            if factor in (None, x) and x.shape == node.output.shape and math.isfinite(offset):
                op = Activation("hard_swish" if factor else "hard_sigmoid", 1 / top, offset / top)
                return replace(node, op=op, inputs=(x,))
    return None


def _scalar(value: Value) -> float:
    """A constant's only element, or else NaN."""
    return float(value.weight.array().item()) if value.weight and value.size == 1 else math.nan


def _gated(node: Node, producers: Producers) -> Node | None:
    """x * sigmoid(x) is swish, x * hard_sigmoid(x) hard swish, and x * tanh(softplus(x)) mish."""
    if node.op != Binary("mul"):
        return None
    for x, gate in (node.inputs, node.inputs[::-1]):
        chain = []
        while gate is not x and (source := producers.get(gate)):
            if not isinstance(source.op, Activation):
                break
            chain.append(source.op)
            gate = source.inputs[0]
        kind = _GATES.get(tuple(function.kind for function in chain))
        if kind and gate is x:
            return replace(node, op=replace(chain[0], kind=kind), inputs=(x,))
    return None


_GATES = {("sigmoid",): "swish", ("hard_sigmoid",): "hard_swish", ("tanh", "softplus"): "mish"}


def _channel_slopes(node: Node, producers: Producers) -> Node | None:
    """A PReLU whose slopes are constant and vary by channel alone can be fused."""
    if node.op != Binary("prelu"):
        return None
    x, slopes = node.inputs
    weight = per_channel(slopes, x.shape)
    return replace(node, op=Activation("prelu", slopes=weight), inputs=(x,)) if weight else None


def _channel_shuffle(node: Node, producers: Producers) -> Node | None:
    """ShuffleNet's reshape, transpose and reshape only reorder the channels."""
    middle = producers.get(node.inputs[0])
    if not (isinstance(node.op, Reshape) and middle and middle.op == Transpose((0, 2, 1, 3, 4))):
        return None
    first = producers.get(middle.inputs[0])
    if not (first and isinstance(first.op, Reshape)):
        return None
    n, groups, members, h, w = first.output.shape
    if not first.inputs[0].shape == node.output.shape == (n, groups * members, h, w):
        return None
    order = tuple(g * members + m for m in range(members) for g in range(groups))
    return replace(node, op=Gather(1, order), inputs=first.inputs)


def _layer_norm(node: Node, producers: Producers) -> Node | None:
    """d / sqrt(mean(d * d) + epsilon) for d = x - mean(x), whose squares overflow in float16."""
    if node.op != Binary("div"):
        return None
    value = node.inputs[1]
    chain: list[Node] = []
    while len(chain) < 5 and (source := producers.get(value)):
        chain.append(source)
        value = source.inputs[0]
    if len(chain) < 5:
        return None
    root, shifted, variance, square, centred = chain
    mean = producers.get(centred.inputs[-1])
    squares = square.op == Activation("square") or (
        square.op == Binary("mul") and square.inputs[1] is centred.output
    )
    if not (
        (root.op, shifted.op, centred.op) == (Activation("sqrt"), Binary("add"), Binary("sub"))
        and squares
        and centred.output is node.inputs[0]
        and mean
        and isinstance(mean.op, Reduce)
        and mean.op == variance.op == Reduce("mean", mean.op.axes)
        and mean.inputs[0] is value
        and value.shape == node.output.shape
        and (epsilon := _scalar(shifted.inputs[1])) >= 0
    ):
        return None
    return replace(node, op=LayerNorm(mean.op.axes, epsilon), inputs=(value,))


_RULES: list[Callable[[Node, Producers], Node | None]] = [
    _two_reshapes,
    _zero_padding,
    _hard_gate,
    _gated,
    _channel_slopes,
    _channel_shuffle,
    _layer_norm,
]
