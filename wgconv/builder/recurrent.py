"""The LSTM of text recognisers, unrolled over time into products and element-wise operators."""

from __future__ import annotations

from dataclasses import dataclass

from wgconv.builder.builder import Builder
from wgconv.builder.folding import floats
from wgconv.ir import Value

MAX_STEPS = 4096


@dataclass(frozen=True)
class Lstm:
    """One direction. The rows of the weights are three gates and then the candidate."""

    input_weight: Value
    hidden_weight: Value
    bias: Value
    gates: str
    """The order of the input, forget and output gates, such as "iof"."""

    reverse: bool

    def unroll(
        self, g: Builder, x: Value, hidden: Value, cell: Value
    ) -> tuple[Value, Value, Value]:
        """From x (time, batch, features) and states (1, batch, size): outputs and last states."""
        steps, size = x.shape[0], hidden.shape[-1]
        if not 0 < steps <= MAX_STEPS:
            raise ValueError(f"expected a sequence of 1 to {MAX_STEPS} steps, got {steps}")
        projected = g.dense(x, floats(self.input_weight), self.bias)
        recurrent = floats(self.hidden_weight)
        outputs = [hidden] * steps
        for time in range(steps)[:: -1 if self.reverse else 1]:
            sums = g.dense(hidden, recurrent, g.cut(projected, {0: range(time, time + 1)}))
            gate_sums, candidate = g.split(sums, 2, [3 * size, size])
            opened = g.split(g.apply("sigmoid", gate_sums), 2, [size] * 3)
            gate = dict(zip(self.gates, opened, strict=True))
            fresh = g.apply("mul", gate["i"], g.apply("tanh", candidate))
            cell = g.apply("add", g.apply("mul", gate["f"], cell), fresh)
            hidden = outputs[time] = g.apply("mul", gate["o"], g.apply("tanh", cell))
        return g.concat(outputs, 0), hidden, cell
