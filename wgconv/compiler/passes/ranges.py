"""Range analysis of integers. It spares `%` its correction of sign, and an index its clamp."""

from __future__ import annotations

import math
from collections import ChainMap, Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from wgconv.compiler.ir import build, tree, types, values, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Function, Module, Space, Variable
from wgconv.compiler.ir.tree import Expression

_LARGEST = (1 << 31) - 1
"""As a bound, it says only that a value is taken not to be negative, as a global id is."""
_LOCAL_IDS = 1 << 16
_MAX_DEPTH = 24


class _Counter(NamedTuple):
    """A variable that only `for (...; variable + lead < end; variable += stride)` changes."""

    variable: Variable
    start: Expression
    lead: int
    end: Expression
    stride: Expression
    is_private: bool
    """Whether the loop's head declares it, so that its value at the exit is never seen."""


class Ranges:
    """The bounds of one function's integers."""

    def __init__(self, module: Module, function: Function) -> None:
        self._capabilities, self._body = module.capabilities, function.body
        self._local_size = [int(build.known(size) or _LOCAL_IDS) for size in module.local_size]
        self._bounds: ChainMap[Variable, int | None] = ChainMap()

    def is_natural(self, node: Expression) -> bool:
        return self.bound(node) is not None

    def is_below(self, node: Expression, limit: int) -> bool:
        """Whether it is sure to lie from 0 to `limit - 1`."""
        bound = self.bound(node)
        return bound is not None and bound < min(limit, _LARGEST)

    @contextmanager
    def given(self, condition: Expression) -> Iterator[None]:
        """The bounds in a branch that runs only if the condition holds."""
        outer, self._bounds = self._bounds, self._bounds.new_child()
        self._assume(condition)
        yield
        self._bounds = outer

    def _assume(self, condition: Expression) -> None:
        match condition:
            case tree.Binary(operator="&&", left=left, right=right):
                self._assume(left)
                self._assume(right)
            case tree.Binary(operator="<", left=tree.Name(variable=variable) as name, right=end):
                if not self._holds_still(variable) or not self.is_below(end, _LARGEST):
                    return
                bound, limit = self.bound(name), self.bound(end) or 1
                if bound is not None or name.type is types.UINT:
                    self._bounds[variable] = limit - 1 if bound is None else min(bound, limit - 1)

    def _holds_still(self, variable: Variable) -> bool:
        """Whether no branch that can see it changes it."""
        source = self._sources.get(variable)
        return source.is_private if isinstance(source, _Counter) else source is not None

    def bound(self, node: Expression, depth: int = 0) -> int | None:
        """The most that any component can be, or None if it may be negative as an int."""
        scalar = types.scalar_of(node.type)
        if scalar is None or not scalar.is_integer or depth > _MAX_DEPTH:
            return None
        if (value := build.known(node)) is not None:
            numbers = values.flatten(value)
            return max(numbers) if min(numbers) >= 0 and max(numbers) <= _LARGEST else None
        if scalar.is_narrow:
            return None
        match node:
            case tree.Name(variable=variable) if variable.space is Space.INPUT:
                return self._input(variable.name, (0, 1, 2))
            case tree.Swizzle(base=tree.Name(variable=variable)) if variable.space is Space.INPUT:
                return self._input(variable.name, node.components)
            case tree.Name(variable=variable) if variable in self._sources:
                if variable not in self._bounds:
                    self._bounds[variable] = self._variable(self._sources[variable], depth + 1)
                return self._bounds[variable]
            case tree.Swizzle(base=inner) | tree.Construct(arguments=[inner]):
                return self.bound(inner, depth + 1)
            case tree.Binary():
                return _binary(node, *(self.bound(x, depth + 1) for x in (node.left, node.right)))
        return None

    def _input(self, name: str, axes: tuple[int, ...]) -> int | None:
        invocations = min(math.prod(self._local_size), _LOCAL_IDS)
        least, most = self._capabilities.subgroup_sizes
        match name:
            case "gl_LocalInvocationID":
                return max(self._local_size[axis] for axis in axes) - 1
            case "gl_LocalInvocationIndex":
                return invocations - 1
            case "gl_SubgroupInvocationID":
                return most - 1
            case "gl_SubgroupID":  # Only with matrices are subgroups known to be full.
                return (invocations - 1) // (least if self._capabilities.subgroup_matrices else 1)
        return None if name.endswith("Mask") else _LARGEST

    @cached_property
    def _sources(self) -> dict[Variable, Expression | _Counter]:
        """The value of each local that has only one, and how each rising counter moves."""
        sources: dict[Variable, Expression | _Counter] = {}
        starts: dict[Variable, Expression] = {}
        writes = Counter(map(walk.root, walk.written_places(self._body)))
        for node in walk.find(self._body):
            if isinstance(node, tree.Declare) and node.value:
                (starts if node.variable.written else sources)[node.variable] = node.value
        for node in walk.find(self._body, has.LOOP):
            counter = _rising_counter(node, starts) if isinstance(node, tree.Loop) else None
            if counter is not None and writes[counter.variable] == 1:
                sources[counter.variable] = counter
        return sources

    def _variable(self, source: Expression | _Counter, depth: int) -> int | None:
        if isinstance(source, Expression):
            return self.bound(source, depth)
        assumed = self._bounds
        if not source.is_private:  # It may have been stepped when other conditions held.
            self._bounds = ChainMap(assumed.maps[-1])
        bound = self._counter(source, depth)
        self._bounds = assumed
        return bound

    def _counter(self, source: _Counter, depth: int) -> int | None:
        first, end, stride = (
            self.bound(x, depth) for x in (source.start, source.end, source.stride)
        )
        limit = _LARGEST if end is None else end
        in_body = limit if limit == _LARGEST else max(0, limit - 1 - source.lead)
        if source.is_private and source.variable.type is types.UINT and not source.lead:
            return None if end is None else in_body
        if first is None or stride is None or (end is None and source.variable.type is types.UINT):
            return None
        at_exit = max(first, limit - 1 - source.lead + stride)
        if at_exit + source.lead > _LARGEST:  # It may wrap around.
            return None
        return in_body if source.is_private else at_exit


def _binary(node: tree.Binary, a: int | None, b: int | None) -> int | None:
    operator, constant = node.operator, build.known(node.right)
    if not isinstance(constant, int) or constant <= 0:
        constant = None
    if operator == "&":
        return min((bound for bound in (a, b) if bound is not None), default=None)
    if operator == "%" and constant and b and (a is not None or node.type is types.UINT):
        return b - 1
    if a is None:
        return None
    if operator == ">>":
        return a >> (constant % 32) if constant and a < _LARGEST else a
    if b is None:
        return None
    bounds = {
        "+": a + b,
        "*": a * b,
        "/": a // constant if constant and a < _LARGEST else a,
        "%": b,
        "<<": a << b if b < 32 else math.inf,
        **dict.fromkeys("|^", (1 << max(a, b).bit_length()) - 1),
    }
    bound = bounds.get(operator, math.inf)
    return int(bound) if bound <= _LARGEST else None


def _rising_counter(loop: tree.Loop, starts: dict[Variable, Expression]) -> _Counter | None:
    """`starts` has the values that variables are declared with."""
    match loop.condition, loop.step.statements:
        case (
            tree.Binary(operator="<", left=tested, right=end),
            [tree.Assign(target=tree.Name(variable=counter), value=stride, operator="+")],
        ) if counter in starts and counter.type in (types.INT, types.UINT):
            lead = 0
            if isinstance(tested, tree.Binary) and tested.operator == "+":
                lead = build.known(tested.right) or -1
                tested = tested.left
            is_tested = isinstance(tested, tree.Name) and tested.variable is counter
            if is_tested and lead >= 0 and counter not in walk.named(end):
                head = loop.start.statements
                is_private = any(
                    isinstance(x, tree.Declare) and x.variable is counter for x in head
                )
                is_private &= len(head) == 1
                return _Counter(counter, starts[counter], lead, end, stride, is_private)
    return None
