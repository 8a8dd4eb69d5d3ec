"""Exporters' arithmetic on the shape of a padded tensor, done without knowing its length.

A linear function of the length is known by its values at two lengths: 0 and the capacity.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.folding import constant_of
from wgconv.builder.padded import PaddedLength, Sizes, sizes_between
from wgconv.execution.steps import Traced
from wgconv.ir import INT32, INT64, Value

_LINEAR = {"Shape", "Size", "Concat", "Where", "Add", "Sub", "Neg"}
_MOVES = {"Identity", "Cast", "Gather", "Slice", "Reshape", "Transpose", "Squeeze", "Unsqueeze"}
"""These are linear in their first input."""

_COMPARISONS = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}


def on_sizes(
    g: Builder, name: str, apply: Callable[..., Any], inputs: Sequence[Traced | None]
) -> Value | Sizes | None:
    """What an operator gives where some inputs are Sizes, or None if it needs the length."""
    sizes, *others = (x for x in inputs if isinstance(x, Sizes))
    if any(x.length != sizes.length for x in others):
        return None

    def operands(value_of: Callable[[Sizes], Value]) -> list[Any]:
        return [value_of(x) if isinstance(x, Sizes) else x for x in inputs]

    def result(given: list[Any]) -> Value:
        results = apply(*given)
        value: Value = results[0] if isinstance(results, list) else results
        return value

    ends = operands(lambda x: x.empty), operands(lambda x: x.full)
    if name in _COMPARISONS:
        # What lies on one side of another at both ends does so between them.
        sides = {g.apply("sign", g.apply("sub", *end)).constant for end in ends}
        fixed = len(sides) == 1 and None not in sides
        return result(ends[0] if fixed else operands(lambda x: x.on_device(g)))

    linear = _is_linear(name, inputs)
    if not (linear or _limits_length(name, inputs)):
        return None
    empty, full = map(result, ends)
    if not (empty.constant and full.constant and full.dtype in (INT32, INT64)):
        return None
    if linear:
        line = sizes_between(empty, full, sizes.length)
        # What overflows at the capacity need not at the length, and is then no line.
        first = constant_of(line.at(1) if isinstance(line, Sizes) else line)
        wanted = constant_of(result(operands(lambda x: x.at(1))))
        return line if np.array_equal(first.array(), wanted.array()) else None
    if empty.scalar != 0 or not full.scalar:
        return None
    return Sizes(empty, full, PaddedLength(sizes.length.count, int(full.scalar)))


def _is_linear(name: str, inputs: Sequence[Traced | None]) -> bool:
    sizes, *others = (x for x in inputs if isinstance(x, Sizes))
    only_first = not others and sizes is inputs[0]
    return (
        name in _LINEAR
        or (name in _MOVES and only_first)
        or (name == "Mul" and not others)
        or (name == "ReduceProd" and only_first and np.count_nonzero(sizes.slopes) == 1)
    )


def _limits_length(name: str, inputs: Sequence[Traced | None]) -> bool:
    """Whether it takes the least of the length and of numbers: a length of a lower capacity."""
    sizes, *others = (x for x in inputs if isinstance(x, Sizes))
    if others or not (name == "Min" or (name == "ReduceMin" and sizes is inputs[0])):
        return False
    varying, starts = sizes.slopes != 0, constant_of(sizes.empty).array()
    return sizes.slopes[varying].tolist() == [1] and not starts[varying].any()
