"""Applying a row of the table to padded tensors, or to their sizes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from wgconv.builder import Builder
from wgconv.builder.padded import Padded, Sizes
from wgconv.execution.steps import Traced
from wgconv.frontends.onnx.padded_sizes import on_sizes
from wgconv.frontends.onnx.table import Function, Operator

PaddedRule = Callable[..., Any]

_RULES: dict[str, PaddedRule] = {}

MOST_CAPACITY: dict[str, float] = {}
"""By operator: see `Step.most_capacity`."""

_TAKE_SIZES = ("shape", "pads", "k", "ends", "limit")
"""The parameters in which a rule expects Sizes."""


def on_padded(*names: str, most_capacity: float = math.inf) -> Callable[[Function], Function]:
    """Enter a rule for standard operators: see padded.py."""

    def enter(rule: Function) -> Function:
        _RULES.update(dict.fromkeys(names, rule))
        MOST_CAPACITY.update(dict.fromkeys(names, most_capacity))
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
    row: Operator,
    attributes: Mapping[str, Any],
    g: Builder,
    *inputs: Traced | None,
) -> Any:
    """A step's `apply_padded`, by its operator's rule."""
    call, rule = PaddedCall(g, name, row, attributes, inputs), _RULES.get(name)
    if not call.padded and (result := on_sizes(g, name, partial(row.call, attributes, g), inputs)):
        return result
    for position, x in enumerate(inputs):
        parameter = row.parameter_at(position)
        if isinstance(x, Sizes) and not (parameter and parameter.name in _TAKE_SIZES):
            return None
        if isinstance(x, Padded) and not (parameter and row.takes_data(parameter)):
            return None
    variadic, named = row.arguments(attributes, inputs)
    return rule(call, *variadic, **named) if rule else None
