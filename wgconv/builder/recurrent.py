"""Recurrent layers: one matrix product for all the steps' inputs, and then one loop over time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.ir import INT32, Shape, Value
from wgconv.ops.matmul import MatMul
from wgconv.ops.recurrent import GATES, Cell, Recurrence


@dataclass(frozen=True)
class RecurrentWeights:
    """The weights of a layer. The first axis of each is the direction."""

    gates: str
    """Their order in the rows of the weights, in the letters of GATES."""
    input: Value
    """(directions, gates * units, features)"""
    hidden: Value
    """(directions, gates * units, size of the hidden state)"""
    bias: Value | None = None
    """(directions, gates * units)"""
    reset_bias: Value | None = None
    """(directions, units): a GRU adds it to the hidden state's part of the candidate."""
    peepholes: Value | None = None
    """(directions, 3 * units), for an LSTM's input, output and forget gates."""
    projection: Value | None = None
    """(directions, size of the hidden state, units), where an LSTM's output is narrowed."""


def recur(
    g: Builder,
    x: Value,
    cell: Cell,
    weights: RecurrentWeights,
    backward: Sequence[bool],
    initial: Sequence[Value | None] = (),
    lengths: Value | None = None,
) -> list[Value]:
    """From `x` (steps, batch, features): outputs (steps, directions, batch, size), and states.

    `backward` has an item for each direction. The states, initial and last, are the hidden one and
    an LSTM's cell, each (directions, batch, size). Past a sequence's length its outputs are zero.
    """
    if len(x.shape) != 3 or len(weights.hidden.shape) != 3:
        raise ValueError(f"expected three axes, got {x.shape} and weights {weights.hidden.shape}")
    (steps, batch, features), directions = x.shape, len(backward)
    units, size = weights.hidden.shape[1] // cell.gates, weights.hidden.shape[2]
    width, spare = cell.gates * units, -units % 4
    _expect(weights.input, (directions, width, features), "input weights")
    _expect(weights.hidden, (directions, width, size if weights.projection else units), "weights")
    hidden, memory = (*initial, None, None)[:2]
    _expect(hidden, (directions, batch, size), "a hidden state")
    _expect(memory, (directions, batch, units), "a cell state")

    def arranged(rows: Value) -> Value:
        """With the gates in the operator's order, each padded to whole vectors."""
        columns = rows.size // (directions * width)
        by_gate = g.reshape(rows, (directions, cell.gates, units, columns))
        by_gate = g.index_select(by_gate, 1, [weights.gates.index(k) for k in GATES[cell.kind]])
        padded = g.pad(by_gate, (0, 0), (spare, 0))
        return g.reshape(padded, (directions, cell.gates * (units + spare), columns))

    sequences = _in_time_order(g, [g.unsqueeze(x, [0])] * directions, backward)
    rows = g.reshape(sequences, (directions, steps * batch, features))
    bias = weights.bias and g.reshape(arranged(weights.bias), (directions, 1, -1))
    sums = g.gemm(MatMul(transpose_b=True), rows, arranged(weights.input), bias, 1, 1)
    sums = g.reshape(sums, (directions, steps, batch, sums.shape[-1]))

    onward = g.transpose(arranged(weights.hidden), (0, 2, 1))
    if weights.projection:
        # The loop carries the units before their projection, which joins the weights.
        if hidden:
            first = g.unsqueeze(g.matmul(hidden, onward), [1])
            sums = g.apply("add", sums, g.pad(first, (0, 0, 0), (steps - 1, 0, 0)))
        hidden, onward = None, g.matmul(g.transpose(weights.projection, (0, 2, 1)), onward)

    vectors = weights.peepholes or weights.reset_bias or _zeros(g, (directions, units))
    vectors = g.reshape(vectors, (directions, -1, units))
    given = [state or _zeros(g, (directions, batch, units)) for state in (hidden, memory)]
    states = g.concat([g.unsqueeze(state, [1]) for state in given[: cell.states]], 1)
    result = g.add(
        Recurrence(cell),
        sums,
        g.pad(onward, (0, 0), (spare, 0)),
        g.pad(vectors, (0, 0), (3 - vectors.shape[1], spare)),
        g.pad(states, (0,), (spare,)),
        _spans(g, lengths, steps, batch, backward),
    )

    shown = g.cut(result, {1: range(steps + 1), 3: range(units)}) if weights.projection else result
    if weights.projection:
        shown = g.add(MatMul(transpose_b=True), shown, g.unsqueeze(weights.projection, [1]))
    parts = [
        g.cut(shown, {0: range(index, index + 1), 1: range(steps), 3: range(size)})
        for index in range(directions)
    ]
    last = [g.cut(shown, {1: range(steps, steps + 1), 3: range(size)})]
    if cell.states == 2:
        last.append(g.cut(result, {1: range(steps + 1, steps + 2), 3: range(units)}))
    outputs = g.transpose(_in_time_order(g, parts, backward), (1, 0, 2, 3))
    return [outputs, *(g.reshape(state, (directions, *state.shape[2:])) for state in last)]


def _expect(value: Value | None, shape: Shape, what: str) -> None:
    if value and value.shape != shape:
        raise ValueError(f"expected {what} of shape {shape}, got {value.shape}")


def _zeros(g: Builder, shape: Shape) -> Value:
    return g.expand(Value.literal(0, np.float32), shape)


def _in_time_order(g: Builder, parts: Sequence[Value], backward: Sequence[bool]) -> Value:
    """The directions' parts joined, with the steps of those that run backward reversed."""
    steps = range(parts[0].shape[1])
    pairs = zip(parts, backward, strict=True)
    return g.concat([g.cut(part, {1: steps[::-1] if back else steps}) for part, back in pairs], 0)


def _spans(
    g: Builder, lengths: Value | None, steps: int, batch: int, backward: Sequence[bool]
) -> Value:
    """The steps that count, for each direction and sequence. Reversed, the padding comes first."""
    if lengths is None:
        return g.expand(Value.literal([0, 2**31 - 1], INT32), (len(backward), batch, 2))
    _expect(lengths, (batch,), "lengths")
    # As an index, a length that is negative or too long makes the call raise.
    lengths = g.apply("where", g.apply("less", lengths, 0), steps + 1, lengths)
    lengths = g.reshape(g.wrap_index(lengths, steps + 1), (batch, 1))
    signs = Value.literal([[[-1, 0] if back else [0, 1]] for back in backward], INT32)
    origins = Value.literal([[[steps * back] * 2] for back in backward], INT32)
    return g.apply("add", g.apply("mul", lengths, signs), origins)
