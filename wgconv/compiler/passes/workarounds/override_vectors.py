"""naga evaluates again once it has the overrides' values, looking through every `let`. It then
breaks the function, or aborts the process, over anything but arithmetic on scalars.

So in a shader with overrides, whatever else it could evaluate is given its value or put off.

    let size = vec2(w, h);          let size = vec2(w, h);          w and h are overrides
    f(size.x, vec2(w, h) * 2);      f(at_run_time(size).x, at_run_time(vec2(w, h)) * 2);
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module, Space
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import Scalar
from wgconv.compiler.passes.lowering.early_errors import defer


def defer_override_vectors(module: Module) -> None:
    if any(variable.space is Space.OVERRIDE for variable in module.variables):
        walk.rewrite_functions(module, has.NODE, _rule)


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if node.traits & has.RUNTIME or not isinstance(node, Expression):
        return node
    operands = [child for child in walk.children(node) if isinstance(child, Expression)]
    if not operands or _is_harmless(node, operands):
        return node
    if build.known(node) is not None:
        is_const = all(variable.constant for variable in walk.named(node))
        return node if is_const else tree.Literal(node.type, node.value)
    chosen = next((x for x in operands if not isinstance(x.type, Scalar)), operands[-1])
    return node.map(lambda operand: defer(operand) if operand is chosen else operand)


def _is_harmless(node: Expression, operands: list[Expression]) -> bool:
    if isinstance(node, tree.Native) and node.function == "select":
        return False
    if isinstance(node, tree.Construct):  # Only a conversion computes anything.
        return (
            len(operands) > 1
            or isinstance(operands[0].type, Scalar)
            or not types.scalar_of(node.type)
        )
    return all(isinstance(operand.type, Scalar) for operand in operands)
