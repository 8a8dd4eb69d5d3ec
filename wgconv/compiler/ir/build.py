"""Short ways to make the typed nodes that the checker and the passes need most."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir import tree, types, values
from wgconv.compiler.ir.module import IN_FUNCTION, POINTERS, Space, Variable
from wgconv.compiler.ir.tree import Block, Expression, Literal, Statement
from wgconv.compiler.ir.types import BOOL, INT, UINT, Scalar, Struct, Type
from wgconv.compiler.ir.values import Value

COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
NOTHING = tree.Construct(types.VOID, [])
"""The result of a sequence that has none."""
_STAGE = has.RUNTIME | has.OVERRIDE | has.SPECIALIZED


def known(expression: Expression) -> Value | None:
    """Its value, if that is final."""
    return None if expression.traits & has.OVERRIDE else expression.value


def number(type: Type, value: float) -> Expression:
    """A scalar, or a vector with that number in every component."""
    return Literal(type, values.construct(type, [value]))


def uint(value: int) -> Literal:
    return Literal(UINT, value)


def name(variable: Variable) -> tree.Name:
    return tree.Name(variable.type, variable)


def binary(operator: str, left: Expression, right: Expression | int) -> Expression:
    """An operator on scalars or vectors. A plain number takes the left side's scalar type."""
    if isinstance(right, int):
        right = number(UINT if operator in ("<<", ">>") else types.component(left.type), right)
    type = left.type if isinstance(right.type, Scalar) or operator in ("<<", ">>") else right.type
    if operator in COMPARISONS:
        type = types.with_scalar(type, BOOL)
    return tree.Binary(type, operator, left, right)


def operation(assignment: tree.Assign) -> tree.Binary:
    """The `a + b` of `a += b`."""
    target = assignment.target
    return tree.Binary(target.type, assignment.operator, target, assignment.value)


def negate(condition: Expression) -> Expression:
    if isinstance(condition, tree.Unary):
        return condition.operand
    if isinstance(condition, tree.Binary) and condition.operator in COMPARISONS:
        scalar = types.scalar_of(condition.left.type)
        if condition.operator == "!=" or scalar is None or scalar.kind != "f":  # Mind NaN.
            opposite = (">=", "<=", ">", "<", "!=", "==")[COMPARISONS.index(condition.operator)]
            return tree.Binary(condition.type, opposite, condition.left, condition.right)
    return tree.Unary(condition.type, "!", condition)


def convert(expression: Expression, scalar: Scalar) -> Expression:
    """The same shape, made of another scalar."""
    if types.scalar_of(expression.type) is scalar:
        return expression
    type = types.with_scalar(expression.type, scalar)
    if isinstance(expression, Literal):
        return Literal(type, values.convert(expression.value, scalar), expression.hexadecimal)
    return tree.Construct(type, [expression])


def splat(expression: Expression, size: int) -> Expression:
    if size == 1 or not isinstance(expression.type, Scalar):
        return expression
    return tree.Construct(types.vector(expression.type, size), [expression])


def bitcast(expression: Expression, scalar: Scalar) -> Expression:
    """The same bits as another type of the same width."""
    source = types.component(expression.type)
    if source is scalar or (source.is_integer and scalar.is_integer):
        return convert(expression, scalar)
    type = types.with_scalar(expression.type, scalar)
    if known(expression) is not None:
        return Literal(type, values.reinterpret(expression.value, source, type))
    return tree.Native(type, "bitcast", [expression])


def select(otherwise: Expression, then: Expression, condition: Expression) -> Expression:
    return tree.Native(then.type, "select", [otherwise, then, condition])


def precise(operation: Expression) -> Expression:
    """An operation that must not be fused with another, nor reordered."""
    if known(operation) is not None:
        return operation
    return tree.Builtin(operation.type, "precise", [operation], has.PRECISE | has.RUNTIME)


def swizzle(base: Expression, components: Iterable[int], letters: str = "xyzw") -> Expression:
    """Components of a vector, or copies of a scalar."""
    chosen = tuple(components)
    if isinstance(base.type, Scalar):
        return splat(base, len(chosen))
    if isinstance(base, tree.Swizzle):
        return swizzle(base.base, [base.components[i] for i in chosen], letters)
    if chosen == tuple(range(types.size_of(base.type))):
        return base
    type = types.vector(types.component(base.type), len(chosen))
    pure = not base.traits & has.EFFECT
    parts = base.arguments if isinstance(base, tree.Construct) and pure else []
    if len(parts) == types.size_of(base.type) and len(set(chosen)) == len(chosen):
        parts = [parts[i] for i in chosen]
        return parts[0] if len(parts) == 1 else tree.Construct(type, parts)
    return tree.Swizzle(type, base, chosen, letters)


def index(base: Expression, at: Expression | int) -> Expression:
    at = Literal(INT, at) if isinstance(at, int) else at
    return tree.Index(types.element_of(base.type), base, at)


def member(base: Expression, field: str) -> Expression:
    assert isinstance(base.type, Struct)
    return tree.Member(base.type.fields[field].type, base, field)


def reference(place: Expression) -> tree.Reference:
    return tree.Reference(place.type, place)


def splice(statements: Iterable[Statement]) -> Block:
    return Block(list(statements), spliced=True)


def when(condition: Expression, *statements: Statement) -> tree.If:
    return tree.If([(condition, Block(list(statements)))])


def sequence(before: list[Statement], result: Expression) -> Expression:
    return tree.Sequence(result.type, Block(before), result) if before else result


def adopt(variable: Variable, value: Expression) -> None:
    """Let a variable that is never written again stand for its initializer's value."""
    variable.value = value.value
    variable.traits = value.traits & _STAGE


def let(wish: str, value: Expression, into: list[Statement]) -> Expression:
    """Declare a temporary that holds a value, and name it."""
    variable = Variable(wish, value.type)
    adopt(variable, value)
    into.append(tree.Declare(variable, value))
    return name(variable)


def var(wish: str, type: Type, value: Expression | None, into: list[Statement]) -> Expression:
    """Declare a temporary that can be assigned to, and name it."""
    variable = Variable(wish, type, written=True)
    into.append(tree.Declare(variable, value))
    return name(variable)


def is_fixed(expression: Expression) -> bool:
    """Whether it is cheap, and has the same value wherever it is evaluated."""
    while isinstance(expression, (tree.Member, tree.Swizzle)):
        expression = expression.base
    if not isinstance(expression, tree.Name):
        return isinstance(expression, Literal)
    variable = expression.variable
    if variable.space in IN_FUNCTION:
        return not variable.written and variable.space not in POINTERS
    return variable.space not in (Space.PRIVATE, Space.WORKGROUP, Space.STORAGE)


def keep(wish: str, value: Expression, into: list[Statement]) -> Expression:
    """A value as it is now, to be used later or more than once."""
    return value if is_fixed(value) else let(wish, value, into)


def pin(place: Expression, into: list[Statement]) -> Expression:
    """A place with its indices evaluated now, so that it stays the same place."""
    if isinstance(place, tree.Index):
        base = pin(place.base, into)
        return tree.Index(place.type, base, keep("index", place.index, into))
    if isinstance(place, (tree.Member, tree.Swizzle)):
        return place.map(lambda base: pin(base, into))
    return place


def repeat(count: Expression | int, body: Callable[[Expression], list[Statement]]) -> Statement:
    """`for (var i = 0u; i < count; i++) { body(i) }`"""
    start: list[Statement] = []
    counter = var("i", UINT, uint(0), start)
    step = tree.Assign(counter, uint(1), "+", increment=True)
    return tree.Loop(Block(start), binary("<", counter, count), Block(body(counter)), Block([step]))
