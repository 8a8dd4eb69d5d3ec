"""Making vectors, matrices, arrays and structs, and taking them apart."""

from __future__ import annotations

from collections.abc import Sequence

from wgconv.compiler.frontends.spirv.errors import InvalidInstruction, require
from wgconv.compiler.frontends.spirv.typing_rules import as_type, reusable
from wgconv.compiler.ir import build, tree, types, values
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.tree import Expression, Literal, Statement
from wgconv.compiler.ir.types import Array, Cooperative, Matrix, Struct, Type, Vector

_UNDEFINED_COMPONENT = 0xFFFFFFFF


def zero(type: Type) -> Expression:
    if isinstance(type, Cooperative):
        return tree.Construct(type, [zero(type.scalar)])
    if isinstance(type, (Array, Struct)):
        return tree.Construct(type, [])
    return Literal(type, values.construct(type, [0] * types.size_of(type)))


def part_types(type: Type, count: int) -> list[Type]:
    """Those of a composite that is said to have so many parts."""
    if isinstance(type, Struct) and count == len(type.fields):
        return [field.type for field in type.fields.values()]
    if isinstance(type, (Array, Matrix, Vector)) and count == types.length_of(type):
        return [types.element_of(type)] * count
    raise InvalidInstruction(f"{type} cannot be made of {count} parts")


def construct(type: Type, parts: Sequence[Expression]) -> Expression:
    if isinstance(type, Vector):
        for part in parts:
            is_component = not isinstance(part.type, Matrix)
            if not is_component or types.scalar_of(part.type) is not type.scalar:
                raise InvalidInstruction(f"{type} cannot be made of {part.type}")
        part_types(type, sum(types.size_of(part.type) for part in parts))
        if len(parts) == type.size and all(part is parts[0] for part in parts):
            return _folded(build.splat(parts[0], type.size))
        parts = _joined(parts)
        return parts[0] if len(parts) == 1 else _folded(tree.Construct(type, parts))
    pairs = zip(parts, part_types(type, len(parts)), strict=True)
    return _folded(tree.Construct(type, [as_type(part, wanted) for part, wanted in pairs]))


def _folded(whole: Expression) -> Expression:
    if isinstance(whole, tree.Construct) and all(isinstance(x, Literal) for x in whole.arguments):
        return Literal(whole.type, whole.value)
    return whole


def _joined(parts: Sequence[Expression]) -> list[Expression]:
    """`v.x, v.y` as `v.xy`."""
    joined: list[Expression] = []
    for part in parts:
        last = joined[-1] if joined else None
        match last, part:
            case tree.Swizzle() as last, tree.Swizzle() as part if are_same(last.base, part.base):
                joined[-1] = build.swizzle(part.base, last.components + part.components)
            case _:
                joined.append(part)
    return joined


def are_same(a: Expression, b: Expression) -> bool:
    """Whether two operands of one expression are written alike, and so have one value."""
    if a is b:
        return not a.traits & has.EFFECT
    if type(a) is not type(b) or a.type is not b.type:
        return False
    match a, b:
        case tree.Name(), tree.Name():
            return a.variable is b.variable
        case tree.Literal(), tree.Literal():
            return repr(a.constant) == repr(b.constant)
        case tree.Member(), tree.Member():
            return a.name == b.name and are_same(a.base, b.base)
        case tree.Swizzle(), tree.Swizzle():
            return a.components == b.components and are_same(a.base, b.base)
        case tree.Index(), tree.Index():
            return are_same(a.base, b.base) and are_same(a.index, b.index)
        case tree.Binary(), tree.Binary():
            is_same_operator = a.operator == b.operator
            return is_same_operator and are_same(a.left, b.left) and are_same(a.right, b.right)
    return False


def part(whole: Expression, number: int) -> Expression:
    """A part of a value or a place, by a number that must be in range."""
    type = whole.type
    if isinstance(type, Cooperative):
        return build.index(whole, number)
    if not isinstance(type, (Struct, Array, Matrix, Vector)):
        raise InvalidInstruction(f"{type} has no parts")
    length = len(type.fields) if isinstance(type, Struct) else types.length_of(type)
    if not 0 <= number < (length or 0):
        raise InvalidInstruction(f"{type} has no part {number}")
    if isinstance(type, Vector):
        return _swizzle(whole, [number])
    is_pure = not whole.traits & has.EFFECT
    if isinstance(whole, tree.Construct) and len(whole.arguments) == length and is_pure:
        return whole.arguments[number]
    if isinstance(type, Struct):
        return build.member(whole, list(type.fields)[number])
    return build.index(whole, number)


def extract(whole: Expression, numbers: Sequence[int]) -> Expression:
    for number in numbers:
        whole = part(whole, number)
    return whole


def _swizzle(vector: Expression, components: list[int]) -> Expression:
    chosen = build.swizzle(vector, components)
    return Literal(chosen.type, chosen.value) if isinstance(vector, Literal) else chosen


def shuffle(first: Expression, second: Expression, numbers: Sequence[int]) -> Expression:
    a, b = first.type, second.type
    if not (isinstance(a, Vector) and isinstance(b, Vector) and a.scalar is b.scalar):
        raise InvalidInstruction(f"it takes two vectors, not {a} and {b}")
    numbers = [0 if number == _UNDEFINED_COMPONENT else number for number in numbers]
    require(2 <= len(numbers) <= 4 and max(numbers) < a.size + b.size, "a component is missing")
    if first is second:
        return _swizzle(first, [number % a.size for number in numbers])
    runs: list[tuple[bool, list[int]]] = []
    for number in numbers:
        is_second = number >= a.size
        if not runs or runs[-1][0] != is_second:
            runs.append((is_second, []))
        runs[-1][1].append(number - a.size * is_second)
    before: list[Statement] = []
    sides = [first, second]
    for number, side in enumerate(sides):
        uses = sum(run[0] == number for run in runs)
        if uses > 1 or side.traits & has.EFFECT:
            sides[number] = reusable(side, before)
    parts = [_swizzle(sides[is_second], components) for is_second, components in runs]
    return build.sequence(before, construct(types.vector(a.scalar, len(numbers)), parts))


def copy_logical(value: Expression, type: Type) -> Expression:
    """The same value as a type that has the same shape under other names."""
    source = value.type
    before: list[Statement] = []
    if isinstance(type, Struct) and isinstance(source, Struct) and type is not source:
        value = reusable(value, before)
        wanted = enumerate(part_types(type, len(source.fields)))
        parts = [copy_logical(part(value, number), each) for number, each in wanted]
        return build.sequence(before, tree.Construct(type, parts))
    if isinstance(type, Array) and isinstance(source, Array) and type != source:
        require(type.length == source.length, f"{source} cannot be copied to {type}")
        value = reusable(value, before)
        copy = build.var("copy", type, None, before)

        def element(i: Expression) -> list[Statement]:
            converted = copy_logical(build.index(value, i), type.element)
            return [tree.Assign(build.index(copy, i), converted)]

        return build.sequence([*before, build.repeat(type.length or 0, element)], copy)
    return as_type(value, type)
