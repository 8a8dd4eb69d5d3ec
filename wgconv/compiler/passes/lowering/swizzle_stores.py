"""WGSL cannot assign to several components of a vector at once.

v.zx += d;      let value = v.zx + d;
                v.z = value.x;
                v.x = value.y;
v.xy = d;       v = vec4<f32>(d, v.zw);

The second form writes the other components too, so it is only for an invocation's own memory.
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.module import IN_FUNCTION, Module, Space

_OWN = (*IN_FUNCTION, Space.PRIVATE)


def lower_swizzle_stores(module: Module) -> None:
    walk.rewrite_functions(module, has.SWIZZLE, _rule)


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if not isinstance(node, tree.Assign):
        return node
    target = node.target
    if not isinstance(target, tree.Swizzle) or len(target.components) == 1:
        return node
    out: list[tree.Statement] = []
    base = build.pin(target.base, out)
    value = build.operation(node) if node.operator else node.value
    first, end = target.components[0], target.components[-1] + 1
    root = walk.root(base)
    if root and root.space in _OWN and target.components == tuple(range(first, end)):
        sides = range(first), range(end, types.size_of(base.type))
        head, tail = ([build.swizzle(base, side, target.letters)] if side else [] for side in sides)
        whole = tree.Construct(base.type, [*head, value, *tail])
        return build.splice([*out, tree.Assign(base, whole)])
    if not isinstance(value, tree.Name) or value.variable is root or value.variable.resource:
        value = build.keep("value", value, out)
    for source, component in enumerate(target.components):
        place = build.swizzle(base, [component], target.letters)
        out.append(tree.Assign(place, build.swizzle(value, [source])))
    return build.splice(out)
