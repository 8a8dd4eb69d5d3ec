"""Which integers cannot be negative. It spares the common `%` its correction of sign."""

from __future__ import annotations

from functools import cached_property

from wgconv.compiler.ir import build, tree, types, values, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Function, Space, Variable
from wgconv.compiler.ir.tree import Expression

_LARGEST = (1 << 31) - 1
_LOCAL_IDS = 1 << 16
_MAX_DEPTH = 12


class Ranges:
    def __init__(self, function: Function) -> None:
        self._body = function.body
        self._bounds: dict[Variable, int | None] = {}

    def is_natural(self, node: Expression) -> bool:
        return self._bound(node, _MAX_DEPTH) is not None

    @cached_property
    def _sources(self) -> dict[Variable, Expression]:
        """For each local, an expression that is negative if the local ever is."""
        sources: dict[Variable, Expression] = {}
        for node in walk.find(self._body):
            if isinstance(node, tree.Declare) and node.value and not node.variable.written:
                sources[node.variable] = node.value
            elif isinstance(node, tree.Loop) and (counter := _rising_counter(node)):
                assert counter.value is not None
                largest = build.number(counter.value.type, _LARGEST)
                sources[counter.variable] = build.binary("|", counter.value, largest)
        return sources

    def _bound(self, node: Expression, depth_left: int) -> int | None:
        """The most that it can be, or None if it may be negative as an int."""
        scalar = types.scalar_of(node.type)
        if scalar is None or not scalar.is_integer or not depth_left:
            return None
        if (value := build.known(node)) is not None:
            numbers = values.flatten(value)
            return max(numbers) if min(numbers) >= 0 and max(numbers) <= _LARGEST else None
        if scalar.is_narrow:
            return None
        match node:
            case tree.Name(variable=variable) if variable.space is Space.INPUT:
                if variable.name.endswith("Mask"):
                    return None
                return _LOCAL_IDS if "Local" in variable.name else _LARGEST
            case tree.Name(variable=variable) if variable in self._sources:
                if variable not in self._bounds:
                    self._bounds[variable] = self._bound(self._sources[variable], depth_left - 1)
                return self._bounds[variable]
            case tree.Swizzle(base=inner) | tree.Construct(arguments=[inner]):
                return self._bound(inner, depth_left - 1)
            case tree.Binary(operator=operator, left=left, right=right):
                a, b = self._bound(left, depth_left - 1), self._bound(right, depth_left - 1)
                return _combine(operator, a, b)
        return None


def _combine(operator: str, a: int | None, b: int | None) -> int | None:
    if operator == "&":
        return a if b is None else b
    if a is None or b is None:
        return a if operator == ">>" else None
    bounds = {"+": a + b, "*": a * b, "/": a, "%": b, ">>": a, "|": _LARGEST, "^": _LARGEST}
    bound = bounds.get(operator)
    return bound if bound is not None and bound <= _LARGEST else None


def _rising_counter(loop: tree.Loop) -> tree.Declare | None:
    """The `int i = start` of `for (int i = start; i < end; i++)`, if nothing else writes i."""
    match loop.start.statements, loop.condition, loop.step.statements:
        case (
            [tree.Declare(variable=counter, value=Expression()) as start],
            tree.Binary(operator="<", left=tree.Name(variable=tested)),
            [tree.Assign(target=tree.Name(variable=stepped), operator="+", increment=True)],
        ) if counter is tested is stepped and counter.type is types.INT:
            places = walk.written_places(loop.body) if loop.body.traits & has.EFFECT else []
            if all(walk.root(place) is not counter for place in places):
                return start
    return None
