"""Which constant expressions may stay as they were written."""

from __future__ import annotations

from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir import tree, types, values, walk
from wgconv.compiler.ir.build import known
from wgconv.compiler.ir.tree import Expression, Literal
from wgconv.compiler.ir.types import BOOL, Matrix, Scalar, Vector


def fold_if_unsafe(node: Expression) -> Expression:
    """A constant expression, or its value if WGSL might get another. Its operands are safe."""
    if known(node) is None or isinstance(node, (Literal, tree.Name)) or _wgsl_agrees(node):
        return node
    return Literal(node.type, node.value)


def _wgsl_agrees(node: Expression) -> bool:
    operands = [child for child in walk.children(node) if isinstance(child, Expression)]
    if node.traits & (has.NARROW | has.DEEP | has.INT64 | has.DOUBLE):
        return False
    computed = [each for each in (node, *operands) if not isinstance(each, tree.Name)]
    if not all(values.is_finite(each.value) for each in computed):
        return False
    literal = all(isinstance(operand, Literal) for operand in operands)
    scalar = types.scalar_of(node.type)
    match node:
        case tree.Construct() if scalar is None or isinstance(node.type, Matrix):
            return all(types.scalar_of(x.type) is scalar for x in operands) or scalar is None
        case tree.Construct():
            given = [number for operand in operands for number in values.flatten(operand.value)]
            exact = given == values.flatten(node.value)[: len(given)]
            return not literal and (exact or scalar is types.FLOAT)
        case tree.Member(base=base) | tree.Swizzle(base=base):
            return walk.root(base) is not None
        case tree.Index(base=base, index=index):
            inside = 0 <= (known(index) or 0) < len(known(base) or ())
            return inside and walk.root(base) is not None
        case tree.Unary():
            return not literal and node.operator == "-" and scalar is types.FLOAT
        case tree.Binary(operator=operator, left=left, right=right) if scalar not in (None, BOOL):
            if types.component(node.type).kind == "f":
                return all(isinstance(x.type, (Scalar, Vector)) for x in operands)
            return (
                not literal
                and isinstance(node.type, Scalar)
                and _is_exact(operator, left, right, node)
            )
    return False


def _is_exact(operator: str, left: Expression, right: Expression, result: Expression) -> bool:
    a, b = known(left) or 0, known(right) or 0
    if operator in ("/", "%", "<<", ">>") and not (a >= 0 and b > 0):
        return False
    if operator in ("<<", ">>") and b >= 32:
        return False
    return bool(values.EXACT[operator](a, b) == result.value)
