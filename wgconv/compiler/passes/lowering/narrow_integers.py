"""WGSL has no 8- or 16-bit integers. They live in 32 bits, and wrap after what could overflow.

uint8_t c = a + b;          let c = (a + b) & 0xffu;
int8_t d = int8_t(n);       let d = signed_bits_i32(n, 0u, 8u);
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import INT, UINT, Scalar, Type
from wgconv.compiler.wgsl import helpers

_OVERFLOWING_FUNCTIONS = ("abs", "Add", "Mul")


def lower_narrow_integers(module: Module) -> None:
    walk.rewrite_functions(module, has.NARROW, _rule)


def widened(scalar: Scalar) -> Scalar:
    """The type that holds it in WGSL."""
    return (INT if scalar.kind == "i" else UINT) if scalar.is_narrow else scalar


def extract(result: Type, value: Expression, offset: Expression, count: Expression) -> Expression:
    """A field of bits, with its sign extended if the result has one.

    NVIDIA's driver takes a signed `extractBits` to leave the upper bits clear, and then divides it,
    or converts it to a float, wrongly. Shifts are safe.
    """
    if types.component(result).kind == "i":
        return helpers.call("signed_bits", result, [value, offset, count])
    return tree.Native(result, "extractBits", [value, offset, count])


def wrap(value: Expression) -> Expression:
    """Cut a value down to the range of its type."""
    scalar = types.component(value.type)
    if not scalar.is_narrow:
        return value
    if scalar.kind == "i":
        return extract(value.type, value, build.uint(0), build.uint(scalar.bits))
    mask = tree.Literal(scalar, (1 << scalar.bits) - 1, hexadecimal=True)
    return build.binary("&", value, build.splat(mask, types.size_of(value.type)))


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if isinstance(node, tree.Assign) and node.operator:
        operation = build.operation(node)
        return tree.Assign(node.target, wrap(operation)) if _overflows(operation) else node
    return wrap(node) if isinstance(node, Expression) and _overflows(node) else node


def _overflows(node: Expression) -> bool:
    scalar = types.scalar_of(node.type)
    if scalar is None or not scalar.is_narrow:
        return False
    match node:
        case tree.Binary(operator=operator):
            return operator in ("+", "-", "*", "<<") or (operator == "/" and scalar.kind == "i")
        case tree.Unary():
            return True
        case tree.Builtin(name=name):
            return name.endswith(_OVERFLOWING_FUNCTIONS)
        case tree.Construct(arguments=[argument]):
            return not _holds(scalar, types.component(argument.type))
    return False


def _holds(target: Scalar, source: Scalar) -> bool:
    if source.kind == target.kind:
        return source.bits <= target.bits
    return source.kind == "b" or (source.kind == "u" and source.bits < target.bits)
