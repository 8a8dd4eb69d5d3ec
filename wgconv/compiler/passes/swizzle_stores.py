"""WGSL cannot assign to several components of a vector at once.

v.zx += d;      let value = v.zx + d;
                v.z = value.x;
                v.x = value.y;
"""

from __future__ import annotations

from wgconv.compiler import build, tree, walk
from wgconv.compiler import traits as has
from wgconv.compiler.module import Module


def lower_swizzle_stores(module: Module) -> None:
    walk.rewrite_functions(module, has.SWIZZLE, _rule)


def _rule(node: tree.Node) -> tree.Node:
    if not isinstance(node, tree.Assign):
        return node
    target = node.target
    if not isinstance(target, tree.Swizzle) or len(target.components) == 1:
        return node
    out: list[tree.Statement] = []
    base = build.pin(target.base, out)
    value = build.operation(node) if node.operator else node.value
    if (
        not isinstance(value, tree.Name)
        or value.variable is walk.root(base)
        or value.variable.resource
    ):
        value = build.keep("value", value, out)
    for source, component in enumerate(target.components):
        place = build.swizzle(base, [component], target.letters)
        out.append(tree.Assign(place, build.swizzle(value, [source])))
    return build.splice(out)
