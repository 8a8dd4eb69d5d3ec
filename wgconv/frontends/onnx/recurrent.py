"""ONNX's RNN, GRU and LSTM."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Literal

from wgconv.builder import Builder
from wgconv.builder.recurrent import RecurrentWeights, recur
from wgconv.frontends.onnx.table import Floats, operator
from wgconv.ir import UnsupportedError, Value
from wgconv.ops.recurrent import GATES, Activation, Cell

Direction = Literal["forward", "reverse", "bidirectional"]

_BACKWARD = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
_ROLES = {
    "rnn": ["candidate"],
    "gru": ["gate", "candidate"],
    "lstm": ["gate", "candidate", "output"],
}

# The operator's name for each function, and the defaults of those parameters that it has.
_FUNCTIONS: dict[str, tuple[str, Floats]] = {
    "sigmoid": ("sigmoid", ()),
    "tanh": ("tanh", ()),
    "relu": ("relu", ()),
    "affine": ("affine", (1, 0)),
    "leakyrelu": ("leaky_relu", (0.01,)),
    "thresholdedrelu": ("thresholded_relu", (1,)),
    "scaledtanh": ("scaled_tanh", (1, 1)),
    "hardsigmoid": ("hard_sigmoid", (0.2, 0.5)),
    "elu": ("elu", (1,)),
    "softsign": ("softsign", ()),
    "softplus": ("softplus", ()),
}


def _unknown_activation(attributes: Mapping[str, Any]) -> str | None:
    names = filter(None, attributes.get("activations", "").split(","))
    unknown = [name for name in names if name.lower() not in _FUNCTIONS]
    return f"the activation {unknown[0]!r} is not supported" if unknown else None


def _recurrent(kind: str) -> None:
    @operator(kind.upper(), outputs=1 + Cell(kind).states, check=_unknown_activation)
    def layer(
        g: Builder,
        x: Value,
        weight: Value,
        recurrence: Value,
        bias: Value | None = None,
        sequence_lens: Value | None = None,
        initial_h: Value | None = None,
        initial_c: Value | None = None,
        peepholes: Value | None = None,
        *,
        activation_alpha: Floats = (),
        activation_beta: Floats = (),
        activations: str = "",
        clip: float = math.inf,
        direction: Direction = "forward",
        hidden_size: int = 0,
        input_forget: bool = False,
        layout: Literal[0, 1] = 0,
        linear_before_reset: bool = False,
        output_sequence: int = 0,
    ) -> list[Value]:
        backward, states = _BACKWARD[direction], [initial_h, initial_c]
        resets_first = kind == "gru" and not linear_before_reset
        cell = Cell(kind, limit=clip, resets_first=resets_first, couples_gates=input_forget)
        functions = _activations(activations, activation_alpha, activation_beta)
        cells = _cells(cell, functions, len(backward))
        weights = RecurrentWeights(GATES[kind], weight, recurrence, peepholes=peepholes)
        weights = _with_bias(g, weights, kind, bias) if bias else weights
        if layout:
            x = g.transpose(x, (1, 0, 2))
            states = [state and g.transpose(state, (1, 0, 2)) for state in states]
        y, *last = _run(g, x, cells, weights, backward, states, sequence_lens)
        if sequence_lens:  # An empty sequence ends in zeros, and not in its initial states.
            empty = g.unsqueeze(g.apply("equal", sequence_lens, 0), [1])
            last = [g.apply("where", empty, 0, state) for state in last]
        if layout:
            return [g.transpose(y, (2, 0, 1, 3)), *(g.transpose(s, (1, 0, 2)) for s in last)]
        return [y, *last]


for _kind in GATES:
    _recurrent(_kind)


def _activations(names: str, alphas: Floats, betas: Floats) -> list[Activation]:
    """Each function takes the next alpha and the next beta, if it has such a parameter."""
    result, given = [], (iter(alphas), iter(betas))
    for name in filter(None, names.lower().split(",")):
        function, defaults = _FUNCTIONS[name]
        pairs = zip(given, defaults, strict=False)
        result.append(Activation(function, *(next(rest, default) for rest, default in pairs)))
    return result


def _cells(cell: Cell, functions: Sequence[Activation], directions: int) -> list[Cell]:
    """The cell of each direction."""
    roles = _ROLES[cell.kind]
    if 0 < len(functions) < directions * len(roles):
        raise UnsupportedError(f"it needs {directions * len(roles)} activations")
    chosen: list[dict[str, Any]] = [
        dict(zip(roles, functions[index * len(roles) :], strict=False))
        for index in range(directions)
    ]
    return [replace(cell, **each) for each in chosen]


def _with_bias(g: Builder, weights: RecurrentWeights, kind: str, bias: Value) -> RecurrentWeights:
    """The input's and the hidden state's biases add up, but for that of a GRU's candidate."""
    if len(bias.shape) != 2 or len(weights.hidden.shape) != 3:
        raise ValueError(f"the bias {bias.shape} does not suit the weight {weights.hidden.shape}")
    width = weights.hidden.shape[1]
    inward, onward = g.split(bias, 1, [width, width])
    if kind != "gru":
        return replace(weights, bias=g.apply("add", inward, onward))
    of_gates, of_candidate = g.split(onward, 1, [2 * width // 3, width // 3])
    summed = g.apply("add", inward, g.pad(of_gates, (0,), (width // 3,)))
    return replace(weights, bias=summed, reset_bias=of_candidate)


def _run(
    g: Builder,
    x: Value,
    cells: Sequence[Cell],
    weights: RecurrentWeights,
    backward: Sequence[bool],
    states: Sequence[Value | None],
    lengths: Value | None,
) -> list[Value]:
    """Two directions run together, unless their activations differ."""
    if len(set(cells)) == 1:
        return recur(g, x, cells[0], weights, backward, states, lengths)
    results = []
    for index, cell in enumerate(cells):
        own = {0: range(index, index + 1)}
        given = {field.name: getattr(weights, field.name) for field in fields(weights)}
        part: dict[str, Any] = {k: g.cut(v, own) for k, v in given.items() if isinstance(v, Value)}
        initial = [state and g.cut(state, own) for state in states]
        results.append(
            recur(g, x, cell, replace(weights, **part), [backward[index]], initial, lengths)
        )
    outputs, *last = zip(*results, strict=True)
    return [g.concat(outputs, 1), *(g.concat(parts, 0) for parts in last)]
