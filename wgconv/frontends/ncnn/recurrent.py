"""ncnn's recurrent layers. A blob is (steps, features), and a state is (directions, size)."""

from __future__ import annotations

from wgconv.builder import Builder
from wgconv.builder.recurrent import RecurrentWeights, recur
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.quantized import has_int8_weights, scaled
from wgconv.frontends.ncnn.table import Apply, choose, layer
from wgconv.frontends.ncnn.weights import Weights, columns_of
from wgconv.ir import Value
from wgconv.ops.recurrent import Cell

_GATES = {"RNN": "c", "GRU": "ruc", "LSTM": "ifoc"}


@layer("RNN", "GRU", "LSTM", outputs=3)
def recurrent(layer: ParamLayer, weights: Weights) -> Apply:
    p, cell = layer.settings, Cell(layer.type.lower())
    int8 = has_int8_weights(layer, 8)
    if not {len(layer.inputs), len(layer.outputs)} <= {1, 1 + cell.states}:
        raise ValueError("it takes and gives either all of its states or none")
    size = p.size(0)
    units = p.size(3, size) if layer.type == "LSTM" else size
    backward = choose(p, 2, "the direction", ((False,), (True,), (False, True)))
    directions, width = len(backward), cell.gates * units

    def read(*shape: int) -> Value:
        return Value.of(weights.tagged(directions, *shape))

    features = columns_of(p.size(1), directions * width)
    matrices = [weights.tagged(directions, width, features, integers=int8)]
    biases = read(width + units * (layer.type == "GRU"))
    matrices.append(weights.tagged(directions, width, size, integers=int8))
    projection = read(size, units) if size != units else None
    if int8:
        matrices = [scaled(matrix, weights.plain(directions, width)) for matrix in matrices]
    inward, onward = map(Value.of, matrices)

    def apply(g: Builder, x: Value, *states: Value) -> list[Value]:
        bias, reset_bias = g.split(biases, 1, [width, biases.shape[1] - width])
        layer_weights = RecurrentWeights(
            _GATES[layer.type],
            inward,
            onward,
            bias,
            reset_bias if layer.type == "GRU" else None,
            projection=projection,
        )
        batch = x.shape[0]
        x = g.transpose(g.reshape(x, (batch, -1, x.shape[-1])), (1, 0, 2))
        shaped = (g.reshape(state, (state.shape[0], directions, -1)) for state in states)
        initial = [g.transpose(g.expand(state, (batch, 1, 1)), (1, 0, 2)) for state in shaped]
        y, *last = recur(g, x, cell, layer_weights, backward, initial)
        y = g.reshape(g.transpose(y, (2, 0, 1, 3)), (batch, x.shape[0], directions * size))
        return [y, *(g.transpose(state, (1, 0, 2)) for state in last)]

    return apply
