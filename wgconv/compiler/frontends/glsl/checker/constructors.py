"""GLSL's constructors, as the stricter `tree.Construct`."""

from __future__ import annotations

from wgconv.compiler.frontends.semantics import cooperative
from wgconv.compiler.frontends.semantics.conversions import coerce
from wgconv.compiler.ir import build, tree, types
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.tree import Expression, Statement
from wgconv.compiler.ir.types import (
    Array,
    Cooperative,
    ImageType,
    Matrix,
    Scalar,
    Struct,
    Type,
    Vector,
)


def construct(type: Type, arguments: list[Expression], position: Position) -> Expression:
    if not arguments:
        raise error(position, f"the constructor of {type} needs arguments")
    if isinstance(type, (Array, Struct)):
        return from_parts(type, arguments, position)
    if isinstance(type, Cooperative):
        return cooperative.construct(type, arguments, position)
    if isinstance(type, ImageType) and type.kind == "sampler":
        return _combine(type, arguments, position)
    if not isinstance(type, (Scalar, Vector, Matrix)):
        raise error(position, f"{type} has no constructor")
    for argument in arguments:
        if types.scalar_of(argument.type) is None:
            raise error(position, f"{type} cannot be made from {argument.type}")

    first = arguments[0]
    before: list[Statement] = []
    if len(arguments) == 1 and isinstance(type, Matrix) and not isinstance(first.type, Vector):
        return build.sequence(before, _resize(type, first, before))
    if len(arguments) == 1 and isinstance(first.type, Scalar):
        return build.splat(build.convert(first, types.component(type)), types.size_of(type))
    sizes = [types.size_of(argument.type) for argument in arguments]
    wanted = types.size_of(type)
    if not sum(sizes[:-1]) < wanted <= sum(sizes):
        raise error(position, f"{type} takes {wanted} components, not {sum(sizes)}")
    return build.sequence(before, _gather(type, arguments, before))


def part_types(type: Type, count: int, position: Position) -> list[Type]:
    """The types of the items that make up an aggregate, when that many are given."""
    if isinstance(type, Struct):
        parts = [field.type for field in type.fields.values()]
    elif isinstance(type, (Array, Vector, Matrix)):
        parts = [types.element_of(type)] * min(types.length_of(type) or count, count + 1)
    else:
        raise error(position, f"{type} cannot be initialized with a list")
    if len(parts) != count or not count:
        wanted = len(parts) if isinstance(type, Struct) else types.length_of(type) or "some"
        raise error(position, f"{type} takes {wanted} items, not {count}")
    return parts


def from_parts(type: Type, parts: list[Expression], position: Position) -> Expression:
    """An aggregate from its members or elements. They give any length that was left open."""
    if isinstance(type, Array) and parts:
        type = Array(complete(type.element, parts[0].type), type.length or len(parts))
    wanted = part_types(type, len(parts), position)
    converted = [
        coerce(part, part_type, position, f"item {number} of {type}")
        for number, (part, part_type) in enumerate(zip(parts, wanted, strict=True), start=1)
    ]
    return tree.Construct(type, converted)


def complete(type: Type, example: Type) -> Type:
    """A type with its open array lengths taken from an example."""
    if isinstance(type, Array) and isinstance(example, Array):
        return Array(complete(type.element, example.element), type.length or example.length)
    return type


def _combine(type: ImageType, arguments: list[Expression], position: Position) -> Expression:
    texture = types.BY_NAME[type.name.replace("sampler", "texture").removesuffix("Shadow")]
    if [argument.type for argument in arguments] != [texture, types.SAMPLER]:
        raise error(position, f"{type} is made from a {texture} and a sampler")
    return tree.Construct(type, arguments)


def _resize(type: Matrix, source: Expression, before: list[Statement]) -> Expression:
    """A matrix from a scalar, which fills its diagonal, or from another matrix."""
    source = build.convert(source, type.scalar)
    if source.type is type:
        return source
    if source.value == 0 and isinstance(source, tree.Literal):
        return tree.Literal(type, ((source.value,) * type.rows,) * type.columns)
    source = build.keep("source", source, before)
    columns = rows = 0
    diagonal = source
    if isinstance(source.type, Matrix):
        columns, rows = source.type.columns, source.type.rows
        diagonal = build.number(type.scalar, 1)
    result: list[Expression] = []
    for column in range(type.columns):
        copied = min(rows, type.rows) if column < columns else 0
        parts = [build.swizzle(build.index(source, column), range(copied))] if copied else []
        for row in range(copied, type.rows):
            parts.append(diagonal if row == column else build.number(type.scalar, 0))
        result.append(_join(types.element_of(type), parts))
    return tree.Construct(type, result)


def _gather(type: Type, arguments: list[Expression], before: list[Statement]) -> Expression:
    """Take components from the arguments in order, until the type is full."""
    scalar = types.component(type)
    given = {argument.type for argument in arguments}
    if isinstance(type, Matrix):
        sizes = {0 if isinstance(each, Matrix) else types.size_of(each) for each in given}
        splits = sizes not in ({1}, {type.rows})
    else:
        splits = any(isinstance(each, Matrix) for each in given)
    if splits:  # Each is read in several places, but must be evaluated once and in order.
        arguments = [build.keep("part", argument, before) for argument in arguments]
        arguments = [piece for argument in arguments for piece in _pieces(argument, type)]
    parts, missing = [], types.size_of(type)
    for argument in arguments:
        if missing:
            taken = min(missing, types.size_of(argument.type))
            parts.append(build.convert(build.swizzle(argument, range(taken)), scalar))
            missing -= taken
    return _join(type, parts)


def _pieces(value: Expression, target: Type) -> list[Expression]:
    if isinstance(value.type, Matrix):
        columns = [build.index(value, column) for column in range(value.type.columns)]
        return [piece for column in columns for piece in _pieces(column, target)]
    if isinstance(target, Matrix):
        return [build.swizzle(value, [i]) for i in range(types.size_of(value.type))]
    return [value]


def _join(type: Type, parts: list[Expression]) -> Expression:
    return parts[0] if len(parts) == 1 else tree.Construct(type, parts)
