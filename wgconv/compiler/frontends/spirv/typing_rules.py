"""What operations share. In SPIR-V an operation says whether it is signed, and in the IR a type."""

from __future__ import annotations

import functools

from wgconv.compiler.frontends.spirv.errors import InvalidInstruction
from wgconv.compiler.ir import build, builtins, tree, types
from wgconv.compiler.ir.tree import Expression, Statement
from wgconv.compiler.ir.types import Scalar, Type, Vector

_MAX_TRIVIAL_DEPTH = 4
_KINDS = {"b": "booleans", "f": "floats", "i": "integers", "u": "integers", "iu": "integers"}


def scalar_in(type: Type, kinds: str) -> Scalar:
    """What a scalar or a vector is made of, which must be of one of the kinds."""
    scalar = type.scalar if isinstance(type, Vector) else type
    if not isinstance(scalar, Scalar) or scalar.kind not in kinds:
        raise InvalidInstruction(f"it takes {_KINDS.get(kinds, 'numbers')}, not {type}")
    return scalar


def with_kind(type: Type, kind: str) -> Type:
    """An integer type as signed ("i") or unsigned ("u"). For "f" and "b" it is only checked."""
    if kind in "iu":
        return types.with_scalar(type, types.SCALARS[f"{kind}{scalar_in(type, 'iu').bits}"])
    scalar_in(type, kind)
    return type


def as_kind(value: Expression, kind: str) -> Expression:
    return as_type(value, with_kind(value.type, kind))


def as_type(value: Expression, type: Type) -> Expression:
    """The same bits as a type that may differ from the value's own in its sign alone."""
    if value.type is type or value.type == type:
        return value
    if not _differ_in_sign(value.type, type):
        raise InvalidInstruction(f"{type} was expected, not {value.type}")
    if isinstance(value, tree.Construct) and [x.type for x in value.arguments] == [type]:
        return value.arguments[0]
    return build.convert(value, types.component(type))


def _differ_in_sign(first: Type, second: Type) -> bool:
    a, b = types.scalar_of(first), types.scalar_of(second)
    if a is None or b is None or not (a.is_integer and b.is_integer):
        return False
    return a.bits == b.bits and types.with_scalar(first, b) is second


def as_int32(value: Expression, scalar: Scalar = types.INT) -> Expression:
    """A count or a coordinate, which may be an integer of any type."""
    if scalar_in(value.type, "iu").bits == 32:
        return as_type(value, types.with_scalar(value.type, scalar))
    return build.convert(value, scalar)


def builtin(name: str, *arguments: Expression, traits: int = 0) -> Expression:
    """A call of the overload that takes exactly these arguments."""
    given = tuple(argument.type for argument in arguments)
    result = overloads(name).get(given)
    if result is None:
        raise InvalidInstruction(f"there is no {name}({', '.join(map(str, given))})")
    return tree.Builtin(result, name, list(arguments), traits)


@functools.cache
def overloads(name: str) -> dict[tuple[Type, ...], Type]:
    return {each.parameters: each.result for each in builtins.signatures(name)}


def reusable(value: Expression, before: list[Statement]) -> Expression:
    """A value that one expression may name several times."""
    if value.value is not None or is_trivial(value):
        return value
    return build.let("operand", value, before)


def is_trivial(value: Expression) -> bool:
    """Whether it only names something, so that a `let` would not make it shorter."""
    if value.depth > _MAX_TRIVIAL_DEPTH:
        return False
    while isinstance(value, (tree.Member, tree.Swizzle, tree.Index)):
        if isinstance(value, tree.Index) and not is_trivial(value.index):
            return False
        value = value.base
    return isinstance(value, (tree.Name, tree.Literal))
