"""WGSL keeps textures and samplers apart, and has its own functions for them.

    uniform sampler2D photo;        var photo: texture_2d<f32>;
                                    var photo_sampler: sampler;
    texelFetch(photo, at, 0)        textureLoad(photo, at, 0)
    texture(photo, uv)              textureSampleLevel(photo, photo_sampler, uv, 0.0)

A storage image that the source lets be read and written is declared with the access it really has.
"""

from __future__ import annotations

from wgconv.compiler.ir import build, formats, tree, types, walk
from wgconv.compiler.ir import traits as has
from wgconv.compiler.ir.image_functions import FUNCTIONS
from wgconv.compiler.ir.module import Module, Resource, Space, Variable
from wgconv.compiler.ir.positions import error
from wgconv.compiler.ir.tree import Expression, Native
from wgconv.compiler.ir.types import FLOAT, INT, SAMPLER, UINT, ImageType

_COUNTS = {"textureQueryLevels": "textureNumLevels", "textureSamples": "textureNumSamples"}


def lower_images(module: Module) -> None:
    if not any(variable.space is Space.HANDLE for variable in module.variables):
        return
    images = _Images(module)
    walk.rewrite_functions(module, has.BUILTIN, images.rule)
    for variable in module.variables:
        resource = variable.resource
        if variable.space is Space.HANDLE and resource is not None and resource.format is not None:
            if variable in images.loaded:
                resource.access = "read_write" if variable in images.stored else "read"
            elif variable in images.stored or resource.access == "read_write":
                resource.access = "write"
            if resource.access == "read_write" and not module.capabilities.adapter_formats:
                _require_both_ways(variable, resource.format)


def _require_both_ways(image: Variable, format: str) -> None:
    if format not in formats.READ_WRITE:
        cause = f"a browser cannot both read and write {image.name}, which is {format}"
        raise error(image.position, cause)


class _Images:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.samplers: dict[Variable, Variable] = {}
        self.loaded: set[Variable | None] = set()
        self.stored: set[Variable | None] = set()

    def rule(self, node: tree.TreeNode) -> tree.TreeNode:
        if not isinstance(node, tree.Builtin) or node.name not in FUNCTIONS:
            return node
        handle, *rest = node.arguments
        texture = handle.arguments[0] if isinstance(handle, tree.Construct) else handle
        image = handle.type
        assert isinstance(image, ImageType)
        if node.name.endswith("Size"):
            return _size(texture, image, rest)
        if node.name in _COUNTS:
            return build.convert(Native(UINT, _COUNTS[node.name], [texture]), INT)
        if node.name == "texelFetchOffset":
            offset = rest.pop()
            if image.arrayed:
                offset = tree.Construct(rest[0].type, [offset, build.number(INT, 0)])
            rest[0] = build.binary("+", rest[0], offset)
        if node.name.startswith("texture"):
            return self._sample(node, texture, self._sampler(handle), image)
        stores = node.name == "imageStore"
        (self.stored if stores else self.loaded).add(walk.root(texture))
        arguments = [texture, *_coordinates(rest[0], image), *rest[1:]]
        function = "textureStore" if stores else "textureLoad"
        return Native(node.type, function, arguments, node.own_traits)

    def _sample(
        self, node: tree.Builtin, texture: Expression, sampler: Expression, image: ImageType
    ) -> Expression:
        name, (_, point, *rest) = node.name, node.arguments
        _resource(texture).filtered = True
        _resource(sampler).on_integers |= image.scalar is not FLOAT
        _resource(sampler).compares = image.shadow
        if "Proj" in name:
            divisor = build.swizzle(point, [types.size_of(point.type) - 1])
            point = build.binary(
                "/", build.swizzle(point, range(image.axes + image.shadow)), divisor
            )
        if "Gather" in name:
            return _gather(node, texture, sampler, _coordinates(point, image), image.shadow)
        if image.axes == 1:  # WGSL gives it one level, and no offsets or gradients.
            point = _moved(point, rest[-1], texture) if "Offset" in name else point
            name, rest = "texture", []
        if "Offset" in name:
            offset = build.known(rest[-1])
            if offset is None or not all(-8 <= x <= 7 for x in offset):
                cause = "WGSL cannot express an offset that is not a constant from -8 to 7"
                raise error(node.position, cause)
            rest[-1] = tree.Literal(rest[-1].type, offset)
        if image.shadow:
            place = image.axes + image.arrayed
            depth = rest[0] if place == 4 else build.swizzle(point, [place])
            arguments = [texture, sampler, *_coordinates(point, image), depth]
            arguments += rest[-1:] if "Offset" in name else []
            return Native(FLOAT, "textureSampleCompareLevel", arguments, node.own_traits)
        if image.scalar is not FLOAT:
            rest = rest[-1:] if "Offset" in name else []
            return _nearest(node, [texture, sampler, *_coordinates(point, image), *rest])
        function = "textureSampleGrad" if "Grad" in name else "textureSampleLevel"
        if "Grad" not in name and "Lod" not in name:
            rest.insert(0, build.number(FLOAT, 0))  # A compute shader has no derivatives.
        arguments = [texture, sampler, *_coordinates(point, image), *rest]
        return Native(node.type, function, arguments, node.own_traits)

    def _sampler(self, handle: Expression) -> Expression:
        if isinstance(handle, tree.Construct):
            return handle.arguments[1]
        texture = walk.root(handle)
        assert texture is not None and texture.resource is not None
        if texture not in self.samplers:
            resource = Resource(texture.resource.source, texture.resource.names, "read")
            sampler = Variable(f"{texture.name}_sampler", SAMPLER, Space.HANDLE, resource=resource)
            self.samplers[texture] = sampler
            self.module.items.insert(self.module.items.index(texture) + 1, sampler)
            self.module.used.add(sampler)
        return build.name(self.samplers[texture])


def _resource(handle: Expression) -> Resource:
    assert isinstance(handle, tree.Name) and handle.variable.resource is not None
    return handle.variable.resource


def _extent(texture: Expression, point: Expression) -> Expression:
    size = Native(types.with_scalar(point.type, UINT), "textureDimensions", [texture])
    return build.convert(size, FLOAT)


def _moved(point: Expression, texels: Expression, texture: Expression) -> Expression:
    shift = build.binary("/", build.convert(texels, FLOAT), _extent(texture, point))
    return build.binary("+", point, shift)


def _gather(
    node: tree.Builtin,
    texture: Expression,
    sampler: Expression,
    coordinates: list[Expression],
    shadow: bool,
) -> Expression:
    """GLSL's offsets for gathering need not be constant, so they move the point instead."""
    point, *layer = coordinates
    offsets = node.arguments[3:] if shadow else node.arguments[2:-1]

    def gather(at: Expression) -> Expression:
        arguments = [texture, sampler, at, *layer]
        if shadow:
            depth = node.arguments[2]
            return Native(node.type, "textureGatherCompare", [*arguments, depth], node.own_traits)
        channel = tree.Literal(INT, node.arguments[-1].value)
        return Native(node.type, "textureGather", [channel, *arguments], node.own_traits)

    if node.name == "textureGatherOffsets":
        points = [_moved(point, build.index(offsets[0], i), texture) for i in range(4)]
        return tree.Construct(node.type, [build.swizzle(gather(at), [3]) for at in points])
    return gather(_moved(point, offsets[0], texture) if offsets else point)


def _nearest(node: tree.Builtin, arguments: list[Expression]) -> Expression:
    """WGSL samples an integer texture only by gathering the four texels around a corner."""
    texture, sampler, point, *rest = arguments
    size = _extent(texture, point)
    texel = Native(point.type, "floor", [build.binary("*", point, size)])
    corner = build.binary("/", build.binary("+", texel, 1), size)
    gathered = [
        Native(node.type, "textureGather", [build.number(INT, i), texture, sampler, corner, *rest])
        for i in range(4)
    ]
    return tree.Construct(node.type, [build.swizzle(each, [3]) for each in gathered])


def _coordinates(point: Expression, image: ImageType) -> list[Expression]:
    """WGSL takes the layer of an array as an integer of its own."""
    if not image.arrayed:
        return [build.swizzle(point, range(image.axes))]
    layer = build.swizzle(point, [image.axes])
    if layer.type is FLOAT:
        layer = build.convert(Native(FLOAT, "round", [layer]), INT)
    return [build.swizzle(point, range(image.axes)), layer]


def _size(texture: Expression, image: ImageType, level: list[Expression]) -> Expression:
    axes = 2 if image.is_cube else image.axes
    size: Expression = Native(types.vector(UINT, axes), "textureDimensions", [texture, *level])
    if image.size_axes > axes:
        layers: Expression = Native(UINT, "textureNumLayers", [texture])
        if image.is_cube and image.kind == "image":
            layers = build.binary("/", layers, 6)
        size = tree.Construct(types.vector(UINT, axes + 1), [size, layers])
    return build.convert(size, INT)
