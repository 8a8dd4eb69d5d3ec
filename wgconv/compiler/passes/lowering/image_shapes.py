"""WGSL has no buffer textures and no 1D arrays, so both get a second axis.

A buffer's texels fill the rows of a 2D texture of any width. A 1D array is a 2D one of height 1.

    texelFetch(table, i)                textureLoad(table, place_in_rows(i, size), 0)
    imageLoad(lines, ivec2(x, layer))   textureLoad(lines, vec2(x, 0), layer)
"""

from __future__ import annotations

from wgconv.compiler.ir import build, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.image_functions import FUNCTIONS, roles
from wgconv.compiler.ir.module import Module
from wgconv.compiler.ir.tree import Builtin, Expression
from wgconv.compiler.ir.types import INT, ImageType, Type
from wgconv.compiler.wgsl import helpers

_SECOND_AXIS = {"at": 0, "point": 0.5, "offset": 0, "slope": 0}


def reshape_images(module: Module) -> None:
    narrow = [variable for variable in module.variables if _wide(variable.type) != variable.type]
    for variable in narrow:
        variable.type = _wide(variable.type)
    if narrow:
        walk.rewrite_functions(module, has.BUILTIN, _rule)


def _wide(type: Type) -> Type:
    if not isinstance(type, ImageType) or type.axes > 1:
        return type
    return types.BY_NAME[type.name.replace("1DArray", "2DArray").replace("Buffer", "2D")]


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if not isinstance(node, Builtin) or node.name not in FUNCTIONS:
        return node
    image = node.arguments[0].type
    if not isinstance(image, ImageType) or _wide(image) is image:
        return node
    handle, rest = _retyped(node.arguments[0]), node.arguments[1:]
    if image.is_buffer:
        return _on_buffer(node, image, handle)
    rest = [
        _with_second_axis(argument, _SECOND_AXIS[role]) if role in _SECOND_AXIS else argument
        for argument, role in zip(rest, roles(node.name, image)[1:], strict=False)
    ]
    if node.name.endswith("Size"):
        size = Builtin(types.vector(INT, 3), node.name, [handle, *rest], node.own_traits)
        return build.swizzle(size, [0, 2])
    return Builtin(node.type, node.name, [handle, *rest], node.own_traits, node.position)


def _retyped(handle: Expression) -> Expression:
    if isinstance(handle, tree.Name):
        return build.name(handle.variable)
    assert isinstance(handle, tree.Construct)  # A texture with a sampler.
    return tree.Construct(_wide(handle.type), [_retyped(part) for part in handle.arguments])


def _with_second_axis(value: Expression, y: float) -> Expression:
    scalar = types.component(value.type)
    x, *layer = (build.swizzle(value, [i]) for i in range(types.size_of(value.type)))
    return tree.Construct(
        types.vector(scalar, 2 + len(layer)), [x, build.number(scalar, y), *layer]
    )


def _on_buffer(node: Builtin, image: ImageType, handle: Expression) -> Expression:
    pair, stored = types.vector(INT, 2), image.kind == "image"
    level = [] if stored else [build.number(INT, 0)]
    size = Builtin(pair, "imageSize" if stored else "textureSize", [handle, *level], has.RUNTIME)
    if node.name.endswith("Size"):
        return build.binary("*", build.swizzle(size, [0]), build.swizzle(size, [1]))
    _, index, *rest = node.arguments
    arguments = [handle, helpers.call("place_in_rows", pair, [index, size]), *rest, *level]
    return Builtin(node.type, node.name, arguments, node.own_traits, node.position)
