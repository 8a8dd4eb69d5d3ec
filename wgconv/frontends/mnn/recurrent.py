"""MNN's recurrent operators, in the forms that its converter makes of ONNX's."""

from __future__ import annotations

from wgconv.builder import Builder
from wgconv.builder.recurrent import RecurrentWeights, recur
from wgconv.frontends.mnn.table import Apply, FileNode, operator
from wgconv.ir import Value
from wgconv.ops.recurrent import GATES, Cell

_OF_A_DIRECTION = 5
"""A GRU's inputs: the gates' weight and bias, the candidate's, and the hidden state's biases."""


@operator(LSTM=38, RNN=75)
def lstm_or_rnn(node: FileNode) -> Apply:
    cell = Cell(node.type.lower())
    if len(node.inputs) < 4:
        raise ValueError("Caffe's form, with the weights among its parameters, is not supported")

    def apply(
        g: Builder, x: Value, inward: Value, onward: Value, bias: Value, *states: Value
    ) -> list[Value]:
        weights = RecurrentWeights(GATES[cell.kind], inward, onward, bias)
        return recur(g, x, cell, weights, [False, True][: inward.shape[0]], states)

    return apply


@operator(RNNSequenceGRU=105)
def gru(node: FileNode) -> Apply:
    p = node.parameters
    units, backward, keeps_all = p.integer(0), [False, True][: 1 + p.flag(1)], p.flag(3)
    cell, count = Cell("gru", resets_first=not p.flag(2)), _OF_A_DIRECTION * len(backward)
    if len(node.inputs) <= count:
        raise ValueError("a form with the weights among its parameters is not supported")

    def apply(g: Builder, x: Value, *others: Value) -> list[Value]:
        stacked = (others[first:count:_OF_A_DIRECTION] for first in range(_OF_A_DIRECTION))
        gates, gate_bias, candidate, candidate_bias, hidden_bias = (
            g.concat([g.reshape(each, (1, -1, each.shape[-1])) for each in parts], 0)
            for parts in stacked
        )
        rows = g.transpose(g.concat([gates, candidate], 2), (0, 2, 1))
        inward, onward = g.split(rows, 2, [rows.shape[2] - units, units])
        of_gates, reset_bias = g.split(hidden_bias, 2, [2 * units, units])
        bias = g.concat([g.apply("add", gate_bias, of_gates), candidate_bias], 2)
        weights = RecurrentWeights(GATES["gru"], inward, onward, bias, reset_bias)
        results = recur(g, x, cell, weights, backward, others[count:])
        return results if keeps_all else results[1:]

    return apply
