"""What the loops of all formats share. A loop's body runs as a program of its own."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wgconv.builder import Builder, axis_of
from wgconv.execution.interpreter import Interpreter, Slot
from wgconv.execution.steps import Step
from wgconv.frontends.interrupts import kept_interrupts
from wgconv.ir import INT64, Value


@dataclass(frozen=True)
class Subgraph:
    """A branch, or the body of a loop."""

    inputs: tuple[str, ...]
    steps: tuple[Step, ...]
    outputs: tuple[str, ...]
    captured: tuple[str, ...]
    """The values around it that it reads."""


def iterate(
    body: Subgraph, ranks: Sequence[int], label: str, interpreter: Interpreter, *inputs: Slot
) -> list[Slot]:
    """The count and the carried values are data, so the body is planned once while shapes stay.

    As in onnxruntime, the body's condition ends even a loop that is given none to begin with.
    """

    def number(slot: Slot) -> int:
        array = interpreter.array(slot)
        if array.size != 1:
            raise ValueError(f"{label}: expected one count or condition, got shape {array.shape}")
        return int(array.item())

    def as_data(slot: Slot) -> Slot:
        return (
            tuple(map(interpreter.data, slot))
            if isinstance(slot, tuple)
            else interpreter.data(slot)
        )

    limit, condition, *state = inputs[: len(body.inputs)]
    captured = dict(zip(body.captured, inputs[len(body.inputs) :], strict=True))
    going = Value.literal(np.ones((1,) * ranks[1], bool))
    collected: list[list[Slot]] = [[] for _ in body.outputs[1 + len(state) :]]
    with kept_interrupts() as raise_dropped:
        for index in itertools.count() if limit is None else range(number(limit)):
            raise_dropped()
            if condition is not None and not number(condition):
                break
            given = (np.full((1,) * ranks[0], index, INT64), going, *map(as_data, state))
            slots = captured | dict(zip(body.inputs, given, strict=True))
            condition, *results = interpreter.run(body.steps, slots, body.outputs, body.outputs[:1])
            state, parts = results[: len(state)], results[len(state) :]
            for sequence, part in zip(collected, parts, strict=True):
                sequence.append(part)
    return [*state, *(tuple(map(interpreter.data, sequence)) for sequence in collected)]


def stack(empty: Value, axis: int, backwards: int, g: Builder, parts: Sequence[Value]) -> Value:
    rows = [g.unsqueeze(part, [0]) for part in (parts[::-1] if backwards else parts)]
    y = g.concat(rows, 0) if rows else empty
    order = list(range(1, len(y.shape)))
    order.insert(axis_of(y, axis), 0)
    return g.transpose(y, order)


def map_over(body: Subgraph, label: str, interpreter: Interpreter, *inputs: Slot) -> list[Slot]:
    """Run a body for each position in the sequences among its inputs. It gets tensors whole."""
    slots = dict(zip(body.inputs + body.captured, inputs, strict=True))
    sequences = {name: x for name in body.inputs if isinstance(x := slots[name], tuple)}
    lengths = sorted({len(sequence) for sequence in sequences.values()})
    if len(lengths) != 1:
        raise ValueError(f"{label}: expected sequences of one length, got the lengths {lengths}")
    rows = []
    for index in range(lengths[0]):
        elements = {name: interpreter.data(x[index]) for name, x in sequences.items()}
        rows.append(interpreter.run(body.steps, slots | elements, body.outputs))
    return [tuple(interpreter.data(row[at]) for row in rows) for at in range(len(body.outputs))]
