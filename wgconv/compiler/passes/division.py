"""wgpu guards a signed division with a test of both operands, so a driver cannot keep the divisor's
reciprocal from one division to the next. The guard of an unsigned one looks at the divisor alone.

    k / p.width         quotient_i32(k, p.width)        which divides the magnitudes

Only the runtime's variant, which nobody reads, is written this way.
"""

from __future__ import annotations

from wgconv.compiler import build, tree, walk
from wgconv.compiler import traits as has
from wgconv.compiler.glsl import types
from wgconv.compiler.module import Module
from wgconv.compiler.wgsl import helpers

_HELPERS = {"/": "quotient", "%": "modulus"}


def divide_magnitudes(module: Module) -> None:
    if module.options.fold_defaults:
        walk.rewrite_functions(module, has.OPERATOR, _rule)


def _rule(node: tree.Node) -> tree.Node:
    if isinstance(node, tree.Assign) and node.operator in _HELPERS:
        result = _rule(build.operation(node))
        return tree.Assign(node.target, result) if isinstance(result, tree.Native) else node
    if not isinstance(node, tree.Binary) or node.operator not in _HELPERS:
        return node
    if types.component(node.type).kind != "i" or build.known(node.right) is not None:
        return node
    operands = [build.splat(side, types.size_of(node.type)) for side in (node.left, node.right)]
    return helpers.call(_HELPERS[node.operator], node.type, operands)
