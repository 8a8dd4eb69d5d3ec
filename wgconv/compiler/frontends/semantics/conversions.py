"""Implicit conversions, and the choice among overloads that they decide."""

from __future__ import annotations

from collections.abc import Sequence

from wgconv.compiler.ir import build, types
from wgconv.compiler.ir.builtins import Overload
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import FLOAT, INT, Matrix, Scalar, Type


def _scalar_cost(source: Scalar, target: Scalar) -> int | None:
    if source is target:
        return 0
    if "b" in (source.kind, target.kind) or target.bits < source.bits:
        return None
    if source.kind == "f":
        return 2 + (target.bits == 64) if target.kind == "f" else None
    if target.kind == "f":
        return {32: 8, 16: 9, 64: 10}[target.bits]
    if target.bits == source.bits:
        return 5 if target.kind == "u" else None
    return 2 if target is INT else 4 if target.kind == source.kind else 6


def cost(source: Type, target: Type) -> int | None:
    """How far an implicit conversion goes: 0 for none, and None if GLSL has no such conversion."""
    if source == target:
        return 0
    have, want = types.scalar_of(source), types.scalar_of(target)
    if have is None or want is None or (isinstance(source, Matrix) and want.kind != "f"):
        return None
    return _scalar_cost(have, want) if types.with_scalar(source, want) is target else None


def common(left: Scalar, right: Scalar) -> Scalar | None:
    """The type in which an operator works on two others."""
    for target in (left, right, FLOAT, types.DOUBLE):
        if _scalar_cost(left, target) is not None and _scalar_cost(right, target) is not None:
            return target
    return None


def coerce(value: Expression, type: Type, position: Position, purpose: str) -> Expression:
    """Convert implicitly. `purpose` names what needs the type: "the condition"."""
    if value.type == type:
        return value
    if cost(value.type, type) is None:
        raise error(position, f"{purpose} must be {type}, not {value.type}")
    return build.convert(value, types.component(type))


def best_overloads(candidates: Sequence[Overload], given: Sequence[Type]) -> list[int]:
    """The indices of the overloads that need the least conversion."""
    totals = {}
    for number, signature in enumerate(candidates):
        if len(signature.parameters) == len(given):
            total = _total_cost(signature, given)
            if total is not None:
                totals[number] = total
    least = min(totals.values(), default=0)
    return [number for number, total in totals.items() if total == least]


def _total_cost(signature: Overload, given: Sequence[Type]) -> int | None:
    total = 0
    for have, want, direction in zip(
        given, signature.parameters, signature.directions, strict=True
    ):
        step = cost(want, have) if direction == "out" else cost(have, want)
        if step is None or (step and direction in ("inout", "atomic")):
            return None
        total += step
    return total
