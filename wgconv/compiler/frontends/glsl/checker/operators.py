"""The types of the operators."""

from __future__ import annotations

from wgconv.compiler.frontends.semantics import cooperative
from wgconv.compiler.frontends.semantics.context import is_plain_constant
from wgconv.compiler.frontends.semantics.conversions import common
from wgconv.compiler.ir import build, tree, types, values
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import BOOL, Array, Cooperative, Matrix, Scalar, Type, Vector


def unary(operator: str, operand: Expression, position: Position) -> Expression:
    if isinstance(operand.type, Cooperative) and operator in "+-":
        sign = build.number(operand.type.scalar, -1)
        return operand if operator == "+" else cooperative.binary("*", operand, sign, position)
    scalar = types.scalar_of(operand.type)
    kinds = {"+": "iuf", "-": "iuf", "~": "iu", "!": "b"}[operator]
    if scalar is None or scalar.kind not in kinds or (operator == "!" and operand.type is not BOOL):
        raise error(position, f"the operator {operator} does not take {operand.type}")
    if operator == "+":
        return operand
    result = tree.Unary(operand.type, operator, operand)
    if operator == "-" and isinstance(operand, tree.Literal):
        return tree.Literal(operand.type, result.value)
    return result


def binary(operator: str, left: Expression, right: Expression, position: Position) -> Expression:
    if (left.type.traits | right.type.traits) & has.COOPERATIVE:
        return cooperative.binary(operator, left, right, position)
    given = left.type, right.type
    if operator not in ("<<", ">>"):
        left, right = balance(left, right)
    type = _result(operator, left.type, right.type)
    if type is None:
        raise error(position, f"the operator {operator} does not take {given[0]} and {given[1]}")
    result = tree.Binary(type, operator, left, right)
    if operator == "%" and is_plain_constant(result):
        # glslang folds a remainder as C does, while devices give it the sign of the divisor.
        folded = values.each(lambda a, b: a - b * values.divide(a, b), left.value, right.value)
        if folded != result.value:
            return tree.Literal(type, folded)
    return result


def balance(left: Expression, right: Expression) -> tuple[Expression, Expression]:
    """Convert two operands to one scalar type, if there is one for both."""
    first, second = types.scalar_of(left.type), types.scalar_of(right.type)
    if first is second or first is None or second is None:
        return left, right
    scalar = common(first, second)
    if scalar is None:
        return left, right
    return build.convert(left, scalar), build.convert(right, scalar)


def is_value(type: Type) -> bool:
    """Whether it can be copied and compared."""
    if isinstance(type, Array):
        return type.length is not None and is_value(type.element)
    return not isinstance(type, (types.ImageType, types.Opaque))


def _result(operator: str, left: Type, right: Type) -> Type | None:
    if operator in ("==", "!="):
        has_matrix = any(leaf.traits & has.COOPERATIVE for leaf in types.leaves(left))
        return BOOL if left == right and is_value(left) and not has_matrix else None
    if operator in ("&&", "||", "^^"):
        return BOOL if left is right is BOOL else None
    scalar, other = types.scalar_of(left), types.scalar_of(right)
    if scalar is None or other is None or scalar.kind == "b":
        return None
    if operator in ("<<", ">>"):
        fits = isinstance(right, Scalar) or types.size_of(left) == types.size_of(right)
        return left if scalar.is_integer and other.is_integer and fits else None
    if scalar is not other or (operator in "%&|^" and not scalar.is_integer):
        return None
    if operator in build.COMPARISONS:
        return BOOL if left is right is scalar else None
    if isinstance(left, Scalar) or isinstance(right, Scalar):
        return right if isinstance(left, Scalar) else left
    if operator == "*":
        match left, right:
            case Matrix(columns=inner, rows=rows), Matrix(columns=columns, rows=size):
                return types.matrix(scalar, columns, rows) if inner == size else None
            case Matrix(columns=inner, rows=rows), Vector(size=size):
                return types.vector(scalar, rows) if inner == size else None
            case Vector(size=size), Matrix(columns=columns, rows=inner):
                return types.vector(scalar, columns) if inner == size else None
    return left if left is right else None
