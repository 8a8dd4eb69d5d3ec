"""A fetch outside an image gives zero on Vulkan, and MNN pads by it. A browser may give any texel.

textureLoad(photo, at, 0)       texel_or_zero(photo, at, 0)
"""

from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir import tree, types, walk
from wgconv.compiler.ir.module import Helper, Module, Resource, Space
from wgconv.compiler.ir.types import UINT, ImageType
from wgconv.compiler.wgsl.spelling import numeric_type, texture_shape


def guard_texel_loads(module: Module) -> None:
    if any(variable.space is Space.HANDLE for variable in module.used):
        walk.rewrite_functions(module, has.GLOBAL, _rule)


def _rule(node: tree.TreeNode) -> tree.TreeNode:
    if not isinstance(node, tree.Native) or node.function != "textureLoad":
        return node
    texture = walk.root(node.arguments[0])
    assert texture and texture.resource and isinstance(texture.type, ImageType)
    helper = _helper(texture.type, texture.resource)
    return tree.Native(node.type, helper, node.arguments, node.own_traits)


def _helper(image: ImageType, resource: Resource) -> Helper:
    shape, scalar = texture_shape(image), image.scalar.code
    parameters = {"image": "", "at": numeric_type(types.vector(types.INT, image.axes))}
    outside = []
    if image.arrayed:
        parameters["layer"] = "i32"
        outside.append("u32(layer) >= textureNumLayers(image)")
    if resource.format:
        parameters["image"] = f"texture_storage_{shape}<{resource.format}, {resource.access}>"
        size = "textureDimensions(image)"
    elif image.multisampled:
        parameters |= {"image": f"texture_{shape}<{scalar}>", "sample": "i32"}
        size = "textureDimensions(image)"
    else:
        parameters |= {"image": f"texture_{shape}<{scalar}>", "level": "i32"}
        size = "textureDimensions(image, level)"
    outside.append(f"any({numeric_type(types.vector(UINT, image.axes))}(at) >= {size})")
    head = ", ".join(f"{name}: {type}" for name, type in parameters.items())
    lines = (
        f"({head}) -> vec4<{scalar}> {{",
        f"    let outside = {' || '.join(outside)};",
        f"    return select(textureLoad({', '.join(parameters)}), vec4<{scalar}>(), outside);",
        "}",
    )
    return Helper("texel_or_zero", "\n".join(lines))
