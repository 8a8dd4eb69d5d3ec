"""The While that MNN's converter makes of an LSTM or a GRU, read as the one layer that it was.

The loop is given the input's shape, the input's part of each gate at all steps, and the states.
Its body has the hidden weights as a convolution. Run as a loop, each step would be planned anew.
"""

from __future__ import annotations

from functools import partial

from wgconv.builder import Builder
from wgconv.builder.recurrent import RecurrentWeights, recur
from wgconv.frontends.mnn.convolution import WindowFields
from wgconv.frontends.mnn.reader import FileGraph
from wgconv.frontends.mnn.shapes import read_blob
from wgconv.frontends.mnn.table import Apply, FileNode, Ints, TableRow
from wgconv.frontends.mnn.weights import read_filters
from wgconv.ir import Constant, Value
from wgconv.ops.recurrent import GATES, Cell

# What the bodies give for each state, where x is the step's slice of the gates.
_GATE = "add(x,conv(O))"
_MEMORY = f"add(mul(sigmoid({_GATE}[0]),tanh({_GATE}[3])),mul(sigmoid({_GATE}[2]),Cell))"
_HIDDEN = f"mul(tanh({_MEMORY}),sigmoid({_GATE}[1]))"
_CANDIDATE = "tanh(add(x[2],mul(sigmoid(add(x[1],conv(H)[1])),conv(H)[2])))"
_UPDATED = f"sub({_CANDIDATE},mul(sigmoid(add(x[0],conv(H)[0])),sub({_CANDIDATE},H)))"
_BODIES = {
    ("1", "inputshape", "Gate", _HIDDEN, _MEMORY, _HIDDEN): Cell("lstm"),
    ("1", "inputshape", "Gate", _UPDATED, _UPDATED): Cell("gru"),
}
_STEPS, _BATCH = "slice(inputshape,0,1)", "slice(inputshape,1,1)"
_FORWARD, _BACKWARD = (f"[mul({_BATCH},{step}),0,0,0]" for step in ("i", f"sub(sub({_STEPS},1),i)"))
"""Where x starts among the gates."""

_INPUTS = {"lstm": "i cond inputshape Gate O Cell", "gru": "i cond inputshape Gate H"}
_BINARY, _UNARY = {0: "add", 1: "sub", 2: "mul"}, {29: "sigmoid", 30: "tanh"}
_LONGEST_FORMULA = 256


def recurrent_layer(body: FileGraph, node: FileNode) -> TableRow | None:
    """A row that does the loop's work, if the body is the converter's."""
    formulas = {name: name.removeprefix(body.prefix) for name in body.inputs}
    inputs, starts = " ".join(formulas.values()), set()
    for each in body.nodes:
        arguments = [formulas[name] for name in each.inputs]
        text = _formula(each, arguments)[:_LONGEST_FORMULA]
        if each.type == "SliceTf" and text == "x":
            starts.add(arguments[1])
        for index, name in enumerate(each.outputs):
            formulas[name] = f"{text}[{index}]" if each.type == "Slice" else text
    cell = _BODIES.get(tuple(formulas[name] for name in body.outputs))
    products = [each for each in body.nodes if each.type == "Convolution"]
    if not cell or inputs != _INPUTS[cell.kind] or starts not in ({_FORWARD}, {_BACKWARD}):
        return None
    if len(products) != 1 or products[0].calibrations:
        return None
    return TableRow(node.type, partial(_layer, cell, products[0], _BACKWARD in starts), (0, 2))


def _formula(node: FileNode, inputs: list[str]) -> str:
    p, arguments = node.parameters, ",".join(inputs)
    match node.type:
        case "Const" if not p.integers(0):
            return f"{read_blob(p, node.external).item():g}"
        case "Reshape" | "ConvertTensor" | "Identity" | "Unsqueeze" if inputs:
            return inputs[0]
        case "Slice" if inputs and p.integer(0) == 1 and p.integers(1) == (len(node.outputs),):
            return inputs[0]  # Equal parts of the channels.
        case "SliceTf" if len(inputs) == 3:
            return "x" if inputs[0] == "Gate" else f"slice({arguments})"
        case "Concat":
            return f"[{arguments}]"
        case "Convolution" if not any((p.table(0).flag(12), p.table(0).flag(13))):
            return f"conv({arguments})"
        case "BinaryOp" if not p.integer(2):
            return f"{_BINARY.get(p.integer(0))}({arguments})"
        case "UnaryOp":
            return f"{_UNARY.get(p.integer(0))}({arguments})"
        case "Sigmoid" | "TanH":
            return f"{node.type.lower()}({arguments})"
    return node.type


def _layer(cell: Cell, product: FileNode, backward: bool, node: FileNode) -> Apply:
    width = WindowFields(product.parameters.table(0)).outputs
    filters, shifts = read_filters(product, (width, -1, 1, 1))
    units = filters.shape[1]
    hidden = Value.of(filters.reshaped((1, width, units)))
    if width != cell.gates * units or shifts.size != width:
        raise ValueError(f"weights of shape {filters.shape} do not suit a recurrent layer")
    bias, reset_bias = shifts.copy(), None
    if cell.kind == "gru":
        bias[-units:], reset_bias = 0, Value.of(Constant.of(shifts[None, -units:]))
    biases = Value.of(Constant.of(bias[None]))
    weights = RecurrentWeights(GATES[cell.kind], None, hidden, biases, reset_bias)

    def apply(
        g: Builder, count: Ints, going: Value, shape: Ints, gates: Value, *states: Value
    ) -> list[Value]:
        if len(shape) != 3 or count != shape[:1] or going.scalar != 1:
            raise ValueError(f"{count} steps do not suit a sequence of shape {shape}")
        steps, batch, _ = shape
        x = g.reshape(gates, (steps, batch, width))
        x = g.cut(x, {0: range(steps)[::-1]}) if backward else x
        initial = [g.expand(g.reshape(s, (1, -1, units)), (1, batch, units)) for s in states]
        y, *last = recur(g, x, cell, weights, [False], initial)
        state = (1, batch, units) if cell.kind == "lstm" else (batch, units, 1, 1)
        results = [*(g.reshape(each, state) for each in last), g.reshape(y, (steps, *state))]
        return [Value.literal(shape, "int32"), gates, *results]

    return apply
