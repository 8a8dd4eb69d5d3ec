"""Applying a row of the table to padded tensors, or to sizes that follow from their length."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.folding import constant_of
from wgconv.builder.padded import Length, Padded, Sizes, sizes_between
from wgconv.execution.steps import Traced
from wgconv.frontends.onnx.table import Function, Operator
from wgconv.ir import INT32, INT64, Value

Rule = Callable[..., Any]

_RULES: dict[str, Rule] = {}

# Exporters compute shapes with these. They are linear in their first input, or in all of them.
_MOVES = {"Identity", "Cast", "Gather", "Slice", "Reshape", "Transpose", "Squeeze", "Unsqueeze"}
_LINEAR = {"Shape", "Size", "Concat", "Where", "Add", "Sub", "Neg"}

_COMPARISONS = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}

_TAKE_SIZES = ("shape", "pads", "k")
"""The parameters in which a rule expects Sizes."""


def on_padded(*names: str) -> Callable[[Function], Function]:
    """Enter a rule for standard operators: see padded.py."""

    def enter(rule: Function) -> Function:
        _RULES.update(dict.fromkeys(names, rule))
        return rule

    return enter


@dataclass(frozen=True)
class PaddedCall:
    """A node with its inputs, of which one at least is Padded or Sizes."""

    g: Builder
    type: str
    row: Operator
    attributes: Mapping[str, Any]
    inputs: Sequence[Traced | None]

    @property
    def padded(self) -> list[Padded]:
        return [x for x in self.inputs if isinstance(x, Padded)]

    def at_capacity(self, **replacements: Any) -> Any:
        """What the row gives if padding counts as data, with other values for some parameters."""
        inputs = [x.value if isinstance(x, Padded) else x for x in self.inputs]
        variadic, named = self.row.arguments(self.attributes, inputs)
        result = self.row.function(self.g, *variadic, **named | replacements)
        return result[0] if isinstance(result, list) and self.row.outputs == 1 else result


def call_padded(
    name: str,
    rule: Rule | None,
    row: Operator,
    attributes: Mapping[str, Any],
    g: Builder,
    *inputs: Traced | None,
) -> Any:
    """A step's `apply_padded`, by a rule of its own or else by its operator's."""
    call, rule = PaddedCall(g, name, row, attributes, inputs), rule or _RULES.get(name)
    if not call.padded and (result := _on_sizes(call)):
        return result
    for position, x in enumerate(inputs):
        parameter = row.parameter_at(position)
        if isinstance(x, Sizes) and not (parameter and parameter.name in _TAKE_SIZES):
            return None
        if isinstance(x, Padded) and not (parameter and row.takes_data(parameter)):
            return None
    variadic, named = row.arguments(attributes, inputs)
    return rule(call, *variadic, **named) if rule else None


def _on_sizes(call: PaddedCall) -> Value | Sizes | None:
    """A linear function is known by its values at two lengths."""
    g, sizes = call.g, {at: x for at, x in enumerate(call.inputs) if isinstance(x, Sizes)}
    first, *others = sizes.values()
    if any(x.length != first.length for x in others):
        return None

    def operands(end: Callable[[Sizes], Value]) -> list[Any]:
        return [end(x) if isinstance(x, Sizes) else x for x in call.inputs]

    def result(inputs: list[Any]) -> Value:
        given = call.row.call(call.attributes, g, *inputs)
        value: Value = given[0] if isinstance(given, list) else given
        return value

    ends = operands(lambda x: x.empty), operands(lambda x: x.full)
    if call.type in _COMPARISONS:
        # What lies on one side of another at both ends does so between them.
        sides = {g.apply("sign", g.apply("sub", *end)).constant for end in ends}
        fixed = len(sides) == 1 and None not in sides
        return result(ends[0] if fixed else operands(lambda x: x.on_device(g)))

    one_varies = not others and np.count_nonzero(first.slopes) == 1
    linear = (
        call.type in _LINEAR
        or (call.type in _MOVES and sizes.keys() == {0})
        or (call.type == "Mul" and not others)
        or (call.type == "ReduceProd" and one_varies and 0 in sizes)
    )
    takes_least = call.type == "Min" or (call.type == "ReduceMin" and 0 in sizes)
    limits = takes_least and one_varies and first.slopes.sum() == 1
    if not (linear or limits):
        return None
    empty, full = map(result, ends)
    if not (empty.constant and full.constant and full.dtype in (INT32, INT64)):
        return None
    if linear:
        return sizes_between(empty, full, first.length)
    # The least of a length and of numbers is a length of a lower capacity.
    begins_at_zero = not constant_of(first.empty).array()[first.slopes != 0].any()
    if empty.scalar != 0 or not full.scalar or not begins_at_zero:
        return None
    return Sizes(empty, full, Length(first.length.count, int(full.scalar)))
