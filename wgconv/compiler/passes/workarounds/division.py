"""wgpu wraps signed `/` and `%` in tests of both operands, which hide from a driver the range of
the result and that the divisor's reciprocal can be kept. Unsigned ones it leaves nearly alone.

    int(lane) % 16      i32(u32(i32(lane)) % 16u)       where neither side can be negative
    k / p.width         quotient_i32(k, p.width)        which divides the magnitudes
    abs(n)              magnitude_i32(n)                which NVIDIA's driver knows can be negative

The last is for the lowest int: that driver drops the test of an `abs`'s sign in `quotient`.
Only the runtime's variant, which nobody reads, is written this way.
"""

from __future__ import annotations

from functools import partial

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.types import INT, UINT
from wgconv.compiler.passes.ranges import Ranges
from wgconv.compiler.wgsl import helpers

_HELPERS = {"/": "quotient", "%": "modulus"}


def divide_magnitudes(module: Module) -> None:
    for function in module.functions if module.options.fold_defaults else []:
        rule = partial(_rule, Ranges(module, function))
        function.body = walk.rewrite(function.body, has.OPERATOR, rule)
        function.body = walk.rewrite(function.body, has.BUILTIN, _absolute)


def _absolute(node: tree.TreeNode) -> tree.TreeNode:
    if isinstance(node, tree.Builtin) and node.name == "abs" and types.component(node.type) is INT:
        return helpers.call("magnitude", node.type, list(node.arguments))
    return node


def _rule(ranges: Ranges, node: tree.TreeNode) -> tree.TreeNode:
    if isinstance(node, tree.Assign) and node.operator in _HELPERS:
        result = _rule(ranges, build.operation(node))
        return tree.Assign(node.target, result) if isinstance(result, tree.Native) else node
    if not isinstance(node, tree.Binary) or node.operator not in _HELPERS:
        return node
    if types.component(node.type) is not INT or node.value is not None:
        return node
    if ranges.is_natural(node.left) and ranges.is_natural(node.right):
        left, right = (build.convert(side, UINT) for side in (node.left, node.right))
        return build.convert(build.binary(node.operator, left, right), INT)
    if build.known(node.right) is not None:
        return node
    operands = [build.splat(side, types.size_of(node.type)) for side in (node.left, node.right)]
    return helpers.call(_HELPERS[node.operator], node.type, operands)
