"""The built-in functions on images and samplers, and the roles of their parameters."""

from wgconv.compiler.ir.types import ImageType

FUNCTIONS = {
    "imageSize": ("image", "size"),
    "imageLoad": ("image", "texel at"),
    "imageStore": ("image", "void at texel"),
    **{
        f"imageAtomic{operation}": ("image", "scalar at scalar")
        for operation in ("Add", "Min", "Max", "And", "Or", "Xor", "Exchange")
    },
    "imageAtomicCompSwap": ("image", "scalar at scalar scalar"),
    "imageAtomicLoad": ("image", "scalar at"),
    "imageAtomicStore": ("image", "void at scalar"),
    "textureSize": ("sampler texture", "size int"),
    "textureQueryLevels": ("sampler texture", "int"),
    "textureSamples": ("sampler texture", "int"),
    "texelFetch": ("sampler texture", "texel at int"),
    "texelFetchOffset": ("sampler texture", "texel at int offset"),
    "texture": ("sampler", "texel point"),
    "textureOffset": ("sampler", "texel point offset"),
    "textureLod": ("sampler", "texel point float"),
    "textureLodOffset": ("sampler", "texel point float offset"),
    "textureGrad": ("sampler", "texel point slope slope"),
    "textureGradOffset": ("sampler", "texel point slope slope offset"),
    "textureProj": ("sampler", "texel projected"),
    "textureProjOffset": ("sampler", "texel projected offset"),
    "textureProjLod": ("sampler", "texel projected float"),
    "textureProjLodOffset": ("sampler", "texel projected float offset"),
    "textureProjGrad": ("sampler", "texel projected slope slope"),
    "textureProjGradOffset": ("sampler", "texel projected slope slope offset"),
    "textureGather": ("sampler", "texel point channel"),
    "textureGatherOffset": ("sampler", "texel point offset channel"),
    "textureGatherOffsets": ("sampler", "texel point offsets channel"),
}
"""For each, the kinds that it takes first, then its result and its other parameters."""


def roles(name: str, image: ImageType) -> list[str]:
    """Those of a function's result, and of its parameters after the image."""
    return _adapted(name, FUNCTIONS[name][1], image).split()


def _adapted(name: str, form: str, image: ImageType) -> str:
    """A shadow sampler takes a depth to compare with, and some textures have no levels."""
    if image.is_buffer or (image.multisampled and name == "textureSize"):
        return form.removesuffix(" int")
    if not image.shadow:
        return form
    if "Gather" in name:
        return form.replace("point", "point float").removesuffix(" channel")
    compared = "point float" if image.dimension == "cube-array" else "point_and_depth"
    return form.replace("texel", "float").replace("point", compared)
