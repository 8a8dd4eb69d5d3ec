"""The types and the operations of GL_KHR_cooperative_matrix."""

from __future__ import annotations

from wgconv.compiler.frontends.semantics.context import Context, Unsupported
from wgconv.compiler.frontends.semantics.conversions import coerce
from wgconv.compiler.frontends.semantics.places import note_copy, note_read, note_write
from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.builtins import CONSTANTS
from wgconv.compiler.ir.module import Space
from wgconv.compiler.ir.positions import Position, error
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import INT, UINT, Array, Cooperative, Opaque, Scalar, Type, Vector

FUNCTIONS = ("coopMatLoad", "coopMatStore", "coopMatMulAdd")
_COMPONENTS = ("f16", "f32", "i8", "u8", "i32", "u32")
_MAX_SIDE = 256
_ON_DAWN_ONLY = (
    'cooperative matrices here; they need target="dawn", and to run, '
    'a Device(engine="dawn") whose adapter has subgroup matrices'
)


def matrix_type(
    context: Context, scalar: Type, parameters: list[Expression], position: Position
) -> Type:
    """`coopmat<scalar, scope, rows, columns, use>`, or an opaque type if WGSL has no such thing."""
    if not context.options.capabilities.subgroup_matrices:
        return Opaque("coopmat", _ON_DAWN_ONLY)
    scope, rows, columns, use = (_fixed(context, each, position) for each in parameters)
    if not isinstance(scalar, Scalar) or scalar.code not in _COMPONENTS:
        return Opaque("coopmat", f"cooperative matrices of {scalar}")
    if scope != CONSTANTS["gl_ScopeSubgroup"]:
        return Opaque("coopmat", "cooperative matrices whose scope is not gl_ScopeSubgroup")
    if use not in range(3):
        raise error(position, "a matrix's use must be gl_MatrixUseA, B or Accumulator")
    for side, size in zip(parameters[1:3], (rows, columns), strict=True):
        # A default of 0 only says that the host is expected to give a value.
        if size > _MAX_SIDE or (size < 1 and not side.traits & has.SPECIALIZED):
            raise error(position, f"a matrix's side must be from 1 to {_MAX_SIDE}, not {size}")
    return Cooperative(scalar, max(1, rows), max(1, columns), use)


def _fixed(context: Context, number: Expression, position: Position) -> int:
    """A constant that WGSL lets be no override."""
    if number.value is None or not (isinstance(number.type, Scalar) and number.type.is_integer):
        raise error(position, "a matrix's shape and layout must be constant integers")
    context.pin(number)
    return int(number.value)


def construct(type: Cooperative, arguments: list[Expression], position: Position) -> Expression:
    """A matrix that is filled with a scalar, or converted from another."""
    value = arguments[0]
    source = value.type
    if len(arguments) == 1 and isinstance(source, Scalar):
        return tree.Construct(type, [build.convert(value, type.scalar)])
    shape = (source.rows, source.columns) if isinstance(source, Cooperative) else None
    if len(arguments) == 1 and shape == (type.rows, type.columns):
        return value if source == type else tree.Construct(type, [value])
    raise error(position, f"{type} is made from a scalar, or from a matrix of its shape")


def length(context: Context, type: Cooperative) -> Expression:
    """How many of its elements each invocation holds."""
    least, most = context.options.capabilities.subgroup_sizes
    size = build.uint(least) if least == most else build.name(context.inputs["gl_SubgroupSize"])
    return build.convert(build.binary("/", build.uint(type.rows * type.columns), size), INT)


def binary(operator: str, left: Expression, right: Expression, position: Position) -> Expression:
    """Arithmetic element by element, or a product with a scalar."""
    type = left.type if isinstance(left.type, Cooperative) else right.type
    assert isinstance(type, Cooperative)
    if operator in ("+", "-", "*", "/") and left.type == right.type:
        return tree.Binary(type, operator, left, right)
    if operator == "*" and isinstance(right.type, Scalar):
        return tree.Binary(type, "*", left, coerce(right, type.scalar, position, "the factor"))
    if operator == "*" and isinstance(left.type, Scalar):
        return tree.Binary(type, "*", coerce(left, type.scalar, position, "the factor"), right)
    raise error(position, f"the operator {operator} does not take {left.type} and {right.type}")


def call(
    context: Context, name: str, arguments: list[Expression], position: Position
) -> Expression:
    if name == "coopMatMulAdd":
        return _multiply_add(arguments, position)
    if len(arguments) != 5 or not isinstance(arguments[0].type, Cooperative):
        raise error(position, f"{name} takes a matrix, an array, an index, a stride and a layout")
    matrix, array, *numbers = arguments
    if name == "coopMatStore":
        return store(context, matrix, array, numbers, position)
    note_write(context, matrix, position)
    loaded = load(context, matrix.type, array, numbers, position)
    return build.sequence([tree.Assign(matrix, loaded)], build.NOTHING)


def load(
    context: Context, type: Type, array: Expression, numbers: list[Expression], position: Position
) -> Expression:
    """`numbers` are the first index, the stride, and 0 for row-major or 1 for column-major."""
    note_read(context, array, position)
    arguments = _memory(context, array, numbers, position)
    return tree.Builtin(type, "coopMatLoad", arguments, has.RUNTIME | has.GUARDED, position)


def store(
    context: Context,
    matrix: Expression,
    array: Expression,
    numbers: list[Expression],
    position: Position,
) -> Expression:
    arguments = [*_memory(context, array, numbers, position), matrix]
    note_write(context, array, position)
    traits = has.RUNTIME | has.GUARDED | has.EFFECT
    return tree.Builtin(types.VOID, "coopMatStore", arguments, traits, position)


def _memory(
    context: Context, array: Expression, numbers: list[Expression], position: Position
) -> list[Expression]:
    variable, element = walk.root(array), isinstance(array.type, Array) and array.type.element
    in_memory = variable is not None and variable.space in (Space.STORAGE, Space.WORKGROUP)
    if not in_memory or not isinstance(element, (Scalar, Vector)):
        raise error(position, "a matrix lies in a buffer's or a shared array of scalars or vectors")
    note_copy(context, array)
    first, stride = (coerce(each, UINT, position, "an index or a stride") for each in numbers[:2])
    if stride.value is not None:
        context.pin(stride)  # One that makes the rows overlap needs other code.
    layout = _fixed(context, numbers[2], position)
    if layout not in (0, 1):
        raise Unsupported(position, "a matrix layout other than row-major or column-major")
    return [build.reference(array), first, stride, tree.Literal(INT, layout)]


def _multiply_add(arguments: list[Expression], position: Position) -> Expression:
    given = [argument.type for argument in arguments[:3]]
    match given:
        case [Cooperative(use=0) as a, Cooperative(use=1) as b, Cooperative(use=2) as c] if len(
            arguments
        ) <= 4 and (a.rows, a.columns, b.columns) == (c.rows, b.rows, c.columns):
            pass
        case _:
            raise error(position, f"there is no coopMatMulAdd({', '.join(map(str, given))})")
    if any(build.known(operands) != 0 for operands in arguments[3:]):
        raise Unsupported(position, "a product of cooperative matrices that saturates")
    same_kind = (a.scalar.kind == "f") == (c.scalar.kind == "f")
    if a.scalar is not b.scalar or not same_kind or c.scalar.bits < a.scalar.bits:
        factors = f"{a.scalar} and {b.scalar}"
        raise Unsupported(position, f"a product of matrices of {factors}, summed in {c.scalar}")
    return tree.Builtin(c, "coopMatMulAdd", arguments[:3], has.RUNTIME | has.GUARDED, position)
