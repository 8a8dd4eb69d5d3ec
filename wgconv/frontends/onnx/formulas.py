"""What a loop's body computes, as nested tuples that can be compared with an exporter's idiom.

    b = Gather <axis = 0> (a, i)  c = Add (b, one)   is   ("Add", ("Gather axis=0", "a", TRIP), 1)

A text is a value from around the loop. In a pattern, it stands for any such value or number.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import NodeProto

from wgconv.frontends.onnx.nodes import ScopedNode, attribute_value
from wgconv.frontends.onnx.reader import NodeReader
from wgconv.ir import Array

Formula = tuple[Any, ...] | str | float | None
"""None is an input that is left out, or empty."""

TRIP, CONDITION, CARRIED = ("trip",), ("condition",), ("carried",)


def vector(number: Formula) -> Formula:
    return "Unsqueeze axes=[0]", number


def formula_of(reader: NodeReader, name: str) -> Formula:
    """That of a value which is no part of the body."""
    number = _small(reader.stored[name]()) if name in reader.stored else ()
    return name if number == () else number


def body_formulas(reader: NodeReader, loop: ScopedNode) -> list[Formula]:
    """Those of the outputs of a body that carries one value, and has no initializers."""
    body = loop.attributes["body"].g
    known: dict[str, Formula] = {"": None}
    known.update(zip((x.name for x in body.input), (TRIP, CONDITION, CARRIED), strict=True))

    def lookup(name: str) -> Formula:
        return known[name] if name in known else formula_of(reader, *loop.scope.resolve([name]))

    for node in body.node:
        known.update(dict.fromkeys(node.output, ()))
        if node.output:
            known[node.output[0]] = _applied(reader, node, [lookup(name) for name in node.input])
    return [lookup(value.name) for value in body.output]


def match(pattern: Formula, formula: Formula, found: dict[str, Formula]) -> bool:
    """Whether they agree. What the pattern's texts stand for is added to `found`."""
    if isinstance(pattern, str):
        return not isinstance(formula, tuple) and found.setdefault(pattern, formula) == formula
    if not (isinstance(pattern, tuple) and isinstance(formula, tuple)):
        return pattern == formula
    alike = len(pattern) == len(formula) and pattern[0] == formula[0]
    return alike and all(match(a, b, found) for a, b in zip(pattern[1:], formula[1:], strict=True))


def _applied(reader: NodeReader, node: NodeProto, inputs: list[Formula]) -> Formula:
    settings = {a.name: np.asarray(attribute_value(a, reader.path)) for a in node.attribute}
    operator = node.domain + node.op_type
    if operator == "Constant" and "value" in settings:
        return _small(settings["value"])
    if operator == "Unsqueeze" and inputs[1:] == [vector(0)]:
        return vector(inputs[0])
    settings.pop("allowzero", None)  # Opsets differ in it, and no pattern has a 0 in a Reshape.
    words = (f"{name}={value.tolist()}" for name, value in sorted(settings.items()))
    return " ".join([operator, *words]), *inputs


def _small(array: Array) -> Formula:
    """The formula of a constant of up to one number. That of another matches nothing."""
    if array.shape not in ((), (1,)):
        return None if array.shape == (0,) else ()
    number: float = array.item()
    return vector(number) if array.shape else number
