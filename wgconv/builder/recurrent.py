"""Recurrent layers: one matrix product for all the steps' inputs, and then one loop over time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.ir import INT32, Array, Constant, QuantizedConstant, Shape, Value
from wgconv.ir.quantized import spread
from wgconv.ops.matmul import MatMul
from wgconv.ops.recurrent import GATES, Cell, Recurrence, by_output


@dataclass(frozen=True)
class RecurrentWeights:
    """The weights of a layer. The first axis of each is the direction."""

    gates: str
    """Their order in the rows of the weights, in the letters of GATES."""
    input: Value | None
    """(directions, gates * units, features), or None if the features are those products."""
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

    order = tuple(weights.gates.index(gate) for gate in GATES[cell.kind])

    def arranged(rows: Value, spare_columns: int = 0) -> Value:
        by_row = g.reshape(rows, (directions, width, rows.size // (directions * width)))
        return _arranged(g, by_row, order, spare_columns)

    sequences = _in_time_order(g, [g.unsqueeze(x, [0])] * directions, backward)
    rows = g.reshape(sequences, (directions, steps * batch, features))
    bias = weights.bias and g.reshape(arranged(weights.bias), (directions, 1, -1))
    if weights.input:
        sums = _products(g, rows, arranged(weights.input), bias)
    else:
        by_gate = g.index_select(g.reshape(rows, (-1, cell.gates, units)), 1, order)
        sums = g.reshape(g.pad(by_gate, (0,), (spare,)), (directions, steps * batch, -1))
        sums = g.apply("add", sums, bias) if bias else sums
    sums = g.reshape(sums, (directions, steps, batch, sums.shape[-1]))

    stored = arranged(weights.hidden, 0 if weights.projection else spare)
    onward = g.transpose(stored, (0, 2, 1))
    if weights.projection:
        # The loop carries the units before their projection, which joins the weights.
        if hidden:
            first = g.unsqueeze(_products(g, hidden, stored, None), [1])
            sums = g.apply("add", sums, g.pad(first, (0, 0, 0), (steps - 1, 0, 0)))
        widening = g.pad(g.transpose(weights.projection, (0, 2, 1)), (0, 0), (spare, 0))
        hidden, onward = None, g.matmul(widening, onward)
        if isinstance(stored.constant, QuantizedConstant) and onward.constant:
            onward = Value.of(_in_bytes(onward.constant))

    vectors = weights.peepholes or weights.reset_bias or _zeros(g, (directions, units))
    vectors = g.reshape(vectors, (directions, -1, units))
    given = [state or _zeros(g, (directions, batch, units)) for state in (hidden, memory)]
    states = g.concat([g.unsqueeze(state, [1]) for state in given[: cell.states]], 1)
    result = g.add(
        Recurrence(cell),
        sums,
        onward,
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


def _arranged(g: Builder, rows: Value, order: Shape, spare_columns: int) -> Value:
    """Matrices with their gates' rows in `order`, and each gate padded to whole vectors."""
    directions, width, columns = rows.shape
    units = width // len(order)
    spare = -units % 4
    shape = (directions, len(order) * (units + spare), columns + spare_columns)
    if isinstance(stored := rows.constant, QuantizedConstant) and by_output(stored, 2):
        # Rows of padding have a scale of zero. Columns of padding meet states of zero.
        def by_row(by_block: Constant) -> Constant:
            return Constant((*shape[:2], 1), _by_row, (by_block, stored.block, rows.shape, order))

        scale, zero = by_row(stored.scale), by_row(stored.zero)
        offset = stored.offset and by_row(stored.offset)
        integers = Constant(shape, _integers, (stored.integers, zero, order, spare_columns))
        signed = stored.limits.start < 0
        return Value.of(
            QuantizedConstant.from_integers(
                integers, scale, zero, offset, bits=stored.bits, signed=signed
            )
        )
    by_gate = g.index_select(g.reshape(rows, (directions, len(order), units, columns)), 1, order)
    return g.reshape(g.pad(by_gate, (0, 0), (spare, spare_columns)), shape)


def _reordered(rows: Array, order: Shape) -> Array:
    directions, _, columns = rows.shape
    by_gate = rows.reshape(directions, len(order), -1, columns)[:, order]
    padded = np.pad(by_gate, [(0, 0), (0, 0), (0, -by_gate.shape[2] % 4), (0, 0)])
    return padded.reshape(directions, -1, columns)


def _by_row(by_block: Array, block: Shape, shape: Shape, order: Shape) -> Array:
    return _reordered(np.broadcast_to(spread(by_block, block, shape), (*shape[:2], 1)), order)


def _integers(integers: Array, zero: Array, order: Shape, spare_columns: int) -> Array:
    padding = zero.astype(integers.dtype).repeat(spare_columns, 2)
    return np.concatenate([_reordered(integers, order), padding], 2)


def _in_bytes(matrices: Constant) -> QuantizedConstant:
    """Rounded to 255 steps, with a scale for each column."""
    directions, _, columns = matrices.shape
    scale = Constant((directions, 1, columns), _column_steps, (matrices,))
    integers = Constant(matrices.shape, _in_steps, (matrices, scale))
    return QuantizedConstant.from_integers(integers, scale, signed=True)


def _column_steps(matrices: Array) -> Array:
    return np.asarray(np.abs(matrices).max(axis=1, keepdims=True) / 127)


def _in_steps(matrices: Array, steps: Array) -> Array:
    return np.asarray(np.rint(matrices / np.where(steps, steps, 1)), np.int8)


def _products(g: Builder, rows: Value, weights: Value, bias: Value | None) -> Value:
    """`rows @ weights.T + bias` for each direction. Only single matrices stay quantised."""
    if not isinstance(stored := weights.constant, QuantizedConstant):
        return g.gemm(MatMul(transpose_b=True), rows, weights, bias, 1, 1)
    results = []
    for index in range(rows.shape[0]):
        matrix = stored.cropped((range(index, index + 1),)).reshaped(stored.shape[1:])
        y = g.dense(g.pick(rows, index), matrix, bias and g.pick(bias, index))
        results.append(g.unsqueeze(y, [0]))
    return g.concat(results, 0)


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
