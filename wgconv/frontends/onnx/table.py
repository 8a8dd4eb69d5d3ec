"""The table of ONNX operators, in which a function's signature is the whole of its row.

    @operator("Squeeze")
    def squeeze(g: Builder, data: Value, axes: Ints | None = None) -> Value: ...

A node's inputs bind by position and its attributes by name, so one function serves the opsets
that had `axes` as an attribute and those that have it as an input. A parameter of type `Value`
may live on the device; any other must be known on the host. `Literal` lists the values that are
supported. A list of texts comes as one `str`, joined by commas. A parameter named `outputs`
receives the number of the node's outputs. Every module of this package is imported, so a new file
of operators needs no entry anywhere.
"""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.builder.folding import constant_of, floats
from wgconv.ir import Array, Constant, Value

Ints = tuple[int, ...]
Floats = tuple[float, ...]
Function = TypeVar("Function", bound=Callable[..., Any])
Check = Callable[[Mapping[str, Any]], str | None]

_FROM_ARRAY: dict[Any, Callable[[Array], Any]] = {
    Value: Value.literal,
    Array: lambda array: array,
    Ints: lambda array: tuple(int(item) for item in array.flat),
    Floats: lambda array: tuple(float(item) for item in array.flat),
    int: lambda array: int(array.item()),
    float: lambda array: float(array.item()),
    bool: lambda array: bool(array.item()),
}


@dataclass(frozen=True)
class Operator:
    function: Callable[..., Value | Sequence[Value]]
    since: int
    outputs: int | None
    """How many outputs it can give; None for any number."""

    check: Check | None
    """Says what is unsupported about the attributes, where their types cannot."""

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """The parameters after the builder, with `| None` taken off their types."""
        _, *parameters = inspect.signature(self.function, eval_str=True).parameters.values()
        return {p.name: p.replace(annotation=_required(p.annotation)) for p in parameters}

    def parameter_at(self, position: int) -> inspect.Parameter | None:
        """The parameter that takes the node's input at this position."""
        for index, parameter in enumerate(self.parameters.values()):
            if parameter.kind is parameter.KEYWORD_ONLY:
                break
            if index == position or parameter.kind is parameter.VAR_POSITIONAL:
                return parameter
        return None

    @property
    def host_only(self) -> bool:
        return all(p.annotation is not Value for p in self.parameters.values())

    def attribute(self, name: str, given: Any) -> Any:
        """An attribute as its parameter takes it. Raises ValueError if it is not supported."""
        parameter = self.parameters.get(name)
        if parameter is None or name == "outputs":
            raise ValueError(f"the attribute {name} is not supported")
        kind = parameter.annotation
        if typing.get_origin(kind) is Literal:
            if isinstance(given, str | int) and given in typing.get_args(kind):
                return given
            raise ValueError(f"the attribute {name}={given!r} is not supported")
        if kind is str and isinstance(given, str):
            return given
        array = np.asarray(given)
        if kind not in _FROM_ARRAY or array.dtype.kind not in "biuf":
            raise ValueError(f"the attribute {name} has the wrong type")
        if kind in (int, float, bool) and array.size != 1:
            raise ValueError(f"the attribute {name} should be one number")
        return _FROM_ARRAY[kind](array)

    def call(self, attributes: Mapping[str, Any], g: Builder, *inputs: Value | None) -> Any:
        arguments = {name: p.default for name, p in self.parameters.items()} | dict(attributes)
        variadic = []
        for position, value in enumerate(inputs):
            parameter = self.parameter_at(position)
            if value is None or parameter is None:
                continue
            if parameter.kind is parameter.VAR_POSITIONAL:
                variadic.append(value)
            else:
                arguments[parameter.name] = _from_value(value, parameter.annotation)
        given = {k: v for k, v in arguments.items() if v is not inspect.Parameter.empty}
        return self.function(g, *variadic, **given)


def _required(annotation: Any) -> Any:
    if typing.get_origin(annotation) in (UnionType, typing.Union):
        (annotation,) = set(typing.get_args(annotation)) - {NoneType}
    return annotation


def _from_value(value: Value, kind: Any) -> Any:
    if kind is Value:
        return value
    return floats(value) if kind is Constant else _FROM_ARRAY[kind](constant_of(value).array())


_OPERATORS: dict[tuple[str, str], list[Operator]] = {}
"""By domain and name. The standard domain is the empty one."""


def operator(
    *names: str,
    domain: str = "",
    since: int = 1,
    outputs: int | None = 1,
    check: Check | None = None,
) -> Callable[[Function], Function]:
    """Enter a function in the table, for the opsets from `since` to the next row's."""

    def enter(function: Function) -> Function:
        for name in names:
            row = Operator(function, since, outputs, check)
            _OPERATORS.setdefault((domain, name), []).append(row)
        return function

    return enter


def find_operator(name: str, opset: int, domain: str = "") -> Operator | None:
    rows = (row for row in _OPERATORS.get((domain, name), ()) if row.since <= opset)
    return max(rows, key=lambda row: row.since, default=None)


def operator_names(domain: str = "") -> list[str]:
    return sorted(name for each, name in _OPERATORS if each == domain)
