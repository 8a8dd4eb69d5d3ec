"""The loop over time of recurrent layers, which runs inside one kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import numpy as np

from wgconv.ir import (
    FLOAT,
    Array,
    Constant,
    DType,
    Emitter,
    GraphBuilder,
    Operand,
    QuantizedConstant,
    Region,
    Shape,
    SingleResultOp,
    Target,
    TileRule,
    Value,
)
from wgconv.ir.quantized import spread
from wgconv.ir.regions import whole
from wgconv.ops.iterator import longest_loop
from wgconv.ops.movement import Concat, cropped
from wgconv.ops.shapes import check_choice, half_of, replaced
from wgconv.rounding import ceil_div

GATES = {"rnn": "c", "gru": "urc", "lstm": "iofc"}
"""The order of each kind's gates: candidate, update, reset, input, output and forget."""

# In the order of the cases in recurrent.comp.
ACTIVATIONS = (
    *("sigmoid", "tanh", "relu", "affine", "leaky_relu", "thresholded_relu"),
    *("scaled_tanh", "hard_sigmoid", "elu", "softsign", "softplus"),
)

WIDE_LAYER = 3 << 16
"""From so many weights on, one workgroup takes longer to read them than a launch for each step."""

_MOST_SLICES = 8
"""Of one sum. One invocation adds them up, so more would cost more than they save."""

_PRODUCTS_IN_A_LAUNCH = 1 << 30
"""For one workgroup, which cannot be interrupted: well short of a driver's watchdog."""


@dataclass(frozen=True)
class Activation:
    """One of ACTIVATIONS, with the parameters that it has."""

    function: str
    alpha: float = 0.0
    beta: float = 0.0


@dataclass(frozen=True)
class Cell:
    """What one step computes."""

    kind: str
    gate: Activation = Activation("sigmoid")
    candidate: Activation = Activation("tanh")
    output: Activation = Activation("tanh")
    """Of an LSTM's cell state."""
    limit: float = math.inf
    """The sums of the gates and of the candidate are clipped to this size."""
    resets_first: bool = False
    """Whether a GRU resets its state before the product with the weights, and not after."""
    couples_gates: bool = False
    """Whether an LSTM's forget gate is one less its input gate."""

    def __post_init__(self) -> None:
        check_choice("the kind of cell", self.kind, GATES)

    @property
    def gates(self) -> int:
        return len(GATES[self.kind])

    @property
    def states(self) -> int:
        return 2 if self.kind == "lstm" else 1


@dataclass(frozen=True)
class Recurrence(SingleResultOp):
    """Runs a cell forward over sequences. Each direction has its own weights.

    The inputs are those of recurrent.comp, with a multiple of four units. The result has the hidden
    state after each step, which is zero outside the sequence's span, and then the last states.
    Weights that are quantised by output stay bytes on the device.
    """

    cell: Cell
    earlier: int = 0
    """The steps that the spans count before the first one here."""

    def shape(self, *inputs: Shape) -> Shape:
        directions, steps, sequences, _ = inputs[0]
        units = inputs[1][1]
        expected = self._input_shapes(directions, steps, sequences, units)
        if units % 4 or inputs != expected:
            raise ValueError(f"a recurrence expects the shapes {expected}, but got {inputs}")
        return directions, steps + self.cell.states, sequences, units

    def dtype(self, *inputs: DType) -> DType:
        return super().dtype(*inputs[:-1])

    def emit(self, emitter: Emitter, inputs: Sequence[Operand], output: Operand) -> None:
        cell, target = self.cell, emitter.target
        directions, steps, sequences, width = inputs[0].shape
        units = output.shape[-1]
        quads, lines = units // 4, directions * sequences
        division = _divide(target, cell, quads, lines)
        work = emitter.scratch(lines * (3 + division.slices * cell.gates) * quads * 16)
        parts = ceil_div(quads, division.share)
        clocks = emitter.scratch(lines * parts * 4)
        # Workgroups that share a layer read the states that all of them load, before any step.
        first = 0 if parts > 1 or not steps else (steps - 1) % division.steps + 1
        launches = [(first, 1)]
        if steps > first:
            launches.append((division.steps, (steps - first) // division.steps))

        buffers, defines = [operand.buffer for operand in inputs], {"HALF": int(output.half)}
        if isinstance(weights := inputs[1].constant, QuantizedConstant) and by_output(weights, 1):
            buffers[1], defines["BYTES"] = emitter.constant(_packed(weights), np.uint32), 1

        activations = map(astuple, (cell.gate, cell.candidate, cell.output))
        functions, alphas, betas = zip(*activations, strict=True)
        roles = ("GATE_FUNCTION", "CANDIDATE_FUNCTION", "OUTPUT_FUNCTION")
        for index, (count, repeats) in enumerate(launches):
            emitter.launch(
                "recurrent",
                output.buffer,
                *buffers,
                work,
                clocks,
                groups=(lines, parts, 1),
                push={
                    "alphas": (*alphas, 0),
                    "betas": (*betas, 0),
                    "limit": min(cell.limit, float(np.finfo(np.float32).max)),
                    "quads": quads,
                    "gates": cell.gates,
                    "share": division.share,
                    "slices": division.slices,
                    "steps": steps,
                    "sequences": sequences,
                    "count": count,
                    "starts": int(index == 0),
                    "earlier": self.earlier,
                },
                constants={
                    "KIND": list(GATES).index(cell.kind),
                    **dict(zip(roles, map(ACTIVATIONS.index, functions), strict=True)),
                    "RESETS_FIRST": cell.resets_first,
                    "COUPLES_GATES": cell.couples_gates,
                    "THREADS": division.threads,
                },
                defines=defines,
                flops=2 * lines * count * units * width,
                repeats=repeats,
            )

    def tile(self, shapes: Sequence[Shape], region: Region) -> TileRule:
        directions, _, sequences, _ = region
        inputs, weights, vectors, initial, _ = (
            replaced(whole(shape), 0, directions) for shape in shapes
        )
        inputs, initial = replaced(inputs, 2, sequences), replaced(initial, 2, sequences)
        _, rows, _, units = whole(self.shape(*shapes))
        read = (inputs, weights, vectors, initial, (directions, sequences, range(2)))
        return TileRule(self, read, computed=(directions, rows, sequences, units))

    def split_reduction(self, graph: GraphBuilder, *inputs: Value) -> Value | None:
        """The second half of the steps starts from the states that the first half ends in."""
        x, weights, vectors, initial, spans = inputs
        if x.shape[1] < 2:
            return None
        early, late = (cropped(graph, x, half_of(x.shape, 1, half)) for half in (0, 1))
        first = graph.add(self, early, weights, vectors, initial, spans)
        steps, rows = early.shape[1], first.shape[1]
        outputs, states = (
            cropped(graph, first, replaced(whole(first.shape), 1, part))
            for part in (range(steps), range(steps, rows))
        )
        later = replace(self, earlier=self.earlier + steps)
        second = graph.add(later, late, weights, vectors, states, spans)
        return graph.add(Concat(1), outputs, second)

    def _input_shapes(
        self, directions: int, steps: int, sequences: int, units: int
    ) -> tuple[Shape, ...]:
        width = self.cell.gates * units
        return (
            (directions, steps, sequences, width),
            (directions, units, width),
            (directions, 3, units),
            (directions, self.cell.states, sequences, units),
            (directions, sequences, 2),
        )


def by_output(weights: QuantizedConstant, inner: int) -> bool:
    """Whether each sum along the axis `inner` has one scale, zero point and offset."""
    return inner not in weights.varies_along()


def _packed(weights: QuantizedConstant) -> Constant:
    """The weights as recurrent.comp reads them with BYTES."""
    directions, units, width = weights.shape
    numbers = (weights.integers, weights.scale, weights.zero, weights.offset)
    shape = (directions, units // 4 + 3, width // 4, 4)
    return Constant(shape, _pack, (*numbers, weights.block, weights.limits.start))


def _pack(
    integers: Array, scale: Array, zero: Array, offset: Array | None, block: Shape, lowest: int
) -> Array:
    directions, units, width = integers.shape
    codes = np.ascontiguousarray(integers.astype(np.int16) - lowest, np.uint8)
    rows = [codes.view(np.uint32).reshape(directions, units // 4, 4, -1).swapaxes(2, 3)]
    offset = np.zeros_like(scale) if offset is None else offset
    for by_block in (scale, zero.astype(FLOAT) - lowest + 2**23, offset):
        row = np.empty((directions, 1, width), FLOAT)
        row[...] = spread(by_block, block, row.shape)
        rows.append(row.view(np.uint32).reshape(directions, 1, -1, 4))
    return np.concatenate(rows, 1)


class _Division(NamedTuple):
    """How the work is divided."""

    threads: int
    share: int
    """The quads of units in a workgroup."""
    slices: int
    """The invocations that share each sum."""
    steps: int
    """In a launch."""


def _divide(target: Target, cell: Cell, quads: int, lines: int) -> _Division:
    columns, weights = cell.gates * quads, cell.gates * (4 * quads) ** 2
    if target.cpu:
        threads, slices = 32, 1
    elif weights >= WIDE_LAYER and not cell.resets_first and 8 * lines <= target.compute_units:
        return _Division(threads=256, share=4, slices=16, steps=1)
    else:
        threads = 1024 if columns * _MOST_SLICES > 256 and target.holds(1024, 0) else 256
        slices = max(1, min(threads // columns, quads, _MOST_SLICES))
    iterations = ceil_div(columns * slices, threads) * (quads // slices + 2)
    iterations += ceil_div(quads, threads) * 5 * (slices + 1)
    longest = max(longest_loop(target, _PRODUCTS_IN_A_LAUNCH) // iterations, 1)
    return _Division(threads, quads, slices, min(longest, ceil_div(_PRODUCTS_IN_A_LAUNCH, weights)))
