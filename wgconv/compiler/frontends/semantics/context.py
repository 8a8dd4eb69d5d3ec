"""What the checker knows at a point of the source."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeAlias

from wgconv.compiler.ir import build, builtins, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Function, Space, Variable
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.types import UINT, Opaque, Struct, Type
from wgconv.compiler.options import Options
from wgconv.errors import TranslationError


class Unsupported(Exception):
    """Valid GLSL that WGSL cannot express. It becomes a `tree.UnsupportedStatement`."""

    def __init__(self, position: Position, feature: str) -> None:
        self.position = position
        self.feature = feature

    @property
    def cause(self) -> str:
        if self.feature.startswith(types.RARE_EXTENSIONS):
            return f"wgconv does not translate {self.feature}"
        return f"WGSL cannot express {self.feature}"


@dataclass(frozen=True, slots=True)
class UnsupportedSymbol:
    """A name whose declaration WGSL cannot express. Only its use is refused."""

    feature: str


@dataclass(frozen=True, slots=True)
class DeclaredMember:
    """A member of a block that has no instance name."""

    block: Variable
    name: str


Symbol: TypeAlias = Variable | DeclaredMember | UnsupportedSymbol | Struct | Opaque | list[Function]


@dataclass(slots=True)
class Axis:
    """One axis of the local size, as the layout qualifiers give it."""

    size: tree.Expression | None = None
    id: int | None = None


@dataclass
class Context:
    options: Options
    pinned: frozenset[str]
    """The specialization constants that stand where WGSL allows no override."""
    implied: dict[str, int]
    """The values that the caller's local size gives to constants. It lasts from round to round."""
    lengths: dict[Position, int]
    """The lengths of arrays that were declared with none. It lasts from round to round too."""
    implicit: set[Variable] = field(default_factory=set)
    """Those arrays, until a second declaration gives them a length."""
    to_pin: set[str] = field(default_factory=set)
    """Those of that kind that this round has found."""
    scopes: list[dict[str, Symbol]] = field(default_factory=lambda: [{}])
    items: list[Variable | Struct | Function] = field(default_factory=list)
    binding_arrays: list[Variable] = field(default_factory=list)
    constants: list[Variable] = field(default_factory=list)
    given: set[Variable] = field(default_factory=set)
    """The specialization constants whose value the caller chose."""
    startup: list[tree.Statement] = field(default_factory=list)
    """The initializers of globals that must run at the top of main."""
    axes: list[Axis] = field(default_factory=lambda: [Axis(), Axis(), Axis()])
    local_size: list[tree.Expression] = field(default_factory=list)
    workgroup_size: tree.Expression | None = None
    """gl_WorkGroupSize, once it has been used."""
    restrictions: dict[tuple[Variable, str], str] = field(default_factory=dict)
    """readonly or writeonly, for a variable's member, or for "" the whole of it."""
    complexities: dict[Struct, tuple[int, int]] = field(default_factory=dict)
    function: Function | None = None
    defined: set[Function] = field(default_factory=set)
    writers: set[Function] = field(default_factory=set)
    """The functions that have an effect by themselves, whatever they call."""
    errors: list[TranslationError] = field(default_factory=list)
    """The mistakes after which checking could go on."""
    inputs: dict[str, Variable] = field(init=False)

    def __post_init__(self) -> None:
        self.inputs = {
            name: Variable(name, type, Space.INPUT, readonly=True)
            for name, type in builtins.INPUTS.items()
        }

    @contextmanager
    def scope(self) -> Iterator[None]:
        self.scopes.append({})
        try:
            yield
        finally:
            self.scopes.pop()

    def lookup(self, name: str) -> Symbol | None:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        return self.inputs.get(name)

    def declare(self, name: str, symbol: Symbol, position: Position) -> None:
        if name in self.scopes[-1]:
            raise error(position, f"{name} is already declared in this scope")
        if name in types.BY_NAME and types.BY_NAME[name] in _CORE_TYPES:
            raise error(position, f"{name} is a type and cannot be declared")
        self.scopes[-1][name] = symbol

    def visible(self) -> list[str]:
        return [name for scope in self.scopes for name in scope] + list(self.inputs)

    def note_effect(self) -> None:
        if self.function is not None:
            self.writers.add(self.function)

    def pin(self, expression: tree.Expression) -> None:
        """Ask for the overrides in an expression to be folded in the next round."""
        self.to_pin.update(each.name for each in self._sources(expression, has.OVERRIDE))

    def is_given(self, expression: tree.Expression) -> bool:
        """Whether the caller chose every specialization constant that it depends on."""
        return self._sources(expression, has.SPECIALIZED) <= self.given

    def _sources(self, expression: tree.Expression, trait: int) -> set[Variable]:
        pending = [expression]
        seen: set[Variable] = set()
        while pending:
            for variable in walk.named(pending.pop(), trait) - seen:
                seen.add(variable)
                if variable.initializer is not None:
                    pending.append(variable.initializer)
        return seen.intersection(self.constants)


_CORE_TYPES = (types.VOID, types.BOOL, types.INT, UINT, types.FLOAT)
_MAX_COPYING_DIVISIONS = 4
"""In one override. Making them safe repeats their operands, which nesting would multiply."""


def require_expressible(type: Type, position: Position) -> None:
    if feature := types.unsupported_feature(type):
        raise Unsupported(position, feature)


def suggestion(name: str, candidates: Iterable[str]) -> str:
    close = difflib.get_close_matches(name[:100], list(candidates), n=1, cutoff=0.75)
    return f"; did you mean {close[0]}?" if close else ""


def fits_an_override(expression: tree.Expression) -> bool:
    """Whether WGSL can evaluate it when a pipeline is made, for any values, without failing."""
    copying = 0
    for node in walk.find(expression, has.OVERRIDE):
        if isinstance(node, tree.Name) and node.variable.space is Space.OVERRIDE:
            continue
        simple = (tree.Binary, tree.Unary, tree.Conditional, tree.Construct)
        if not isinstance(node, simple) or node.type not in (types.BOOL, types.INT, UINT):
            return False
        if isinstance(node, tree.Binary) and node.operator == "<<":
            return False
        if isinstance(node, tree.Binary) and node.operator in ("/", "%"):
            copying += node.operator == "%" or build.known(node.right) is None
            if copying > _MAX_COPYING_DIVISIONS:
                return False
        for child in walk.children(node):
            assert isinstance(child, tree.Expression)
            if child.type not in (types.BOOL, types.INT, UINT):
                return False
    return True


def is_plain_constant(expression: tree.Expression) -> bool:
    """Whether it is constant whatever the specialization."""
    return build.known(expression) is not None and not expression.traits & has.SPECIALIZED
