"""Applying a row of the table to padded tensors, or to sizes that follow from their length."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wgconv.builder import Builder
from wgconv.builder.padded import Length, Padded, Sizes, sizes_between
from wgconv.execution.steps import Traced
from wgconv.frontends.onnx.table import Function, Operator
from wgconv.ir import INT32, INT64, Value

Rule = Callable[..., Any]

_RULES: dict[str, Rule] = {}

# Exporters compute shapes with these. They are linear in their first input, or in all of them.
_MOVES = {"Identity", "Cast", "Gather", "Slice", "Reshape", "Transpose", "Squeeze", "Unsqueeze"}
_LINEAR = {"Shape", "Size", "Concat", "Where", "Add", "Sub", "Neg"}

_TAKE_SIZES = ("shape", "pads")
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
    sizes = {at: x for at, x in enumerate(call.inputs) if isinstance(x, Sizes)}
    length, *others = {x.length for x in sizes.values()}
    if others:
        return None
    ends: list[list[Any]] = [
        [x.empty if isinstance(x, Sizes) else x for x in call.inputs],
        [x.full if isinstance(x, Sizes) else x for x in call.inputs],
    ]
    if call.type == "Equal":
        # What lies on one side of another at both ends does so between them.
        empty, full = (call.g.apply("sign", call.g.apply("sub", *each)) for each in ends)
        fixed = empty.constant and empty.constant == full.constant
        return call.g.apply("equal", empty, 0) if fixed else None
    if call.type == "Min" and len(call.inputs) == 2 and len(sizes) == 1:
        return _limited(call, sizes[min(sizes)], ends[1])
    moves = call.type in _MOVES and sizes.keys() == {0}
    if not (moves or call.type in _LINEAR or (call.type == "Mul" and len(sizes) == 1)):
        return None
    results = (call.row.call(call.attributes, call.g, *each) for each in ends)
    empty, full = (each[0] if isinstance(each, list) else each for each in results)
    known = empty.constant and full.constant and full.dtype in (INT32, INT64)
    return sizes_between(empty, full, length) if known else None


def _limited(call: PaddedCall, sizes: Sizes, operands: Sequence[Value]) -> Sizes | None:
    """The lesser of a length and a number is a length of a lower capacity."""
    least = call.g.combine("min", operands)
    is_length = (sizes.empty.scalar, sizes.full.scalar) == (0, sizes.length.capacity)
    if not is_length or least.scalar is None or least.scalar <= 0:
        return None
    empty = call.g.expand(sizes.empty, least.shape)
    return Sizes(empty, least, Length(sizes.length.count, int(least.scalar)))
