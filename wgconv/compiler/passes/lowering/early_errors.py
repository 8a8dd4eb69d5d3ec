"""WGSL evaluates constants and overrides ahead of time, and rejects what overflows or divides by
zero, even in a branch that never runs. An operand that goes through a function is safe from that.

    x / n               x / at_run_time_i32(n)          n is an override, and may be 0
    float16_t(limit)    f16(at_run_time_f32(limit))
    -1.0 / 0.0          float_from_bits(0xff800000u)
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, types, values, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.build import known
from wgconv.compiler.ir.module import Module, Space, Variable
from wgconv.compiler.ir.tree import Binary, Expression, Literal
from wgconv.compiler.ir.types import FLOAT, HALF, UINT, Array, Scalar, Struct
from wgconv.compiler.passes.safe_constants import fold_if_unsafe
from wgconv.compiler.wgsl import helpers

_NEVER_FAILING = ("select", "min", "max", "abs", "all", "any")
_FARTHEST = 1 << 28


def defer_early_errors(module: Module) -> None:
    for variable in module.variables:
        if variable.space is Space.PRIVATE:
            _forget_value(variable)
        if variable.initializer is not None:
            variable.initializer = walk.rewrite(variable.initializer, has.OVERRIDE, _in_override)
        if variable.length is not None:
            variable.length = walk.rewrite(variable.length, has.OVERRIDE, _in_override)
    walk.rewrite_functions(module, has.NODE, _rule)


def _forget_value(variable: Variable) -> None:
    variable.value, variable.traits = None, has.RUNTIME


def _in_override(node: tree.TreeNode) -> tree.TreeNode:
    """No function can be called outside a function, so the operand itself must be made safe."""
    if not isinstance(node, Binary):
        return node
    right = node.right
    if node.operator in ("/", "%") and not known(right):
        one = build.number(right.type, 1)
        right = tree.Native(right.type, "select", [right, one, build.binary("==", right, 0)])
    elif node.operator == ">>" and known(right) not in range(32):
        right = build.binary("&", right, 31)
    return Binary(node.type, node.operator, node.left, right)


def _is_early(node: Expression) -> bool:
    return not node.traits & has.RUNTIME


def _is_open(node: Expression) -> bool:
    return node.traits & (has.RUNTIME | has.OVERRIDE) == has.OVERRIDE


def defer(node: Expression) -> Expression:
    return helpers.call("at_run_time", node.type, [node])


def _renames_local_constant(node: tree.Declare) -> bool:
    """After `let b = a`, or a part of `a`, naga no longer takes `a` itself for a constant."""
    if node.variable.constant or node.value is None or isinstance(node.value, Binary):
        return False
    return any(each.constant and each.space is Space.LOCAL for each in walk.named(node.value))


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if not isinstance(node, Expression):
        if isinstance(node, tree.Declare) and not (node.value and _is_early(node.value)):
            _forget_value(node.variable)
        elif isinstance(node, tree.Declare) and node.variable.traits & has.RUNTIME:
            # Its value became early when effects moved out of it. naga would see through a `let`.
            node.variable.written = True
        elif isinstance(node, tree.Declare) and _renames_local_constant(node):
            node.variable.written = True
        if isinstance(node, tree.Assign) and node.operator in ("/", "%", "<<", ">>"):
            return tree.Assign(node.target, _right_side(build.operation(node)), node.operator)
        return node
    if isinstance(node, tree.Name):  # It is out of date if its initializer has been put off.
        stale = node.variable.traits & ~node.traits
        return tree.Name(node.type, node.variable) if stale else node
    if node.value is not None:
        node = fold_if_unsafe(node)
    match node:
        case Literal():
            return node if values.is_finite(node.value) else _not_finite(node)
        case Binary():
            return _binary(node)
        case tree.Index():
            return _index(node)
        case tree.Native(function=str(function)):
            return _function(node, function)
        case tree.Construct() if isinstance(node.type, (Array, Struct)) and _is_open(node):
            # So that `defer` is never asked for anything but numbers.
            first = next(each for each in node.arguments if each.traits & has.OVERRIDE)
            return node.map(lambda argument: defer(argument) if argument is first else argument)
        case tree.Construct(arguments=[argument]) if _may_overflow(argument, node.type):
            return tree.Construct(node.type, [defer(argument)])
    return node


def _may_overflow(value: Expression, converted: types.Type) -> bool:
    if not _is_open(value):
        return False
    source, target = types.scalar_of(value.type), types.scalar_of(converted)
    if source is None or target is None or source is target:
        return False
    return target is HALF or target.bits == 64 or (source.kind == "f" and target.is_integer)


def _binary(node: Binary) -> Expression:
    left, right = node.left, _right_side(node)
    if _is_early(left) and _is_early(right) and known(node) is None:
        scalar = types.component(node.type)
        overflows = node.value is None or not values.is_finite(node.value)
        open_divisor = node.operator == "/" and known(right) is None
        if node.operator == "<<":
            left = defer(left)
        elif scalar.kind == "f" and (overflows or open_divisor or scalar is HALF):
            right = defer(right)
    if left is node.left and right is node.right:
        return node
    return Binary(node.type, node.operator, left, right)


def _right_side(node: Binary) -> Expression:
    right = node.right
    if _is_early(right) and node.operator in ("/", "%", "<<", ">>"):
        scalar = types.component(right.type)
        numbers = values.flatten(known(right))
        if scalar.kind == "f":
            return right
        if known(right) is None or (node.operator in "/%" and 0 in numbers):
            return defer(right)
        bits = max(32, types.component(node.type).bits)
        if node.operator in ("<<", ">>") and max(numbers) >= bits:
            return Literal(right.type, values.each(lambda count: count % bits, right.value))
    return right


def _index(node: tree.Index) -> Expression:
    base, index = node.base, node.index
    if not _is_early(index):
        return node
    at = known(index)
    open_length = isinstance(base, tree.Name) and base.variable.length
    if at is None or (at and open_length and open_length.traits & has.OVERRIDE):
        return tree.Index(node.type, base, defer(index))
    if not 0 <= at < (types.length_of(base.type) or _FARTHEST):
        return tree.Index(node.type, base, defer(index))
    return node


def _function(node: tree.Native, name: str) -> Expression:
    arguments = list(node.arguments)
    if name in ("clamp", "smoothstep"):
        first = int(name == "clamp")
        low, high = arguments[first : first + 2]
        if _is_early(low) and _is_early(high):
            op = "<=" if name == "clamp" else "<"
            if not all(values.flatten(known(build.binary(op, low, high)))):
                arguments[first] = defer(low)
    elif name in ("extractBits", "insertBits"):
        offset, count = arguments[-2:]
        if _is_early(offset) and _is_early(count):
            numbers = [known(offset), known(count)]
            if None in numbers or sum(x or 0 for x in numbers) > 32:
                arguments[-1] = defer(count)
    elif name == "ldexp" and _is_early(arguments[1]):
        exponents = known(arguments[1])
        if exponents is None or max(values.flatten(exponents)) > 16:
            arguments[1] = defer(arguments[1])
    if _is_early(node) and name not in _NEVER_FAILING and arguments == node.arguments:
        arguments[0] = defer(arguments[0])
    return tree.Native(node.type, name, arguments, node.own_traits, node.template)


def _not_finite(node: Literal) -> Expression:
    """WGSL has no literal for an infinity or a NaN."""
    type, value = node.type, node.constant
    if isinstance(type, Scalar):
        bits = Literal(UINT, values.to_bits(value, FLOAT), hexadecimal=True)
        return build.convert(helpers.call("float_from_bits", FLOAT, [bits]), type)
    if isinstance(type, Struct):
        part_types = [field.type for field in type.fields.values()]
    else:
        part_types = [types.element_of(type)] * len(value)
    parts = [Literal(*pair) for pair in zip(part_types, value, strict=True)]
    if isinstance(type, types.Vector) and len(set(value)) == 1:
        parts = parts[:1]
    return tree.Construct(type, [x if values.is_finite(x.value) else _not_finite(x) for x in parts])
