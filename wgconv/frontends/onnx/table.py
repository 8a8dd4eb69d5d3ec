"""The table of ONNX operators, in which a function's signature is the whole of its row.

    @operator("Squeeze")
    def squeeze(g: Builder, data: Value, axes: Ints | None = None) -> Value: ...

A node's inputs bind by position and its attributes by name, so one function serves the opsets
that had `axes` as an attribute and those that have it as an input. A parameter of type `Value`, or
`Values` for a sequence, may live on the device. Any other is a decider: it is read back if it
depends on data, and each new value of it is a new plan. `Literal` lists the values that are
supported, and a list of texts comes as one `str`, joined by commas. An input of the type `None`
is not supported, and only holds a place.

A parameter named `outputs` receives the number of the node's outputs, and one named `types` the
ONNX type of each input, or 0 where the file does not state it. Every module of this package is
imported, so a new file of operators needs no entry anywhere.
"""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.folding import constant_of, floats
from wgconv.builder.padded import Padded, Sizes
from wgconv.execution.steps import Item, Traced
from wgconv.ir import Array, Constant, UnsupportedError, Value

Ints = tuple[int, ...]
Floats = tuple[float, ...]
Values = tuple[Value, ...]
Function = TypeVar("Function", bound=Callable[..., Any])
Check = Callable[[Mapping[str, Any]], str | None]

_ON_DEVICE = (Value, Values, Item)
_SUPPLIED = ("outputs", "types")

_FROM_ARRAY: dict[Any, Callable[[Array], Any]] = {
    Value: Value.literal,
    Array: lambda array: array,
    Ints: lambda array: tuple(map(int, array.ravel().tolist())),
    Floats: lambda array: tuple(float(item) for item in array.flat),
    int: lambda array: int(array.item()),
    float: lambda array: float(array.item()),
    bool: lambda array: bool(array.item()),
}


@dataclass(frozen=True)
class Operator:
    """One row of the table."""

    function: Callable[..., Any]
    since: int = 1
    outputs: int | None = 1
    """How many outputs it can give; None for any number."""

    check: Check | None = None
    """Says what is unsupported about the attributes, where their types cannot."""

    on_host: bool = False
    """Its results' sizes depend on data, so it works on NumPy arrays and takes no builder."""

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """The parameters after the builder, with `| None` taken off their types."""
        parameters = list(inspect.signature(self.function, eval_str=True).parameters.values())
        own = parameters if self.on_host else parameters[1:]
        return {p.name: p.replace(annotation=_required(p.annotation)) for p in own}

    @cached_property
    def _positional(self) -> list[inspect.Parameter]:
        return [p for p in self.parameters.values() if p.kind is not p.KEYWORD_ONLY]

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        """An input of a type `| None` may be left out even where later ones may not."""
        hints = typing.get_type_hints(self.function)
        optional = {name for name, hint in hints.items() if NoneType in typing.get_args(hint)}
        given = {p.name: p.default for p in self.parameters.values() if p.default is not p.empty}
        return {name: None for name in self.parameters if name in optional} | given

    def parameter_at(self, position: int) -> inspect.Parameter | None:
        """The parameter that takes the node's input at this position."""
        if position < len(self._positional):
            return self._positional[position]
        return next((p for p in self._positional if p.kind is p.VAR_POSITIONAL), None)

    @staticmethod
    def takes_data(parameter: inspect.Parameter) -> bool:
        return parameter.annotation in _ON_DEVICE

    def deciders(self, inputs: Sequence[str]) -> tuple[str, ...]:
        """Those of a node's inputs that must be constants when its graph is built."""
        pairs = ((name, self.parameter_at(position)) for position, name in enumerate(inputs))
        needed = (name for name, p in pairs if name and p and not self.takes_data(p))
        return () if self.on_host else tuple(needed)

    def misfits(self, inputs: Sequence[str], attributes: Collection[str]) -> list[str]:
        """The inputs that a node has too many, and the inputs and attributes that it lacks."""
        problems, given = [], {*_SUPPLIED, *attributes}
        for position, name in enumerate(inputs):
            parameter = self.parameter_at(position)
            if name and parameter and parameter.annotation is not None:
                given.add(parameter.name)
            elif name:
                problems.append(f"its input {position + 1} is not supported")
        lacking = (name for name in self.parameters if name not in given | self._defaults.keys())
        return problems + [f"it lacks {name}" for name in lacking]

    def attribute(self, name: str, given: Any) -> Any:
        """An attribute as its parameter takes it. Raises ValueError if it is not supported."""
        parameter = self.parameters.get(name)
        if parameter is None or name in _SUPPLIED:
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

    def call(self, attributes: Mapping[str, Any], g: Builder, *inputs: Item | None) -> Any:
        variadic, named = self.arguments(attributes, inputs)
        return self.function(g, *variadic, **named)

    def compute(self, attributes: Mapping[str, Any], *arrays: Array | None) -> Any:
        """As `call`, for a function on the host."""
        inputs = [None if array is None else Value.of(Constant.of(array)) for array in arrays]
        variadic, named = self.arguments(attributes, inputs)
        return self.function(*variadic, **named)

    def arguments(
        self, attributes: Mapping[str, Any], inputs: Sequence[Traced | None]
    ) -> tuple[list[Any], dict[str, Any]]:
        """Those for its function: the variadic ones, and all others by name."""
        variadic, named = [], {**self._defaults, **attributes}
        for position, item in enumerate(inputs):
            parameter = self.parameter_at(position)
            if item is None or parameter is None:
                continue
            if parameter.kind is parameter.VAR_POSITIONAL:
                variadic.append(_from_item(item, parameter))
            else:
                named[parameter.name] = _from_item(item, parameter)
        return variadic, named


def _required(annotation: Any) -> Any:
    if typing.get_origin(annotation) in (UnionType, typing.Union):
        kinds = set(typing.get_args(annotation)) - {NoneType, Padded}
        return Item if kinds == {Value, Values} else kinds.pop()
    return annotation


def _from_item(item: Traced, parameter: inspect.Parameter) -> Any:
    kind = parameter.annotation
    if (kind is Value and isinstance(item, Value)) or isinstance(item, Padded | Sizes):
        return item
    if isinstance(item, tuple) or kind == Values:
        if kind != Item and isinstance(item, tuple) != (kind == Values):
            raise UnsupportedError(f"its input {parameter.name} mixes up a tensor and a sequence")
        return item
    if kind == Item:
        return item
    if kind is Constant:
        return floats(item)
    if kind in (int, float, bool) and item.size != 1:
        raise ValueError(f"expected one number for {parameter.name}, got shape {item.shape}")
    return _FROM_ARRAY[kind](constant_of(item).array())


_OPERATORS: dict[tuple[str, str], list[Operator]] = {}
"""By domain and name. The standard domain is the empty one."""


def operator(
    *names: str,
    domain: str = "",
    since: int = 1,
    outputs: int | None = 1,
    check: Check | None = None,
    on_host: bool = False,
) -> Callable[[Function], Function]:
    """Enter a function in the table, for the opsets from `since` to the next row's."""

    def enter(function: Function) -> Function:
        for name in names:
            row = Operator(function, since, outputs, check, on_host)
            _OPERATORS.setdefault((domain, name), []).append(row)
        return function

    return enter


def find_operator(name: str, opset: int, domain: str = "") -> Operator | None:
    rows = (row for row in _OPERATORS.get((domain, name), ()) if row.since <= opset)
    return max(rows, key=lambda row: row.since, default=None)


def operator_names(domain: str = "") -> list[str]:
    return sorted(name for each, name in _OPERATORS if each == domain)


def domains() -> list[str]:
    return sorted({domain for domain, _ in _OPERATORS})
