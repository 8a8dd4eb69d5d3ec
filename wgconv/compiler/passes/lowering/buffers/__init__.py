"""WGSL has one memory layout, no bool or narrow integer in it, and atomic types of their own.

A member that WGSL can lay out as GLSL does keeps its type. Any other becomes a region of plain
words, which loads and stores address byte for byte. So does what atomic functions work on, and a
binding that has several declarations.

    layout(std140) uniform P { float w[3]; bool on; } p;
    ... p.on ? p.w[i] : 0.0 ...

    struct P { w: array<vec4<f32>, 3>, on: u32 }
    ... if p.on != 0u { ... p.w[i].x ... }
"""

from __future__ import annotations

from typing import Any

from wgconv.compiler.ir import build, tree, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.layout import layout_of
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Expression
from wgconv.compiler.ir.types import INT, UINT
from wgconv.compiler.passes.lowering.buffers import access, atomics
from wgconv.compiler.passes.lowering.buffers.matrices import MatrixAccess
from wgconv.compiler.passes.lowering.buffers.plan import plan
from wgconv.compiler.passes.lowering.buffers.region import Address


def lower_buffers(module: Module) -> None:
    places = plan(module)
    matrices = MatrixAccess(module)
    wanted = has.GLOBAL if places else has.BUILTIN

    def address(node: Expression) -> Address | None:
        """Where a place lies, if that is in a region."""
        match node:
            case tree.Name(variable=variable):
                return places.get((variable, ""))
            case tree.Member(base=tree.Name(variable=variable), name=name) if found := places.get(
                (variable, name)
            ):
                return found
            case tree.Member(base=base, name=name) if outer := address(base):
                return outer.member(name)
            case tree.Index(base=base, index=index) if outer := address(base):
                return outer.element(visit(index))
            case tree.Swizzle(base=base, components=[component]) if outer := address(base):
                return outer.element(build.uint(component))
        return None

    def visit(node: tree.TreeNode) -> Any:
        if not node.traits & wanted:
            return node
        match node:
            case tree.Assign() if target := address(node.target):
                assignment = tree.Assign(
                    node.target, visit(node.value), node.operator, node.increment
                )
                return access.assign(module, target, assignment)
            case tree.Builtin(name="arrayLength", arguments=[array]):
                if found := address(array):
                    return _without_padding(module, array, found.length(), found.layout.stride)
                length = tree.Native(UINT, "arrayLength", [build.reference(visit(array))])
                return _without_padding(module, array, length, layout_of(array.type).stride)
            case tree.Builtin(name="coopMatLoad", arguments=[tree.Reference(place=place), *rest]):
                return matrices.load(node.type, address(place) or visit(place), *map(visit, rest))
            case tree.Evaluate(tree.Builtin(_, "coopMatStore", [tree.Reference(_, place), *rest])):
                return matrices.store(address(place) or visit(place), *map(visit, rest))
            case tree.Builtin(arguments=[tree.Reference(place=place), *rest]) if found := address(
                place
            ):
                return atomics.call(module, node.name, found, [visit(each) for each in rest])
            case Expression() if found := address(node):
                return access.load(module, found)
        return node.map(visit)

    for function in module.functions:
        function.body = visit(function.body)


def _without_padding(
    module: Module, array: Expression, length: Expression, stride: int
) -> Expression:
    """WebGPU binds whole words, which may hold more of an array's elements than were given."""
    buffer = walk.root(array)
    assert buffer is not None and buffer.resource is not None
    module.lengths_read.add(buffer.resource.source)
    extra = dict(module.options.padding).get(buffer.resource.source or (), 0) // stride
    return build.convert(build.binary("-", length, extra) if extra else length, INT)
